#!/usr/bin/env python3
"""Times `nvcc -O3 -c` on Ingot's statements, against the triad written with Thrust. Needs no GPU."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import schemes  # noqa: F401  It adds its formulas.
from build_samples import EIGHT, SOFTMAX, THRUST, TRIAD
from formulas import FORMULAS
from trial import source_of

ROOT = Path(__file__).resolve().parents[1]

# A way to build, and its macros.
BUILDS: dict[str, list[str]] = {
    "Bare `#include`": [],
    "`ingot::prebuilt`": ["-DINGOT_PREBUILT"],
    "The same with `INGOT_QUICK_BUILD`": ["-DINGOT_PREBUILT", "-DINGOT_QUICK_BUILD"],
}


def seconds(source: str, macros: list[str]) -> float:
    """Processor time, which other load on the machine sways less than it does the clock."""
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "file.cu").write_text(source)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["nvcc", "-std=c++20", "-O3", "-arch=sm_90", f"-I{ROOT}/include", *macros, "-c", "file.cu"]
        subprocess.run(command, cwd=directory, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Unit:
    """The times of Thrust's file, which is built in turns with the others, since the machine's speed drifts."""

    def __init__(self) -> None:
        self.times = [seconds(THRUST, [])]

    def ratios(self, sources: list[str], macros: list[str]) -> list[float]:
        own = [seconds(source, macros) for source in sources]
        self.times.append(seconds(THRUST, []))
        return [each / statistics.mean(self.times[-2:]) for each in own]


def row(name: str, unit: Unit, tries: int, formulas: list[str]) -> str:
    macros = BUILDS[name]
    files = [TRIAD, SOFTMAX, EIGHT] if macros else [TRIAD, SOFTMAX]
    ratios = list(map(statistics.median, zip(*(unit.ratios(files, macros) for _ in range(tries)))))
    slowest = ""
    if macros:
        sources = [source_of(formula, seed=1) for formula in formulas]
        trial = [ratio for k in range(0, len(sources), 10) for ratio in unit.ratios(sources[k : k + 10], macros)]
        ratios += [statistics.geometric_mean(trial), max(trial)]
        slowest = f", `{formulas[trial.index(max(trial))]}`"
    cells = [f"{ratio:.2f}" for ratio in ratios]
    line = f"| {name} | {' | '.join(cells)}{slowest} |" + " |" * (5 - len(cells))
    print(line, file=sys.stderr)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "docs/figures/compile_time.md")
    parser.add_argument("--tries", type=int, default=3, help="for each of the three files")
    parser.add_argument("--every", type=int, default=1, help="take only one in so many of the trial's formulas")
    arguments = parser.parse_args()
    formulas = list(FORMULAS)[:: arguments.every]
    nvcc = subprocess.check_output(["nvcc", "--version"], text=True).split(", V")[1].split()[0]
    gcc = subprocess.check_output(["g++", "-dumpversion"], text=True).strip()
    unit = Unit()
    rows = [row(name, unit, arguments.tries, formulas) for name in BUILDS]
    page = [
        "# Compile time",
        "",
        f"Written by `{' '.join(['python3 bench/compile_time.py', *sys.argv[1:]])}`, with nvcc {nvcc} and g++ {gcc} on {os.cpu_count()} cores.",
        "",
        "A figure is the processor time of `nvcc -O3 -c` for one architecture, over that of a triad written with Thrust, which",
        f"took {statistics.median(unit.times):.1f} s. The three files are those of `bench/build_samples.py`, and their figures are",
        f"medians of {arguments.tries}. Of the trial's {len(FORMULAS)} formulas, {len(formulas)} are built once each, and a single run varies by a quarter.",
        "",
        "| Build | Triad | Softmax | Eight statements | The trial's geometric mean | Its slowest |",
        "|---|--:|--:|--:|--:|--:|",
        *rows,
        "",
        "[Performance](../performance.md#compile-time) says how to shorten a build.",
    ]
    arguments.output.write_text("\n".join(page) + "\n")


if __name__ == "__main__":
    main()
