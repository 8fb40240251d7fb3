"""Nearest entities by cosine: exact, or from a Faiss index whose hits are scored again exactly."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kgemb.entity_store.entities import Strings
from kgemb.entity_store.vectors import Vectors, chunks, slots_of, unit

INDEX_FROM = 100_000
_QUERIES_AT_ONCE = 256
# A query scans a fifth of the codes, within these bounds, and scores so many spare hits again exactly.
_SCANNED, _SPARE_HITS = (50_000, 400_000), 100
_LEAST_PROBES = 48
_MOST_FROM_INDEX = 1000

_Block = tuple[np.ndarray, np.ndarray, np.ndarray]  # Rows, their vectors, and the lengths of those.


class Neighbor(NamedTuple):
    entity: str
    score: float


def build_index(vectors: Vectors, seed: int, threads: int | None = None) -> np.ndarray | None:
    """A serialized index of the rows, or None if there are too few to need one."""
    rows = vectors.filled_rows()
    if len(rows) < INDEX_FROM:
        return None
    import faiss
    from threadpoolctl import threadpool_limits

    lists = _lists_for(len(rows))
    codes = f"PQ{vectors.rank if vectors.rank % 2 else vectors.rank // 2}x4fsr"
    index: Any = faiss.index_factory(vectors.rank, f"IVF{lists},{codes}", faiss.METRIC_INNER_PRODUCT)
    index.nprobe = int(lists * np.clip(len(rows) / 5, *_SCANNED) / len(rows))
    index.cp.seed, index.cp.niter, index.cp.spherical = seed % 2**31, 8, True
    sample = np.random.default_rng(seed).choice(rows, min(len(rows), 40 * lists), replace=False)
    with threadpool_limits(threads):
        index.train(unit(vectors.take(np.sort(sample))))
        for chunk in chunks(rows):
            index.add_with_ids(unit(vectors.take(chunk)), chunk)
    return faiss.serialize_index(index)


def renumbered_index(
    serialized: np.ndarray, vectors: Vectors, own: np.ndarray, seed: int, threads: int | None = None
) -> np.ndarray | None:
    """The index of all these vectors once row r has become `own[r]`, with nothing left of those at -1."""
    import faiss

    index: Any = faiss.deserialize_index(serialized)
    rows = vectors.filled_rows()
    rows = rows[own[rows] >= 0]
    # Lists that were laid out for many more rows would give too few hits.
    if _lists_for(len(rows)) < 0.9 * index.nlist:
        return build_index(vectors.selected(np.flatnonzero(own >= 0)), seed, threads)
    in_base, staying = vectors.slots[rows] < len(vectors.base), np.full(len(own), -1)
    staying[rows[in_base]] = own[rows[in_base]]
    lists, packer, blank = index.invlists, index.get_CodePacker(), np.zeros(index.code_size, np.uint8)
    for number in filter(lists.list_size, range(index.nlist)):
        ids = faiss.rev_swig_ptr(lists.get_ids(number), lists.list_size(number))
        ids[:] = staying[ids]
    index.remove_ids(np.array([-1]))
    # Faiss leaves old codes in a list's last block, where they could be read and would garble new ones.
    for number, size in enumerate(map(lists.list_size, range(index.nlist))):
        for place in range(size, size + -size % index.bbs):
            packer.pack_1_c(faiss.swig_ptr(blank), place, lists.get_codes(number))
    for chunk in chunks(rows[~in_base]):
        index.add_with_ids(unit(vectors.take(chunk)), own[chunk])
    return faiss.serialize_index(index)


def _lists_for(rows: int) -> int:
    return int(2 * np.sqrt(rows))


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
