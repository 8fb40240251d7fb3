"""How likely a text on the page of its focus is to mention each candidate."""

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.naming import NAME, VARIANT
from kgemb.linker.ranker import probabilities
from kgemb.linker.rounds import Ranking
from kgemb.linker.setting import paths
from kgemb.linker.setting.attention import most, softmax_in
from kgemb.linker.setting.focal import (
    Contexts,
    FocalModel,
    Observed,
    occasions_of,
    routes,
    seen_with,
    with_strays,
)
from kgemb.linker.setting.geography import Geography
from kgemb.linker.setting.paths import CO_TYPE, NEAR, OTHER, PATHS, SELF, TWO_STEPS

WEIGHTS = {
    "so_far": 0.0,
    "posterior": 4.0,
    "constant": 0.0,
    "probability": 0.0,
    "has_name": 0.0,
    "fame": 0.0,
    "lift": 0.0,
    "self": 2.0,
    "abbreviated": 2.0,
    "one_step": 0.0,
    "two_steps": 0.0,
    "co_type": 0.0,
    "near": 0.0,
    "company": 0.0,
    "seen_with": 0.0,
    "focus_known": 0.0,
    "focus_facts": 0.0,
    "like_graph": 0.0,
    "like_words": 0.0,
    "like_page": 0.0,
}
# The model is surer of itself than it should be, the more so of a candidate that only resembles the name.
# It counts half beside a ranker that has learned from links, which knows much of it from the text.
_TRUST, _TRUST_UNNAMED = 0.7, 0.3
# A ranker that has not learned from the store's own links gives this much less to fame than the model does.
_MISSING_FAME = 0.7
# Few entities make every walk likely, and few links make a ranker too sure of words. A fact then counts more.
_BY_FACT = 2
_COMPANY_KM, _LEAST_COMPANY = 150, 0.02


def _open_focused(ranking: Ranking) -> np.ndarray | None:
    """Open the names of texts that have a focus. Gives the focus for each of their pairs."""
    batch = ranking.batch
    focus = batch.setting.focus[batch.cluster_document]
    wanted = batch.asked & ~batch.is_anaphor & (focus >= 0)
    return focus[batch.pairs.cluster] if wanted.any() and ranking.reopen(wanted) else None


def _has_name(batch: CandidateBatch) -> np.ndarray:
    return batch.pairs.uses[:, NAME : VARIANT + 1].sum(axis=(1, 2)) > 0


def observe(ranking: Ranking, gold: np.ndarray, has_label: np.ndarray) -> Observed | None:
    """What EM learns from: a cluster's labelled pair, or else all that bear its name unless it is NIL."""
    if (focus := _open_focused(ranking)) is None:
        return None
    batch, pairs = ranking.batch, ranking.batch.pairs
    rivals = _has_name(batch) & (ranking.nil() < 0.5)[pairs.cluster]
    kept = np.where(has_label[pairs.cluster], pairs.entity == gold[pairs.cluster], rivals)
    cluster, entity = pairs.cluster[kept], pairs.entity[kept]
    # Every relation has its own idea of fame, so that of the ranker is taken out.
    weight = np.exp(ranking.scores[ranking.open][kept].clip(-30, 30) + _fame(batch.store, entity))
    weight /= Geography.of(batch.store).fame[entity]
    found, contexts = routes(batch.store, focus[kept], entity), Contexts.of(batch, cluster, entity)
    found = with_strays(batch.store, found, np.flatnonzero(~has_label[cluster]))
    occasions = occasions_of(batch.store, focus[kept][rank_in_group(cluster) == 0])
    return Observed(found, contexts, cluster, weight, occasions)


def _fame(store: EntityStore, entity: np.ndarray) -> np.ndarray:
    return np.log(Geography.of(store).fame[entity]) * _MISSING_FAME * (not store.facts.get("calibrated"))


def score(ranking: Ranking) -> dict[str, np.ndarray]:
    if (focus := _open_focused(ranking)) is None:
        return {}
    batch, store, pairs, size = ranking.batch, ranking.batch.store, ranking.batch.pairs, len(focus)
    found, contexts = routes(store, focus, pairs.entity), Contexts.of(batch, pairs.cluster, pairs.entity)
    joint = FocalModel.of(store).explain(found, contexts, paths.relation_count(store))[0]
    # A fact makes a better explanation than nearness or habit does, even where it is less likely.
    clarity = joint * np.where((found.relation == SELF) | (found.relation >= PATHS), 10, 1)
    clearest = np.lexsort((-clarity, found.pair))[found.pair.searchsorted(np.arange(size))]
    ranking.relation[ranking.open] = found.relation[clearest]
    so_far, other = ranking.scores[ranking.open], found.relation == OTHER
    share, lift = found.chance[other], np.log(np.bincount(found.pair, joint) / joint[other])
    abbreviated = np.isin(pairs.keys, batch.abbreviated)
    has_name = _has_name(batch) | abbreviated
    trust = np.where(has_name, _TRUST, _TRUST_UNNAMED) / (2 if store.facts.get("calibrated") else 1)
    logits = so_far + _fame(store, pairs.entity) + lift * trust
    walked, back = found.relation >= PATHS, found.relation % 2 == 1
    if not store.facts.get("calibrated"):
        logits += _BY_FACT * has_name * most(found.pair, walked & ~back, size)
    company = _company(ranking, _shared_out(pairs.cluster, so_far, logits))
    posterior = _shared_out(pairs.cluster, so_far, logits + company)

    def lift_by(relations: np.ndarray) -> np.ndarray:
        return np.log1p(most(found.pair, found.chance * relations, size) / share) / 8

    foci, which = distinct(focus)

    def like(space: str, of_focus: str) -> np.ndarray:
        return batch.cosines(space, unit(store.space(of_focus).take(foci)), which)

    return {
        "so_far": so_far.clip(-12, 12) / 4,
        "posterior": posterior.clip(-16, 16) / 4,
        "constant": np.ones(size),
        "probability": ranking.probabilities[ranking.open],
        "has_name": has_name,
        "fame": np.log(share) / 8 + 1,
        "lift": lift / 8,
        "self": most(found.pair, found.relation == SELF, size),
        "abbreviated": abbreviated,
        "one_step": lift_by(walked & ~back),
        "two_steps": lift_by((walked & back) | (found.relation == TWO_STEPS)),
        "co_type": lift_by(found.relation == CO_TYPE),
        "near": lift_by(found.relation == NEAR),
        "company": company / 4,
        "seen_with": np.log1p(seen_with(store, focus, pairs.entity)) / 2,
        "focus_known": np.log1p(store.counts("graph").total(focus)) / 6,
        "focus_facts": np.log1p(store.counts("facts").total(focus)) / 4,
        "like_graph": like("graph", "graph"),
        "like_words": like("words", "words"),
        "like_page": like("words", "pages"),
    }


def _shared_out(cluster: np.ndarray, scores: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Scores in proportion to `logits`, which leave each cluster's chance of NIL as it is."""
    mean = np.bincount(cluster, logits)[cluster] / np.bincount(cluster)[cluster]
    return np.log(
        np.bincount(cluster, np.exp(scores.clip(-60, 60)))[cluster] * softmax_in(cluster, logits - mean)
    )


def _company(ranking: Ranking, scores: np.ndarray) -> np.ndarray:
    """How near each candidate lies to the other places that the text names around it."""
    batch, geography, pairs = ranking.batch, Geography.of(ranking.batch.store), ranking.batch.pairs
    if not len(geography.cells) or np.count_nonzero(pairs.sizes) < 2:
        return np.zeros(len(scores))
    near = Beliefs(batch, pairs, probabilities(scores, pairs.offsets), np.arange(len(scores))).near
    pair, cell = near.cells_of(pairs.cluster)
    km = geography.km(pairs.entity[pair], near.indices[cell])
    closeness = np.bincount(pair, near.data[cell] / (1 + km / _COMPANY_KM) ** 2, len(scores))
    return np.log1p(closeness / _LEAST_COMPANY)
