#!/usr/bin/env python3
"""Times rules under `iterate` on one GPU, beside one launch a step, torch.compile and JAX, for a table and a chart."""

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

import charts
from workers import time_in_turns, wait_for_turn

HERE = Path(__file__).resolve().parent
PEERS = {"torch.compile": "torch", "JAX": "jax"}
UNROLLS = (1, 2, 4, 8)  # A peer may fuse the steps that it is shown at once, so its best counts.
PEER_STEPS = 96
MOST_DIFFERENCE = 1e-3

Fields = tuple[Any, ...]
Step = Callable[[Any, Fields], Fields]
Loop = Callable[[], Any]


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


def mandelbrot(xp: Any, fields: Fields) -> Fields:
    x, y, cx, cy = fields
    escaped = x * x + y * y > 4
    return xp.where(escaped, x, x * x - y * y + cx - 0.7), xp.where(escaped, y, 2 * x * y + cy), cx, cy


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
    "Mandelbrot": Rule(3, mandelbrot, (1000, 1000), 4),
    "Four divisions": Rule(0.95),
}


def torch_loop(torch: Any, rule: Rule, step: Step, unroll: int) -> Callable[[], Loop]:
    """Compiles, and returns what makes the loop, whose arrays would not all fit the GPU at once."""

    def some_steps(fields: Fields) -> Fields:
        for _ in range(unroll):
            fields = step(torch, fields)
        return fields

    def warm_state() -> Fields:
        dtype = getattr(torch, rule.dtype)
        fields = tuple(0.1 + 0.4 * torch.rand(rule.shape, device="cuda", dtype=dtype) for _ in range(rule.fields))
        return tuple(compiled(compiled(fields)))

    def make() -> Loop:
        start = state = warm_state()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(PEER_STEPS // unroll):
                state = compiled(state)
        return lambda: (graph.replay(), torch.cuda.synchronize(), start)

    torch._dynamo.config.recompile_limit = 100
    compiled = torch.compile(some_steps, dynamic=False, fullgraph=True)
    warm_state()
    torch.cuda.empty_cache()
    return make


def jax_loop(jax: Any, rule: Rule, step: Step, unroll: int) -> Callable[[], Loop]:
    """The same."""

    def make() -> Loop:
        keys = map(jax.random.key, range(rule.fields))
        start = tuple(jax.random.uniform(key, rule.shape, rule.dtype, 0.1, 0.5) for key in keys)
        return lambda: jax.block_until_ready(compiled(start))

    jax.config.update("jax_enable_x64", True)
    loop = jax.jit(lambda u: jax.lax.fori_loop(0, PEER_STEPS, lambda _, f: step(jax.numpy, f), u, unroll=unroll))
    compiled = loop.lower((jax.ShapeDtypeStruct(rule.shape, rule.dtype),) * rule.fields).compile()
    return make


def microseconds(loop: Loop) -> float:
    best = math.inf
    for _ in range(4):
        start = time.perf_counter()
        loop()
        best = min(best, time.perf_counter() - start)
    return 1e6 * best / PEER_STEPS


def time_peer(peer: str, name: str) -> None:
    library, rule = importlib.import_module(PEERS[peer]), RULES[name]
    if rule.step is None:
        sys.exit(f"{name} is not written for the peers")
    makers = [(jax_loop if peer == "JAX" else torch_loop)(library, rule, rule.step, unroll) for unroll in UNROLLS]
    wait_for_turn(library.__version__)
    print(min(microseconds(make()) for make in makers), flush=True)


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
    parser.add_argument("--program", type=Path, help="a built steps/rules.cu; by default it is built")
    parser.add_argument("--chart", type=Path, default=HERE.parent / "docs/figures/steps.svg")
    parser.add_argument("--worker", nargs=2, metavar=("PEER", "RULE"), help="only time this")
    arguments = parser.parse_args()
    if arguments.worker:
        time_peer(*arguments.worker)
        return

    with tempfile.TemporaryDirectory() as scratch:
        program = arguments.program or Path(scratch) / "rules"
        if arguments.program is None:
            flags = ["-std=c++20", "-O2", f"-arch={arguments.arch}", f"-I{HERE.parent / 'include'}"]
            lines_of("nvcc", *flags, HERE / "steps/rules.cu", "-o", program)
        gpu, *lines = lines_of(program.resolve())
    installed = [peer for peer, module in PEERS.items() if importlib.util.find_spec(module)]
    jobs = [(peer, name) for peer in installed for name, rule in RULES.items() if rule.step is not None]
    answers = time_in_turns([[__file__, "--worker", *job] for job in jobs])
    peers = {job: took for job, (_, took) in zip(jobs, answers)}

    print(f"Microseconds a step on one {gpu}, and speed-ups with their targets on an H100.\n")
    print(f"| Rule | `iterate` | A launch a step | {' | '.join(PEERS)} | Over a launch a step | Over the peers |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    rows = by_name(lines)
    for name, (plain, ours, difference) in rows.items():
        if not difference <= MOST_DIFFERENCE:
            sys.exit(f"{name}: iterate differs from the plain loop by {difference}")
        theirs = [peers[peer, name] for peer in PEERS if (peer, name) in peers]
        cells = [f"{peers[peer, name]:.2f}" if (peer, name) in peers else "" for peer in PEERS]
        cells.append(judged(plain / ours, RULES[name].over_plain))
        cells.append(judged(min(theirs) / ours, RULES[name].over_peers) if theirs else "")
        print(f"| {name} | {ours:.2f} | {plain:.2f} | {' | '.join(cells)} |")
    own = {name: rows[name][1] for _, name in peers}
    others = {peer: {name: peers[peer, name] for name in own} for peer in installed}
    if own:
        others["Ingot, a launch a step"] = {name: rows[name][0] for name in own}
        arguments.chart.write_text(charts.slowdowns(own, others, gpu))


if __name__ == "__main__":
    main()
