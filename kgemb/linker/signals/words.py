"""How well the words around the mentions fit those seen around each candidate."""

import numpy as np

from kgemb.entity_store.counts import SharedCells, shared_cells
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import word_shares
from kgemb.linker.batch import CandidateBatch

WEIGHTS = {
    "evidence": 0.0,
    "context": 0.0,
    "beside": 1.0,
    "near": 2.5,
    "section": 1.0,
    "seen": 2.0,
    "seen_total": 0.0,
}
_BESIDE, _SMOOTHING = 2, 200


def telling_words(batch: CandidateBatch, store: EntityStore) -> tuple[SharedCells, np.ndarray]:
    """Context words that were seen with a candidate, and how much more often than by chance."""
    counts, pairs = store.counts("words"), batch.pairs
    cells = shared_cells(counts, pairs.entity, batch.near_words, pairs.cluster)
    expected = (counts.total(pairs.entity)[cells.pair] + _SMOOTHING) * word_shares(store, cells.column)
    return cells, cells.weight * np.log1p(cells.count / expected)


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    if not store.space("words").rank:
        return {}
    pairs = batch.pairs
    cells, lift = telling_words(batch, store)
    seen, mass = np.bincount(cells.pair, lift, len(pairs.entity)), batch.near_words.sum(axis=1)[pairs.cluster]
    beside = batch.text.embed_words(batch.words_around(_BESIDE))
    return {
        "evidence": np.log1p(store.counts("words").total(pairs.entity)) / 8,
        "context": np.log1p(mass) / 4,
        "beside": batch.cosines("words", beside, pairs.cluster),
        "near": batch.cosines("words", batch.near_vectors, pairs.cluster),
        "section": batch.cosines("words", batch.section_vectors, batch.pair_section),
        "seen": seen / (mass + 2) / 2,
        "seen_total": np.log1p(seen) / 4,
    }
