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
NOT_RUN = re.compile(r"styleILi1ELi8ELi0ELj2E\w+6log_fn|styleILi2ELi8ELi0ELj1E\w+mean_reducerI13__nv_bfloat16")

# A kernel's mangled name. The statement leaves out the program's way of sharing terms, which differs among its kernels.
SKELETON = re.compile(r"\d(map|staged)_kernelI")
STYLE = re.compile(r"5styleILi(?P<rows>\d+)ELi(?P<lanes>\d+)ELi\d+ELj(?P<promises>\d+)E")
KERNEL = re.compile(STYLE.pattern + r"\w+?14statement_typeI(?P<statement>\w+)7sharingE")
VECTORISED, SPECIALISED, PERSISTENT, TILED, SCANS = (1 << bit for bit in range(5))  # As in eval/kinds.hpp.


def faults_in(listing: str, usage: str) -> list[str]:
    """Takes what cuobjdump prints for one file with -sass and with -res-usage."""
    spilled = {name: int(size) for name, size in re.findall(r"Function (\w+):\s+REG:\d+ STACK:(\d+)", usage)}
    faults = []
    kernels: collections.Counter[tuple[str, str]] = collections.Counter()
    for function in listing.split("Function : ")[1:]:
        name, code = function.split("\n", 1)
        if not (skeleton := SKELETON.search(name)):
            continue
        if not (kernel := KERNEL.search(name)):
            faults.append(f"{name} is not named as this script expects")
            continue
        kernels[skeleton[1], kernel["statement"]] += 1
        # No workload runs a reduction's general strided kernel.
        promises = int(kernel["promises"])
        fallback = skeleton[1] == "staged" and not promises & (VECTORISED | SPECIALISED)
        if spilled[name] > MOST_SPILLED_BYTES and not fallback and not NOT_RUN.search(name):
            faults.append(f"{name} spills {spilled[name]} bytes")
        if promises & VECTORISED and "leaf_step" in name and "LDG.E.128" not in code:
            faults.append(f"{name} has no 16-byte load")
    faults += [f"{key[1]} has {count} kernels" for key, count in kernels.items() if count > MOST_KERNELS[key[0]]]
    print(f"{kernels.total()} kernels for {len(kernels)} statements")
    return faults if kernels else [*faults, "it has none of Ingot's kernels"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+")
    faults = []
    for path in parser.parse_args().objects:
        print(path, end=": ")
        listing, usage = (
            subprocess.check_output(["cuobjdump", kind, path], text=True) for kind in ("-sass", "-res-usage")
        )
        faults += [f"{path}: {fault}" for fault in faults_in(listing, usage)]
    if faults:
        sys.exit(subprocess.check_output(["c++filt"], input="\n".join(faults), text=True))


if __name__ == "__main__":
    main()
