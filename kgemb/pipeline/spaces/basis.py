"""Choose the rows and columns that a basis is learned from, and write rows into a space."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import row_blocks
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors

# A basis is learned from the best-attested rows and columns; the other rows are folded in.
MOST_ROWS, _MOST_COLUMNS = 80_000, 60_000
# And from a sample of their cells, once a long corpus has given them more than this.
MOST_CELLS = 25_000_000


def summed_rows(store: EntityStore, sources: tuple[str, ...], rows: np.ndarray) -> sparse.csr_array:
    matrix = store.counts(sources[0]).take(rows)
    for source in sources[1:]:
        if (more := store.counts(source).take(rows)).nnz:
            matrix = matrix + more
    return matrix


def sampled_blocks(
    store: EntityStore, sources: tuple[str, ...], rows: np.ndarray, seed: int, most: int = MOST_CELLS
) -> Iterator[sparse.csr_array]:
    """`summed_rows` in blocks, with the fullest rows thinned as if less had been written about them."""
    terms, rng = [store.counts(source) for source in sources], np.random.default_rng(seed)
    longest = _fair_share(np.sum([term.lengths(rows) for term in terms], axis=0), most)
    for block in row_blocks(terms, rows) if len(rows) else [slice(0)]:
        matrix = summed_rows(store, sources, rows[block])
        lengths = np.diff(matrix.indptr)
        if (over := lengths > longest).any():
            chances = np.where(over, longest / np.maximum(matrix.sum(axis=1), longest), 1).astype(np.float32)
            matrix.data *= np.repeat(chances, lengths)
            rare = np.repeat(over, lengths) & (matrix.data < 1)
            matrix.data[rare] = rng.random(np.count_nonzero(rare), np.float32) < matrix.data[rare]
            matrix.eliminate_zeros()
            matrix = matrix.copy()  # Or it would hold on to the room of the dropped cells.
        yield matrix


def _fair_share(lengths: np.ndarray, most: int) -> float:
    """The greatest length to which rows can be cut so that they hold `most` cells in all."""
    if lengths.sum() <= most:
        return np.inf
    ordered = np.sort(lengths)
    return float(np.max((most - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)))


def evidence_in(store: EntityStore, sources: tuple[str, ...]) -> np.ndarray:
    return np.sum([store.counts(source).total(np.arange(len(store))) for source in sources], axis=0)


def strongest(values: np.ndarray, most: int, least: float = 1e-9) -> np.ndarray:
    order = np.argsort(-values, kind="stable")[:most]
    return np.sort(order[values[order] >= least])


def useful_columns(blocks: Iterable[sparse.csr_array]) -> np.ndarray:
    """A column that only one row has relates it to no other."""
    rows = np.zeros(0, np.int64)
    for block in blocks:
        more = np.bincount(block.indices, minlength=len(rows))
        more[: len(rows)] += rows
        rows = more
    return strongest(rows, _MOST_COLUMNS, 2 if rows.sum() < 1_000_000 else 3)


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
    store: EntityStore,
    space: str,
    rows: np.ndarray,
    rank: int,
    embed: Callable[[np.ndarray], np.ndarray],
    sources: tuple[str, ...] = (),
) -> EntityStore:
    """Set these rows of a space, a block at a time. `sources` are the counts that `embed` reads."""
    vectors = np.empty((len(rows), rank), np.float16)
    for block in row_blocks([store.counts(source) for source in sources], rows):
        vectors[block] = embed(rows[block])
    whole = np.array_equal(rows, np.arange(len(store)))
    return store.changed(
        {f"vectors.{space}": Vectors.of(vectors) if whole else store.space(space).replaced(rows, vectors)}
    )
