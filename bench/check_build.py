#!/usr/bin/env python3
"""Fails if a build has more to do than it may, by measures that do not depend on the machine's load. Needs no GPU."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from build_samples import EIGHT, INGOT, TRIAD

INCLUDE = Path(__file__).resolve().parents[1] / "include"
PREBUILT = ["-DINGOT_PREBUILT"]

# For CUDA 13.0 and g++ 12.
LIMITS = {
    "characters that ingot.hpp adds to an empty file": 1_740_000,
    "the same without INGOT_PREBUILT": 2_190_000,
    "bytes of host code for a triad, without INGOT_PREBUILT": 131_000,
    "kernels of eight statements": 29,
    "lines of their PTX": 41_800,
    "kernels with INGOT_QUICK_BUILD": 19,
    "lines of PTX with INGOT_QUICK_BUILD": 19_800,
}


def build(source: str, flags: list[str], work: Path) -> Path:
    (work / "file.cu").write_text(source)
    command = ["nvcc", "-std=c++20", "-O3", "-arch=sm_90", f"-I{INCLUDE}", *flags, "file.cu", "-o", "out"]
    subprocess.run(command, cwd=work, check=True)
    return work / "out"


def characters(source: str, flags: list[str], work: Path) -> int:
    """What the host's passes read, without spaces and the markers of lines."""
    text = build(source, [*flags, "-E", "-Xcompiler=-U__CUDA_ARCH__"], work).read_text()
    return len(re.sub(r"^#.*|\s", "", text, flags=re.MULTILINE))


def host_code(source: str, work: Path) -> int:
    sections = subprocess.check_output(["size", "-A", build(source, ["-c"], work)], text=True)
    return sum(int(line.split()[1]) for line in sections.splitlines() if line.startswith(".text"))


def kernels_and_lines(flags: list[str], work: Path) -> list[int]:
    ptx = build(EIGHT, [*PREBUILT, *flags, "-ptx"], work).read_text()
    return [ptx.count(".entry "), len(re.findall(r";$", ptx, flags=re.MULTILINE))]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        empty = characters("", [], work)
        measures = [
            characters(INGOT, PREBUILT, work) - empty,
            characters(INGOT, [], work) - empty,
            host_code(TRIAD, work),
            *kernels_and_lines([], work),
            *kernels_and_lines(["-DINGOT_QUICK_BUILD"], work),
        ]
    for (name, limit), measure in zip(LIMITS.items(), measures, strict=True):
        print(f"{name}: {measure}, {'within' if measure <= limit else 'OVER'} the limit of {limit}")
    sys.exit(any(measure > limit for limit, measure in zip(LIMITS.values(), measures)))


if __name__ == "__main__":
    main()
