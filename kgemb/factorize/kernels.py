"""Small compiled pieces that the training kernels share."""

from typing import Any

import numba
import numpy as np

from kgemb.factorize.intrinsics import prefetch

# Reordering sums lets loops vectorize. NaN and infinity keep their meaning, so that divergence is seen.
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}
_njit: Any = numba.njit
kernel = _njit(**_OPTIONS)
# Without Numba's runtime a helper counts no references, which are atomic and make threads contend.
inlined = _njit(forceinline=True, _nrt=False, **_OPTIONS)

f32 = np.float32


@inlined
def exp(x: np.float32) -> np.float32:
    """e^x to five digits, saturating at 2^±60. Unlike the C library's, it vectorizes."""
    power = x * f32(1.442695)
    power = power if power > f32(-60) else f32(-60)
    power = power if power < f32(60) else f32(60)
    whole = np.floor(power)
    rest = power - whole
    series = f32(0.2414428) + rest * (f32(0.0520115) + rest * f32(0.0135342))
    series = f32(1.0000026) + rest * (f32(0.6930038) + rest * series)
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@inlined
def sigmoid(x: np.float32) -> np.float32:
    return f32(1) / (f32(1) + exp(-x))


@inlined
def row_dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> np.float32:
    """left[i] · right[j]. Indexing in place spares the reference counting that row views cost."""
    total = f32(0)
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@inlined
def add_row(target: np.ndarray, i: int, scale: np.float32, source: np.ndarray, j: int) -> None:
    """target[i] += scale * source[j]"""
    for k in range(target.shape[1]):
        target[i, k] += scale * source[j, k]


@inlined
def set_row(target: np.ndarray, i: int, scale: np.float32, source: np.ndarray, j: int) -> None:
    """target[i] = scale * source[j]"""
    for k in range(target.shape[1]):
        target[i, k] = scale * source[j, k]


@inlined
def scale_row(target: np.ndarray, i: int, scale: np.float32) -> None:
    for k in range(target.shape[1]):
        target[i, k] *= scale


@inlined
def prefetch_row(table: np.ndarray, row: int) -> None:
    for k in range(0, table.shape[1], 16):
        prefetch(table, row * table.shape[1] + k)


@inlined
def uniform(stream: int, position: int) -> float:
    """The number in [0, 1) at a position of a random stream (SplitMix64), whichever thread asks."""
    bits = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inlined
def search(values: np.ndarray, start: int, stop: int, wanted: float) -> int:
    """The first place in [start, stop) that holds `wanted` or more, or else the last place."""
    last = stop - 1
    while start < last:
        middle = (start + last) >> 1
        start, last = (middle + 1, last) if values[middle] < wanted else (start, middle)
    return start


@kernel
def gather(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    gathered = np.empty((len(rows), table.shape[1]), np.float32)
    for i in range(len(rows)):
        prefetch_row(table, rows[min(i + 4, len(rows) - 1)])
        set_row(gathered, i, f32(1), table, rows[i])
    return gathered
