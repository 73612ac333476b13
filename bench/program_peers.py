#!/usr/bin/env python3
"""Times one program's step in one Python library on the GPU.

Prints the library's version once the step is compiled, waits for a line of input, and prints microseconds a step.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from program_steps import PROGRAMS, Arrays
from workers import wait_for_turn

PEERS = {"CuPy": "cupy", "torch.compile": "torch"}
BATCH = 10  # As in examples/programs/program.hpp.


def namespace(module: Any, **more: Any) -> SimpleNamespace:
    common = "amax", "exp", "flip", "float32", "float64", "log", "roll", "stack", "where"
    return SimpleNamespace(**{name: getattr(module, name) for name in common}, **more)


def cupy_names(cupy: Any, rsqrt: Any) -> SimpleNamespace:
    def with_interior(a: Any, values: Any) -> Any:
        a[(slice(1, -1),) * a.ndim] = values
        return a

    def add_at(a: Any, indices: Any, values: Any) -> Any:
        cupy.add.at(a, indices, values)
        return a

    rng = cupy.random.default_rng(0)
    return namespace(
        cupy,
        narrow=cupy.float16,  # It has the bytes of bfloat16, which CuPy lacks.
        uniform=lambda *shape: rng.random(shape, dtype=cupy.float32),
        normal=lambda *shape: rng.standard_normal(shape, dtype=cupy.float32),
        arange=cupy.arange,
        cast=lambda a, dtype: a.astype(dtype),
        copy=cupy.copy,
        dot=cupy.vdot,
        rsqrt=rsqrt,
        with_interior=with_interior,
        add_at=add_at,
    )


def torch_names(torch: Any, device: str) -> SimpleNamespace:
    pad = torch.nn.functional.pad
    return namespace(
        torch,
        narrow=torch.bfloat16,
        uniform=lambda *shape: torch.rand(shape, device=device),
        normal=lambda *shape: torch.randn(shape, device=device),
        arange=lambda stop: torch.arange(stop, device=device),
        cast=lambda a, dtype: a.to(dtype),
        copy=torch.clone,
        dot=lambda a, b: (a * b).sum(),
        rsqrt=torch.rsqrt,
        with_interior=lambda a, values: pad(values, (1, 1) * a.ndim),  # No step needs the old border again.
        add_at=lambda a, indices, values: a.index_add(0, indices, values),
    )


def batch_of(step: Callable[..., Arrays], first: Arrays) -> Callable[[], None]:
    def run() -> None:
        state = first
        for _ in range(BATCH):
            state = step(*state)[: len(state)]

    return run


def microseconds(batch: Callable[[], None], wait: Callable[[], None]) -> float:
    """A step's median time over batches that last a fifth of a second in all."""
    times: list[float] = []
    while sum(times) < 0.2:
        start = time.perf_counter()
        batch()
        wait()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times) / BATCH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("way", type=int, help="which way of writing the step, from 0")
    arguments = parser.parse_args()
    library = importlib.import_module(PEERS[arguments.peer])
    sizes, ways = PROGRAMS[arguments.program]

    if arguments.peer == "CuPy":
        step, state = ways[arguments.way](cupy_names(library, importlib.import_module("cupyx").rsqrt), *sizes)
        wait = library.cuda.Device().synchronize
        step(*step(*state)[: len(state)])
        batches = [batch_of(step, state)]
    else:
        step, state = ways[arguments.way](torch_names(library, "cuda"), *sizes)
        wait = library.cuda.synchronize
        batch = batch_of(library.compile(step, dynamic=False, fullgraph=True), state)
        batch()
        graph = library.cuda.CUDAGraph()
        with library.cuda.graph(graph):
            batch()
        batches = [batch, graph.replay]
    wait()
    wait_for_turn(library.__version__)
    print(min(microseconds(each, wait) for each in batches), flush=True)


if __name__ == "__main__":
    main()
