"""What a candidate's title adds to the mention, and whether the document bears that out.

Under "Japan", the title "Japan national baseball team" adds three words. They count for it if the text
has them, or if the titles of the other mentions' candidates do.
"""

import numpy as np

from kgemb.entity_store.words import Words, idf
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import neighbors_in_group
from kgemb.linker.naming import titles_of
from kgemb.linker.neural.shortlist import LEAST, Shortlist

_SPREAD, _NEIGHBORS = np.uint64(0x9E3779B97F4A7C15), 3


def _within(group: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return (group.astype(np.uint64) * _SPREAD) ^ keys.astype(np.uint64)


def _sum_at(keys: np.ndarray, values: np.ndarray | None, wanted: np.ndarray) -> np.ndarray:
    """The sum of the values that each wanted key has."""
    known, number = distinct(np.append(keys, wanted))
    return np.bincount(number[: len(keys)], values, len(known))[number[len(keys) :]]


def in_other_clusters(
    keys: np.ndarray, cluster: np.ndarray, group: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """For each item, the values that its key has in the other clusters of its cluster's `group`."""
    everywhere, own = (_sum_at(k, values, k) for k in (_within(group[cluster], keys), _within(cluster, keys)))
    return (everywhere - own).clip(0)


def title_clues(shortlist: Shortlist) -> list[np.ndarray]:
    batch, ranking, section = shortlist.batch, shortlist.ranking, shortlist.batch.cluster_section
    live = np.union1d(np.flatnonzero(ranking.probabilities >= LEAST), shortlist.positions)
    cluster, chance = ranking.pairs.cluster[live], ranking.probabilities[live]
    titles = titles_of(shortlist.home, ranking.pairs.entity[live])
    owner, word = titles.owners(), Words.of(shortlist.home, titles).word
    weight = np.full(len(word), 0.05)
    weight[word >= 0] = idf(shortlist.home, word[word >= 0])
    in_cluster = _within(cluster[owner], titles.key)
    added = _sum_at(_within(batch.surface.owners(), batch.surface.key), None, in_cluster) == 0
    in_text = _sum_at(
        _within(batch.text.token_sections, batch.text.tokens.key),
        None,
        _within(section[cluster[owner]], titles.key),
    )
    in_titles, in_additions = (
        np.log1p(in_other_clusters(titles.key, cluster[owner], section, chance[owner] * some))
        for some in (1, added)
    )
    beside = _in_neighbors(shortlist, np.arange(batch.spans.size), titles.key, cluster[owner], chance[owner])

    def mean(values: np.ndarray, words: np.ndarray | int = added) -> np.ndarray:
        sums, mass = (np.bincount(owner, v * weight * words, len(live)) for v in (values, 1))
        return sums / (mass + 0.1)

    # One key for all that is added, less the numbers: "1966 ... season" is like "1967 ... season".
    addition, plain = np.zeros(len(live), np.uint64), added & ~titles.numeric
    np.add.at(addition, owner[plain], titles.key[plain])
    asked = batch.asked[cluster]
    alike = [
        *(
            np.log1p(in_other_clusters(addition, cluster, section, c * asked))
            for c in (chance, np.sqrt(chance))
        ),
        _in_neighbors(shortlist, shortlist.asked_mentions, addition, cluster, np.sqrt(chance)),
        1,
    ]
    columns = [
        *map(mean, (in_titles, in_additions, np.log1p(beside), np.log1p(in_text) / 2, in_text == 0)),
        *map(mean, (titles.numeric, titles.numeric & (in_text > 0))),
        *(mean(values, 1) for values in (in_titles, np.log1p(in_text) / 2)),
        *(values * (addition > 0) for values in alike),
    ]
    return [np.column_stack(columns)[live.searchsorted(shortlist.positions)]]


def _in_neighbors(
    shortlist: Shortlist, mentions: np.ndarray, keys: np.ndarray, cluster: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """For the items of cases, the values that their key has in the clusters of the nearest `mentions`."""
    batch = shortlist.batch
    of_mention, is_case = batch.clusters.of_mention[mentions], shortlist.pairs.sizes > 0
    mention, other, distance = neighbors_in_group(of_mention, batch.spans.document[mentions], _NEIGHBORS)
    own = of_mention[mention]
    kept = is_case[own] & (other != own) & (batch.rank_in_cluster[mentions[mention]] < _NEIGHBORS)
    near = Bag.of(own[kept], other[kept], batch.size, 1 / distance[kept])
    item, cell = near.cells_of(cluster)
    found = _sum_at(_within(cluster, keys), values, _within(near.indices[cell], keys[item]))
    return np.bincount(item, near.data[cell] * found, len(keys))
