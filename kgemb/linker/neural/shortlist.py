"""The mentions that a network looks at, each with its few likeliest candidates."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import UNSET

from kgemb.entity_store.languages import home_of
from kgemb.features.tokens import Tokens, ranges
from kgemb.linker.naming import titles_of
from kgemb.linker.rounds import Ranking

MOST_CANDIDATES = 8
# An outcome this likely stands, and a candidate under `LEAST` keeps its score unless it is the runner-up.
SURE, LEAST = 0.97, 0.004

Arrays = dict[str, np.ndarray]


class Cases(NamedTuple):
    """What a network reads. Case c owns the pairs `offsets[c]:offsets[c + 1]`."""

    offsets: np.ndarray
    of_case: Arrays
    of_pair: Arrays

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def of(self, cases: np.ndarray) -> "Cases":
        offsets, pairs = ranges(self.offsets[cases], self.offsets[cases + 1])
        return Cases(
            offsets,
            {name: values[cases] for name, values in self.of_case.items()},
            {name: values[pairs] for name, values in self.of_pair.items()},
        )


class Shortlist:
    """A case is an unsure cluster among those `wanted`. `positions` points into the ranking's pairs."""

    def __init__(self, ranking: Ranking, wanted: np.ndarray) -> None:
        self.ranking, self.batch, self.home = ranking, ranking.batch, home_of(ranking.batch.store)
        every, rank = ranking.pairs, ranking.places()
        unsure = wanted & self.batch.asked & (every.sizes > 0) & (ranking.sureness() < SURE)
        contends = (rank < MOST_CANDIDATES) & ((ranking.probabilities >= LEAST) | (rank < 2))
        self.clusters = np.flatnonzero(unsure)
        self.positions = np.flatnonzero(unsure[every.cluster] & contends)
        self.pairs, self.leads = every.where(self.positions), rank[self.positions] == 0
        self.case, self.size = self.clusters.searchsorted(self.pairs.cluster), len(self.clusters)
        self.asked_mentions = np.sort(self.batch.asked_mentions)
        asked, first = np.unique(self.batch.clusters.of_mention[self.asked_mentions], return_index=True)
        # Each case's first mention among those that were asked for.
        self.mention = self.asked_mentions[first[asked.searchsorted(self.clusters)]]
        self.spans = self.batch.spans.where(self.mention)

    @cached_property
    def titles(self) -> Tokens:
        return titles_of(self.home, self.pairs.entity)

    def cases(self, signals: Sequence[np.ndarray], of_case: Arrays, of_pair: Arrays) -> Cases:
        """These inputs, with where the ranking stands. A signal has a value or a row for each pair."""
        ranking, pairs = self.ranking, self.pairs
        scores, chances = ranking.scores[self.positions], ranking.probabilities[self.positions]
        standing = scores.clip(-10, 10) / 4, chances, np.log(chances + 1e-4) / 4, ranking.nil()[pairs.cluster]
        # The score of NIL and the other candidates together.
        rest, others = np.zeros(self.batch.size), np.delete(np.arange(len(ranking.scores)), self.positions)
        np.logaddexp.at(rest, ranking.pairs.cluster[others], ranking.scores[others])
        absent = ranking.absent_shares[self.clusters].clip(1e-3, 1 - 1e-3)
        columns = np.column_stack([*signals, *standing, self.leads]).astype(np.float16)
        return Cases(
            np.append(pairs.offsets[self.clusters], len(scores)),
            of_case | {"rest": rest[self.clusters], "absent": np.log(absent / (1 - absent))},
            of_pair | {"signals": columns, "entity": pairs.entity, "score": scores, "chance": chances},
        )

    def answered(self, cases: Cases) -> Cases:
        """The cases that have a label, with how many of their mentions had each answer."""
        batch, labels = self.batch, [m.entity for d in self.batch.text.documents for m in d.mentions or ()]
        given = np.flatnonzero([label is not UNSET for label in labels])
        cluster = batch.clusters.of_mention[batch.asked_mentions[given]]
        gold = batch.store.entities.rows([labels[number] or "" for number in given])
        pair, proposed = self.pairs.find(cluster, gold), self.ranking.pairs.find(cluster, gold) >= 0
        kinds = {"others": pair < 0, "missed": ~proposed & (gold >= 0), "unknown": gold < 0}
        counts = {
            name: np.bincount(cluster, flags, batch.size)[self.clusters] for name, flags in kinds.items()
        }
        correct = np.bincount(pair[pair >= 0], minlength=len(self.case)).astype(np.float32)
        cases = Cases(cases.offsets, cases.of_case | counts, cases.of_pair | {"correct": correct})
        return cases.of(np.flatnonzero(np.isin(self.clusters, cluster)))


def padded(values: np.ndarray, first: np.ndarray, stop: np.ndarray, width: int) -> np.ndarray:
    """(spans, width): the start of each span of `values`, filled up with -1."""
    at = first[:, None] + np.arange(width)
    values = np.append(values, values.dtype.type(-1))
    return values[np.where(at < stop[:, None], at, -1)]
