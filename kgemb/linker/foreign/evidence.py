"""Look every reading of a foreign mention up, and add up what the names say as if they were one name."""

import numpy as np

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.vectors import slots_of
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.tokens import Tokens, span_keys
from kgemb.linker.foreign.readings import Readings, as_written, in_home_language
from kgemb.linker.foreign.tune import T
from kgemb.linker.naming import NAME, WAY_WEIGHTS, Naming, Rendered, look_up, strength


def look_up_readings(
    store: LanguageView, surface: Tokens, asked: np.ndarray, allowed: np.ndarray | None
) -> Naming:
    size, written = len(asked), as_written(store, surface, asked)
    own, count = look_up(store.titles, written.tokens, asked[written.cluster], allowed), len(written.cluster)
    is_name = own.names[:, NAME] >= 0
    titled = np.bincount(written.cluster, is_name, size) > 0
    borrowed = in_home_language(store, written, asked, titled)
    written.cost[~is_name] += T.own_fuzzy
    borrowed.cost[titled[borrowed.cluster]] += T.borrowed
    known = store.home.lexicon("names").find(borrowed.keys) >= 0
    # Each cluster's cheapest name sets the scale.
    least = np.full(size, np.inf)
    for readings, chosen in ((written, is_name), (borrowed, known)):
        np.minimum.at(least, readings.cluster[chosen], readings.cost[chosen])
    near = np.flatnonzero(borrowed.cost <= least[borrowed.cluster] + T.spread)
    borrowed, known = borrowed.where(near), known[near]
    least = np.minimum(least, T.ceiling * np.diff(surface.offsets) ** T.power)
    widened = asked[borrowed.cluster] & (~known | (rank_in_group(borrowed.cluster) == 0))
    home = look_up(store.home, borrowed.tokens, widened, allowed)
    readings = written.followed_by(borrowed)
    both = Naming(
        np.append(own.pairs, home.pairs + (count << 32)),
        *(
            np.concatenate([getattr(own, field), getattr(home, field)])
            for field in ("uses", "totals", "names")
        ),
        np.append(own.fuzzy, home.fuzzy + (count << 32)),
        np.append(own.likeness, home.likeness),
    )
    return _merged(store, both, readings, count, least, titled)


def _merged(
    store: LanguageView, found: Naming, readings: Readings, own: int, least: np.ndarray, titled: np.ndarray
) -> Naming:
    """From pairs of reading and entity to pairs of cluster and entity."""
    lag = (readings.cost - least[readings.cluster]).clip(0)
    reading, entity = np.divmod(np.append(found.pairs, found.fuzzy), 1 << 32)
    cluster, by_name = readings.cluster[reading], len(found.pairs)
    pair = (cluster << 32) + entity
    # Where the language has the name itself, an entity that it has no title for is an outsider.
    outsider = titled[cluster] & (reading >= own)
    outsider &= slots_of(store.titles.array("entities.title", np.int32), entity) < 0
    weight = np.exp(-T.sharp * lag[reading]) * np.where(outsider, T.untitled, 1)
    uses = found.uses * weight[:by_name, None, None]
    named, position = distinct(pair[:by_name])
    summed = _summed(uses, position, len(named))
    likeness = found.likeness * weight[by_name:]
    fuzzy = _best_of(pair[by_name:], likeness)
    fuzzy = fuzzy[lag[reading[by_name:][fuzzy]] <= T.spread]
    # A pair is compared by the reading that says most for it, and doubted by the cheapest that names it.
    exact = np.append(uses[:, NAME].any(axis=1), np.zeros(len(likeness), bool))
    chosen = _best_of(pair, np.append(strength(uses) @ WAY_WEIGHTS, 1e-4 * likeness), exact)
    behind = lag[reading[_best_of(pair, -lag[reading], exact)]]
    doubt = (
        T.doubt * behind
        + exact[chosen] * (T.absolute * np.minimum(least, T.cap)[cluster[chosen]] - T.bonus)
        - T.loose_bonus * ~exact[chosen]
    )
    doubt += T.untitled_doubt * outsider[chosen]
    main = _best_of(readings.cluster, np.exp(-T.sharp * lag) * strength(found.totals[:, NAME]))
    keys = span_keys(readings.tokens, readings.tokens.offsets[main], readings.tokens.offsets[main + 1])
    return Naming(
        named,
        summed,
        _summed(summed, named >> 32, len(least)),
        np.stack([store.lexicon("names").find(key) for key in keys], axis=1),
        pair[by_name:][fuzzy],
        found.likeness[fuzzy],
        Rendered(readings.tokens, own, pair[chosen], reading[chosen], doubt),
    )


def _best_of(group: np.ndarray, *scores: np.ndarray) -> np.ndarray:
    """Each group's item with the highest scores, in the groups' order. The last score decides first."""
    order = np.lexsort((*(-score.astype(float) for score in scores), group))
    return order[rank_in_group(group[order]) == 0]


def _summed(values: np.ndarray, group: np.ndarray, size: int) -> np.ndarray:
    sums = np.zeros((size, *values.shape[1:]))
    np.add.at(sums, group, values)
    return sums
