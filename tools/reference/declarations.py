"""Runs Doxygen over the headers, and reads the public declarations out of its XML."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, parse

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# Classes in `detail` whose members users call, and the names under which users know them.
BASES = {
    "expression_base": "Members of arrays, views and expressions",
    "lazy_expression": "Members of expressions",
    "stored_base": "Members of arrays and views",
    "communicator": "Members of both communicators",
}
LIBRARY_ONLY = re.compile(r"\b(internals|node_type|owns_elements|spares_kernels|element_when|expression_tag)\b")
PUBLIC_MACRO = re.compile(r"INGOT_(FN|VERSION_\w+)")


@dataclass
class Declaration:
    name: str
    signature: str
    """Empty for one of `BASES`, whose `name` is then a title."""
    comment: str
    header: str
    line: int
    members: list["Declaration"] = field(default_factory=list)


def text(element: Element | None) -> str:
    return "" if element is None else " ".join("".join(element.itertext()).split())


def markdown(element: Element) -> str:
    if element.tag == "computeroutput":
        return f"`{text(element)}`"
    inside = (element.text or "") + "".join(markdown(child) + (child.tail or "") for child in element)
    return inside + (" " if element.tag == "para" else "")


def comment_of(element: Element) -> str:
    parts = (part for tag in ("briefdescription", "detaileddescription") for part in element.findall(f"{tag}/para"))
    return " ".join("".join(markdown(part) for part in parts).split())


def tidy(code: str) -> str:
    """Undoes Doxygen's spacing, and drops what only steers overloading or names an internal namespace."""
    for pattern, replacement in (
        (r"\b(ingot|detail|fourier|solvers)::|\b(inline|friend) ", ""),
        (r", (absent\.\.\. None|None\.\.\.|class Compiler ?= ?this_compiler)", ""),
        (r"template <class Compiler ?= ?this_compiler> ", ""),
        (r"(?<=\w)< ", "<"),
        (r" >(?=[>,.:()&*= ]|$)(?! \d)", ">"),
        (r"(?<=[\w>]) (&&?|\*)(\.\.\.)?(?=\w)", r"\1\2 "),
        (r"(?<=[\w>]) (&&?|\*)(?=[,.)])", r"\1"),
        (r"(?<=[\w>]) (&&?|\*) (?=\w+\(|operator)", r"\1 "),
        (r"(?<!operator)(?<=[\w>)&]) ?=(?![=(]) ?", " = "),
        (r"&noexcept", "& noexcept"),
    ):
        code = re.sub(pattern, replacement, code)
    return code


def template_of(element: Element) -> str:
    parameters = [
        f"{text(each.find('type'))} {text(each.find('declname'))}".strip()
        + (f" = {default}" if (default := text(each.find("defval"))) else "")
        for each in element.findall("templateparamlist/param")
    ]
    constraint = text(element.find("requiresclause"))
    return (f"template <{', '.join(parameters)}> " if parameters else "") + (
        f"requires {constraint} " if constraint else ""
    )


def signature_of(element: Element, name: str) -> str:
    kind, declared = element.get("kind"), text(element.find("type"))
    if kind == "define":
        return f"#define {name}"
    if kind == "concept":
        body = f"concept {name}"
    elif kind in ("class", "struct"):
        bases = [text(base) for base in element.findall("basecompoundref") if "detail::" not in text(base)]
        body = f"{kind} {name}" + "".join(f" : public {base}" for base in bases)
    elif kind == "enum":
        body = f"enum class {name} {{ {', '.join(text(each) for each in element.findall('enumvalue/name'))} }}"
    elif kind == "typedef":
        body = f"using {name} = {declared}"
    else:
        declared = re.sub(r"\bconstexpr ?", "", declared)
        words = [word for word in ("static", "constexpr", "explicit") if element.get(word) == "yes"]
        words += ["virtual"] * (element.get("virt", "non-virtual") != "non-virtual") + [declared]
        body = " ".join([*filter(None, words), name + text(element.find("argsstring"))])
    return tidy(template_of(element) + body) + ";"


def declaration(element: Element, name: str) -> Declaration:
    place = element.findall("location")[0].attrib
    header, line = place.get("declfile", place["file"]), int(place.get("declline", place["line"]))
    return Declaration(name, signature_of(element, name), comment_of(element), header, line)


def members_of(compound: Element, prefix: str = "") -> Iterator[Declaration]:
    for member in compound.iter("memberdef"):
        name = text(member.find("name"))
        befriended = member.get("kind") == "friend" and member.get("inline") != "yes"
        if member.get("prot") != "public" or befriended or name.startswith("~"):
            continue
        found = declaration(member, prefix + name)
        deduction_guide = not text(member.find("type")) and "->" in found.signature
        if not deduction_guide and not LIBRARY_ONLY.search(found.signature):
            yield found


def declarations_in(compound: Element) -> Iterator[Declaration]:
    kind, full_name = compound.get("kind"), text(compound.find("compoundname")).split("<")[0]
    scope = full_name.split("::")
    if kind == "file":
        yield from (macro for macro in members_of(compound) if PUBLIC_MACRO.fullmatch(macro.name))
    elif scope[0] != "ingot" or compound.get("prot") == "private" or LIBRARY_ONLY.search(full_name):
        return
    elif kind == "namespace":
        if "detail" not in scope:
            yield from members_of(compound, "".join(f"{part}::" for part in scope[1:]))
    elif "detail" not in scope or (len(scope) == 3 and scope[2] in BASES):
        found = declaration(compound, "::".join(scope[1:]))
        members = sorted(members_of(compound), key=lambda member: member.line)
        found.members = list({each.signature: each for each in members}.values())  # One defined elsewhere comes twice.
        if "detail" not in scope:
            yield found
        elif found.members:
            found.name, found.signature = BASES[scope[2]], ""
            yield found


def public_declarations() -> list[Declaration]:
    """In the order of their headers and lines."""
    with tempfile.TemporaryDirectory() as output:
        settings = f"{(HERE / 'Doxyfile').read_text()}\nOUTPUT_DIRECTORY = {output}\n"
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=True)
        compounds = [each for path in Path(output, "xml").glob("*.xml") for each in parse(path).findall("compounddef")]
    found = [each for compound in compounds for each in declarations_in(compound)]
    return sorted(found, key=lambda each: (each.header, each.line, each.name))
