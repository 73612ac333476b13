"""NumPy's answers, as pairs of values and error bounds.

A bound is 0 where the arithmetic is exact, which is common since inputs are dyadic, and infinite where rounding could
decide a comparison.
"""

import math
import warnings

import numpy as np

warnings.simplefilter("ignore")
np.seterr(all="ignore")
CPP = {
    np.dtype(k): v
    for k, v in {
        "f4": "float",
        "f8": "double",
        "f2": "half",
        "i4": "int",
        "i8": "std::int64_t",
        "i2": "std::int16_t",
        "u1": "std::uint8_t",
        "b1": "bool",
    }.items()
}
F4, F8, F2, I4, I8, I2, U1, B1 = CPP
EPS = {F2: 2.0**-10, F4: 2.0**-23, F8: 1e-13}
# `nanargmax` of nothing but NaN. Ingot never gives it, so a statement that uses one and does not throw is found wrong.
NO_INDEX = -2


class Unusable(Exception):
    """The extents or values of a trial do not suit its statement."""


def size_of(v):
    return np.nan_to_num(np.abs(np.asarray(v, F8)), nan=0, posinf=0)


def rounded(v, e, dt, ulps=0):
    """A result of type `dt`. Floats stay in float64, and their bound grows unless they are exact."""
    if dt.kind != "f":
        return np.asarray(v).astype(dt), np.where(e == 0, 0, np.inf)
    v = np.asarray(v, F8)
    m = size_of(v)
    grown = e + max(ulps, 1) * EPS[dt] * (m + e) + float(np.finfo(dt).tiny)
    if not ulps:
        grown = np.where((e == 0) & ((v.astype(F2 if dt == F2 else F4) == v) | np.isnan(v)), 0, grown)
    return v, np.where((m + grown < float(np.finfo(dt).max) / 2) & ~np.isinf(v), grown, np.inf)


def converted(x, source, dt):
    return x if source == dt else rounded(*x, dt)


def doubt(mask):
    return np.where(mask, np.inf, 0)


def unary(name, x, dt):
    v, e = x
    if name in ("negative", "abs"):
        return getattr(np, name)(v), e
    if name == "square":
        return rounded(v * v, e * (2 * size_of(v) + e), dt)
    if name == "floor":
        return np.floor(v), doubt((e > 0) & ~(np.floor(v - e) == np.floor(v + e)))
    r = getattr(np, name)(v)
    slope = {"exp": lambda: size_of(r) * np.expm1(e), "sqrt": lambda: np.fmin(np.sqrt(e), e / size_of(r))}
    return rounded(r, slope[name]() if name in slope else e, dt, 4)


def binary(name, x, y, dt):
    (a, ea), (b, eb) = x, y
    r = getattr(np, name)(a, b)
    if name in ("less", "greater_equal", "equal"):
        e = ea + eb
        return r, doubt(np.isinf(e) | ((e > 0) & (np.abs(np.asarray(a, F8) - b) <= 2 * e)))
    if name == "multiply":
        return rounded(r, ea * size_of(b) + eb * size_of(a) + ea * eb, dt)
    if name == "divide":
        return rounded(
            r, np.where(eb <= size_of(b) / 2, 2 * (ea + eb * size_of(r)) / np.where(np.isnan(b), 1, abs(b)), np.inf), dt
        )
    return rounded(r, ea + eb, dt)


def reduced(name, x, source, dt, axes):
    v, e = x
    e = np.broadcast_to(e, v.shape)
    n = math.prod(v.shape[a] for a in axes)
    worst = e.max(axes, initial=0)
    if name in ("max", "min"):
        return getattr(np, name)(v, axes), worst
    if name in ("argmax", "argmin"):
        flat = lambda t: np.moveaxis(t, axes, range(-len(axes), 0)).reshape(worst.shape + (n,))
        v = flat(v)
        at = getattr(np, name)(v, -1)
        gap = np.abs(np.take_along_axis(v, at[..., None], -1).astype(F8) - v)
        return at, doubt(np.isinf(worst) | ((worst > 0) & ((gap <= 4 * worst[..., None]).sum(-1) > 1)))
    if name in ("any", "all", "count_nonzero"):
        return np.asarray(getattr(np, name)(v, axis=axes)), doubt(((e > 0) & (size_of(v) <= e)).any(axes))
    if dt.kind != "f":
        return rounded(getattr(np, name)(v, axes), worst, dt)
    eps = EPS[F8 if dt == F8 else F4]
    v = v.astype(F8)
    if name == "logsumexp":
        top = np.nan_to_num(v.max(axes, keepdims=True, initial=-np.inf), neginf=0)
        r = np.log(np.exp(v - top).sum(axes)) + top.reshape(worst.shape)
        return rounded(r, worst + 64 * eps * (1 + size_of(top).reshape(worst.shape)), dt, 4)
    if name == "var":
        r = v.var(axes)
        return rounded(r, worst * (2 * np.sqrt(size_of(r)) + worst) + 16 * eps * size_of((v * v).mean(axes)), dt, 4)
    m = size_of(v)
    exact = worst == 0 if not ((m * 1024 % 1).any() or m.max(initial=0) > 256) else False
    bound = e.sum(axes) + np.where(exact, 0, 16 * eps * m.sum(axes))
    return (
        rounded(v.sum(axes), bound, dt)
        if name == "sum"
        else rounded(v.sum(axes) / np.float64(n), bound / max(n, 1), dt, 2)
    )


def whole(x):
    v = np.asarray(x[0])
    return v, np.broadcast_to(x[1], v.shape)


def is_dyadic(v):
    return not (size_of(v) * 32 % 1).any()


def running(a, b):
    """y[i] = a[i] * y[i - 1] + b[i] along axis 0, by doubling."""
    a, b = (np.array(t) for t in np.broadcast_arrays(a, b))
    b[:1] += a[:1] * 0
    for step in (1 << k for k in range(max(len(a) - 1, 0).bit_length())):
        b[step:], a[step:] = a[step:] * b[:-step] + b[step:], a[step:] * a[:-step]
    return b


def scanned(name, dt, x, *rest):
    """Along axis 0."""
    v, e = x
    worst = np.maximum.accumulate(e)
    if name in ("cumulative_max", "cumulative_min"):
        return getattr(np, name[-3:] + "imum").accumulate(v), worst
    if name == "scan":  # The last value that is not 0.
        at = np.maximum.accumulate(np.where(v != 0, np.indices(v.shape, sparse=True)[0], 0))
        return np.take_along_axis(v, at, 0), worst + np.maximum.accumulate(doubt((e > 0) & (size_of(v) <= e)))
    if name == "linear_recurrence":
        b, eb = rest[0]
        y = running(v, b)
        if dt.kind != "f":
            return rounded(y, np.maximum.accumulate(e + eb), dt)
        size = running(size_of(v) + e, size_of(b))
        return rounded(y, running(size_of(v) + e, eb + e * np.roll(size, 1, 0)) + 1e-11 * size, dt)
    if dt.kind != "f":
        return rounded(getattr(np, "cum" + name[11:])(v, 0, dt), worst, dt)
    v = v.astype(F8)
    if name == "cumulative_logsumexp":
        r = np.logaddexp.accumulate(v)
        return rounded(r, worst + (1e-11 if dt == F8 else 64 * EPS[F4]) * (1 + size_of(r)), dt, 4)
    total, bound = (
        v.cumsum(0),
        e.cumsum(0) + (0 if is_dyadic(v) and size_of(v).sum() < 1e12 else 1e-12 * size_of(v).cumsum(0)),
    )
    if name == "recurrence":  # A sum that never falls below a floor.
        start, floor = rest
        return rounded(total + np.maximum(start / 4, np.maximum.accumulate(floor / 4 - total)), 2 * bound, dt)
    return rounded(total, bound, dt)


def segmented(name, x, offsets, dt):
    v, e = x
    lengths = np.diff(offsets).reshape((-1,) + (1,) * (v.ndim - 1))
    if name in ("max", "argmax") and not lengths.all():
        raise Unusable

    def fold(f, t):
        t = np.concatenate([t, np.zeros((1,) + t.shape[1:], t.dtype)])
        return np.where(lengths > 0, f.reduceat(t, offsets)[:-1], t.dtype.type(0))

    worst = fold(np.maximum, e)
    if name == "max":
        return fold(np.maximum, v), worst
    if name == "argmax":
        best = np.zeros_like(v)
        best[offsets[0] : offsets[-1]] = np.repeat(fold(np.maximum, v), lengths.ravel(), 0)
        return fold(
            np.minimum, np.where((v == best) | np.isnan(v), np.indices(v.shape, sparse=True)[0], len(v))
        ), doubt(worst > 0)
    if dt.kind != "f":
        return rounded(fold(np.add, v.astype(dt)), worst, dt)
    size, total = fold(np.add, size_of(v)), fold(np.add, v.astype(F8))
    bound = fold(np.add, e) + np.where(is_dyadic(v) & (size < 4096), 0, 16 * EPS[F8 if dt == F8 else F4] * size)
    return (
        rounded(total, bound, dt) if name == "sum" else rounded(total / lengths, bound / np.maximum(lengths, 1), dt, 2)
    )


def contracted(subscripts, x, y, dt):
    (a, ea), (b, eb), product = x, y, lambda p, q: np.einsum(subscripts, p, q)
    if dt.kind != "f":
        return rounded(
            product(a, b), doubt(product(ea + 0.0, np.ones(b.shape)) + product(np.ones(a.shape), eb + 0.0) > 0), dt
        )
    size = product(size_of(a), size_of(b))
    bound = product(ea + 0.0, size_of(b) + eb) + product(size_of(a), eb + 0.0)
    exact = is_dyadic(a) and is_dyadic(b)
    return rounded(
        product(a, b), bound + np.where(exact & (size < 4096), 0, 16 * EPS[F8 if dt == F8 else F4] * size), dt
    )


def summarised(name, x, source, dt, axes, share=None):
    """The reductions that pass over NaN, and the quantiles."""
    v, e = x
    worst, holes = e.max(axes, initial=0), np.isnan(v)
    count = (~holes).sum(axes)
    if name in ("median", "quantile"):
        if math.prod(v.shape[a] for a in axes) == 0 and name == "quantile":
            raise ValueError("zero-size")
        if v.size == 0:
            return np.full(worst.shape, np.nan), worst
        r = np.median(v.astype(F8), axes) if name == "median" else np.quantile(v.astype(F8), share / 8, axes)
        return rounded(r, worst + 4 * EPS[dt] * size_of(v).max(axes), dt, 2)
    if name == "nanvar":
        v = v.astype(F8)
        r = np.nanvar(v, axes)
        return rounded(
            r,
            worst * (2 * np.sqrt(size_of(r)) + worst)
            + 16 * EPS[F8 if dt == F8 else F4] * size_of(np.nanmean(v * v, axes)),
            dt,
            4,
        )
    filler = {"nanmax": -np.inf, "nanargmax": -np.inf, "nanmin": np.inf}.get(name, 0)
    r, bound = reduced(
        "sum" if name == "nanmean" else name[3:],
        (np.where(holes, filler, v) if holes.any() else v, e),
        source,
        dt,
        axes,
    )
    if name == "nanmean":
        return rounded(r / count, bound / np.maximum(count, 1), dt, 2)
    nothing = NO_INDEX if name == "nanargmax" else np.nan
    return (r if name == "nansum" or count.all() else np.where(count == 0, nothing, r)), bound
