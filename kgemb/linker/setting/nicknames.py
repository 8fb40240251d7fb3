"""Where names have no spaces, a reply calls 范冰冰 just 小范 or 范小姐, which no store lists as her name.

Looked up or translated, these would be someone else, such as "Miss Van". So they go by rule.
"""

from operator import contains
from typing import TYPE_CHECKING

import numpy as np

from kgemb.features.bags import Bag, distinct
from kgemb.linker.setting.attention import most

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch
    from kgemb.linker.rounds import Ranking

_SAME_PERSON = 0.9


def nicknamed(batch: "CandidateBatch") -> Bag | None:
    """For each cluster, the entities of earlier turns that it is a short name of, and the belief in those."""
    setting, document = batch.setting, batch.cluster_document
    if batch.text.wording.spaced or not setting.replies.any():
        return None
    clusters = np.flatnonzero(batch.asked & ~batch.is_anaphor)
    which, row = setting.rows_of(document[clusters], focus=False)
    names = batch.spelling.name[batch.clusters.head[clusters[which]]].tolist()
    short = np.fromiter(map(contains, setting.referents.short[row], names), bool, len(row))
    rows = setting.referents.where(row[short])
    pairs, pair = distinct((clusters[which[short]] << 32) + rows.entity)
    return Bag.of(pairs >> 32, pairs & 0xFFFFFFFF, batch.size, most(pair, rows.belief, len(pairs)))


def follow_nicknames(ranking: "Ranking") -> None:
    """A short name is at least nearly as sure as the full name was."""
    if (meant := ranking.batch.nicknames) is None:
        return
    mass = meant.sums()[meant.row]
    odds = _SAME_PERSON * meant.data / (np.maximum(mass, 1) - _SAME_PERSON * mass)
    pair, change = ranking.pairs.find(meant.row, meant.indices), np.zeros_like(ranking.scores)
    pair, odds = pair[pair >= 0], odds[pair >= 0]
    change[pair] = (np.log(odds) - ranking.scores[pair]).clip(0)
    ranking.adjust("parent", change)
