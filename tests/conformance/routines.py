"""The routines that routines_test.cpp runs on each of a few matrices, as NumPy or SciPy spells them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, signal, sparse

Array = NDArray[Any]
INF, NAN = math.inf, math.nan


def matrices() -> dict[str, Array]:
    """Small multiples of a quarter, so that sums are exact in any order."""
    plain = (np.arange(5 * 70).reshape(5, 70) ** 2 % 23 - 9) / 4
    holes = np.where(np.arange(5 * 70).reshape(5, 70) % 9 < [[0], [1], [5], [8], [9]], NAN, plain)
    odd = [[NAN, 2, -1, 2, -1], [NAN, INF, 0, 1, NAN], [1, -INF, 3, INF, 0.5], [NAN, NAN, 7, NAN, NAN], [NAN] * 5]
    found = {
        "square": plain[:3, :3],
        "tall": plain[:, :3],
        "wide": plain[:2],
        "holes": holes,
        "odd": np.array(odd),
        "one": plain[:1, :1],
        "no_rows": plain[:0, :3],
        "no_columns": plain[:3, :0],
    }
    return {name: x.astype(np.float32) for name, x in found.items()}


def in_double(function: Callable[..., Any], x: Array, **options: Any) -> Any:
    return function(x.astype(np.float64), **options).astype(x.dtype)


def saturated(x: Array, dtype: str) -> Array:
    limits = np.iinfo(dtype)
    nearest = [0 if math.isnan(v) else round(max(limits.min, min(limits.max, v))) for v in x.ravel().tolist()]
    return np.array(nearest, dtype).reshape(x.shape)


def whole_numbers(x: Array) -> Array:
    return saturated(x * 4, "int8")


def assigned(x: Array) -> Array:
    x = x.copy()
    x[x < 0] = 8
    x[x[:, 0] > 1] *= x[0, 0]
    return x


def cube(x: Array) -> Array:
    return np.lib.stride_tricks.sliding_window_view(x, 2, axis=1)


def points(x: Array) -> Array:
    return np.arange(x.shape[1]) ** 2 // 3 - 1.5  # The first two are equal.


def filtered(x: Array, feedback: list[float]) -> Array:
    return signal.lfilter([1], feedback, x) if x.size else x


def tridiagonal(x: Array) -> Array:
    bands = np.tile([[1.0], [8], [2]], x.shape[1])
    return np.array([linalg.solve_banded((1, 1), bands, row) for row in x]).reshape(x.shape)


def segment_sums(x: Array) -> Array:
    """Rows 0 to 2, none, and 2 to 3, or as many of those as there are."""
    offsets = np.minimum([0, 2, 2, 3], len(x))
    return sparse.csr_array((np.ones(offsets[-1], x.dtype), np.arange(offsets[-1]), offsets), (3, len(x))) @ x


ROUNDED = """nanprod nanmean nanvar nanstd average average_whole gradient_uneven interp interp_ends polyval
    cumulative_prod cumulative_logsumexp linear_recurrence recurrence solve_tridiagonal"""

ROUTINES: dict[str, Callable[[Array], Any]] = {
    "nansum": lambda x: np.nansum(x, 1),
    "nanprod": lambda x: np.nanprod(x[:, :9], 1),
    "nanmin": lambda x: np.nanmin(x, 1),
    "nanmax": lambda x: np.nanmax(x, 1),
    "nanargmin": lambda x: np.nanargmin(x[:4], 1),
    "nanargmax": lambda x: np.nanargmax(x[:4], 1),
    "nanmean": lambda x: np.nanmean(x, 1),
    "nanvar": lambda x: in_double(np.nanvar, x, axis=1, ddof=1),
    "nanstd": lambda x: np.nanstd(x.astype(np.float64), 0, keepdims=True),
    "ptp": lambda x: np.ptp(x, 1),
    "average": lambda x: np.average(x, 0, np.arange(1, x.shape[0] + 1, dtype=np.int8)),
    "average_whole": lambda x: np.average(whole_numbers(x), weights=abs(x)),
    "nan_to_num": lambda x: np.nan_to_num(x.astype(np.float16), nan=0.1, neginf=-9),
    "saturate_cast_uint8": lambda x: saturated(x * 90, "uint8"),
    "saturate_cast_int64": lambda x: saturated(x * 2.0**62, "int64"),
    "saturate_cast_int8": lambda x: saturated(whole_numbers(x).astype(np.int32) * 16, "int8"),
    "saturate_cast_float16": lambda x: np.clip(x * 30001, -65504, 65504).astype(np.float16),
    "trace": lambda x: np.trace(x, 1),
    "vecdot": lambda x: np.vecdot(whole_numbers(x) * 1j + 1, whole_numbers(x[0]), axis=0),
    "cross": lambda x: np.linalg.cross(x, x[:, 0], axis=0),
    "tensordot": lambda x: np.tensordot(cube(x), x[:, 1:].T, ((1, 0), (0, 1))),
    "tensordot_count": lambda x: np.tensordot(x[:, :4].T, x[:, :3], 1),
    "einsum_batched": lambda x: np.einsum("bij,bjk->bik", cube(x[:, :4]), x[:1, :2, None] * x[:, None, :3]),
    "einsum_implicit": lambda x: np.einsum("...j,jj,B", x, x, whole_numbers(x[0])),
    "einsum_wraps": lambda x: np.einsum("i...,i...->...", whole_numbers(x), whole_numbers(x)),
    "gradient": lambda x: np.gradient(x, 0.5, axis=1),
    "gradient_uneven": lambda x: np.gradient(x, np.array([0, 1, 4, 6, 14]), axis=0),
    "interp": lambda x: np.interp(x * 3, points(x), x[0]),
    "interp_ends": lambda x: np.interp(x, np.array([-1, 0, 1, 2.5], np.float32), x[1, :4], -7, 7),
    "polyval": lambda x: np.polyval(x[0, :4], x),
    "polyval_list": lambda x: np.polyval([2, 0, -1], x),
    "like": lambda x: np.zeros_like(x) + np.ones_like(x, np.int8) + np.full_like(whole_numbers(x), 2.7),
    "meshgrid": lambda x: np.subtract(*np.meshgrid(x[:, 0], x[0])),
    "meshgrid_ij": lambda x: np.subtract(*np.meshgrid(x[:, 0], x[:2, :2], indexing="ij")),
    "repeat": lambda x: np.repeat(x[:, :4], x.shape[0] - 1, 1),
    "tile": lambda x: np.tile(x[:, :4], (2, x.shape[0] // 2, 3)),
    "vstack": lambda x: np.vstack([x[:, :3], np.arange(3, dtype=np.int32)]),
    "hstack": lambda x: np.hstack([x[:, :2], x[:3, :4]]),
    "column_stack": lambda x: np.column_stack([x[:, 0], x[:, :2]]),
    "diag": lambda x: np.diag(np.diag(x, 1), x.shape[0] - 3),
    "assigned": assigned,
    "rows": lambda x: x[np.array([[0, -1], [2, 0]])],
    "pairs": lambda x: x[np.array([[0], [-1]]), np.array([2, 0, -3])],
    "columns": lambda x: x[::-1, np.array([2, 0, -3])],
    "apart": lambda x: cube(x)[np.array([1, 0, -1]), None, :3, np.array([[0], [-1]])],
    "apart_from_integer": lambda x: cube(x)[1, :3, np.array([1, 0, -1, 0])],
    "take_clip": lambda x: np.take(x, np.array([[-1, 0, 2], [3, 100, -128]]), 1, mode="clip"),
    "take_wrap": lambda x: np.take(x, np.array([[-1, 0, 2], [3, 100, -128]]), 1, mode="wrap"),
    "cumulative_sum": lambda x: np.cumsum(x, 1),
    "cumulative_prod": lambda x: in_double(np.cumprod, x, axis=1),
    "cumulative_max": lambda x: np.maximum.accumulate(x, 1),
    "cumulative_min": lambda x: np.minimum.accumulate(x[::-1], 0)[::-1],
    "cumulative_logsumexp": lambda x: in_double(np.logaddexp.accumulate, x + 4, axis=1),
    "linear_recurrence": lambda x: in_double(filtered, abs(whole_numbers(x)).astype(x.dtype), feedback=[1, -0.5]),
    "recurrence": lambda x: in_double(filtered, abs(whole_numbers(x)).astype(x.dtype), feedback=[1, -0.5, -0.25]),
    "solve_tridiagonal": lambda x: tridiagonal(whole_numbers(x) / 256 + 2).astype(x.dtype),
    "segment_sums": segment_sums,
}
