"""Checks on what callers hand to the models."""

from typing import Any

import numpy as np
from scipy import sparse

from kgemb.errors import KgembError


def as_csr(matrix: Any, name: str, signed: bool = False) -> sparse.csr_array:
    """Float32 CSR with sorted, distinct, non-zero cells. The caller's matrix is never changed."""
    try:
        with np.errstate(over="ignore"):
            cells = sparse.csr_array(matrix, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise KgembError(f"{name} must be a SciPy sparse matrix or a 2-D array of numbers.") from error
    if cells.ndim != 2:
        raise KgembError(f"{name} must have two dimensions, but its shape is {cells.shape}.")
    # Kernels check no bounds, and SciPy does not either when it is handed the arrays of a matrix.
    require_indices(cells.indices, cells.shape[1], f"{name}'s column numbers")
    if max(cells.shape) >= 2**31:
        raise KgembError(f"{name} has shape {cells.shape}, but needs fewer than 2^31 rows and columns.")
    if not (cells.has_canonical_format and cells.data.all()):
        cells = cells.copy()
        cells.sum_duplicates()
        cells.eliminate_zeros()
    sound = np.isfinite(cells.data) if signed else (cells.data > 0) & (cells.data < np.inf)
    if not sound.all():
        cell = int(np.argmin(sound))
        row = np.searchsorted(cells.indptr, cell, side="right") - 1
        raise KgembError(
            f"{name} holds {cells.data[cell]} at row {row}, column {cells.indices[cell]}. "
            f"Values must be finite in float32{'' if signed else ' and not negative'}."
        )
    # One index type means one compiled copy of each kernel.
    if cells.nnz < 2**31:
        cells.indices = cells.indices.astype(np.int32, copy=False)
        cells.indptr = cells.indptr.astype(np.int32, copy=False)
    return cells


def as_indices(values: Any, size: int, name: str) -> np.ndarray:
    """An integer array of the same shape, all within [0, size)."""
    indices = np.asarray(values)
    require_indices(indices, size, name)
    return indices.astype(np.int64, copy=False)


def require_indices(indices: np.ndarray, size: int, name: str) -> None:
    if not indices.size:
        return
    if indices.dtype.kind not in "iu":
        raise KgembError(f"{name} must be integers, not {indices.dtype}.")
    for extreme in (indices.min(), indices.max()):
        if not 0 <= extreme < size:
            raise KgembError(f"{name} must lie between 0 and {size - 1}, but one is {extreme}.")


def require_counts(**settings: Any) -> None:
    """Each setting is a whole number above zero, or None for its default."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, int | np.integer) and value > 0):
            raise KgembError(f"{name} must be a whole number of 1 or more, not {value!r}.")


def require_range(low: float, high: float, /, **settings: Any) -> None:
    """Each setting is a number in [low, high), or None for its default."""
    for name, value in settings.items():
        if value is not None and not (isinstance(value, int | float | np.number) and low <= value < high):
            raise KgembError(f"{name} must be at least {low:g} and below {high:g}, not {value!r}.")


def require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise KgembError(f"No {name} {value!r}. Choose one of: {', '.join(choices)}.")


def require_converged(*tables: np.ndarray) -> None:
    if not all(table.min(initial=0) > -1e6 and table.max(initial=0) < 1e6 for table in tables):
        raise KgembError("Training diverged. Lower learning_rate.")
