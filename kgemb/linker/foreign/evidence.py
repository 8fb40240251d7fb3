"""Look every reading of a foreign mention up, and add up what the names say as if they were one name."""

import numpy as np

from kgemb.entity_store.languages import LanguageView
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.tokens import Tokens, span_keys
from kgemb.features.wording import wording_of
from kgemb.linker.foreign.readings import Readings, as_written, in_home_language
from kgemb.linker.naming import NAME, WAY_WEIGHTS, Naming, Rendered, has_title, look_up, strength

# What it costs to be only like one of the language's names, and to pass one of them over for a home name.
_ONLY_ALIKE, _PASSED_OVER = 0.5, 2.0
# Readings that lag this far are dropped. The best lags if it costs more than this, or twice that a character.
_SPREAD, _FAIR_COST = 2.0, 1.0
# For each unit that a reading is behind: how much its counts shrink, as a power of e, and its scores fall.
_SHRINKAGE, _DOUBT = 2.5, 1.4
_OUTSIDER_SHARE, _OUTSIDER_DOUBT = 0.05, 1.0
# Translated context fits an entity less well than the ranker is used to, which it would take for NIL.
_THIN_EVIDENCE = 0.5
# What has a title in a language is more often spoken of in it.
_KNOWN_HERE = 1.5


def look_up_readings(
    store: LanguageView, surface: Tokens, asked: np.ndarray, allowed: np.ndarray | None
) -> Naming:
    size, written = len(asked), as_written(store, surface, asked)
    own, count = look_up(store.titles, written.tokens, asked[written.cluster], allowed), len(written.cluster)
    is_name = own.names[:, NAME] >= 0
    titled = np.bincount(written.cluster, is_name, size) > 0
    borrowed = in_home_language(store, written, asked, titled)
    written.cost[~is_name] += _ONLY_ALIKE
    borrowed.cost[titled[borrowed.cluster]] += _PASSED_OVER
    known = store.home.lexicon("names").find(borrowed.keys) >= 0
    least = np.full(size, np.inf)
    np.minimum.at(least, written.cluster[is_name], written.cost[is_name])
    np.minimum.at(least, borrowed.cluster, borrowed.cost)
    near = np.flatnonzero(borrowed.cost <= least[borrowed.cluster] + _SPREAD)
    borrowed, known = borrowed.where(near), known[near]
    widened = asked[borrowed.cluster] & (~known | (rank_in_group(borrowed.cluster) == 0))
    home = look_up(store.home, borrowed.tokens, widened, allowed)
    readings = written.followed_by(borrowed)
    both = Naming(
        np.append(own.pairs, home.pairs + (count << 32)),
        np.concatenate([own.uses, home.uses]),
        np.concatenate([own.totals, home.totals]),
        np.concatenate([own.names, home.names]),
        np.append(own.fuzzy, home.fuzzy + (count << 32)),
        np.append(own.likeness, home.likeness),
    )
    # The ranker takes a name that it finds for certain, so a poor translation lags even if it is the best.
    fair = _FAIR_COST * (1 if wording_of(store.facts["lang"]).spaced else 2 * np.diff(surface.offsets))
    scale = np.where(
        np.append(is_name, known), np.minimum(least, fair)[readings.cluster], least[readings.cluster]
    )
    return _merged(store, both, readings, (readings.cost - scale).clip(0), count, titled)


def _merged(
    store: LanguageView, found: Naming, readings: Readings, lag: np.ndarray, own: int, titled: np.ndarray
) -> Naming:
    """From pairs of reading and entity to pairs of cluster and entity. `lag` is behind the best reading."""
    reading, entity = np.divmod(np.append(found.pairs, found.fuzzy), 1 << 32)
    cluster, by_name = readings.cluster[reading], len(found.pairs)
    pair = (cluster << 32) + entity
    # Where the language has the name itself, an entity that it has no title for is an outsider.
    known_here = has_title(store.titles, entity)
    outsider = titled[cluster] & (reading >= own) & ~known_here
    weight = np.exp(-_SHRINKAGE * lag[reading]) * np.where(outsider, _OUTSIDER_SHARE, 1)
    uses = found.uses * weight[:by_name, None, None]
    named, position = distinct(pair[:by_name])
    summed = _summed(uses, position, len(named))
    likeness = found.likeness * weight[by_name:]
    fuzzy = _best_of(pair[by_name:], likeness)
    fuzzy = fuzzy[lag[reading[by_name:][fuzzy]] <= _SPREAD]
    # A pair is compared by the reading that says most for it, and doubted by the cheapest that names it.
    exact = np.append(uses[:, NAME].any(axis=1), np.zeros(len(likeness), bool))
    chosen = _best_of(pair, np.append(strength(uses) @ WAY_WEIGHTS, 1e-4 * likeness), exact)
    behind = lag[reading[_best_of(pair, -lag[reading], exact)]]
    doubt = (
        _DOUBT * behind
        + _OUTSIDER_DOUBT * outsider[chosen]
        - _THIN_EVIDENCE
        - _KNOWN_HERE * known_here[chosen]
    )
    main = _best_of(readings.cluster, np.exp(-_SHRINKAGE * lag) * strength(found.totals[:, NAME]))
    keys = span_keys(readings.tokens, readings.tokens.offsets[main], readings.tokens.offsets[main + 1])
    return Naming(
        named,
        summed,
        _summed(summed, named >> 32, len(titled)),
        np.stack([store.lexicon("names").find(key) for key in keys], axis=1),
        pair[by_name:][fuzzy],
        found.likeness[fuzzy],
        Rendered(readings.tokens, own, readings.cost, pair[chosen], reading[chosen], doubt),
    )


def _best_of(group: np.ndarray, *scores: np.ndarray) -> np.ndarray:
    """Each group's item with the highest scores, in the groups' order. The last score decides first."""
    order = np.lexsort((*(-score.astype(float) for score in scores), group))
    return order[rank_in_group(group[order]) == 0]


def _summed(values: np.ndarray, group: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros((size, *values.shape[1:]))
    np.add.at(sums, group, values)
    return sums
