#!/usr/bin/env python3
"""Writes docs/reference from the `///` comments of the public names. Needs Doxygen.

A declaration with no comment shares the one above it if it has the same name, or if that comment names it in
backticks. A class's comment also covers its constructors and assignments, and the members that it names. Any other
declaration is an error.
"""

import argparse
import re
import sys
from collections import Counter
from itertools import groupby

from declarations import BASES, HERE, ROOT, Declaration, public_declarations

PAGES = ROOT / "docs/reference"

# A header goes on the first page whose pattern it matches.
TOPICS = {
    "core": ("Shapes, slices, element types and errors", r"core/|complex|fp8"),
    "arrays": (
        "Arrays, views and statements",
        r"backend/host/threads|array/(?!interpolate|whole)|run/|expr/expression",
    ),
    "elementwise": ("Elementwise functions", r"expr/(math|operators|special|elementwise)|array/(interpolate|whole)"),
    "reductions": (
        "Reductions, products and scans",
        r"expr/(reductions|statistics|segments|scans|contraction|einsum|correlate)|linalg/tridiagonal",
    ),
    "stencil": ("Stencils and repeated statements", r"stencil"),
    "shaping": ("Generators and rearrangements", r"expr/"),
    "runtime": ("Devices, streams, graphs and memory", r"runtime/"),
    "algorithm": ("Sorting, selection and other algorithms", r"algorithm"),
    "linalg": ("Transforms and solvers", r"fft|linalg"),
    "collectives": ("MPI and NCCL", r"mpi|nccl|interop/communicator"),
    "distributed": ("Distributed arrays", r"distributed"),
    "interop": ("Other libraries and files", r""),
}
INCLUDES = {
    "algorithm": "`<ingot/algorithm.hpp>`",
    "stencil": "`<ingot/stencil.hpp>`",
    "linalg": "`<ingot/linalg.hpp>`",
    "distributed": "`<ingot/distributed.hpp>`",
    "interop": "`<ingot/mpi.hpp>` and `<ingot/nccl.hpp>`",
}

Entry = list[Declaration]
"""A declaration, and those that share its comment."""


def mentions(comment: str, name: str) -> bool:
    spans = re.findall(r"`([^`]+)`", comment)
    if name.startswith("operator"):
        return name.removeprefix("operator").strip() in spans
    return any(name in re.findall(r"\w+", span) for span in spans)


def entries_of(
    declarations: list[Declaration], undocumented: list[Declaration], owner: Declaration | None
) -> list[Entry]:
    entries: list[Entry] = []
    for each in declarations:
        above = entries[-1] if entries and not each.comment else None
        if above and above[0].comment and (each.name == above[-1].name or mentions(above[0].comment, each.name)):
            above.append(each)
            continue
        special = each.name == "operator=" or (owner is not None and each.name in (owner.name, *BASES))
        covered = owner is not None and (special or mentions(owner.comment, each.name))
        if each.signature and not each.comment and not covered:
            undocumented.append(each)
        entries.append([each])
    return entries


def wrapped(signature: str) -> str:
    """Breaks a long signature after its template's parameters."""
    if len(signature) > 110 and signature.startswith("template <"):
        for end in re.finditer(r"> ", signature):
            head = signature[: end.start() + 1]
            if head.count("<") == head.count(">"):
                return f"{head}\n{signature[end.end() :]}"
    return signature


def title_of(entry: Entry) -> str:
    return ", ".join(dict.fromkeys(f"`{each.name}`" if each.signature else each.name for each in entry))


def rendered(entry: Entry, undocumented: list[Declaration]) -> list[str]:
    first = entry[0]
    lines = []
    if first.signature:
        lines += ["```cpp", *(wrapped(each.signature) for each in entry), "```", ""]
    if first.comment:
        lines += [first.comment, ""]
    for owner in entry:
        for shared in entries_of(owner.members, undocumented, owner):
            parts = [*(f"`{each.signature.removesuffix(';')}`" for each in shared), shared[0].comment]
            lines.append("- " + "<br>".join(filter(None, parts)))
    return lines + [""] * (lines[-1] != "")


def topic_of(header: str) -> str:
    return next(topic for topic, (_, pattern) in TOPICS.items() if re.match(pattern, header))


def include_for(header: str) -> str:
    folder, _, file = header.partition("/")
    if header == "linalg/tridiagonal.hpp":
        return "`<ingot/ingot.hpp>`"
    return INCLUDES.get(folder, "`<ingot/ingot.hpp>`") if file else f"`<ingot/{header}>`"


def pages_of(declarations: list[Declaration], undocumented: list[Declaration]) -> dict[str, str]:
    """The text of each file."""
    pages = {}
    index = [(HERE / "preface.md").read_text()]
    for topic, (title, _) in TOPICS.items():
        lines = [f"# {title}", "", "Part of [the reference](README.md), which is generated from the headers.", ""]
        links: dict[str, str] = {}
        anchors: Counter[str] = Counter()
        chosen = (each for each in declarations if topic_of(each.header) == topic)
        for header, inside in groupby(chosen, key=lambda each: each.header):
            lines += [f"## [{header}](../../include/ingot/{header})", "", f"From {include_for(header)}.", ""]
            for heading, entries in groupby(entries_of(list(inside), undocumented, None), key=title_of):
                slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                anchor = f"{slug}-{anchors[slug]}" if anchors[slug] else slug
                anchors[slug] += 1
                lines += [f"### {heading}", ""]
                for name in heading.split(", ") if heading.startswith("`") else [heading]:
                    links.setdefault(name, f"{topic}.md#{anchor}")
                lines += [line for entry in entries for line in rendered(entry, undocumented)]
        pages[f"{topic}.md"] = "\n".join(lines)
        names = sorted(links, key=lambda name: (name.startswith("`"), name.lower()))
        index += [f"## [{title}]({topic}.md)", "", *(f"[{name}]({links[name]})" for name in names), ""]
    return {**pages, "README.md": "\n".join(index)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is stale")
    check = parser.parse_args().check

    undocumented: list[Declaration] = []
    pages = pages_of(public_declarations(), undocumented)
    if undocumented:
        sys.exit("\n".join(f"include/ingot/{d.header}:{d.line}: {d.name} has no /// comment" for d in undocumented))
    present = {path.name: path.read_text() for path in PAGES.glob("*.md")}
    stale = sorted(name for name in pages.keys() | present.keys() if pages.get(name) != present.get(name))
    if check and stale:
        sys.exit(f"Stale in docs/reference: {', '.join(stale)}. Run python3 tools/reference/generate.py")
    PAGES.mkdir(exist_ok=True)
    for name in stale:
        if name in pages:
            (PAGES / name).write_text(pages[name])
        else:
            (PAGES / name).unlink()


if __name__ == "__main__":
    main()
