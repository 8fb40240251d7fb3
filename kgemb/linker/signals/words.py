"""How well the words around the mentions fit those seen around each candidate."""

import numpy as np

from kgemb.entity_store.counts import SharedCells, shared_cells
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import word_shares
from kgemb.features.bags import Bag
from kgemb.features.cooccurrence import rank_in_group
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.products import dots

WEIGHTS = {
    "evidence": 0.0,
    "context": 0.0,
    "beside": 1.0,
    "near": 2.5,
    "section": 1.0,
    "seen": 2.0,
    "seen_total": 0.0,
    "seen_beside": 0.0,
    "seen_section": 0.0,
    "like_leader": 0.0,
}
_BESIDE, _KEYWORDS, _SMOOTHING = 1, 30, 200


def telling_words(batch: CandidateBatch, bag: Bag, row: np.ndarray) -> tuple[SharedCells, np.ndarray]:
    """A bag's words that were seen with a candidate, and how much more often than by chance."""
    counts, entity = batch.store.counts("words"), batch.pairs.entity
    cells = shared_cells(counts, entity, bag, row)
    expected = (counts.total(entity)[cells.pair] + _SMOOTHING) * word_shares(batch.store, cells.column)
    return cells, cells.weight * np.log1p(cells.count / expected)


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    if not store.space("words").rank:
        return {}

    def seen_share(bag: Bag, row: np.ndarray) -> np.ndarray:
        cells, lift = telling_words(batch, bag, row)
        return np.bincount(cells.pair, lift, len(row)) / (bag.sums()[row] + 1) / 2

    pairs, beside, vectors = batch.pairs, batch.words_around(_BESIDE), batch.vectors("words")
    seen, mass = seen_share(batch.near_words, pairs.cluster), batch.near_words.sums()[pairs.cluster]
    evidence = store.counts("words").total(pairs.entity)
    leader = np.lexsort((-evidence, pairs.cluster))[pairs.offsets[pairs.cluster]]
    return {
        "evidence": np.log1p(evidence) / 8,
        "context": np.log1p(mass) / 4,
        "beside": batch.cosines("words", batch.text.embed_words(beside), pairs.cluster),
        "near": batch.cosines("words", batch.near_vectors, pairs.cluster),
        "section": batch.cosines("words", batch.section_vectors, batch.pair_section),
        "seen": seen,
        "seen_total": np.log1p(2 * seen * mass) / 4,
        "seen_beside": seen_share(beside, pairs.cluster),
        "seen_section": seen_share(_keywords(batch.section_words), batch.pair_section),
        # Near 1, this and the best-known rival are likely one thing under two ids.
        "like_leader": dots(vectors, batch.slot, vectors, batch.slot[leader])
        * (leader != np.arange(len(leader))),
    }


def _keywords(bag: Bag) -> Bag:
    kept = np.lexsort((-bag.data, bag.row))[rank_in_group(bag.row) < _KEYWORDS]
    return Bag.of(bag.row[kept], bag.indices[kept], len(bag.indptr) - 1, bag.data[kept])
