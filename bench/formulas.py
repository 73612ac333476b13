"""Everyday formulas, each written once for both sides of trial.py and host.py.

`@formula(family, inputs)`: `inputs(d, t)` draws the operands' types and shapes from a `Draw`, where `t` is the element
type that the seed picked. The body gets `xp` and the operands, and returns the results.
"""

import math
import random
from collections.abc import Callable
from typing import Any, NamedTuple

BYTES = {"bool": 1, "uint8": 1, "int8": 1, "bfloat16": 2, "float32": 4, "int32": 4, "float64": 8, "int64": 8}
ML, HPC, F32 = ("float32", "bfloat16"), ("float32", "float64"), ("float32",)


class Operand(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    below: int = 256  # integers are drawn from [0, below)


class Draw:
    """Extents as programs have them: log-uniform, and round about half of the time."""

    def __init__(self, seed: str, dtype: str, scale: float = 1) -> None:
        self.rng = random.Random(seed)
        self.elements = int(scale * self.rng.uniform(4e8, 8e8)) // BYTES[dtype]  # of a main operand; past the caches

    def extent(self, low: int, high: int) -> int:
        n = round(math.exp(self.rng.uniform(math.log(low), math.log(high))))
        unit = 1 << max(0, n.bit_length() - 3)
        return max(low, n // unit * unit) if self.rng.random() < 0.5 else n

    def fill(self, *inner: int, share: float = 1) -> tuple[int, ...]:
        return (max(2, int(self.elements * share) // math.prod(inner)), *inner)

    def rows(self, low: int = 5, high: int = 60000) -> tuple[int, ...]:
        return self.fill(self.extent(low, high))

    def image(self) -> tuple[int, ...]:
        return self.rows(1000, 20000)

    def volume(self) -> tuple[int, ...]:
        return self.fill(self.extent(200, 800), self.extent(40, 800))


class Formula(NamedTuple):
    family: str
    dtypes: tuple[str, ...]
    inputs: Callable[[Draw, str], list[Operand]]
    body: Callable[..., Any]


FORMULAS: dict[str, Formula] = {}


Body = Callable[..., Any]


def formula(
    family: str, dtypes: tuple[str, ...], inputs: Callable[[Draw, str], list[Operand]]
) -> Callable[[Body], Body]:
    def register(body: Body) -> Body:
        FORMULAS[body.__name__] = Formula(family, dtypes, inputs, body)
        return body

    return register


def like(t: str, shape: tuple[int, ...], count: int = 1, along: tuple[int, ...] = ()) -> list[Operand]:
    """`count` operands of one shape, then a vector for each axis in `along`."""
    return [Operand(t, shape)] * count + [Operand(t, (shape[a],)) for a in along]


def clouds(d: Draw, t: str, low: int, high: int, weights: bool = False) -> list[Operand]:
    dimensions, m = d.extent(low, high), d.extent(100, 50000)
    n = int(4e9) // (m * (dimensions + 4))
    return [Operand(t, (n, dimensions)), Operand(t, (m, dimensions))] + [Operand(t, (m,))] * weights


MID, UP, DOWN = slice(1, -1), slice(2, None), slice(None, -2)


# Reductions along the contiguous axis.
@formula("rows", ML, lambda d, t: like(t, d.rows()))
def log_softmax(xp: Any, x: Any) -> Any:
    s = x - xp.max(x, 1, True)
    return s - xp.log(xp.sum(xp.exp(s), 1, True))


@formula("rows", ML, lambda d, t: like(t, d.rows(1000, 250000)))
def logsumexp(xp: Any, x: Any) -> Any:
    top = xp.max(x, 1, True)
    return top + xp.log(xp.sum(xp.exp(x - top), 1, True))


@formula("rows", ML, lambda d, t: like(t, d.rows(200, 16000), 2, (1,)))
def rmsnorm_backward(xp: Any, x: Any, dy: Any, w: Any) -> Any:
    r = xp.rsqrt(xp.mean(x * x, 1, True) + 1e-6)
    z, g = x * r, dy * w
    return (g - z * xp.mean(g * z, 1, True)) * r


@formula("rows", F32, lambda d, t: like(t, d.rows(8, 2000), 2))
def cosine(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(a * b, 1) / xp.sqrt(xp.sum(a * a, 1) * xp.sum(b * b, 1))


@formula("rows", ML, lambda d, t: like(t, d.rows(32, 16000)))
def quantise(xp: Any, x: Any) -> Any:
    scale = xp.max(xp.abs(x), 1, True) / 127
    return xp.cast(x / scale, "int8"), scale


@formula("rows", ML, lambda d, t: like(t, d.fill(*[d.extent(100, 4000)] * 2)))
def causal_softmax(xp: Any, x: Any) -> Any:
    s = xp.where(xp.arange(x, 2) <= xp.arange(x, 1)[:, None], x * 0.125, -1e30)
    e = xp.exp(s - xp.max(s, 2, True))
    return e / xp.sum(e, 2, True)


@formula("rows", ML, lambda d, t: [Operand(t, s := d.rows(10, 130000)), Operand("int64", (s[0], 1), s[1])])
def cross_entropy(xp: Any, x: Any, label: Any) -> Any:
    top = xp.max(x, 1, True)
    return top + xp.log(xp.sum(xp.exp(x - top), 1, True)) - xp.take_along(x, label)


@formula("rows", F32, lambda d, t: like(t, d.rows()))
def best_class(xp: Any, x: Any) -> Any:
    return xp.argmax(x, 1), xp.max(x, 1)


# Reductions across memory, over several axes, or both ways at once.
@formula("columns", ML, lambda d, t: like(t, d.fill(d.extent(10, 1000), d.extent(100, 5000))))
def channel_softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.max(x, 1, True))
    return e / xp.sum(e, 1, True)


@formula("columns", ML, lambda d, t: like(t, d.fill(*[d.extent(14, 112)] * 2, d.extent(16, 512)), 1, (3, 3)))
def batchnorm_nhwc(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    return (x - xp.mean(x, (0, 1, 2))) * xp.rsqrt(xp.var(x, (0, 1, 2)) + 1e-5) * gain + bias


@formula("columns", ML, lambda d, t: like(t, d.fill(d.extent(16, 256), *[d.extent(7, 128)] * 2)))
def instance_norm(xp: Any, x: Any) -> Any:
    c = x - xp.mean(x, (2, 3), True)
    return c * xp.rsqrt(xp.mean(c * c, (2, 3), True) + 1e-5)


@formula("columns", HPC, lambda d, t: like(t, d.rows(3, 4000)))
def column_range(xp: Any, x: Any) -> Any:
    low = xp.min(x, 0)
    return (x - low) / (xp.max(x, 0) - low)


@formula("columns", HPC, lambda d, t: like(t, d.rows(2000, 30000), 1, (1, 0)))
def both_products(xp: Any, a: Any, p: Any, r: Any) -> Any:
    return xp.sum(a * p, 1), xp.sum(a * r[:, None], 0)


@formula("columns", ML, lambda d, t: like(t, d.rows(700, 8200), 2, (1,)))
def layernorm_backward(xp: Any, x: Any, dy: Any, gain: Any) -> Any:
    c = x - xp.mean(x, 1, True)
    r = xp.rsqrt(xp.mean(c * c, 1, True) + 1e-5)
    z, g = c * r, dy * gain
    return (g - xp.mean(g, 1, True) - z * xp.mean(g * z, 1, True)) * r, xp.sum(dy * z, 0), xp.sum(dy, 0)


@formula("columns", HPC, lambda d, t: like(t, d.volume(), 2))
def level_means(xp: Any, x: Any, weight: Any) -> Any:
    return xp.sum(x * weight, (0, 1)) / xp.sum(weight, (0, 1))


# Neighbours.
@formula("stencils", F32, lambda d, t: like(t, d.image()))
def sobel(xp: Any, a: Any) -> Any:
    across, down = a[:, UP] - a[:, DOWN], a[UP] - a[DOWN]
    gx, gy = across[DOWN] + 2 * across[MID] + across[UP], down[:, DOWN] + 2 * down[:, MID] + down[:, UP]
    return xp.sqrt(gx * gx + gy * gy)


@formula("stencils", F32, lambda d, t: like(t, d.image()))
def blur5(xp: Any, a: Any) -> Any:
    h = a[:, :-4] + 4 * (a[:, 1:-3] + a[:, 3:-1]) + 6 * a[:, 2:-2] + a[:, 4:]
    return (h[:-4] + 4 * (h[1:-3] + h[3:-1]) + 6 * h[2:-2] + h[4:]) * 0.00390625


@formula("stencils", HPC, lambda d, t: like(t, d.volume(), 3))
def acoustic_wave(xp: Any, u: Any, before: Any, speed: Any) -> Any:
    c = slice(4, -4)
    lap = -8.54 * u[c, c, c]
    for k, weight in enumerate((1.6, -0.2, 0.0254, -0.00179), 1):
        up, down = slice(4 + k, k - 4 or None), slice(4 - k, -4 - k)
        lap = lap + weight * (u[up, c, c] + u[down, c, c] + u[c, up, c] + u[c, down, c] + u[c, c, up] + u[c, c, down])
    return 2 * u[c, c, c] - before[c, c, c] + speed[c, c, c] * lap


@formula("stencils", HPC, lambda d, t: like(t, d.volume(), 3))
def curl(xp: Any, u: Any, v: Any, w: Any) -> Any:
    def dx(f: Any) -> Any:
        return f[UP, MID, MID] - f[DOWN, MID, MID]

    def dy(f: Any) -> Any:
        return f[MID, UP, MID] - f[MID, DOWN, MID]

    def dz(f: Any) -> Any:
        return f[MID, MID, UP] - f[MID, MID, DOWN]

    return dy(w) - dz(v), dz(u) - dx(w), dx(v) - dy(u)


@formula("stencils", HPC, lambda d, t: like(t, d.image(), 2))
def periodic_reaction(xp: Any, u: Any, v: Any) -> Any:
    def lap(f: Any) -> Any:
        return xp.roll(f, 1, 0) + xp.roll(f, -1, 0) + xp.roll(f, 1, 1) + xp.roll(f, -1, 1) - 4 * f

    r = u * v * v
    return u + 0.16 * lap(u) - r + 0.035 * (1 - u), v + 0.08 * lap(v) + r - 0.1 * v


@formula("stencils", HPC, lambda d, t: like(t, d.volume(), 2))
def residual_norm(xp: Any, u: Any, f: Any) -> Any:
    around = (
        u[UP, MID, MID] + u[DOWN, MID, MID] + u[MID, UP, MID] + u[MID, DOWN, MID] + u[MID, MID, UP] + u[MID, MID, DOWN]
    )
    r = f[MID, MID, MID] + around - 6 * u[MID, MID, MID]
    return r, xp.sum(r * r, (0, 1, 2))


@formula("stencils", ML, lambda d, t: like(t, d.fill(*[2 * d.extent(14, 256)] * 2)))
def max_pool(xp: Any, x: Any) -> Any:
    return xp.maximum(xp.maximum(x[:, ::2, ::2], x[:, ::2, 1::2]), xp.maximum(x[:, 1::2, ::2], x[:, 1::2, 1::2]))


# Windows whose size is known only at run time.
@formula("windows", F32, lambda d, t: [Operand(t, d.fill(share=0.25)), Operand(t, (d.extent(5, 128),))])
def fir(xp: Any, x: Any, taps: Any) -> Any:
    return xp.sum(xp.windows(x, taps, 0) * taps, 1)


@formula(
    "windows", HPC, lambda d, t: [Operand(t, d.fill(d.extent(1000, 8000), share=0.25)), Operand(t, (d.extent(3, 31),))]
)
def column_filter(xp: Any, x: Any, taps: Any) -> Any:
    return xp.sum(xp.windows(x, taps, 0) * taps, 2)


@formula(
    "windows",
    F32,
    lambda d, t: [Operand(t, d.fill(d.extent(1000, 8000), share=0.25)), Operand(t, (d.extent(3, 9),) * 2)],
)
def image_filter(xp: Any, x: Any, weights: Any) -> Any:
    return xp.sum(xp.windows(xp.windows(x, weights, 0), weights, 1) * weights, (2, 3))


# Data that changes its arrangement.
@formula("layouts", ML, lambda d, t: like(t, d.fill(d.extent(3, 256), *[d.extent(14, 224)] * 2)))
def to_channels_last(xp: Any, x: Any) -> Any:
    return xp.maximum(xp.permute(x, (0, 2, 3, 1)), 0.75)


@formula("layouts", F32, lambda d, t: [Operand("uint8", d.fill(*[d.extent(200, 2000)] * 2, 3)), *like(t, (3,), 2)])
def normalise_image(xp: Any, x: Any, centre: Any, scale: Any) -> Any:
    return xp.permute((xp.cast(x, "float32") - centre) * scale, (0, 3, 1, 2))


@formula(
    "layouts",
    ML,
    lambda d, t: [Operand(t, s := d.fill(d.extent(8, 64), 8 * d.extent(2, 16), 2)), *like(t, (s[0], 1, s[2]), 2)],
)
def rotary(xp: Any, x: Any, cos: Any, sin: Any) -> Any:
    even, odd = x[..., 0], x[..., 1]
    return xp.stack((even * cos - odd * sin, even * sin + odd * cos), 3)


@formula("layouts", HPC, lambda d, t: like(t, d.fill(3), 2))
def cross_product(xp: Any, a: Any, b: Any) -> Any:
    return xp.stack(tuple(a[:, j] * b[:, k] - a[:, k] * b[:, j] for j, k in ((1, 2), (2, 0), (0, 1))), 1)


@formula("layouts", HPC, lambda d, t: [Operand(t, s := d.fill(*[d.extent(2, 9)] * 2)), Operand(t, s[:2])])
def small_products(xp: Any, m: Any, v: Any) -> Any:
    return xp.sum(m * v[:, None, :], 2)


@formula("layouts", ML, lambda d, t: [Operand(t, s := d.rows(64, 8192)), Operand("int64", s[:1], s[0]), Operand(t, s)])
def embedding(xp: Any, table: Any, token: Any, position: Any) -> Any:
    return xp.take(table, token) + position


@formula("layouts", ML, lambda d, t: like(t, d.rows(16, 4096), 2))
def join_columns(xp: Any, a: Any, b: Any) -> Any:
    return xp.concatenate((xp.tanh(a), b * 2), 1)


# Every point against every other.
@formula("pairs", F32, lambda d, t: clouds(d, t, 1, 12))
def kernel_density(xp: Any, q: Any, s: Any) -> Any:
    d = q[:, None, :] - s
    return xp.mean(xp.exp(-0.5 * xp.sum(d * d, 2)), 1)


@formula("pairs", F32, lambda d, t: clouds(d, t, 8, 400))
def nearest(xp: Any, q: Any, s: Any) -> Any:
    return xp.argmin(xp.sum(xp.square(q[:, None, :] - s), 2), 1)


@formula("pairs", HPC, lambda d, t: clouds(d, t, 2, 3, weights=True))
def coulomb(xp: Any, q: Any, s: Any, charge: Any) -> Any:
    d = q[:, None, :] - s
    r = xp.rsqrt(xp.sum(d * d, 2, True) + 0.01)
    return xp.sum(d * (r * r * r * charge[:, None]), 1)


@formula("pairs", F32, lambda d, t: like(t, (d.extent(4000, 12000), d.extent(10, 100)), 2))
def manhattan_table(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum(xp.abs(a[:, None, :] - b), 2)


# Long formulas with terms that are used more than once.
@formula("chains", HPC, lambda d, t: like(t, d.fill(share=0.5), 4))
def haversine(xp: Any, lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Any:
    p, q = xp.sin((lat2 - lat1) * 0.5), xp.sin((lon2 - lon1) * 0.5)
    h = p * p + xp.cos(lat1) * xp.cos(lat2) * q * q
    return xp.sqrt(h) / xp.sqrt(1 - h)


@formula("chains", HPC, lambda d, t: like(t, d.fill(share=0.5), 2))
def runge_kutta(xp: Any, x: Any, v: Any) -> Any:
    def force(p: Any, q: Any) -> Any:
        return (1 - p * p) * q - p

    a1 = force(x, v)
    v2 = v + 0.05 * a1
    a2 = force(x + 0.05 * v, v2)
    v3 = v + 0.05 * a2
    a3 = force(x + 0.05 * v2, v3)
    v4 = v + 0.1 * a3
    a4 = force(x + 0.1 * v3, v4)
    return x + (v + 2 * (v2 + v3) + v4) * 0.0167, v + (a1 + 2 * (a2 + a3) + a4) * 0.0167


@formula("chains", F32, lambda d, t: like(t, d.fill(), 2))
def newton(xp: Any, x: Any, target: Any) -> Any:
    for _ in range(12):
        x = x - 0.3 * (x * x - target)
    return x
