import faiss
import numpy as np
import pytest

from kgemb.entity_store.index import build_index, renumbered_index
from kgemb.entity_store.vectors import Vectors, unit


@pytest.fixture
def indexed(monkeypatch):
    monkeypatch.setattr("kgemb.entity_store.index.INDEX_FROM", 1000)
    rng = np.random.default_rng(0)
    vectors = Vectors.of(rng.standard_normal((6500, 32)))
    index = build_index(vectors, 0)
    return vectors.replaced(np.arange(6450, 6550), rng.standard_normal((100, 32))), index


def without(dropped, size=6550):
    kept = ~np.isin(np.arange(size), dropped)
    return np.flatnonzero(kept), np.where(kept, kept.cumsum() - 1, -1)


def codes_of(index):
    """Each id's list and code, and the number of bits that are set in all blocks, padding too."""
    lists, packer, codes, bits = index.invlists, index.get_CodePacker(), {}, 0
    for number in filter(lists.list_size, range(index.nlist)):
        size = lists.list_size(number)
        blocks = faiss.rev_swig_ptr(lists.get_codes(number), (size + -size % index.bbs) * index.code_size)
        bits += np.unpackbits(blocks).sum()
        for place, row in enumerate(faiss.rev_swig_ptr(lists.get_ids(number), size).tolist()):
            code = np.zeros(index.code_size, np.uint8)
            packer.unpack_1_c(lists.get_codes(number), place, faiss.swig_ptr(code))
            codes[row] = number, code.tobytes()
    return codes, bits


def test_it_holds_just_what_adding_the_remaining_vectors_would(indexed):
    (vectors, serialized), (kept, own) = indexed, without(np.arange(0, 6550, 13))
    expected = faiss.deserialize_index(serialized)
    expected.reset()
    expected.add(unit(vectors.take(kept)))
    codes, bits = codes_of(faiss.deserialize_index(renumbered_index(serialized, vectors, own, 0)))
    assert (codes, bits) == codes_of(expected)


def test_it_is_laid_out_again_or_dropped_once_most_rows_are_gone(indexed):
    vectors, serialized = indexed
    half = faiss.deserialize_index(renumbered_index(serialized, vectors, without(np.arange(3000))[1], 0))
    assert (half.ntotal, half.nlist) == (3550, 119)
    assert renumbered_index(serialized, vectors, without(np.arange(6000))[1], 0) is None
