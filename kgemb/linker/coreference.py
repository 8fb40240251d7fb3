"""Group a document's mentions of one thing, so that the group is linked once and on all its sentences.

Equal names, a person's surname, acronyms, pronouns and nominals join a cluster. A looser relation,
such as "Detroit" to "Detroit Pistons", is only noted, and the ranker weighs it.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import KINDS, LINK, TITLE
from kgemb.entity_store.spellings import acronym_keys
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words
from kgemb.features import spans as wording
from kgemb.features.spans import Spans, among, at_token, count_in
from kgemb.features.tokens import SENTENCE, SPACE, UPPER, Tokens, span_keys, word_keys
from kgemb.linker.detect import link_probability
from kgemb.linker.text import Text

NAME, PHRASE, NOMINAL, HE, SHE, IT, THEY, SPEAKER, HEARER = range(9)
_PRONOUNS = (
    wording.MASCULINE,
    wording.FEMININE,
    wording.NEUTER,
    wording.PLURAL,
    wording.SPEAKER,
    wording.HEARER,
)
_DEFINITE = word_keys("the this that these those my our your his her its their")
_POSSESSIVE = word_keys("s")
_FIRST_PLURAL = word_keys("we us our ours ourselves")
_AFTER_NOUN = word_keys("of in for on at with to from by about that who which where")
_RECENT, _MAX_WORDS, _MUCH_LINKED = 24, 8, 25


class Clusters(NamedTuple):
    of_mention: np.ndarray
    head: np.ndarray  # The mention whose words are looked up.
    antecedent: np.ndarray  # A cluster with a longer name that holds this one's, or -1.
    person: np.ndarray
    kind: np.ndarray  # Of the head: NAME, PHRASE, NOMINAL or one of the pronouns.
    pronoun: np.ndarray  # HE, SHE, IT or THEY if one of these joined it, or else 0.
    noun: np.ndarray  # The key of the head's main word.


class _Mention(Struct, gc=False):
    document: int
    position: int
    kind: int
    key: int
    words: list[int]
    noun: int  # The last word before any preposition or clause.
    acronym: int  # What its acronym would be, or 0.
    upper: bool
    person: bool
    shortens: bool  # Its last word alone means the same.
    plural: bool
    opens: bool  # Begins a sentence, as subjects mostly do.
    constraint: Hashable


class _Cluster(Struct, gc=False):
    number: int
    head: int
    named: bool
    person: bool
    plural: bool
    pronoun: int = 0
    salience: float = 0
    position: int = 0
    antecedent: int = -1


@dataclass
class _Document:
    """Resolves one document's mentions in reading order."""

    clusters: list[_Cluster]
    describes: Callable[[int, int], bool]
    by_name: dict[Hashable, _Cluster] = field(default_factory=dict)
    by_short_name: dict[int, _Cluster] = field(default_factory=dict)
    by_noun: dict[int, _Cluster] = field(default_factory=dict)
    recent: dict[int, _Cluster] = field(default_factory=dict)

    def own_cluster(self, index: int, mention: _Mention) -> _Cluster:
        name = mention.key, mention.kind, mention.constraint
        if name not in self.by_name:
            self.by_name[name] = _Cluster(
                len(self.clusters), index, mention.kind == NAME, mention.person, mention.plural
            )
            self.clusters.append(self.by_name[name])
        return self.by_name[name]

    def offer_short_names(self, cluster: _Cluster, mention: _Mention) -> None:
        if mention.shortens:
            self.by_short_name[mention.words[-1]] = cluster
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
            cluster = self.by_noun.get(mention.noun) or self._described(mention.noun)
        elif mention.kind >= SPEAKER:
            mention = structs.replace(mention, key=int(mention.plural))
        else:
            cluster = self._salient(mention)
        cluster = cluster or self.own_cluster(index, mention)
        if mention.kind == NAME and mention.constraint is None:
            self.offer_short_names(cluster, mention)
        if mention.kind <= NOMINAL and mention.words:
            self.by_noun[mention.noun] = cluster
        elif mention.kind <= THEY:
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
            if cluster.pronoun:
                return cluster.pronoun == mention.kind
            if mention.kind in (HE, SHE):
                return cluster.person
            return not cluster.person and cluster.plural == (mention.kind == THEY)

        fitting = filter(fits, self.recent.values())
        return max(fitting, key=lambda c: c.salience * _fade(mention.position - c.position), default=None)


def _fade(tokens: int) -> float:
    return 1 / (1 + tokens / 10) ** 2


def resolve(
    text: Text,
    spans: Spans,
    surface: Tokens,
    constraints: Sequence[Hashable],
    describes: Callable[[int, int], bool],
) -> Clusters:
    """Cluster mentions that are in reading order. `surface` holds their own tokens.

    Mentions with unequal `constraints` stay apart. `describes(mention, word)` says whether the store
    calls what that mention most often names by that word.
    """
    mentions, clusters, of_mention = (
        _describe(text, spans, surface, constraints),
        list[_Cluster](),
        list[int](),
    )
    bounds = np.searchsorted(spans.document, np.arange(len(text.documents) + 1)).tolist()
    for start, stop in pairwise(bounds):
        document, opened = _Document(clusters, describes), len(clusters)
        # A headline uses the short name before the text gives the full one.
        for index in range(stop - 1, start - 1, -1):
            mention = mentions[index]
            if (mention.person or mention.acronym) and mention.constraint is None:
                cluster = document.own_cluster(index, mention)
                cluster.head = index
                document.offer_short_names(cluster, mention)
        of_mention += [document.resolve(index, mentions[index]).number for index in range(start, stop)]
        _note_antecedents(clusters[opened:], mentions)
    cells = [(c.head, c.antecedent, c.person, mentions[c.head].kind, c.pronoun) for c in clusters]
    head, antecedent, person, kind, pronoun = np.array(cells, np.int64).reshape(-1, 5).T.copy()
    noun = np.array([mentions[cluster.head].noun for cluster in clusters], np.uint64)
    return Clusters(np.array(of_mention, np.int64), head, antecedent, person > 0, kind, pronoun, noun)


def _note_antecedents(clusters: list[_Cluster], mentions: list[_Mention]) -> None:
    named = sorted((cluster for cluster in clusters if cluster.named), key=lambda cluster: -cluster.head)
    holders: dict[tuple[int, ...], int] = {}
    for cluster in named:
        words = tuple(mentions[cluster.head].words[:_MAX_WORDS])
        for cut in range(1, len(words)):
            holders[words[:cut]] = holders[words[cut:]] = cluster.number
    for cluster in named:
        cluster.antecedent = holders.get(tuple(mentions[cluster.head].words), -1)


def _describe(text: Text, spans: Spans, surface: Tokens, constraints: Sequence[Hashable]) -> list[_Mention]:
    first, stop, store = surface.offsets[:-1], surface.offsets[1:], text.store
    opening, length = at_token(surface.key, first), stop - first
    named = count_in(wording.has_capital(surface), first, stop) > 0
    inner_capitals = count_in(wording.has_capital(surface), np.minimum(first + 1, stop), stop)
    kind = np.where(named, NAME, PHRASE)
    breaks = np.append(
        np.flatnonzero(among(surface.key, _AFTER_NOUN) | (surface.gap > SPACE)), len(surface.key)
    )
    noun = np.minimum(breaks[breaks.searchsorted(first + 1).clip(max=len(breaks) - 1)], stop) - 1
    # A noun with more after it, as in "the study of bees", says itself what it means.
    kind[
        among(opening, _DEFINITE) & (length > 1) & (length <= 3) & (noun == stop - 1) & (inner_capitals == 0)
    ] = NOMINAL
    pronoun = wording.is_pronoun(surface, first, stop)
    for number, pronouns in enumerate(_PRONOUNS if pronoun.any() else (), HE):
        kind[pronoun & among(opening, pronouns)] = number
    stop = stop - ((length > 1) & among(at_token(surface.key, stop - 1), _POSSESSIVE) & (kind == NAME))
    # "Latin" and "Detroit" are names in their own right, as given names are not.
    alone = store.lexicon("names").find(opening)
    stands_alone = (link_probability(store, alone, 0) > 0.1) & (
        values_at(store.array("names.mentions"), alone) > 10
    )
    person = (
        wording.like_full_name(surface, Words.of(store, surface).lower_share, first, stop) & ~stands_alone
    )
    # "India" is not short for "British India": it is a title or much linked, as surnames are not.
    last = store.lexicon("names").find(at_token(surface.key, stop - 1))
    person &= kind == NAME
    shortens = person & ~_means_something_else(store, last)
    acronym, letters = acronym_keys(surface, first, stop)
    spelt = surface.letter_offsets[stop] - surface.letter_offsets[first]
    upper = (at_token(surface.case, first) == UPPER) | (spelt == letters)
    plural = at_token(
        surface.letters, at_token(surface.letter_offsets, np.minimum(noun + 1, stop)) - 1
    ) == ord("s")
    plural = np.where(kind >= SPEAKER, among(opening, _FIRST_PLURAL), plural & ((kind != NAME) | ~person))
    keys = surface.key.tolist()
    columns = (
        spans.document,
        spans.first,
        kind,
        span_keys(surface, first, stop)[0],
        [keys[low:high] for low, high in zip(first.tolist(), stop.tolist(), strict=True)],
        at_token(surface.key, noun),
        np.where((kind == NAME) & (letters >= 2 + person) & ~upper, acronym, 0),
        upper,
        person,
        shortens,
        plural,
        at_token(text.tokens.gap, spans.first) == SENTENCE,
    )
    return list(map(_Mention, *(c if isinstance(c, list) else c.tolist() for c in columns), constraints))


def _means_something_else(store: EntityStore, names: np.ndarray) -> np.ndarray:
    cells = store.counts("names").cells(names)
    kind = cells.indices % KINDS
    return (cells.sums(cells.data * (kind == LINK)) >= _MUCH_LINKED) | (cells.sums(kind == TITLE) > 0)
