"""Choose the rows and columns that a basis is learned from, and write rows into a space."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, chunks

# A basis is learned from the best-attested rows and columns; the other rows are folded in.
MOST_ROWS, _MOST_COLUMNS = 80_000, 60_000


def summed_rows(store: EntityStore, sources: tuple[str, ...], rows: np.ndarray) -> sparse.csr_array:
    matrix = store.counts(sources[0]).take(rows)
    for source in sources[1:]:
        if (more := store.counts(source).take(rows)).nnz:
            matrix = matrix + more
    return matrix


def evidence_in(store: EntityStore, sources: tuple[str, ...]) -> np.ndarray:
    return np.sum([store.counts(source).total(np.arange(len(store))) for source in sources], axis=0)


def strongest(values: np.ndarray, most: int, least: float = 1e-9) -> np.ndarray:
    order = np.argsort(-values, kind="stable")[:most]
    return np.sort(order[values[order] >= least])


def useful_columns(matrix: sparse.csr_array) -> np.ndarray:
    """A column that only one row has relates it to no other."""
    return strongest(np.bincount(matrix.indices), _MOST_COLUMNS, 2 if matrix.nnz < 1_000_000 else 3)


def restricted(matrix: sparse.csr_array, columns: np.ndarray) -> sparse.csr_array:
    """`matrix[:, columns]` for ascending columns, at no cost in the matrix's nominal width."""
    position = np.zeros(columns.max(initial=0) + 2, np.int32)
    position[columns] = np.arange(1, len(columns) + 1)
    indices = position.take(matrix.indices, mode="clip")
    kept = np.flatnonzero(indices)
    indptr = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return sparse.csr_array((matrix.data[kept], indices[kept] - 1, indptr), (matrix.shape[0], len(columns)))


def spread(columns: np.ndarray, vectors: np.ndarray) -> Vectors:
    """Vectors that are looked up by the columns' own numbers."""
    slots = np.full(columns.max(initial=-1) + 1, -1, np.int32)
    slots[columns] = np.arange(len(columns))
    return Vectors(slots, vectors.astype(np.float16), vectors[:0].astype(np.float16))


def with_rows(
    store: EntityStore, space: str, rows: np.ndarray, rank: int, embed: Callable[[np.ndarray], np.ndarray]
) -> EntityStore:
    """Set these rows of a space, a chunk at a time."""
    vectors = np.empty((len(rows), rank), np.float16)
    for chunk in chunks(np.arange(len(rows))):
        vectors[chunk] = embed(rows[chunk])
    whole = np.array_equal(rows, np.arange(len(store)))
    return store.changed(
        {f"vectors.{space}": Vectors.of(vectors) if whole else store.space(space).replaced(rows, vectors)}
    )
