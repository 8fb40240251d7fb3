"""Say why each candidate scored as it did: the part of every signal, and the context behind it."""

from collections.abc import Callable

import numpy as np

from kgemb.entity_store.counts import shared_cells
from kgemb.features.cooccurrence import rank_in_group
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.ranker import Ranker
from kgemb.linker.results import Explanation
from kgemb.linker.rounds import Ranking
from kgemb.linker.setting.paths import OTHER, relation_name
from kgemb.linker.signals import syntax, words

_SHOWN = 5


def explain(ranking: Ranking) -> list[Explanation]:
    """One explanation for each of the ranking's pairs."""
    batch, store, pairs = ranking.batch, ranking.batch.store, ranking.pairs
    size = len(pairs.entity)
    if not size:
        return []
    batch.narrow(pairs)
    by_name = np.flatnonzero(ranking.by_name)
    screened = Ranker.screen_of(store).contributions(ranking.screened, ranking.screened_offsets)
    ranked = Ranker.of(store).contributions(ranking.features[by_name], by_name.searchsorted(pairs.offsets))
    unsettled, parts = ranking.unsettled[pairs.cluster[by_name]], {name: np.zeros(size) for name in ranked}
    for name, part in parts.items():
        part[by_name] = np.where(unsettled, ranked[name], screened[name][ranking.kept])
    parts |= ranking.adjustments
    signals = [dict(zip(parts, row, strict=True)) for row in np.stack(list(parts.values()), axis=1).tolist()]
    patterns: list[list[str]] = [[] for _ in range(size)]
    if batch.patterns is not None:
        fit = syntax.pattern_fit(batch, store)
        patterns = _strongest(size, fit.pair, fit.pattern, fit.smoothed, store.lexicon("patterns").spell)
    near_words = batch.words_around()
    seen, lift = words.telling_words(batch, near_words, pairs.cluster)
    described = shared_cells(store.counts("profiles"), pairs.entity, near_words, pairs.cluster)
    cells = np.append(seen.pair, described.pair), np.append(seen.column, described.column)
    telling = _strongest(size, *cells, np.append(lift, 4 * described.weight), store.lexicon("words").spell)
    beliefs = Beliefs(batch, pairs, ranking.probabilities, ranking.open)
    near = [
        shared_cells(store.counts(name), pairs.entity, beliefs.near, pairs.cluster)
        for name in ("facts", "graph")
    ]
    pair, entity, _, weight = map(np.concatenate, zip(*near, strict=True))
    return list(
        map(
            Explanation,
            signals,
            patterns,
            telling,
            _strongest(size, pair, entity, weight, store.entities.ids.take),
            [None if r == OTHER else relation_name(store, r) for r in ranking.relation.tolist()],
        )
    )


def _strongest(
    size: int,
    pair: np.ndarray,
    item: np.ndarray,
    strength: np.ndarray,
    spell: Callable[[np.ndarray], list[str]],
) -> list[list[str]]:
    order = np.lexsort((-strength, pair))
    order = order[(strength[order] > 0) & (rank_in_group(pair[order]) < _SHOWN)]
    lists: list[list[str]] = [[] for _ in range(size)]
    for index, text in zip(pair[order].tolist(), spell(item[order]), strict=True):
        if text not in lists[index]:
            lists[index].append(text)
    return lists
