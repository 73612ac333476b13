#!/usr/bin/env python3
"""Checks what the machine code of the benchmarks shows without a GPU. Needs cuobjdump and nvdisasm."""

import argparse
import collections
import re
import subprocess
import sys

MOST_KERNELS = {"map": 4, "staged": 7}

# A kernel's mangled name: its skeleton, its style (rows, lanes, level, packed, specialised, resident, tiled, lane bit)
# and its statement.
KERNEL = re.compile(r"(map|staged)_kernel\w+?5styleI(?:Li\d+E){3}Lb(\d)ELb(\d)ELb(\d)ELb\dELi\d+EEE(?:Li\d+E)*(\w+)")


def faults_in(path: str) -> list[str]:
    listing = subprocess.check_output(["cuobjdump", "-sass", path], text=True)
    faults = []
    kernels: collections.Counter[tuple[str, str]] = collections.Counter()
    functions = [function.split("\n", 1) for function in listing.split("Function : ")[1:]]
    matches = [(name, code, found.groups()) for name, code in functions if (found := KERNEL.search(name))]
    with_loops = {groups[4] for _, _, groups in matches if groups[:4] == ("staged", "0", "1", "0")}
    for name, code, (skeleton, packed, specialised, _, statement) in matches:
        kernels[skeleton, statement] += 1
        # No workload runs a reduction's general strided kernel, nor the statement that evaluates a loop beforehand.
        fallback = "1" not in (packed, specialised) or (with_loops and statement not in with_loops)
        if (skeleton == "map" or not fallback) and re.search(r"\bSTL\b", code):
            faults.append(f"{name} spills registers")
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
