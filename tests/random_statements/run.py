#!/usr/bin/env python3
"""Random statements, checked against NumPy over many shapes and layouts.

  run.py check 0:150,1000000:1000150,2000000:2000050   # nvcc, and a GPU with 40 GB free
  run.py check 0:8 --host              # g++ and host views
  run.py compile 17                    # Only builds
  run.py show 17,23                    # The C++ of some seeds
  run.py report LOG                    # Sums up a --log again

A seed fixes a statement and all its trials. Seeds below 1000000 draw from the basic vocabulary, the next million from the
wider one, and the others schemes.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The jobs are processes. NumPy reads this when it is imported.

from building import run_files
from forms import statement_of
from report import report


def parse_seeds(text):
    ranges = ([int(end) for end in part.split(":")] for part in text.split(","))
    return [seed for ends in ranges for seed in (range(*ends) if len(ends) > 1 else ends)]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["check", "compile", "show", "report"])
    parser.add_argument("subject", help="seeds and ranges of them, such as 3,10:20, or for report a log")
    parser.add_argument("--host", action="store_true", help="use host arrays")
    parser.add_argument("--compiler", help="by default nvcc, or with --host g++")
    parser.add_argument("--cuda", default="/usr/local/cuda", help="the toolkit, for --host")
    parser.add_argument("--arch", default="native", help="nvcc's -arch")
    parser.add_argument("--include", default=Path(__file__).resolve().parents[2] / "include")
    parser.add_argument("--flags", default="", help="more for the compiler: --flags='-O3 -DINGOT_PREBUILT'")
    parser.add_argument("--link", nargs="+", default=[], metavar="OBJECT", help="compiled with -fPIC")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--per-file", type=int, default=4, help="statements in one source")
    parser.add_argument("--rounds", type=int, default=1, help="multiplies the small trials")
    parser.add_argument("--seconds", type=int, default=3600, help="stops there, and fails if seeds are left")
    parser.add_argument("--time", action="store_true", help="also times each statement against its bytes, on a GPU")
    parser.add_argument("--log", help="keeps the records in this file, which it replaces")
    return parser.parse_args()


def main():
    options = parse_options()
    if options.action == "report":
        return report(options.subject)
    seeds = parse_seeds(options.subject)
    if options.action == "show":
        print(*(f"{seed}: {statement_of(seed).brief()}" for seed in seeds), sep="\n")
        return False
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as options.folder:
        options.log = options.log or options.folder + "/log"
        Path(options.log).write_text("")
        run_files(seeds, options)
        return report(options.log, seeds)


if __name__ == "__main__":
    sys.exit(main())
