#!/usr/bin/env python3
"""Checks what the machine code of the benchmarks shows without a GPU. Needs cuobjdump and nvdisasm."""

import argparse
import collections
import re
import subprocess
import sys

MOST_KERNELS = {"map": 4, "staged": 6}

# A light kernel is held to 64 registers, for which it may spill a few words.
MOST_SPILLED_BYTES = 16
# Kernels that spill more, and that no workload runs: Black-Scholes when strided, and a norm down bfloat16 columns.
NOT_RUN = re.compile(r"styleILi1ELi8ELi0ELb0ELb1E\w+6log_fn|styleILi2ELi8ELi0ELb1E\w+mean_reducerI13__nv_bfloat16")

# A kernel's mangled name: its skeleton, its style (rows, lanes, level, packed, specialised, resident, tiled, lane bit)
# and its statement.
KERNEL = re.compile(r"(map|staged)_kernel\w+?5styleI(?:Li\d+E){3}Lb(\d)ELb(\d)ELb(\d)ELb\dELi\d+EEE(?:Li\d+E)*(\w+)")


def faults_in(path: str) -> list[str]:
    listing = subprocess.check_output(["cuobjdump", "-sass", path], text=True)
    usage = subprocess.check_output(["cuobjdump", "-res-usage", path], text=True)
    spilled = {name: int(size) for name, size in re.findall(r"Function (\w+):\s+REG:\d+ STACK:(\d+)", usage)}
    faults = []
    kernels: collections.Counter[tuple[str, str]] = collections.Counter()
    functions = [function.split("\n", 1) for function in listing.split("Function : ")[1:]]
    matches = [(name, code, found.groups()) for name, code in functions if (found := KERNEL.search(name))]
    with_loops = {groups[4] for _, _, groups in matches if groups[:4] == ("staged", "0", "1", "0")}
    for name, code, (skeleton, packed, specialised, _, statement) in matches:
        kernels[skeleton, statement] += 1
        # No workload runs a reduction's general strided kernel, nor the statement that evaluates a loop beforehand.
        fallback = "1" not in (packed, specialised) or (with_loops and statement not in with_loops)
        if (skeleton == "map" or not fallback) and spilled[name] > MOST_SPILLED_BYTES and not NOT_RUN.search(name):
            faults.append(f"{name} spills {spilled[name]} bytes")
        if packed == "1" and "leaf_step" in statement and "LDG.E.128" not in code:
            faults.append(f"{name} has no 16-byte load")
    faults += [f"{key[1]} has {count} kernels" for key, count in kernels.items() if count > MOST_KERNELS[key[0]]]
    print(f"{path}: {kernels.total()} kernels for {len(kernels)} statements")
    return faults if kernels else [f"{path} has none of Ingot's kernels"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+")
    faults = [fault for path in parser.parse_args().objects for fault in faults_in(path)]
    if faults:
        sys.exit(subprocess.check_output(["c++filt"], input="\n".join(faults), text=True))


if __name__ == "__main__":
    main()
