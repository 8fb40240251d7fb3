"""The rounds that follow the ranker's, each with a small ranker of its own, for text that has a setting."""

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.linker.ranker import Ranker
from kgemb.linker.rounds import Ranking
from kgemb.linker.setting import focus, parent, reference
from kgemb.linker.setting.nicknames import follow_nicknames

# Anaphors come last, as they point at what the names turned out to be.
SIGNALS = {"focus": focus, "parent": parent, "reference": reference}
_HIDDEN = 24, 12


def default_ranker(name: str) -> Ranker:
    return Ranker.around(np.array([*SIGNALS[name].WEIGHTS.values()], np.float32), _HIDDEN, seed=0)


def ranker_of(store: EntityStore, name: str) -> Ranker:
    return store.group(f"{name}_ranker", Ranker, lambda: default_ranker(name))


def run_round(ranking: Ranking, name: str) -> np.ndarray | None:
    """Rescore the pairs that this signal speaks of, which it leaves open. Gives their features."""
    if not (scores := SIGNALS[name].score(ranking)):
        return None
    features = np.array([scores[feature] for feature in SIGNALS[name].WEIGHTS], np.float32).T.copy()
    ranked = ranker_of(ranking.batch.store, name).scores(features, ranking.batch.pairs.offsets)
    so_far, change = ranking.scores[ranking.open], np.zeros(len(ranking.scores), np.float32)
    if name == "reference":  # "the moon" may be a name as well as a pointer, so the two chances add up.
        ranked = np.where(ranking.by_name[ranking.open], np.logaddexp(ranked, so_far), ranked)
    change[ranking.open] = ranked - so_far
    ranking.adjust(name, change)
    return features


def rank_in_setting(ranking: Ranking) -> None:
    for name in SIGNALS:
        run_round(ranking, name)
        if name == "parent":
            follow_nicknames(ranking)
