"""The words and the entities that stand near a mention, as cells of sparse matrices."""

import numpy as np
from numba import njit
from scipy import sparse


def tally(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> sparse.csr_array:
    """Add up cells into a float32 matrix with sorted 32-bit indices."""
    data = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32, copy=False)
    cells = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return sparse.coo_array((data, cells), shape=shape).tocsr()


@njit(cache=True)
def nearby(
    items: np.ndarray, low: np.ndarray, first: np.ndarray, stop: np.ndarray, high: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Up to `width` items on each side of every span `first:stop`, within `low:high`.

    Negative items are passed over. Gives the span, the item and its distance (from 1) for each cell.
    """
    span = np.empty(2 * width * len(first), np.int32)
    item, distance = np.empty_like(span), np.empty_like(span)
    count = 0
    for index in range(len(first)):
        for step in (-1, 1):
            position = first[index] - 1 if step < 0 else stop[index]
            taken = 0
            # Bounded, so that a long run of skipped items costs no more than other text.
            for _ in range(4 * width):
                if taken == width or not low[index] <= position < high[index]:
                    break
                if items[position] >= 0:
                    taken += 1
                    span[count], item[count], distance[count] = index, items[position], taken
                    count += 1
                position += step
    return span[:count], item[:count], distance[:count]


def neighbors_in_group(items: np.ndarray, group: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """`nearby` for each item of a list, among the items of its own group. Groups ascend."""
    position = np.arange(len(items))
    low, high = np.searchsorted(group, group), np.searchsorted(group, group, side="right")
    return nearby(items.astype(np.int32), low, position, position + 1, high, width)


def rank_in_group(group: np.ndarray) -> np.ndarray:
    """For each item, how many of its group came before it."""
    order, positions = group.argsort(kind="stable"), np.arange(len(group))
    ordered, opened, rank = group[order], positions.copy(), np.empty(len(group), np.int64)
    opened[1:] *= ordered[1:] != ordered[:-1]
    rank[order] = positions - np.maximum.accumulate(opened)
    return rank
