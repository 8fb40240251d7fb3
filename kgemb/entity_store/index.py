"""Make and update the Faiss index of a large space."""

from typing import Any

import numpy as np

from kgemb.entity_store.vectors import Vectors, chunks, unit

INDEX_FROM = 100_000
# A query scans a fifth of the codes, within these bounds.
_SCANNED = 50_000, 400_000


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
