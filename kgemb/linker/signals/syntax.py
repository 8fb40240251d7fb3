"""How likely the mentions' dependency patterns are for each candidate, by the completed matrix (Ling et al.)."""

from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import MAX_COLUMNS, shared_cells
from kgemb.entity_store.store import EntityStore
from kgemb.features.cooccurrence import tally
from kgemb.features.tokens import ranges
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.products import dots

WEIGHTS = {
    "patterns": 0.0,
    "evidence": 0.0,
    "completed": 1.0,
    "completed_total": 1.0,
    "smoothed": 2.0,
    "smoothed_total": 0.0,
    "seen": 1.0,
    "seen_share": 0.0,
}
_SMOOTHING = 30


class PatternFit(NamedTuple):
    """One entry for each pattern of each pair. Fits are log ratios to the pattern's share among all entities."""

    pair: np.ndarray
    pattern: np.ndarray
    weight: np.ndarray
    seen: np.ndarray
    completed: np.ndarray
    smoothed: np.ndarray


def pattern_fit(batch: CandidateBatch, store: EntityStore) -> PatternFit:
    assert batch.patterns is not None
    pairs, counts = batch.pairs, store.counts("patterns")
    pattern = store.lexicon("patterns").find(batch.patterns.key)
    bag = tally(
        batch.clusters.of_mention[batch.patterns.mention][pattern >= 0],
        pattern[pattern >= 0],
        (batch.size, MAX_COLUMNS),
    )
    offsets, cell = ranges(bag.indptr[pairs.cluster], bag.indptr[pairs.cluster + 1])
    pair, pattern = np.repeat(np.arange(len(pairs.cluster)), np.diff(offsets)), bag.indices[cell]
    hits, seen = shared_cells(counts, pairs.entity, bag, pairs.cluster), np.zeros(len(pair), np.float32)
    seen[np.searchsorted((pair << 32) + pattern, (hits.pair.astype(np.int64) << 32) + hits.column)] = (
        hits.count
    )
    columns, local = np.unique(bag.indices, return_inverse=True)
    vectors = store.space("syntax").take(batch.entities)
    completed = dots(vectors, batch.slot[pair], store.space("patterns").take(columns), local[cell])
    share = store.array("patterns.total")[pattern] / store.cached(
        "patterns seen", store.array("patterns.total").sum
    )
    smoothed = (seen / share + _SMOOTHING * np.exp(completed.clip(-8, 8))) / (
        counts.total(pairs.entity)[pair] + _SMOOTHING
    )
    return PatternFit(pair, pattern, np.sqrt(bag.data[cell]), seen, completed, np.log(smoothed + 0.05))


def score(batch: CandidateBatch, store: EntityStore) -> dict[str, np.ndarray]:
    if batch.patterns is None:
        return {}
    fit, size = pattern_fit(batch, store), len(batch.slot)
    mass = np.bincount(fit.pair, fit.weight, size)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(fit.pair, fit.weight * values, size) / (mass + 1)

    total = store.counts("patterns").total(batch.pairs.entity)
    share = store.array("patterns.total")[fit.pattern] / store.cached(
        "patterns seen", store.array("patterns.total").sum
    )
    completed, smoothed = mean(fit.completed) / 2, mean(fit.smoothed) / 2
    return {
        "patterns": np.log1p(mass) / 3,
        "evidence": np.log1p(total) / 6 * (mass > 0),
        "completed": completed,
        "completed_total": completed * np.sqrt(mass) / 2,
        "smoothed": smoothed,
        "smoothed_total": smoothed * np.sqrt(mass) / 2,
        "seen": mean(np.log1p(fit.seen / ((total[fit.pair] + _SMOOTHING) * share))) / 2,
        "seen_share": mean(fit.seen > 0),
    }
