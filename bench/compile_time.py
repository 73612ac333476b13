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

from formulas import FORMULAS
from trial import source_of

HERE = Path(__file__).resolve().parent

THRUST = """#include <thrust/device_vector.h>
#include <thrust/transform.h>
using vector = thrust::device_vector<float>;
struct step { __host__ __device__ float operator()(float b, float c) const { return b + 0.4f * c; } };
void f(vector& a, const vector& b, const vector& c) {
  thrust::transform(b.begin(), b.end(), c.begin(), a.begin(), step{});
}"""
INGOT = "#include <ingot/ingot.hpp>\nusing namespace ingot;\n"
TRIAD = (
    "using vector = device_array<float, 1>;\nvoid f(vector& a, const vector& b, const vector& c) { a = b + 0.4 * c; }"
)
SOFTMAX = """void f(device_array<float, 2>& p, const device_array<float, 2>& x) {
  auto e = exp(x - max(x, axis<-1>, keepdims));
  p = e / sum(e, axis<-1>, keepdims);
}"""
ALL = "".join(f'#include "{name}.cu"\n' for name in ("maps", "reductions", "stages", "pairs"))


def seconds(source: str, flags: list[str]) -> float:
    """Processor time, which other load on the machine sways less than it does the clock."""
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "file.cu").write_text(source)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["nvcc", "-std=c++20", "-O3", "-arch=sm_90", "--extended-lambda", *flags, "-c", "file.cu"]
        subprocess.run(command, cwd=directory, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def file_table(flags: list[str]) -> list[str]:
    lines = ["| File | Seconds | Over Thrust's triad | With `INGOT_PREBUILT` | Target |", "|---|--:|--:|--:|--:|"]
    for name, source, target, tries in (
        ("Triad", INGOT + TRIAD, 0.7, 5),
        ("Written-out softmax", INGOT + SOFTMAX, 1.0, 5),
        ("All 20 workloads, with their checks", ALL, 4, 1),
        ("The same with `INGOT_QUICK_BUILD`", "#define INGOT_QUICK_BUILD\n" + ALL, 2, 1),
    ):
        print(name, file=sys.stderr)
        # In turns, since the machine's speed drifts.
        files = (THRUST, source, THRUST, "#define INGOT_PREBUILT\n" + source)
        rounds = [[seconds(file, flags) for file in files] for _ in range(tries)]
        before, own, after, prebuilt = map(statistics.median, zip(*rounds))
        thrust = (before + after) / 2
        lines.append(f"| {name} | {own:.1f} | {own / thrust:.2f} | {prebuilt / thrust:.2f} | {target} |")
    return lines


def trial_table(flags: list[str]) -> list[str]:
    ratios = {}
    for number, name in enumerate(FORMULAS):
        print(name, file=sys.stderr)
        if number % 4 == 0:
            thrust = seconds(THRUST, flags)
        ratios[name] = seconds(source_of(name, seed=1), flags) / thrust
    return [
        f"| The trial's {len(ratios)} formulas | Over Thrust's triad | Target |",
        "|---|--:|--:|",
        f"| Geometric mean | {statistics.geometric_mean(ratios.values()):.2f} | 1.1 |",
        *(f"| `{name}` | {ratios[name]:.2f} | 2.5 |" for name in sorted(ratios, key=lambda name: -ratios[name])[:3]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=HERE.parent / "docs/figures/compile_time.md")
    arguments = parser.parse_args()
    subprocess.run(["cmake", "--preset", "bench"], cwd=HERE.parent, stdout=subprocess.DEVNULL, check=True)
    benchmark = (HERE.parent / "build/bench/benchmark.includes").read_text().splitlines()
    # Not -isystem: given /usr/include, that breaks the C++ library's #include_next.
    flags = [f"-I{path}" for path in (HERE.parent / "include", HERE, *benchmark) if path]
    nvcc = subprocess.check_output(["nvcc", "--version"], text=True).split(", V")[1].split()[0]
    gcc = subprocess.check_output(["g++", "-dumpversion"], text=True).strip()
    page = [
        "# Compile time",
        "",
        f"Written by `python3 bench/compile_time.py`, with nvcc {nvcc} and g++ {gcc} on {os.cpu_count()} cores.",
        "",
        "A time is the processor time of `nvcc -O3 -c` for one architecture, taken in turns with a triad written with",
        "Thrust. The first two files are medians of five runs. The others are single runs, which vary by a fifth.",
        "",
        *file_table(flags),
        "",
        *trial_table(flags),
        "",
        "Those are the three slowest. [Performance](../performance.md#compile-time) says how to shorten a build.",
    ]
    arguments.output.write_text("\n".join(page) + "\n")
    print("\n".join(page))


if __name__ == "__main__":
    main()
