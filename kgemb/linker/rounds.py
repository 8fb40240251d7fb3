"""Rank in three rounds: each mention alone, then beside the others, then with parses where doubt remains."""

from collections.abc import Callable

import numpy as np

from kgemb.features.sentences import mention_patterns
from kgemb.features.trees import Trees
from kgemb.linker import signals
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.ranker import Ranker, probabilities

# A cluster whose likeliest outcome is less sure than this is parsed, in at most so many of its sentences.
SURE, _PARSED_MENTIONS = 0.9, 3

Parse = Callable[[list[str]], Trees] | None


class Ranking:
    """The features and probabilities of one batch, as they stand after each round."""

    def __init__(self, batch: CandidateBatch) -> None:
        self.batch = batch
        self.features = np.zeros((len(batch.slot), len(signals.FEATURES)), np.float32)
        self.scores = self.probabilities = np.zeros(len(batch.slot))
        self._fill(signals.LOCAL)

    def rank(self, ranker: Ranker) -> None:
        self.scores = ranker.scores(self.features, self.batch.pairs.offsets)
        self.probabilities = probabilities(self.scores, self.batch.pairs.offsets)

    def look_around(self) -> None:
        self.batch.beliefs = Beliefs(self.batch, self.probabilities)
        self._fill(signals.COLLECTIVE)

    def parse_doubtful(self, parse: Parse, sure: float = SURE) -> None:
        batch, store = self.batch, self.batch.store
        if not store.lexicon("patterns").size or "syntax" in store.facts.get("without", ()):
            return
        best, nil = self.outcomes()
        doubtful = batch.asked & (np.maximum(np.append(self.probabilities, 0)[best], nil) < sure)
        mentions = np.flatnonzero(
            doubtful[batch.clusters.of_mention] & (batch.rank_in_cluster < _PARSED_MENTIONS)
        )
        if len(mentions):
            found = mention_patterns(
                batch.text.documents, batch.text.tokens, batch.spans.where(mentions), parse
            )
            batch.patterns = found._replace(mention=mentions[found.mention])
            self._fill(("syntax",))

    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, its likeliest pair (-1 if it has none) and the probability of NIL."""
        pairs = self.batch.pairs
        order = np.append(np.lexsort((-self.probabilities, pairs.cluster)), -1)
        best = np.where(np.diff(pairs.offsets) > 0, order[pairs.offsets[:-1]], -1)
        return best, (1 - pairs.sum(self.probabilities)).clip(0, 1)

    def _fill(self, names: tuple[str, ...]) -> None:
        if len(self.features):
            signals.fill(self.features, self.batch, names)


def rank_batch(batch: CandidateBatch, ranker: Ranker, parse: Parse, sure: float = SURE) -> Ranking:
    ranking = Ranking(batch)
    ranking.rank(ranker)
    ranking.look_around()
    ranking.rank(ranker)
    ranking.parse_doubtful(parse, sure)
    ranking.look_around()
    ranking.rank(ranker)
    return ranking
