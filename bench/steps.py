#!/usr/bin/env python3
"""Times rules under `iterate` on one GPU, beside one launch a step, torch.compile and JAX, and prints a table."""

import argparse
import importlib
import importlib.util
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PEERS = {"torch.compile": "torch", "JAX": "jax"}
UNROLLS = (1, 2, 4, 8)  # A peer may fuse the steps that it is shown at once, so its best counts.
PEER_STEPS = 96
MOST_DIFFERENCE = 1e-3

Fields = tuple[Any, ...]
Step = Callable[[Any, Fields], Fields]


def held(u: Any, inside: Any) -> Any:
    """`u` with a new interior."""
    index = (slice(1, -1),) * u.ndim
    if hasattr(u, "at"):
        return u.at[index].set(inside)
    made = u.clone()
    made[index] = inside
    return made


def at(u: Any, *offsets: int) -> Any:
    return u[tuple(slice(1 + k, n - 1 + k) for k, n in zip(offsets, u.shape))]


def centre(u: Any) -> Any:
    return at(u, *[0] * u.ndim)


def around(u: Any) -> Any:
    return sum(at(u, *(k * (a == axis) for a in range(u.ndim))) for axis in range(u.ndim) for k in (1, -1))


def heat(_: Any, fields: Fields) -> Fields:
    (u,) = fields
    return (held(u, (1 - 0.2 * u.ndim) * centre(u) + 0.1 * around(u)),)


def nine_point(_: Any, fields: Fields) -> Fields:
    (u,) = fields
    corners = sum(at(u, a, b) for a in (1, -1) for b in (1, -1))
    return (held(u, 0.4 * centre(u) + 0.1 * around(u) + 0.05 * corners),)


def jacobi(_: Any, fields: Fields) -> Fields:
    u, source = fields
    return held(u, 0.25 * (around(u) + 1e-3 * centre(source))), source


def gray_scott(xp: Any, fields: Fields) -> Fields:
    def laplacian(a: Any) -> Any:
        return sum(xp.roll(a, k, axis) for axis in (0, 1) for k in (1, -1)) - 4 * a

    u, v = fields
    made = u * v * v
    return u + 0.16 * laplacian(u) - made + 0.035 * (1 - u), v + 0.08 * laplacian(v) + made - 0.1 * v


def fdtd(xp: Any, fields: Fields) -> Fields:
    e, hx, hy, coefficient = fields
    hx, hy = hx - 0.5 * (xp.roll(e, -1, 0) - e), hy + 0.5 * (xp.roll(e, -1, 1) - e)
    return e + coefficient * (hy - xp.roll(hy, 1, 1) - (hx - xp.roll(hx, 1, 0))), hx, hy, coefficient


@dataclass
class Rule:
    """One of steps/rules.cu, with the least speed-ups over a launch a step on an H100, and over the better peer."""

    over_plain: float
    step: Step | None = None
    shape: tuple[int, ...] = ()
    fields: int = 1
    dtype: str = "float32"
    over_peers: float = 2


RULES = {
    "3-point": Rule(15, heat, (1 << 26,)),
    "5-point": Rule(5, heat, (8192, 8192)),
    "5-point odd": Rule(5, heat, (8191, 8191)),
    "9-point": Rule(3.7, nine_point, (8192, 8192)),
    "9-point odd": Rule(3.7, nine_point, (8191, 8191)),
    "Gray-Scott": Rule(3.5, gray_scott, (8192, 8192), 2),
    "FDTD": Rule(5, fdtd, (8192, 8192), 4),
    "7-point float": Rule(1.7, heat, (512, 512, 512), over_peers=1.5),
    "7-point double": Rule(1.7, heat, (256, 256, 256), dtype="float64", over_peers=1.5),
    "Jacobi 101": Rule(3.5, jacobi, (101, 101), 2, "float64"),
    "Jacobi 512": Rule(2.7, jacobi, (512, 512), 2, "float64"),
    "Jacobi 1024": Rule(2.3, jacobi, (1024, 1024), 2, "float64"),
    "Mandelbrot": Rule(3),
    "Four divisions": Rule(0.95),
}


def torch_loop(torch: Any, rule: Rule, step: Step, unroll: int) -> Callable[[], Any]:
    def some_steps(fields: Fields) -> Fields:
        for _ in range(unroll):
            fields = step(torch, fields)
        return fields

    torch.compiler.reset()
    compiled = torch.compile(some_steps, dynamic=False, fullgraph=True)
    dtype = getattr(torch, rule.dtype)
    state = compiled(tuple(0.1 + 0.4 * torch.rand(rule.shape, device="cuda", dtype=dtype) for _ in range(rule.fields)))
    start = state = compiled(state)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(PEER_STEPS // unroll):
            state = compiled(state)
    return lambda: (graph.replay(), torch.cuda.synchronize(), start)


def jax_loop(jax: Any, rule: Rule, step: Step, unroll: int) -> Callable[[], Any]:
    jax.config.update("jax_enable_x64", True)
    start = tuple(jax.random.uniform(jax.random.key(k), rule.shape, rule.dtype, 0.1, 0.5) for k in range(rule.fields))
    loop = jax.jit(lambda u: jax.lax.fori_loop(0, PEER_STEPS, lambda _, f: step(jax.numpy, f), u, unroll=unroll))
    return lambda: jax.block_until_ready(loop(start))


def microseconds(loop: Callable[[], Any]) -> float:
    best = math.inf
    for _ in range(4):
        start = time.perf_counter()
        loop()
        best = min(best, time.perf_counter() - start)
    return 1e6 * best / PEER_STEPS


def time_peer(module: str) -> None:
    library = importlib.import_module(module)
    loop = torch_loop if module == "torch" else jax_loop
    for name, rule in RULES.items():
        if rule.step is not None:
            print(f"{name},{min(microseconds(loop(library, rule, rule.step, unroll)) for unroll in UNROLLS)}")


def lines_of(*command: str | Path) -> list[str]:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed with status {done.returncode}")
    return done.stdout.splitlines()


def by_name(lines: list[str]) -> dict[str, list[float]]:
    return {name: [float(x) for x in rest] for name, *rest in (line.split(",") for line in lines) if name in RULES}


def judged(ratio: float, least: float) -> str:
    return f"{ratio:.2f} ({least:g})" + ("" if ratio >= least else ", **missed**")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", default="native", help="for nvcc")
    parser.add_argument("--peer", choices=PEERS.values(), help="only time this module, and print its lines")
    arguments = parser.parse_args()
    if arguments.peer:
        time_peer(arguments.peer)
        return

    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "rules"
        flags = ["-std=c++20", "-O2", f"-arch={arguments.arch}", f"-I{HERE.parent / 'include'}"]
        lines_of("nvcc", *flags, HERE / "steps/rules.cu", "-o", program)
        gpu, *lines = lines_of(program)
    peers = {
        peer: by_name(lines_of(sys.executable, __file__, "--peer", module)) if importlib.util.find_spec(module) else {}
        for peer, module in PEERS.items()
    }

    print(f"Microseconds a step on one {gpu}, and speed-ups with their targets on an H100.\n")
    print(f"| Rule | `iterate` | A launch a step | {' | '.join(PEERS)} | Over a launch a step | Over the peers |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, (plain, ours, difference) in by_name(lines).items():
        if not difference <= MOST_DIFFERENCE:
            sys.exit(f"{name}: iterate differs from the plain loop by {difference}")
        theirs = [times[name][0] for times in peers.values() if name in times]
        cells = [f"{times[name][0]:.2f}" if name in times else "" for times in peers.values()]
        cells.append(judged(plain / ours, RULES[name].over_plain))
        cells.append(judged(min(theirs) / ours, RULES[name].over_peers) if theirs else "")
        print(f"| {name} | {ours:.2f} | {plain:.2f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
