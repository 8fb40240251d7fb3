"""How close each candidate lies to the entities that the document's other mentions are believed to name."""

import numpy as np

from kgemb.entity_store.counts import shared_cells, values_at
from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import Bag
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.products import dots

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
    "section_lower": 0.0,
    "section_repeats": 0.0,
}


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    pairs, beliefs, section = batch.pairs, batch.beliefs, batch.cluster_section
    assert beliefs is not None

    def near(space: str, bag: Bag) -> np.ndarray:
        return batch.cosines(space, beliefs.centroids(space, bag), pairs.cluster)

    def rest_of_section(space: str) -> np.ndarray:
        others = beliefs.centroids(space, beliefs.in_section)[section] - beliefs.centroids(space, beliefs.own)
        return batch.cosines(space, others, pairs.cluster) * (others_mass > 0.01)

    others_mass = (beliefs.in_section.sums()[section] - beliefs.own.sums()).clip(0)[pairs.cluster]
    seen_near, _ = _seen_together(batch, store, beliefs.near, pairs.cluster)
    seen_section, seen_share = _seen_together(batch, store, beliefs.in_section, batch.pair_section)
    antecedent, nil = batch.clusters.antecedent[pairs.cluster], beliefs.nil

    def among_others(values: np.ndarray) -> np.ndarray:
        """The mean over the section's other asked clusters, which tells what kind of text this is."""
        sums, counts = (
            np.bincount(section, v * batch.asked)[section] - v * batch.asked for v in (values, 1.0)
        )
        return ((sums + 0.2) / (counts + 2))[pairs.cluster]

    return {
        "others": 0.2 + np.log1p(others_mass) / 4,
        "graph_section": rest_of_section("graph"),
        "graph_near": near("graph", beliefs.near),
        "graph_nearest": _nearest(batch, beliefs),
        "words_section": rest_of_section("words"),
        "words_near": near("words", beliefs.near),
        "syntax_beside": near("syntax", beliefs.beside),
        "seen_near": seen_near,
        "seen_section": seen_section,
        "seen_share": seen_share / (others_mass + 2),
        "elsewhere": np.minimum(beliefs.elsewhere, 1),
        "has_antecedent": antecedent >= 0,
        "antecedent": beliefs.antecedent,
        "antecedent_nil": values_at(nil, antecedent),
        "section_nil": among_others(nil),
        "section_lower": among_others(~batch.named[batch.clusters.head]),
        "section_repeats": among_others(
            np.bincount(batch.clusters.of_mention[batch.asked_mentions], minlength=batch.size) > 1
        ),
    }


def _seen_together(
    batch: CandidateBatch, store: EntityStore, bag: Bag, row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How surprisingly often each candidate was seen with the bag's entities, and with how many."""
    graph, entity = store.counts("graph"), batch.pairs.entity
    cells = shared_cells(graph, entity, bag, row)
    closeness = cells.count / np.sqrt(
        (graph.total(entity)[cells.pair] + 10) * (graph.total(cells.column) + 10)
    )
    strength = np.bincount(cells.pair, cells.weight * np.log1p(200 * closeness), len(entity))
    return np.log1p(strength) / 2, np.bincount(cells.pair, cells.weight, len(entity))


def _nearest(batch: CandidateBatch, beliefs: Beliefs) -> np.ndarray:
    (pair, cell), (vectors, rows) = (
        beliefs.beside.cells_of(batch.pairs.cluster),
        beliefs.vectors("graph", beliefs.beside),
    )
    best = np.zeros(len(batch.slot), np.float32)
    np.maximum.at(best, pair, dots(batch.vectors("graph"), batch.slot[pair], vectors, rows[cell]))
    return best
