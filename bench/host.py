#!/usr/bin/env python3
"""Host arrays beside NumPy and Eigen's Tensor. Needs g++, the CUDA toolkit, OpenBLAS and Eigen, but no GPU.

Takes about five minutes on two idle cores. Every result is compared with NumPy's.
"""

import argparse
import ctypes
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Before NumPy loads its own copy.

import numpy as np
import schemes  # noqa: F401  It adds its formulas.
from formulas import DOWN, FORMULAS, MID, UP, Body, Draw, Operand
from tracing import CHOICES, ELEMENTWISE, REDUCTIONS, Tensor, as_tuple, traced

HERE = Path(__file__).resolve().parent
THREADS = '\nextern "C" void threads(int count) { set_host_threads(count); }\n'


class Case(NamedTuple):
    name: str
    body: Body
    operands: list[Operand]


class NumPy:
    """The `xp` that runs NumPy."""

    cast = staticmethod(lambda x, dtype: x.astype(dtype))
    arange = staticmethod(lambda x, axis: np.arange(x.shape[axis]))
    take = staticmethod(lambda x, rows: x[rows])
    take_along = staticmethod(lambda x, columns: np.take_along_axis(x, columns, -1))
    windows = staticmethod(lambda x, like, axis: np.lib.stride_tricks.sliding_window_view(x, like.shape[0], axis))
    rsqrt = staticmethod(lambda x: 1 / np.sqrt(x))
    permute = staticmethod(np.transpose)

    def __getattr__(self, name: str) -> Any:
        if name in REDUCTIONS:
            return lambda x, axes, keep=False: getattr(np, name)(x, axes, keepdims=keep)
        if name in (*ELEMENTWISE, *CHOICES, "roll", "stack", "concatenate", "matmul"):
            return getattr(np, name)
        raise AttributeError(name)


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, 1, True))
    return e / xp.sum(e, 1, True)


def stencil(xp: Any, u: Any) -> Any:
    return u[UP, MID] + u[DOWN, MID] + u[MID, UP] + u[MID, DOWN] - 4 * u[MID, MID]


LINE, SQUARE, SMALL = (Operand("float32", shape) for shape in ((1 << 24,), (4096, 4096), (512, 512)))
BASIC = [
    Case("triad", lambda xp, b, c: b + 0.4 * c, [LINE] * 2),
    Case("exp", lambda xp, x: xp.exp(x), [LINE]),
    Case("softmax", softmax, [SQUARE]),
    Case("stencil", stencil, [SQUARE]),
    Case("column_sums", lambda xp, x: xp.sum(x, 0), [SQUARE]),
    Case("matmul", lambda xp, a, b: xp.matmul(a, b), [SMALL] * 2),
]


def trial_case(name: str, dtype: str, seed: int) -> Case:
    formula = FORMULAS[name]
    operands = formula.inputs(Draw(f"{name} {seed}", dtype, scale=0.125), dtype)
    # NumPy would need gigabytes for the temporaries of these.
    first = operands[0].shape
    if formula.family == "pairs":
        rows = 20_000_000 // (first[1] * operands[1].shape[0])
        operands = [Operand(dtype, (max(8, rows), *first[1:])), *operands[1:]]
    elif formula.family == "windows":
        operands = [Operand(dtype, (max(64, first[0] // 8), *first[1:])), *operands[1:]]
    return Case(f"{name}_{dtype}", formula.body, operands)


def seconds(run: Callable[[], Any]) -> float:
    """The best of at least three runs."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.2:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


class Bench:
    def __init__(self, work: Path, cuda: Path) -> None:
        self.work = work
        self.flags = [
            "g++",
            "-std=c++20",
            "-O3",
            "-march=native",
            "-fopenmp",
            "-fPIC",
            "-DINGOT_PREBUILT",
            "-DINGOT_CBLAS",
        ]
        self.flags += [f"-I{path}" for path in (HERE.parent / "include", cuda / "include", cuda / "include/cccl")]
        self.libraries = ["-shared", f"-L{cuda}/lib64", f"-Wl,-rpath,{cuda}/lib64", "-lcudart", "-lopenblas"]

    def build(self, cases: list[Case]) -> None:
        def library(name: str, *sources: Any) -> None:
            subprocess.run([*self.flags, *sources, *self.libraries, "-o", self.work / f"{name}.so"], check=True)

        def statement(case: Case) -> None:
            source = self.work / f"{case.name}.cpp"
            headers = "#include <ingot/linalg.hpp>\n" * (case.name == "matmul")
            source.write_text(headers + traced(case.body, case.operands, "wrap_host") + THREADS)
            library(case.name, source, self.work / "prebuilt.so")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            first = [pool.submit(library, "prebuilt", HERE.parent / "cmake/ingot-prebuilt.cpp")]
            if any(case in BASIC for case in cases):
                first.append(pool.submit(library, "eigen", "-I/usr/include/eigen3", HERE / "host/eigen.cpp"))
            for job in first:
                job.result()
            list(pool.map(statement, cases))

    def measure(self, case: Case) -> dict[str, float]:
        rng = np.random.default_rng(0)
        inputs = [
            rng.uniform(0.5, 1.5, o.shape).astype(o.dtype)
            if "float" in o.dtype
            else rng.integers(o.below, size=o.shape, dtype=o.dtype)
            for o in case.operands
        ]

        def peer() -> list[Any]:
            return [np.asarray(result, order="C") for result in as_tuple(case.body(NumPy(), *inputs))]

        expected = peer()
        outputs = [np.zeros_like(result) for result in expected]
        table = (Tensor * 16)(
            *[Tensor(x.ctypes.data, x.itemsize, (ctypes.c_int64 * 8)(*x.shape)) for x in inputs + outputs]
        )

        def timed(run: Callable[[], Any]) -> float:
            for output in outputs:
                output[...] = 0
            taken = seconds(run)
            for ours, theirs in zip(outputs, expected):
                # NumPy adds up columns in float, and ties and truncation let a few integers differ.
                close = np.isclose(
                    ours, theirs, rtol=1e-2, atol=1e-2 * float(np.nanmean(np.abs(theirs))), equal_nan=True
                )
                if close.mean() < 0.98:
                    sys.exit(f"{case.name}: the values differ from NumPy's")
            return taken

        library = ctypes.CDLL(str(self.work / f"{case.name}.so"))
        library.statement.restype = ctypes.c_char_p
        if fault := library.statement(table, 1):
            sys.exit(f"{case.name}: {fault.decode()}")
        times = {"numpy": seconds(peer)}
        for count in (1, 2):
            library.threads(count)
            times[f"threads {count}"] = timed(functools.partial(library.statement, table, 1))
        if case in BASIC:
            times["eigen"] = timed(
                functools.partial(ctypes.CDLL(str(self.work / "eigen.so"))[f"eigen_{case.name}"], table)
            )
        shapes = " ".join(dict.fromkeys("x".join(map(str, o.shape)) for o in case.operands))
        print(
            case.name,
            shapes,
            *(f"{k} {1e3 * v:.1f} ms," for k, v in times.items()),
            f"{times['threads 1'] / times['numpy']:.2f}",
            file=sys.stderr,
        )
        return times


def page(times: dict[str, dict[str, float]], trial: list[Case]) -> str:
    def ratio(name: str, over: str = "numpy") -> float:
        return times[name]["threads 1"] / times[name][over]

    def scaling(name: str) -> float:
        return 1 / ratio(name, "threads 2")

    processor = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line)
    gcc = subprocess.check_output(["g++", "-dumpversion"], text=True).strip()
    lines = [
        "# Host arrays",
        "",
        f"Written by `python3 bench/host.py`, on {os.cpu_count()} cores of an {processor.split(': ')[1]}, with g++ {gcc} (`-O3 -march=native`) and NumPy {np.__version__}.",
        "",
        "A time is the best of at least three runs, on one thread unless two are named. Ingot and Eigen's Tensor write to memory",
        "that is there, and NumPy allocates its results. Operands are 64 MB of `float`, and those of `matmul` are 512 by 512.",
        "",
        "| Statement | Ingot, ms | Over NumPy | Over Eigen | Two threads over one |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, _, _ in BASIC:
        figures = f"{1e3 * times[name]['threads 1']:.1f} | {ratio(name):.2f} | {ratio(name, 'eigen'):.2f}"
        lines.append(f"| `{name}` | {figures} | {'' if name == 'matmul' else f'{scaling(name):.2f}'} |")
    names = sorted((case.name for case in trial), key=ratio, reverse=True)
    return "\n".join(
        [
            *lines,
            "",
            "The trial's formulas run in `float` and `double`, on operands of 50 to 100 MB. Those over windows and pairs have",
            "smaller ones, so that NumPy's temporaries fit in memory. The three slowest are named.",
            "",
            f"| {len(names)} cases | Ratio |",
            "|---|--:|",
            f"| Over NumPy, geometric mean | {statistics.geometric_mean(map(ratio, names)):.2f} |",
            *(f"| `{name}` | {ratio(name):.2f} |" for name in names[:3]),
            f"| Two threads over one, `haversine_float64` | {scaling('haversine_float64'):.2f} |",
            "",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the starts of some cases' names; then no page is written")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cuda", type=Path, default="/usr/local/cuda")
    parser.add_argument("--output", type=Path, default=HERE.parent / "docs/figures/host.md")
    options = parser.parse_args()
    trial = [trial_case(name, dtype, options.seed) for name in FORMULAS for dtype in ("float32", "float64")]
    cases = [case for case in BASIC + trial if case.name.startswith(tuple(options.only) or "")]
    with tempfile.TemporaryDirectory() as work, np.errstate(invalid="ignore"):
        bench = Bench(Path(work), options.cuda)
        bench.build(cases)
        times = {case.name: bench.measure(case) for case in cases}
    if not options.only:
        options.output.write_text(page(times, trial))


if __name__ == "__main__":
    main()
