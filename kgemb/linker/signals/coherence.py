"""How close each candidate lies to the entities that the document's other mentions are believed to name."""

import numpy as np
from scipy import sparse

from kgemb.entity_store.counts import shared_cells, values_at
from kgemb.entity_store.store import EntityStore
from kgemb.features.tokens import ranges
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.products import dots, sum_rows

WEIGHTS = {
    "others": 0.0,
    "graph_section": 1.5,
    "graph_near": 1.0,
    "graph_nearest": 0.0,
    "words_section": 0.5,
    "words_near": 0.5,
    "syntax_beside": 0.5,
    "seen_near": 1.0,
    "seen_section": 0.0,
    "seen_share": 0.0,
    "elsewhere": 0.5,
    "has_antecedent": 0.0,
    "antecedent": 4.0,
    "antecedent_nil": -1.0,
    "section_nil": 0.0,
}


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    pairs, beliefs, size = batch.pairs, batch.beliefs, len(batch.slot)
    assert beliefs is not None
    section = batch.section[batch.clusters.head]

    def centroids(space: str, bag: sparse.csr_array) -> np.ndarray:
        return sum_rows(bag.indptr, beliefs.slots(bag), bag.data, batch.vectors(space))

    def near(space: str, bag: sparse.csr_array) -> np.ndarray:
        return batch.cosines(space, centroids(space, bag), pairs.cluster)

    def rest_of_section(space: str) -> np.ndarray:
        others = centroids(space, beliefs.in_section)[section] - centroids(space, beliefs.own)
        return batch.cosines(space, others, pairs.cluster) * (others_mass > 0.01)

    others_mass = (beliefs.in_section.sum(axis=1)[section] - beliefs.own.sum(axis=1)).clip(0)[pairs.cluster]
    seen_near, _ = _seen_together(batch, store, beliefs.near, pairs.cluster)
    seen_section, seen_share = _seen_together(batch, store, beliefs.in_section, batch.pair_section)
    antecedent, nil = batch.clusters.antecedent[pairs.cluster], 1 - pairs.sum(beliefs.of_pair)
    asked = np.bincount(section, batch.asked, batch.text.sections)[section] - batch.asked
    asked_nil = np.bincount(section, nil * batch.asked, batch.text.sections)[section] - nil * batch.asked
    return {
        "others": 0.2 + np.log1p(others_mass) / 4,
        "graph_section": rest_of_section("graph"),
        "graph_near": near("graph", beliefs.near),
        "graph_nearest": _nearest(batch, beliefs, size),
        "words_section": rest_of_section("words"),
        "words_near": near("words", beliefs.near),
        "syntax_beside": near("syntax", beliefs.beside),
        "seen_near": seen_near,
        "seen_section": seen_section,
        "seen_share": seen_share / (others_mass + 2),
        "elsewhere": np.minimum(beliefs.elsewhere, 1),
        "has_antecedent": antecedent >= 0,
        "antecedent": values_at(beliefs.of_pair, pairs.find(antecedent, pairs.entity)),
        "antecedent_nil": values_at(nil, antecedent),
        "section_nil": ((asked_nil + 0.5) / (asked + 2))[pairs.cluster],
    }


def _seen_together(
    batch: CandidateBatch, store: EntityStore, bag: sparse.csr_array, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How surprisingly often each candidate was seen with the bag's entities, and with how many."""
    graph, entity = store.counts("graph"), batch.pairs.entity
    cells = shared_cells(graph, entity, bag, row)
    closeness = cells.count / np.sqrt(
        (graph.total(entity)[cells.pair] + 10) * (graph.total(cells.column) + 10)
    )
    strength = np.bincount(cells.pair, cells.weight * np.log1p(200 * closeness), len(entity))
    return np.log1p(strength) / 2, np.bincount(cells.pair, cells.weight, len(entity))


def _nearest(batch: CandidateBatch, beliefs: Beliefs, size: int) -> np.ndarray:
    bag, cluster, vectors = beliefs.beside, batch.pairs.cluster, batch.vectors("graph")
    offsets, cell = ranges(bag.indptr[cluster], bag.indptr[cluster + 1])
    pair, best = np.repeat(np.arange(size), np.diff(offsets)), np.zeros(size, np.float32)
    np.maximum.at(best, pair, dots(vectors, batch.slot[pair], vectors, beliefs.slots(bag)[cell]))
    return best
