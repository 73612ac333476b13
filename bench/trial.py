#!/usr/bin/env python3
"""Ingot beside torch.compile on formulas.py, at types and shapes that a seed draws. Needs a GPU, nvcc and PyTorch.

Each formula is traced into the C++ that a user would write (a term used twice gets a name), built once, and run on
PyTorch's own tensors. Prints one CSV row a case, then the summary. Takes about three minutes on 16 cores.
"""

import argparse
import collections
import ctypes
import importlib
import math
import multiprocessing
import pathlib
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import schemes  # noqa: F401  It adds its formulas.
from formulas import FORMULAS, Draw, Operand
from tracing import CHOICES, ELEMENTWISE, REDUCTIONS, Tensor, as_tuple, traced


def torch_namespace(torch: Any) -> Any:
    """The `xp` that runs PyTorch."""

    class Torch:
        cast = staticmethod(lambda x, dtype: x.to(getattr(torch, dtype)))
        arange = staticmethod(lambda x, axis: torch.arange(x.shape[axis], device=x.device))
        take = staticmethod(lambda x, rows: x[rows])
        take_along = staticmethod(lambda x, columns: torch.gather(x, -1, columns))
        windows = staticmethod(lambda x, like, axis: x.unfold(axis, like.shape[0], 1))
        var = staticmethod(lambda x, axes, keep=False: torch.var(x, axes, correction=0, keepdim=keep))
        maximum = staticmethod(lambda a, b: torch.clamp(a, min=b))
        minimum = staticmethod(lambda a, b: torch.clamp(a, max=b))

    for name in [*ELEMENTWISE, *CHOICES, *REDUCTIONS, "permute", "roll", "stack", "concatenate"]:
        if not hasattr(Torch, name):
            setattr(Torch, name, staticmethod(getattr(torch, REDUCTIONS.get(name, name))))
    return Torch


def operands_of(name: str, seed: int, case: int) -> list[Operand]:
    dtype = random.Random(f"{name} {seed}").choice(FORMULAS[name].dtypes)
    return FORMULAS[name].inputs(Draw(f"{name} {seed} {case}", dtype), dtype)


def source_of(name: str, seed: int) -> str:
    return traced(FORMULAS[name].body, operands_of(name, seed, 0), "wrap_device")


def build(name: str, options: argparse.Namespace) -> None:
    stem, start = options.work / name, time.time()
    stem.with_suffix(".cu").write_text(source_of(name, options.seed))
    command = ["nvcc", "-std=c++20", "-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC", f"-I{options.include}"]
    done = subprocess.run(
        ["timeout", str(options.build_limit), *command, "-o", f"{stem}.so", f"{stem}.cu"],
        capture_output=True,
        text=True,
        check=False,
    )
    errors = [line for line in done.stderr.splitlines() if "error" in line] or ["no build in time"]
    stem.with_suffix(".log").write_text(errors[0][-160:] if done.returncode else f"{time.time() - start:.0f}")


def milliseconds(torch: Any, run: Callable[[int], Any]) -> float:
    def batch(calls: int) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        run(1)  # keeps the GPU busy while the host gets ahead
        start.record()
        run(calls)
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / calls

    once = batch(1)
    return once if once > 20 else statistics.median(batch(max(2, int(8 / once))) for _ in range(5))


def agrees(torch: Any, ours: Any, theirs: Any) -> bool:
    """Nearly all values are close: ties and truncation let a few integers differ."""
    tolerance = {torch.float64: 1e-9, torch.float32: 1e-3, torch.bfloat16: 3e-2}.get(theirs.dtype, 0)
    ours, theirs = ours.flatten()[::7].double(), theirs.flatten()[::7].double()
    close = (ours - theirs).abs() <= tolerance * (theirs.abs() + theirs.abs().mean())
    return bool(close.double().mean() > (0.9999 if tolerance else 0.98))


def measure(torch: Any, name: str, peer: Any, inputs: list[Any], work: pathlib.Path) -> list[Any]:
    """torch.compile's time, the bytes that must move, Ingot's time, its kernels, its compile time, and any fault."""
    theirs = peer(*inputs)
    ours = [torch.zeros_like(r) for r in theirs]
    row = [
        milliseconds(torch, lambda calls: [peer(*inputs) and None for _ in range(calls)]),
        sum(x.nbytes for x in inputs + ours),
    ]
    log = (work / f"{name}.log").read_text()
    if not log.isdigit():
        return [*row, math.inf, 0, 0, log]
    statement = ctypes.CDLL(str(work / f"{name}.so")).statement
    statement.restype = ctypes.c_char_p
    table = (Tensor * 16)(
        *[Tensor(x.data_ptr(), x.element_size(), (ctypes.c_int64 * 8)(*x.shape)) for x in inputs + ours]
    )
    if fault := statement(table, 1).decode():
        return [*row, math.inf, 0, log, fault]
    fault = "" if all(agrees(torch, a, b) for a, b in zip(ours, theirs)) else "values differ"
    return [*row, milliseconds(torch, lambda calls: statement(table, calls)), statement(table, 0).decode(), log, fault]


def worker(cases: list[tuple[str, int]], options: argparse.Namespace, gpu: Any, ready: Any, rows: Any) -> None:
    torch = importlib.import_module("torch")
    tuner = importlib.import_module("torch._inductor.runtime.triton_heuristics").CachingAutotuner

    def alone(*args: Any, tune: Any = tuner.benchmark_all_configs, **keywords: Any) -> Any:
        with gpu:  # the peer's autotuner gets the GPU to itself too
            return tune(*args, **keywords)

    tuner.benchmark_all_configs = alone
    torch._dynamo.config.recompile_limit = 1000
    torch._inductor.config.compile_threads = 1
    importlib.import_module(options.module)
    xp = torch_namespace(torch)

    def data(operand: Operand) -> Any:
        dtype = getattr(torch, operand.dtype)
        if dtype.is_floating_point:
            return torch.empty(operand.shape, dtype=dtype, device="cuda").uniform_(0.5, 1.5)
        return torch.randint(2 if dtype == torch.bool else operand.below, operand.shape, dtype=dtype, device="cuda")

    def compiled(body: Any) -> Any:
        return torch.compile(
            lambda *inputs: tuple(r.contiguous() for r in as_tuple(body(xp, *inputs))), dynamic=False, fullgraph=True
        )

    peers = {}
    for name, case in cases:
        try:
            peer = compiled(FORMULAS[name].body)
            peer(*map(data, operands_of(name, options.seed, case)))
            peers[name, case] = peer
        except RuntimeError as error:
            print(f"torch.compile fails on {name}: {str(error)[:200]}", file=sys.stderr)
        torch.cuda.empty_cache()
    ready.wait()
    for (name, case), peer in peers.items():
        operands = operands_of(name, options.seed, case)
        with gpu:
            try:
                figures = measure(torch, name, peer, list(map(data, operands)), options.work)
                torch.cuda.empty_cache()
            except RuntimeError as error:
                figures = [1, 0, math.inf, 0, 0, str(error)[:100]]
        shapes = " ".join(dict.fromkeys("x".join(map(str, o.shape)) for o in operands))
        rows.put([FORMULAS[name].family, name, operands[0].dtype, shapes, *figures])
    rows.put(None)


def summary(label: str, ratios: list[float]) -> str:
    """A case that fails counts as 10."""
    ratios = sorted(r if r < math.inf else 10 for r in ratios)
    within = sum(r <= 1.25 for r in ratios) / len(ratios)
    return f"# {label}: {len(ratios)} cases, geometric mean {statistics.geometric_mean(ratios):.2f}, {within:.0%} within 1.25, worst {ratios[-1]:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--include", default=pathlib.Path(__file__).resolve().parents[1] / "include", help="Ingot's headers"
    )
    parser.add_argument("only", nargs="*", help="families or formulas; all by default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shapes", type=int, default=2, help="for each formula")
    parser.add_argument("--module", default="formulas", help="one that registers further formulas")
    parser.add_argument("--build-limit", type=int, default=150, help="seconds")
    parser.add_argument("--work", type=pathlib.Path, default=tempfile.mkdtemp(), help="where the .cu and .so files go")
    parser.add_argument("--write-only", action="store_true", help="write the .cu files and stop; needs no GPU")
    options = parser.parse_args()
    importlib.import_module(options.module)
    options.work.mkdir(parents=True, exist_ok=True)
    names = [n for n, f in FORMULAS.items() if not options.only or {n, f.family} & set(options.only)]
    if options.write_only:
        for name in names:
            (options.work / f"{name}.cu").write_text(source_of(name, options.seed))
        return

    cases = [(name, case) for name in names for case in range(options.shapes)]
    context, workers = multiprocessing.get_context("spawn"), min(6, len(cases))
    gpu, ready, rows = context.RLock(), context.Barrier(workers + 1), context.Queue()
    for k in range(workers):
        context.Process(target=worker, args=(cases[k::workers], options, gpu, ready, rows), daemon=True).start()
    with ThreadPoolExecutor(max(1, multiprocessing.cpu_count() - 3)) as pool:
        list(pool.map(lambda name: build(name, options), sorted(names, key=lambda n: FORMULAS[n].family)))
    ready.wait()

    print("family,formula,type,shapes,torch_ms,ingot_ms,ratio,ingot_gb_per_s,kernels,compile_s,fault")
    ratios = collections.defaultdict(list)
    for _ in range(workers):
        for family, name, dtype, shapes, peer, moved, ours, kernels, seconds, fault in iter(rows.get, None):
            ratios[family].append(math.inf if fault else ours / peer)
            figures = f"{peer:.3f},{ours:.3f},{ours / peer:.2f},{moved / ours / 1e6:.0f},{kernels},{seconds}"
            print(f"{family},{name},{dtype},{shapes},{figures},{fault.replace(',', ';')}", flush=True)
    for family in sorted(ratios):
        print(summary(family, ratios[family]))
    print(summary("all", [ratio for family in ratios.values() for ratio in family]))


if __name__ == "__main__":
    main()
