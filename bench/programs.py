#!/usr/bin/env python3
"""Times a step of each program in examples/programs beside CuPy and torch.compile on one GPU, and writes the table."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from program_peers import PEERS
from program_steps import PROGRAMS
from workers import time_in_turns

HERE = Path(__file__).resolve().parent

Times = dict[str, float]


def run_program(directory: Path, name: str) -> tuple[str, float]:
    """The GPU's name and the microseconds of a step. The program fails if its answer is wrong."""
    command = [str(directory.resolve() / name), *map(str, PROGRAMS[name][0])]
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, text=True, check=False)
    print(f"{name}\n{done.stdout}", flush=True)
    found = re.search(r"^Running on ([^\n]+)\.$.*^step: (\S+) us$", done.stdout, re.MULTILINE | re.DOTALL)
    if done.returncode != 0 or not found:
        sys.exit(f"{command[0]} failed with status {done.returncode}")
    return found[1], float(found[2])


def run_peers() -> tuple[dict[str, str], dict[str, Times]]:
    """Each peer's version and times."""
    jobs = [(peer, name, str(way)) for peer in PEERS for name in PROGRAMS for way in range(len(PROGRAMS[name][1]))]
    versions: dict[str, str] = {}
    times: dict[str, Times] = {peer: {} for peer in PEERS}
    answers = time_in_turns([[HERE / "program_peers.py", *job] for job in jobs])
    for (peer, name, way), (version, took) in zip(jobs, answers):
        versions[peer] = version
        print(f"{name} in {peer}, way {way}: {took:.1f} us")
        times[peer][name] = min(took, times[peer].get(name, took))
    return versions, times


def page(gpu: str, versions: dict[str, str], ours: Times, peers: dict[str, Times]) -> str:
    cupy, torch = peers["CuPy"], peers["torch.compile"]
    lines = [
        "# The programs beside CuPy and torch.compile",
        "",
        f"Microseconds a step on one {gpu}, with CuPy {versions['CuPy']} and PyTorch {versions['torch.compile']}.",
        "`python3 bench/programs.py` writes this page; [Performance](../performance.md#method) says how it measures.",
        "",
        "| Program | Ingot | CuPy | torch.compile | CuPy over Ingot | Ingot over torch.compile |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, took in ours.items():
        gain, ratio = cupy[name] / took, took / torch[name]
        lines.append(
            f"| `{name} {' '.join(map(str, PROGRAMS[name][0]))}` | {took:.1f} | {cupy[name]:.1f} | {torch[name]:.1f} "
            f"| {gain:.2f} | {ratio:.2f} |"
        )
    mean = statistics.geometric_mean(took / torch[name] for name, took in ours.items())
    lines += ["", f"Geometric mean of Ingot over torch.compile: {mean:.2f}.", ""]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/demo/examples/programs")
    parser.add_argument("--output", type=Path, default=HERE.parent / "docs/figures/programs.md")
    arguments = parser.parse_args()
    if missing := [name for name in PROGRAMS if not (arguments.programs / name).is_file()]:
        sys.exit(f"{arguments.programs} lacks {', '.join(missing)}: build the target ingot_programs")

    ours: Times = {}
    for name in PROGRAMS:
        gpu, ours[name] = run_program(arguments.programs, name)
    versions, peers = run_peers()
    text = page(gpu, versions, ours, peers)
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text(text)
    print(text)


if __name__ == "__main__":
    main()
