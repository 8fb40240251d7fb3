"""A translation may be wrong altogether, which a ranker that learned from names as written cannot know."""

import numpy as np

from kgemb.linker.rounds import Ranking

# At this cost for each character, a translation is right about a third as often as the ranker believes.
_POOR_COST, _LEAST_RIGHT = 1.1, 0.03


def doubt_translations(ranking: Ranking) -> None:
    """Move probability to "an entity of the store that is no candidate". No answer changes by this.

    Only names without spaces are doubted. They can be cut and sounded out in so many ways that one fits.
    """
    batch, pairs = ranking.batch, ranking.pairs
    if pairs.rendered is None or batch.text.wording.spaced:
        return
    reading, characters = pairs.readings(), np.diff(batch.surface.offsets).clip(1)[pairs.cluster]
    translated = (reading >= pairs.rendered.own) & ~pairs.given
    cost = (pairs.rendered.cost[reading] * translated).clip(0) / characters
    right = np.exp(-((cost / _POOR_COST) ** 2)).clip(_LEAST_RIGHT)
    odds = np.exp(ranking.scores.clip(-60, 60), dtype=np.float64)
    total, mistaken = pairs.sum(odds), pairs.sum(odds * (1 - right))
    kept = (1 - mistaken / np.maximum(total, 1e-30)) / (1 + mistaken)
    ranking.adjust("translation", np.log(kept)[pairs.cluster].astype(np.float32))
    ranking.absent_shares *= kept
