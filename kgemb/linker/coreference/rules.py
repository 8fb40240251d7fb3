"""Coreference by rule: equal names, short names, acronyms, pronouns and nominals join a cluster."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from msgspec import Struct, structs

from kgemb.linker.coreference.mentions import HE, NAME, NOMINAL, PHRASE, SHE, SPEAKER, THEY, Mentions

_RECENT = 24


class _Mention(Struct, gc=False):
    """A row of `Mentions`."""

    kind: int
    key: int
    bare: bool
    home_noun: int
    acronym: int
    upper: bool
    person: bool
    plural: bool
    unmarked: bool
    opens: bool
    position: int
    short: Sequence[int]
    constraint: Hashable


class _Cluster(Struct, gc=False):
    number: int
    head: int
    named: bool
    person: bool
    plural: bool
    bare: bool
    pronoun: int = 0
    salience: float = 0
    position: int = 0


@dataclass
class _Document:
    """Resolves one document's mentions in reading order."""

    clusters: list[_Cluster]
    describes: Callable[[int, int], bool]
    things_have_gender: bool
    by_name: dict[Hashable, _Cluster] = field(default_factory=dict)
    by_short_name: dict[int, _Cluster] = field(default_factory=dict)
    by_noun: dict[int, _Cluster] = field(default_factory=dict)
    recent: dict[int, _Cluster] = field(default_factory=dict)

    def own_cluster(self, index: int, mention: _Mention) -> _Cluster:
        name = mention.key, mention.kind, mention.constraint
        if name not in self.by_name:
            self.by_name[name] = _Cluster(
                len(self.clusters), index, mention.kind == NAME, mention.person, mention.plural, mention.bare
            )
            self.clusters.append(self.by_name[name])
        cluster = self.by_name[name]
        if mention.bare and not cluster.bare:
            cluster.head, cluster.bare = index, True
        return cluster

    def offer_short_names(self, cluster: _Cluster, mention: _Mention) -> None:
        for key in mention.short:
            self.by_short_name[key] = cluster
        if mention.acronym:
            self.by_short_name[~mention.acronym] = cluster

    def resolve(self, index: int, mention: _Mention) -> _Cluster:
        cluster = None
        if mention.constraint is not None or mention.kind == PHRASE or mention.person or mention.acronym:
            pass
        elif mention.kind == NAME:
            cluster = self.by_short_name.get(~mention.key) if mention.upper else None
            cluster = cluster or self.by_short_name.get(mention.key)
        elif mention.kind == NOMINAL:
            cluster = self.by_noun.get(mention.home_noun) or self._described(mention.home_noun)
        elif mention.kind >= SPEAKER:
            mention = structs.replace(mention, key=int(mention.plural))
        else:
            cluster = self._salient(mention)
        cluster = cluster or self.own_cluster(index, mention)
        if mention.kind == NAME and mention.constraint is None:
            self.offer_short_names(cluster, mention)
        if mention.kind <= NOMINAL:
            self.by_noun[mention.home_noun] = cluster
        elif mention.kind <= THEY and not mention.unmarked:
            cluster.pronoun = mention.kind
        if mention.kind <= THEY:
            faded = cluster.salience * _fade(mention.position - cluster.position)
            cluster.salience, cluster.position = (
                faded + 1 + 2 * (mention.opens or mention.kind > NOMINAL),
                mention.position,
            )
            self.recent.pop(cluster.number, None)
            self.recent[cluster.number] = cluster
            if len(self.recent) > _RECENT:
                del self.recent[next(iter(self.recent))]
        return cluster

    def _described(self, noun: int) -> _Cluster | None:
        return next(
            (c for c in reversed(self.recent.values()) if c.named and self.describes(c.head, noun)), None
        )

    def _salient(self, mention: _Mention) -> _Cluster | None:
        def fits(cluster: _Cluster) -> bool:
            if mention.unmarked:
                return True
            if cluster.pronoun:
                return cluster.pronoun == mention.kind
            if mention.kind in (HE, SHE):
                return cluster.person or (self.things_have_gender and not people and not cluster.plural)
            return not cluster.person and cluster.plural == (mention.kind == THEY)

        people = self.things_have_gender and any(cluster.person for cluster in self.recent.values())
        fitting = filter(fits, self.recent.values())
        return max(fitting, key=lambda c: c.salience * _fade(mention.position - c.position), default=None)


def _fade(tokens: int) -> float:
    return 1 / (1 + tokens / 10) ** 2


def group(described: Mentions, describes: Callable[[int, int], bool]) -> tuple[np.ndarray, np.ndarray]:
    """Each mention's cluster, and each cluster's head."""
    arrays = [getattr(described, name).tolist() for name in _Mention.__struct_fields__[:-3]]
    mentions = list(
        map(_Mention, *arrays, described.spans.first.tolist(), described.short, described.constraints)
    )
    clusters, of_mention = list[_Cluster](), [0] * len(mentions)
    free = np.flatnonzero(described.twin == np.arange(len(mentions)))
    changes, indices = np.flatnonzero(np.diff(described.document[free])) + 1, free.tolist()
    for start, stop in pairwise([0, *changes.tolist(), len(free)]):
        document = _Document(clusters, describes, described.wording.things_have_gender)
        # A headline uses the short name before the text gives the full one.
        for index in reversed(indices[start:stop]):
            mention = mentions[index]
            if (mention.person or mention.acronym) and mention.constraint is None:
                cluster = document.own_cluster(index, mention)
                if mention.bare or not cluster.bare:
                    cluster.head = index
                document.offer_short_names(cluster, mention)
        for index in indices[start:stop]:
            of_mention[index] = document.resolve(index, mentions[index]).number
    return np.array(of_mention, np.int64)[described.twin], np.array([c.head for c in clusters], np.int64)
