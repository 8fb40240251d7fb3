"""How well the mentions' dependency patterns fit each candidate, by the completed matrix (Ling et al.)."""

from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import shared_cells, values_at
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import slots_of
from kgemb.features.bags import Bag, distinct
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.products import dots

WEIGHTS = {
    "patterns": 0.0,
    "evidence": 0.0,
    "completed": 1.0,
    "completed_total": 0.5,
    "smoothed": 1.5,
    "smoothed_total": 0.0,
    "seen": 1.0,
    "seen_share": 0.0,
}
_SMOOTHING = 100


class PatternFit(NamedTuple):
    """One entry for each pattern of each pair. Fits are log ratios to the pattern's overall share."""

    pair: np.ndarray
    pattern: np.ndarray
    weight: np.ndarray
    seen: np.ndarray
    completed: np.ndarray
    smoothed: np.ndarray


def pattern_fit(batch: CandidateBatch, store: EntityStore) -> PatternFit:
    assert batch.patterns is not None
    pairs, counts, tuned = batch.pairs, store.counts("patterns"), store.space("tuned")
    pattern = store.lexicon("patterns").find(batch.patterns.key)
    bag = Bag.of(
        batch.clusters.of_mention[batch.patterns.mention][pattern >= 0], pattern[pattern >= 0], batch.size
    )
    pair, cell = bag.cells_of(pairs.cluster)
    pattern, hits, seen = (
        bag.indices[cell],
        shared_cells(counts, pairs.entity, bag, pairs.cluster),
        np.zeros(len(pair)),
    )
    seen[np.searchsorted((pair << 32) + pattern, (hits.pair.astype(np.int64) << 32) + hits.column)] = (
        hits.count
    )
    columns, local = distinct(bag.indices)
    completed = dots(batch.vectors("syntax"), batch.slot[pair], tuned.take(columns), local[cell])
    completed += values_at(store.array("tuned.bias"), slots_of(tuned.slots, pattern))
    totals = store.array("patterns.total")
    seen /= totals[pattern] / store.cached("patterns seen", totals.sum)
    evidence = counts.total(pairs.entity)[pair] + _SMOOTHING
    smoothed = np.log((seen + _SMOOTHING * np.exp(completed.clip(-8, 8))) / evidence + 0.05)
    return PatternFit(pair, pattern, np.sqrt(bag.data[cell]), np.log1p(seen / evidence), completed, smoothed)


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    if batch.patterns is None:
        return {}
    fit, size = pattern_fit(batch, store), len(batch.slot)
    mass = np.bincount(fit.pair, fit.weight, size)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(fit.pair, fit.weight * values, size) / (mass + 1)

    total = store.counts("patterns").total(batch.pairs.entity)
    completed, smoothed = mean(fit.completed), mean(fit.smoothed)
    return {
        "patterns": np.log1p(mass) / 3,
        "evidence": np.log1p(total) / 6 * (mass > 0),
        "completed": completed,
        "completed_total": completed * np.sqrt(mass) / 2,
        "smoothed": smoothed,
        "smoothed_total": smoothed * np.sqrt(mass) / 2,
        "seen": mean(fit.seen) / 2,
        "seen_share": mean(fit.seen > 0),
    }
