#!/usr/bin/env python3
"""Fails if statements on floats spend double-precision instructions on each value. Needs cuobjdump and nvdisasm."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from check_kernels import PERSISTENT, SCANS, STYLE, VECTORISED

INCLUDE = Path(__file__).resolve().parents[1] / "include"
MOST_FOR_EACH_VALUE = 0.5

SOURCE = """#include <ingot/ingot.hpp>
using namespace ingot;
using vector = device_array<float, 1>;
void rows(vector& y, const device_array<float, 2>& x) { y = var(x, axis<1>); }
void columns(vector& y, const device_array<float, 2>& x) { y = sum(x, axis<0>); }
void narrow_columns(device_array<bfloat16, 1>& y, const device_array<bfloat16, 2>& x) { y = var(x, axis<0>); }
void running(vector& y, const vector& x) { y = cumulative_sum(x, axis<0>); }"""

CONVERSION = re.compile(r"\b[FI]2[FI]\S*\.F64")
DOUBLE = re.compile(rf"\bD(ADD|MUL|FMA|SETP|MNMX)\b|{CONVERSION.pattern}")


def main_loop(code: str, *marks: str) -> str:
    """The first loop to end that has a load of 8 or 16 bytes, and the `marks`."""
    lines = [(int(at, 16), text) for at, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", code)]
    jumps = ((int(jump[1], 16), at) for at, text in lines if (jump := re.search(r"BRA.* 0x(\w+)", text)))
    loops = ("\n".join(text for at, text in lines if first <= at <= last) for first, last in jumps if first < last)
    return next(loop for loop in loops if re.search(r"LDG\.E\.(64|128)", loop) and all(mark in loop for mark in marks))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        (Path(directory) / "file.cu").write_text(SOURCE)
        command = ["nvcc", "-std=c++20", "-O3", "-arch=sm_89", f"-I{INCLUDE}", "-DINGOT_PREBUILT", "-cubin", "file.cu"]
        subprocess.run(command, cwd=directory, check=True)
        listing = subprocess.check_output(["cuobjdump", "-sass", "file.cubin"], cwd=directory, text=True)
    shares = []
    for function in listing.split("Function : ")[1:]:
        name, code = function.split("\n", 1)
        if not (style := STYLE.search(name)) or not (fold := re.search(r"[a-z_]+_(reducer|scanner)", name)):
            continue
        promises, values = int(style["promises"]), int(style["rows"]) * int(style["lanes"])
        if promises & SCANS:  # Its threads join their totals in double, in several ways of which a launch takes one.
            count = len(CONVERSION.findall(main_loop(code, "BAR.", "F2F.F64.F32")))  # Not the loop for short lines.
        elif promises & VECTORISED and not promises & PERSISTENT:
            count = len(DOUBLE.findall(main_loop(code)))
        else:
            continue
        print(f"{fold[0]}: {count} for {values} values")
        shares.append(count / values)
    sys.exit(len(shares) != SOURCE.count("void ") or max(shares) > MOST_FOR_EACH_VALUE)


if __name__ == "__main__":
    main()
