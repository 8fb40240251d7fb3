"""How often this name has meant each candidate, and how well known the candidate is."""

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import CARRIED, LINK
from kgemb.entity_store.spellings import popularity
from kgemb.entity_store.store import EntityStore
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.detect import link_probability
from kgemb.linker.naming import FORM, NAME, PART, VARIANT, strength

WEIGHTS = {
    "log_share": 3.0,
    "share": 0.5,
    "links": 0.0,
    "name_links": 0.0,
    "form_share": 1.0,
    "form_uses": 0.0,
    "carried_share": 0.0,
    "carried": 0.0,
    "variant_share": 0.5,
    "variant_uses": 0.0,
    "part_share": 0.0,
    "part_uses": 0.0,
    "entity_links": 0.0,
    "entity_uses": 0.0,
    "popularity_share": 2.0,
    "name_share_of_entity": 0.0,
    "link_probability": 0.0,
    "occurrences": 0.0,
    "rivals": 0.0,
    "mentions": 0.0,
}


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    pairs = batch.pairs
    uses, totals = pairs.uses, pairs.totals[pairs.cluster]
    own, every = strength(uses), strength(totals)
    share = own / (every + 0.1)
    fame, links = popularity(store, pairs.entity) + 1, values_at(store.array("entities.links"), pairs.entity)
    name = np.where(pairs.names[:, FORM] >= 0, pairs.names[:, FORM], pairs.names[:, NAME])
    return {
        # A name that no entity has says nothing against any of them.
        "log_share": np.log(np.maximum(own[:, NAME] + 0.1, 1e-3 * every[:, NAME]) / (every[:, NAME] + 0.1))
        / 5,
        "share": share[:, NAME],
        "links": _log(uses[:, NAME, LINK]),
        "name_links": _log(totals[:, NAME, LINK]),
        "form_share": share[:, FORM],
        "form_uses": _log(every[:, FORM]),
        "carried_share": uses[:, NAME, CARRIED] / (totals[:, NAME, CARRIED] + 1),
        "carried": _log(uses[:, NAME, CARRIED]),
        "variant_share": share[:, VARIANT],
        "variant_uses": _log(own[:, VARIANT]),
        "part_share": share[:, PART],
        "part_uses": _log(own[:, PART]),
        "entity_links": _log(links),
        "entity_uses": _log(values_at(store.array("entities.uses"), pairs.entity)),
        "popularity_share": np.log(fame / pairs.sum(fame * (0.01 + (own[:, NAME] > 0)))[pairs.cluster]).clip(
            -15, 0
        )
        / 5,
        "name_share_of_entity": np.minimum(uses[:, NAME, LINK] / (links + 1), 1),
        "link_probability": np.sqrt(link_probability(store, name, 0.2))[pairs.cluster],
        "occurrences": _log(values_at(store.array("names.occurrences"), name))[pairs.cluster],
        "rivals": _log(pairs.sum(own[:, NAME] > 0))[pairs.cluster],
        "mentions": _log(np.bincount(batch.clusters.of_mention) - 1)[pairs.cluster],
    }


def _log(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts) / 4
