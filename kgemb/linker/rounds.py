"""Rank in three rounds, each of which spends more on fewer mentions.

The first screens all candidates by name alone. The second adds the context and the other mentions. The
third looks at the other mentions again, as they now stand, and parses where two candidates still contend.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kgemb.entity_store.store import EntityStore
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.sentences import mention_patterns
from kgemb.features.trees import Trees
from kgemb.linker import signals
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.beliefs import Beliefs
from kgemb.linker.candidates import EVIDENCE
from kgemb.linker.ranker import Ranker, probabilities

Parse = Callable[[list[str]], Trees] | None


class Shortcuts(NamedTuple):
    """Probabilities at which work is saved."""

    dropped: float  # A candidate below this after the first round is out.
    settled: float  # An outcome this sure after the first round stands,
    settled_context: float  # as does this, for a name that was not asked for,
    sure: float  # and this after the second round.
    contends: float  # A runner-up this likely has the mention parsed.

    @classmethod
    def of(cls, store: EntityStore) -> "Shortcuts":
        """Weights that were not learned from many examples are not trusted with any."""
        return cls(0.002, 0.985, 0.7, 0.9, 0.08) if store.facts.get("calibrated") else cls(0, 2, 2, 2, 0)


_ALWAYS_KEPT, _PARSED_MENTIONS = 3, 2
LENGTHS = 4


def name_features(batch: CandidateBatch) -> np.ndarray:
    return signals.compute(batch, signals.BY_NAME)


def length_class(batch: CandidateBatch) -> np.ndarray:
    return np.minimum(batch.surface.offsets[1:] - batch.surface.offsets[:-1], LENGTHS - 1)


class Ranking:
    """The `pairs` that passed the screen, with their features and probabilities as they now stand."""

    def __init__(self, batch: CandidateBatch) -> None:
        self.batch, self.shortcuts = batch, Shortcuts.of(batch.store)
        self.screened, self.pairs = name_features(batch), batch.pairs
        self.screened_offsets = self.pairs.offsets
        screen = Ranker.screen_of(batch.store)
        self._set_scores(screen.scores(self.screened, self.pairs.offsets) + self.pairs.trust())
        asked, rank = batch.asked[self.pairs.cluster], self.places()
        likely = self.probabilities >= self.shortcuts.dropped * np.where(asked, 1, 20)
        if len(batch.offered):
            likely |= np.isin(self.pairs.keys, batch.offered)
        self.kept = np.flatnonzero(likely | self.pairs.given | (asked & (rank < _ALWAYS_KEPT)))
        self.pairs = self.pairs.where(self.kept)
        self._set_scores(self.scores[self.kept])
        self.features = np.zeros((len(self.kept), len(signals.FEATURES)), np.float32)
        self.features[:, : self.screened.shape[1]] = self.screened[self.kept]
        self.unsettled = self.sureness() < np.where(
            batch.asked, self.shortcuts.settled, self.shortcuts.settled_context
        )
        # Later rounds may add pairs that no name put forward, and say how a focus leads to a pair.
        self.by_name, self.relation = np.ones(len(self.kept), bool), np.zeros(len(self.kept), np.int64)
        self.adjustments = {"translation": self.pairs.trust()} if self.pairs.rendered else {}
        # For each cluster: if no candidate is right, the chance that the store lacks the entity.
        shares = batch.store.array("nil.absent")
        self.absent_shares = shares[length_class(batch)] if len(shares) else np.ones(batch.size, np.float32)
        self.reopen(self.unsettled)

    def reopen(self, clusters: np.ndarray) -> bool:
        """Let the next steps work on just these clusters. Says whether they have any pair."""
        self.open = np.flatnonzero(clusters[self.pairs.cluster])
        self.batch.narrow(self.pairs.where(self.open))
        return len(self.open) > 0

    def add(self, names: tuple[str, ...]) -> None:
        columns = slice(signals.COLUMNS[names[0]].start, signals.COLUMNS[names[-1]].stop)
        self.features[self.open, columns] = signals.compute(self.batch, names)

    def look_around(self) -> None:
        self.batch.beliefs = Beliefs(self.batch, self.pairs, self.probabilities, self.open)
        self.add(signals.COLLECTIVE)

    def parse_contested(self, parse: Parse, contends: float) -> None:
        batch, runners_up = self.batch, (self.places() == 1) & (self.probabilities >= contends)
        contested = np.zeros(batch.size, bool)
        contested[self.pairs.cluster[runners_up]] = True
        contested &= batch.asked & (batch.pairs.sizes > 0)
        mentions = np.flatnonzero(
            contested[batch.clusters.of_mention] & (batch.rank_in_cluster < _PARSED_MENTIONS)
        )
        if len(mentions) and batch.store.lexicon("patterns").size:
            found = mention_patterns(
                batch.text.documents, batch.text.tokens, batch.spans.where(mentions), parse
            )
            batch.patterns = found._replace(mention=mentions[found.mention])
            self.add(("syntax",))

    def rank(self) -> None:
        pairs, ranker = self.batch.pairs, Ranker.of(self.batch.store)
        self.scores[self.open] = ranker.scores(self.features[self.open], pairs.offsets) + pairs.trust()
        self._set_scores(self.scores)

    def propose(self, keys: np.ndarray) -> bool:
        """Open just these pairs, given as `(cluster << 32) + entity`. New ones begin with a score of 0."""
        pairs, old = self.pairs, self.pairs.keys
        merged = np.union1d(old, keys)
        places = merged.searchsorted(old)

        def spread(values: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(merged), *values.shape[1:]), values.dtype)
            wider[places] = values
            return wider

        fields: dict[str, Any] = {name: spread(getattr(pairs, name)) for name in EVIDENCE}
        self.pairs = pairs._replace(
            offsets=(merged >> 32).searchsorted(np.arange(len(pairs.offsets))),
            cluster=merged >> 32,
            entity=merged & 0xFFFFFFFF,
            **fields,
        )
        self.features, self.by_name, self.relation = map(spread, (self.features, self.by_name, self.relation))
        self.adjustments = {name: spread(change) for name, change in self.adjustments.items()}
        self._set_scores(spread(self.scores))
        self.open = merged.searchsorted(np.unique(keys))
        self.batch.narrow(self.pairs.where(self.open))
        return bool(len(keys))

    def adjust(self, name: str, change: np.ndarray) -> None:
        """Add to every pair's score, after the ranker. Explanations show the change under `name`."""
        self.adjustments[name] = self.adjustments.get(name, 0) + change
        self._set_scores(self.scores + change)

    def best_first(self) -> np.ndarray:
        return np.lexsort((-self.scores, self.pairs.cluster))

    def places(self) -> np.ndarray:
        """Each pair's place among its rivals, from 0 for the best."""
        places = np.empty(len(self.scores), np.int64)
        places[self.best_first()] = rank_in_group(self.pairs.cluster)
        return places

    def nil(self) -> np.ndarray:
        """Each cluster's probability that no candidate is right."""
        return (1 - self.pairs.sum(self.probabilities)).clip(0, 1)

    def absent(self) -> np.ndarray:
        """The probability that the store lacks the entity. It may have one that was no candidate."""
        return self.nil() * self.absent_shares

    def sureness(self) -> np.ndarray:
        """The probability of each cluster's likeliest outcome."""
        sureness = self.nil()
        np.maximum.at(sureness, self.pairs.cluster, self.probabilities)
        return sureness

    def _set_scores(self, scores: np.ndarray) -> None:
        self.scores, self.probabilities = scores, probabilities(scores, self.pairs.offsets)


def rank_batch(batch: CandidateBatch, parse: Parse) -> Ranking:
    ranking = Ranking(batch)
    # Names that were not asked for matter only through others, or to anaphors and replies.
    matters = batch.asked | batch.handed_down | batch.is_anaphor.any()
    if not (ranking.unsettled & matters & (ranking.pairs.sizes > 0)).any():
        ranking.unsettled[:] = False
        return ranking
    ranking.add(signals.BY_CONTEXT)
    ranking.look_around()
    ranking.rank()
    if ranking.reopen(ranking.unsettled & batch.asked & (ranking.sureness() < ranking.shortcuts.sure)):
        ranking.look_around()
        ranking.parse_contested(parse, ranking.shortcuts.contends)
        ranking.rank()
    return ranking


def featurize(batch: CandidateBatch, parse: Parse) -> Ranking:
    """Every signal for the asked clusters that the screen leaves open: what the ranker learns from."""
    ranking = Ranking(batch)
    if ranking.reopen(ranking.unsettled & batch.asked):
        ranking.add(signals.BY_CONTEXT)
        ranking.look_around()
        ranking.parse_contested(parse, ranking.shortcuts.contends / 2)
    return ranking
