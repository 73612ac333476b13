"""Writes what NumPy 2 answers to cases/, or with --check, fails unless those files are current.

Each line is `key dtype shape ulps value...`. A complex value is `real,imag`. `?` stands for a value that is
unspecified, and a leading `~` for one whose sign is.
"""

import math
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from routines import ROUNDED, ROUTINES, matrices

Array = NDArray[Any]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = ["bool", *INTEGERS, "float16", "float32", "float64"]
TYPES = [*REALS, "complex64", "complex128"]
INF, NAN = math.inf, math.nan

EXACT_UNARY = """abs bitwise_invert ceil conj floor imag isfinite isinf isnan logical_not negative positive real
    reciprocal rint round sign signbit sqrt square trunc"""
ROUNDED_UNARY = """acos acosh angle asin asinh atan atanh cbrt cos cosh deg2rad erf erfc exp exp2 expit expm1 log
    log10 log1p log2 rad2deg rsqrt sin sinc sinh tan tanh"""
EXACT_BINARY = """add bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal
    floor_divide fmod greater greater_equal heaviside isclose less less_equal logical_and logical_or logical_xor
    maximum minimum multiply nextafter not_equal remainder subtract"""
ROUNDED_BINARY = "atan2 hypot logaddexp pow"
ROUNDED_IF_COMPLEX = "abs divide multiply reciprocal sign sqrt square"
EITHER_ZERO = "clip maximum minimum nextafter"  # NumPy's choice between 0 and -0 depends on the processor or version.


def spell(value: Any, signless: bool) -> str:
    if isinstance(value, np.floating):
        return "~" + spell(abs(value), False) if signless else str(value).removesuffix(".0")
    return str(int(value))


def line(key: str, result: Any, ulps: int = 0, unspecified: Any = False, either_zero: Any = False) -> str:
    """A record. Where `either_zero`, the sign of a zero is free, and so is that of an infinity beside a NaN."""
    values, skipped, loose = (a.ravel() for a in np.broadcast_arrays(result, unspecified, either_zero))
    words = []
    for value, skip, free in zip(values, skipped, loose, strict=True):
        parts = [value.real, value.imag] if values.dtype.kind == "c" else [value]
        spelled = (spell(p, free and (p == 0 or (np.isinf(p) and np.isnan(value)))) for p in parts)
        words.append("?" if skip else ",".join(spelled))
    return " ".join([key, values.dtype.name, extents(np.shape(result)), str(ulps), *words])


def extents(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "-"


def samples(name: str, few: bool) -> Array:
    """The operands of the unary functions, or the `few` whose every pair the others get."""
    kind = np.dtype(name).kind
    values: list[Any] = [False, True]
    if kind in "iu":
        low, high = np.iinfo(name).min, np.iinfo(name).max
        values = [0, 1, 3, 7, high] + ([-1, -3, -7, low] if kind == "i" else [2, 64, high - 1])
    elif kind == "f":
        high, tiny = np.finfo(name).max, np.finfo(name).smallest_subnormal
        values = [0.0, -0.0, 1, 3, -3, 7, -7, 0.1, high, INF, -INF, NAN]
        values += [] if few else [-1, 0.5, -0.5, 1.5, 2.5, -0.99, 0.001, 10.3, -100, tiny, -high]
    elif kind == "c" and few:
        values = [0, 1, 2, -3, 0.5j, 1 + 2j, 1 - 2j, -0.3 + 0.8j, complex(INF, 1), complex(1, NAN)]
    elif kind == "c":
        high, tiny = np.finfo(name).max / 2, np.finfo(name).smallest_normal
        parts = [0.0, -0.0, 1, -2.5, INF, -INF, NAN]
        values = [complex(x, y) for x in parts for y in parts]
        values += [-1, 0.3 + 0.8j, -0.5 - 0.01j, 0.001 + 0.002j, 30 + 1j, -4 + 40j, 1 + 1e-9j]
        values += [complex(high, high), complex(-high, 1), complex(tiny, -tiny)]
    return np.array(values, dtype=name)


def through_double(function: Callable[[Any], Any]) -> Callable[[Array], Array]:
    """A function that NumPy lacks, with the result type of its other ones."""
    return lambda x: np.array([function(v) for v in x.astype(np.float64)]).astype(np.cbrt(x).dtype)


def expit(x: Array) -> Any:
    """SciPy's formula."""
    return 1 / (1 + np.exp(-x))


def unrounded(function: Callable[[Array], Any]) -> Callable[[Array], Any]:
    """A function of several steps, which Ingot does not round to half one by one."""

    def compute(x: Array) -> Any:
        if x.dtype == np.float16:
            return function(x.astype(np.float32)).astype(x.dtype)
        return function(x.astype(np.float64) if x.dtype.kind in "biu" else x)

    return compute


def function_named(name: str) -> Callable[..., Any]:
    if name in ("expit", "sinc"):
        return unrounded(expit if name == "expit" else np.sinc)
    extra = {"erf": math.erf, "erfc": math.erfc, "rsqrt": lambda x: 1 / np.sqrt(x)}
    found: Callable[..., Any] = through_double(extra[name]) if name in extra else getattr(np, name)
    return found


def tolerance(name: str, operand: Array, result: Array) -> int:
    rounded = name in (ROUNDED_UNARY + " " + ROUNDED_BINARY).split()
    if operand.dtype.kind == "c":
        return 16 if name == "pow" else 8 if rounded else 4 if name in ROUNDED_IF_COMPLEX.split() else 0
    if not rounded or result.dtype.kind != "f":
        return 0
    return 1 if result.dtype == np.float16 else 4


def function_case(name: str, *operands: Array) -> Iterator[str]:
    x = operands[0]
    unspecified: Any = False
    if name == "pow" and x.dtype.kind == "i":
        unspecified = operands[1] < 0
        operands = (x, np.maximum(operands[1], 0))
    if name == "reciprocal" and x.dtype.kind in "biu":
        unspecified = x == 0  # An out-of-range cast.
    if name == "square" and x.dtype.kind == "c":
        unspecified = np.isfinite(x) & np.isinf(x.real**2) & np.isinf(x.imag**2)  # NaN unless a multiply-add contracts.
    if x.dtype.kind == "c" and name in ("erf", "erfc", "expit", "rsqrt"):
        return
    try:
        result = function_named(name)(*operands)
    except TypeError:
        return
    ulps = tolerance(name, x, result)
    loose: Any = name in EITHER_ZERO.split()
    if x.dtype.kind == "c" and ulps > 0:
        loose = ~np.isfinite(x) | (name == "pow")  # C leaves many of these signs open.
    yield line(f"{name}.{x.dtype}", result, ulps, unspecified, loose)


def cast_case(x: Array, to: str) -> str:
    source = x.real if np.dtype(to).kind in "iuf" else x
    unspecified: Any = False
    if source.dtype.kind == "f" and to in INTEGERS:
        wide = source.astype(np.float64)
        unspecified = ~((wide >= np.iinfo(to).min) & (wide < np.iinfo(to).max))
    return line(f"cast_{to}.{x.dtype}", source.astype(to), 0, unspecified)


def elementwise() -> Iterator[str]:
    for name in TYPES:
        many, few = samples(name, False), samples(name, True)
        yield line(f"many.{name}", many)
        yield line(f"few.{name}", few)
        x, y = np.meshgrid(few, few, indexing="ij")
        z = few[np.add.outer(np.arange(few.size), np.arange(few.size)) % few.size]
        for function in (EXACT_UNARY + " " + ROUNDED_UNARY).split():
            yield from function_case(function, many)
        for function in (EXACT_BINARY + " " + ROUNDED_BINARY).split():
            yield from function_case(function, x, y)
        for function in ("clip", "where"):
            yield from function_case(function, x, y, z)
        yield from (cast_case(many, to) for to in TYPES)


def promotion() -> Iterator[str]:
    def row(key: str, results: list[Any]) -> str:
        return " ".join([key, "dtypes", "-", "0", *(result.dtype.name for result in results)])

    for name in TYPES:
        x = np.ones(1, name)
        yield row(f"add.{name}", [x + np.ones(1, other) for other in TYPES])
        yield row(f"divide.{name}", [x / np.ones(1, other) for other in TYPES])
        yield row(f"pow.{name}", [x ** np.ones(1, other) for other in TYPES])
        if name in REALS:
            yield row(f"hypot.{name}", [np.hypot(x, np.ones(1, other)) for other in REALS])
        yield row(f"scalars.{name}", [x + True, x + 1, x + 1.0, x + 1j, x / 1])
        reduced = [np.sum(x), np.prod(x), np.min(x), np.mean(x), np.var(x), np.std(x), np.argmax(x), np.any(x)]
        yield row(f"reductions.{name}", [*reduced, np.linalg.norm(x), np.dot(x, x)])


def digest(key: str, compute: Callable[..., Any], *arguments: Any) -> str:
    """A record with one number that depends on every value and its place."""
    try:
        result = compute(*arguments)
    except (IndexError, ValueError):
        return f"{key} error - 0"
    return f"{key} digest {extents(result.shape)} 0 {int(result.ravel() @ np.arange(1, result.size + 1))}"


def counting(*shape: int) -> Array:
    return np.arange(math.prod(shape)).reshape(shape)


def indexing() -> Iterator[str]:
    rng = random.Random(5)

    def pick(options: list[Any]) -> Any:
        return options[int(rng.random() * len(options))]  # Only random() is the same in every Python.

    def any_slice(extent: int) -> slice:
        step = pick([1, 1, 1, 2, 3, 9, -1, -1, -2, -3])
        bounds = [pick([None] * extent + list(range(-extent - 2, extent + 3))) for _ in range(2)]
        if not range(extent)[slice(*bounds, step)] and rng.random() < 0.9 and extent > 0:
            return any_slice(extent)
        return slice(*bounds, step)

    for case in range(2000):
        shape = [pick([0] + [1, 2, 3, 4, 5, 6, 7] * 5) for _ in range(3)]
        s = [any_slice(extent) for extent in shape]
        i = pick(list(range(-shape[2] - 1, shape[2] + 1)))
        index = (s[0], None, ..., i) if case % 4 == 0 else tuple(s)
        numbers = [n for part in index if isinstance(part, slice) for n in (part.start, part.stop, part.step)]
        words = ["_" if n is None else str(n) for n in [*shape, *numbers, *([i] if case % 4 == 0 else [])]]
        yield digest("slice:" + ":".join(words), counting(*shape).__getitem__, index)
    for _ in range(1000):
        full = [pick([0] + [2, 3, 4, 5, 8, 9, 17] * 3) for _ in range(3)]
        shape = [pick([extent] * 12 + [1] * 7 + [6]) for extent in full + full[1:]]
        key = "broadcast:" + ":".join(map(str, shape))
        yield digest(key, np.add, 1000 * counting(*shape[:3]), counting(*shape[3:]))


def matrix(name: str) -> Array:
    """Rows with ties, extremes and special values."""
    kind = np.dtype(name).kind
    rows: list[list[Any]] = [[2, 3, 0, 3, 1], [0, 0, 0, 0, 0], [2, 3, 0, 3, 1], [1, 5, 4, 2, 1]]
    if kind in "iu":
        rows.append([np.iinfo(name).max, 7, np.iinfo(name).min, np.iinfo(name).max, 1])
    elif kind == "f":
        rows += [[1, NAN, 3, NAN, -2], [0.0, -0.0, -1.5, 0.0, -0.0], [1, INF, -2, -INF, 0.5]]
    elif kind == "c":
        rows += [[1 + 2j, 1 - 2j, -3j, 0.5, 1 + 2j], [2, complex(1, NAN), 3, 1j, -1], [1, 4j, complex(NAN, 0), 2, 1]]
    return np.array(rows, dtype=name)


def widened(function: Callable[..., Any], x: Array, **options: Any) -> Any:
    """NumPy's answer in double precision, where its sums do not stall and its rows with NaN sort last."""
    wide = x.astype(np.promote_types(x.dtype, np.float64)) if x.dtype.kind in "fc" else x
    return function(wide, **options).astype(function(x, **options).dtype)


def typed_operations(name: str) -> Iterator[str]:
    m = matrix(name)
    yield line(f"matrix.{name}", m)
    for suffix, x in ((name, m), (f"{name}.empty", m[:0])):
        results = {f: getattr(np, f)(x, axis=1) for f in ("min", "max", "argmin", "argmax", "any", "all")}
        results |= {f: widened(getattr(np, f), x, axis=1) for f in ("sum", "prod", "mean", "var", "cumprod")}
        results |= {"cumsum": widened(np.cumsum, x, axis=0), "cumsum_flat": widened(np.cumsum, x)}
        results |= {"unique": np.unique(x), "unique_rows": widened(np.unique, x[:5], axis=0)}
        for key, result in results.items():
            yield line(f"{key}.{suffix}", result, 4 if key in ("mean", "var") else 0, False, True)
        exact = {
            "square_plus": x * x + x[:, :1],
            "sort": np.sort(x, axis=1, kind="stable"),
            "argsort": np.argsort(x, axis=0, kind="stable"),
            "searchsorted": np.searchsorted(np.sort(m.ravel()), x),
            "searchsorted_right": np.searchsorted(np.sort(m.ravel()), x, side="right"),
            "nonzero_rows": np.nonzero(x)[0],
            "nonzero_columns": np.nonzero(x)[1],
        }
        yield from (line(f"{key}.{suffix}", result) for key, result in exact.items())
        sums = m[0].copy()
        np.add.at(sums, np.broadcast_to([1, -1, 1, 0, 3], x.shape), x)
        yield line(f"scatter_add.{suffix}", sums)


def operations() -> Iterator[str]:
    for name in ("bool", "int8", "uint64", "float16", "float64", "complex64"):
        yield from typed_operations(name)
    a = counting(3, 4, 5) ** 2 % 23
    x = np.array([0.1, 0.25, 0.5, 1, -0.0, 0.75, 0.3, 0.9, 0.6, 0.7], np.float32)
    odd = np.array([NAN, INF, -INF, 1, 2, -1, 0.5, 0.2, 0, 1.5], np.float32)
    yield from (line(key, value) for key, value in (("a", a), ("x", x), ("odd", odd)))
    windows = np.lib.stride_tricks.sliding_window_view(a * 2, (2, 3), axis=(2, 1))
    z = np.linspace(3 + 4j, -1 + 2j, 5)
    written = a.copy()
    np.put(written.T, a[0] - 5, a[1, 1, :3])
    results = {
        "flip_diagonal": np.diagonal(np.flip(a + 1, (0, 2)), -1, 2, 1),
        "windows": windows,
        "concatenate_stack": np.concatenate([np.stack([a[0], -a[1]], 1), a[1:].swapaxes(0, 1)], -1),
        "reshape_roll": np.roll((a.T - 1).reshape(6, -1), 3, 1),
        "take_along_axis": np.take_along_axis(a, a[:1, :2] % 4 - 2, 1),
        "diff_triangles": np.tril(np.diff(a, 2), 1) - np.triu(np.outer(a[0, :, 0], a[1, 0, :3]), -1),
        "compress_leading": a[a[:, :, 0] > 8],
        "compress_axis": np.compress(a[0, 0] > 3, a, 2),
        "complex_formula": np.triu(z * 2j + a[0, 0]) + np.dot(z, z.conj()) * np.linalg.norm(z[:1]),
        "put": written,
        "bincount": np.bincount(a.ravel(), minlength=25),
        "bincount_weighted": np.bincount(a[0].ravel(), a[1].ravel()),
    }
    yield from (line(key, result) for key, result in results.items())
    histograms = {
        "histogram": np.histogram(x),
        "histogram_constant": np.histogram(x[:1] * 0, 4),
        "histogram_empty": np.histogram(x[:0], 2),
        "histogram_range": np.histogram(odd, 5, (0, 1)),
        "histogram_edges": np.histogram(odd, np.array([-1, 0.2, 0.2, 1.5], np.float32), weights=x),
    }
    for key, (counts, edges) in histograms.items():
        yield line(key, counts, 4)
        yield line(f"{key}.edges", edges, 0, False, True)


def routines() -> Iterator[str]:
    warnings.simplefilter("ignore", RuntimeWarning)
    for label, x in matrices().items():
        yield line(f"matrix.{label}", x)
        for name, routine in ROUTINES.items():
            try:
                yield line(f"{name}.{label}", routine(x), 4 if name in ROUNDED.split() else 0, False, True)
            except (IndexError, ValueError, ZeroDivisionError):
                yield f"{name}.{label} error - 0"


def is_current(stored: str, fresh: str) -> bool:
    """NumPy's own last digits depend on the processor, so they may differ by as much as Ingot's may."""
    old, new = stored.split(), fresh.split()
    if old == new:
        return True
    if old[:4] != new[:4] or len(old) != len(new) or int(new[3]) == 0 or np.dtype(new[1]).kind not in "fc":
        return False
    for before, after in zip(old[4:], new[4:], strict=True):
        if before != after:
            x, y = (np.array(word.replace("~", "").split(","), np.finfo(new[1]).dtype) for word in (before, after))
            allowed = int(new[3]) * np.spacing(np.abs(y[np.isfinite(y)]).max(initial=0))
            if not np.allclose(x, y, rtol=0, atol=allowed, equal_nan=True):
                return False
    return True


def main() -> int:
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit("usage: generate.py [--check]")
    np.seterr(all="ignore")
    status = 0
    for produce in (elementwise, promotion, indexing, operations, routines):
        path = Path(__file__).parent / "cases" / f"{produce.__name__}.txt"
        lines = list(dict.fromkeys(produce()))
        if not sys.argv[1:]:
            path.write_text("\n".join(lines) + "\n")
            continue
        stored = path.read_text().splitlines()
        stale = [new.split()[0] for old, new in zip(stored, lines, strict=False) if not is_current(old, new)]
        if stale or len(stored) != len(lines):
            print(f"{path} is not what NumPy {np.__version__} gives; run {sys.argv[0]}. First: {stale[:5]}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
