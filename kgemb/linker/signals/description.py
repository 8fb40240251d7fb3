"""How well the document fits each candidate's own description and page (Sil et al.'s page vectors)."""

import numpy as np

from kgemb.entity_store.counts import shared_cells
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import idf
from kgemb.features.bags import Bag
from kgemb.linker.batch import CandidateBatch

WEIGHTS = {
    "described": 0.0,
    "has_page": 0.0,
    "page_near": 1.0,
    "page_section": 1.0,
    "mention": 3.0,
    "near": 6.0,
    "section": 3.0,
    "page_words": 2.0,
}


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    pairs = batch.pairs

    def overlap(source: str, bag: Bag, row: np.ndarray) -> np.ndarray:
        """About the cosine of tf-idf vectors."""
        counts = store.counts(source)
        cells = shared_cells(counts, pairs.entity, bag, row)
        products = cells.weight * np.sqrt(cells.count) * idf(store, cells.column)
        norms = np.sqrt((0.3 * counts.total(pairs.entity) + 1) * (bag.sums(bag.data**2)[row] + 1))
        return 2 * np.bincount(cells.pair, products, len(row)) / norms

    mention = batch.text.word_bag(batch.surface.owners(), batch.surface_words.word, batch.size)
    return {
        "described": np.log1p(store.counts("profiles").total(pairs.entity)) / 4,
        "has_page": store.counts("pages").total(pairs.entity) > 0,
        "page_near": batch.cosines("pages", batch.near_vectors, pairs.cluster),
        "page_section": batch.cosines("pages", batch.section_vectors, batch.pair_section),
        "mention": overlap("profiles", mention, pairs.cluster),
        "near": overlap("profiles", batch.near_words, pairs.cluster),
        "section": overlap("profiles", batch.section_words, batch.pair_section),
        "page_words": overlap("pages", batch.near_words, pairs.cluster),
    }
