"""Whether a fact joins each candidate to the entities near it, or ComplEx says that one should."""

import numpy as np

from kgemb.entity_store.counts import shared_cells
from kgemb.entity_store.facts import role_queries
from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.products import dots

WEIGHTS = {"facts": 0.0, "known_near": 2.0, "known_section": 1.0, "inferred": 0.5}
_ROLES = 4


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    facts, pairs, beliefs = store.counts("facts"), batch.pairs, batch.beliefs
    if not len(facts.data) or beliefs is None:
        return {}
    near = shared_cells(facts, pairs.entity, beliefs.near, pairs.cluster)
    section = shared_cells(facts, pairs.entity, beliefs.in_section, batch.pair_section)
    return {
        "facts": np.log1p(facts.total(pairs.entity)) / 5,
        "known_near": np.log1p(np.bincount(near.pair, near.weight, len(pairs.entity))),
        "known_section": np.log1p(np.bincount(section.pair, section.weight, len(pairs.entity))) / 2,
        "inferred": _inferred(batch, store),
    }


def _inferred(batch: CandidateBatch, store: EntityStore) -> np.ndarray:
    """Each candidate's best score as the answer to one of a neighbouring entity's commonest relations."""
    assert batch.beliefs is not None
    bag, space, best = batch.beliefs.beside, store.space("relations"), np.zeros(len(batch.slot), np.float32)
    asking = np.flatnonzero(space.has(batch.pairs.entity))
    candidate, cell = bag.cells_of(batch.pairs.cluster[asking])
    if not len(cell):
        return best
    neighbors, neighbor = distinct(bag.indices[cell])
    roles = store.counts("roles").cells(neighbors)
    chosen = np.lexsort((-roles.data, roles.row))[rank_in_group(roles.row) < _ROLES]
    roles = Bag.of(roles.row[chosen], roles.indices[chosen], len(neighbors))
    queries, (source, query) = (
        role_queries(store, neighbors[roles.row], roles.indices),
        roles.cells_of(neighbor),
    )
    candidate = candidate[source]
    np.maximum.at(
        best, asking[candidate], dots(space.take(batch.pairs.entity[asking]), candidate, queries, query)
    )
    return np.minimum(best / 8, 2)
