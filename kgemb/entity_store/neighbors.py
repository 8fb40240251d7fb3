"""Nearest entities by cosine: exact, or from a Faiss index whose hits are scored again exactly."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kgemb.entity_store.entities import Strings
from kgemb.entity_store.index import INDEX_FROM
from kgemb.entity_store.vectors import Vectors, chunks, slots_of, unit

_QUERIES_AT_ONCE = 256
_SPARE_HITS = 100  # Scored again exactly, beside those asked for.
_LEAST_PROBES = 48
_MOST_FROM_INDEX = 1000

_Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # Rows, their vectors, and the lengths of those.


class Neighbor(NamedTuple):
    entity: str
    score: float


def _widened(halves: np.ndarray) -> np.ndarray:
    """Float32, three times as fast as NumPy gives it. That repays importing Faiss only for many rows."""
    import faiss

    codec: Any = faiss.ScalarQuantizer(halves.shape[1], faiss.ScalarQuantizer.QT_fp16)
    return codec.decode(halves.view(np.uint8))


def _ranked(found: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort((found, -scores), axis=1)[:, :k]
    return np.take_along_axis(found, order, axis=1), np.take_along_axis(scores, order, axis=1)


class NeighborSearch:
    """The index covers the base segment of the vectors. The patch is small, and searched exactly."""

    def __init__(self, vectors: Vectors, index: np.ndarray | None, ids: Strings) -> None:
        self._vectors = vectors
        self._serialized = index
        self._ids = ids

    def nearest(
        self, rows: np.ndarray, k: int, among: np.ndarray | None, exact: bool
    ) -> list[list[Neighbor]]:
        neighbors = []
        for start in range(0, len(rows), _QUERIES_AT_ONCE):
            asked = rows[start : start + _QUERIES_AT_ONCE]
            found, scores = self._best(unit(self._vectors.take(asked)), k + 1, among, exact)
            for row, has_vector, hits, cosines in zip(
                asked, self._vectors.has(asked), found, scores, strict=True
            ):
                kept = np.flatnonzero((hits != row) & np.isfinite(cosines) & has_vector)[:k]
                neighbors.append(list(map(Neighbor, self._ids.take(hits[kept]), cosines[kept].tolist())))
        return neighbors

    def _best(
        self, queries: np.ndarray, k: int, among: np.ndarray | None, exact: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        found, scores = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), np.float32)
        if among is not None:
            blocks = self._blocks(among[self._vectors.has(among)])
        elif self._serialized is None:
            blocks = iter(self._all) if len(self._vectors.base) < INDEX_FROM else self._every_block()
        elif exact or k > _MOST_FROM_INDEX:
            blocks = self._every_block()
        else:
            found, scores = self._from_index(queries, k)
            blocks = iter(self._patch)
        for rows, block, lengths in blocks:
            cosines = queries @ block.T
            cosines /= lengths
            top = np.argpartition(cosines, -min(k, len(rows)), axis=1)[:, -k:]
            found = np.hstack([found, rows[top]])
            scores = np.hstack([scores, np.take_along_axis(cosines, top, axis=1)])
            if found.shape[1] > 4 * k:
                found, scores = _ranked(found, scores, k)
        return _ranked(found, scores, k)

    def _from_index(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        found = self._index.search(queries, 2 * k + _SPARE_HITS)[1]
        cosines = np.empty(found.shape, np.float32)
        for query, hits, out in zip(queries, found, cosines, strict=True):
            np.einsum("r,kr->k", query, unit(self._vectors.take(hits)), out=out)
        slots = slots_of(self._vectors.slots, found)
        return found, np.where((slots >= 0) & (slots < len(self._vectors.base)), cosines, -np.inf)

    def _blocks(self, rows: np.ndarray) -> Iterator[_Block]:
        for chunk in chunks(rows):
            halves = self._vectors.take(chunk, np.float16)
            block = _widened(halves) if len(rows) >= INDEX_FROM else halves.astype(np.float32)
            yield chunk, block, np.maximum(np.sqrt(np.einsum("ij,ij->i", block, block)), 1e-12)

    def _every_block(self) -> Iterator[_Block]:
        return self._blocks(self._vectors.filled_rows())

    @cached_property
    def _all(self) -> list[_Block]:
        return list(self._every_block())

    @cached_property
    def _patch(self) -> list[_Block]:
        return list(self._blocks(np.flatnonzero(self._vectors.slots >= len(self._vectors.base))))

    @cached_property
    def _index(self) -> Any:
        import faiss

        assert self._serialized is not None
        pointer = faiss.swig_ptr(self._serialized)
        reader = faiss.ZeroCopyIOReader(pointer, self._serialized.size)  # type: ignore[attr-defined]
        index: Any = faiss.read_index(reader)
        index.nprobe = max(_LEAST_PROBES, index.nprobe)
        return index
