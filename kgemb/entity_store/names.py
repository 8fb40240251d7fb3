"""Names and priors: how often each name stands for each entity, and how often it stands in text at all.

A name has one row under its name key and one under each form key. A row's columns are
`entity * KINDS + kind`, so that one additive matrix holds every kind of evidence.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.counts import MAX_COLUMNS
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import grown
from kgemb.features.cooccurrence import tally
from kgemb.features.keys import EMPTY_KEY, extend, find
from kgemb.features.nicknames import given_name
from kgemb.features.spans import count_in, has_capital, may_name
from kgemb.features.tokens import (
    JOINED,
    LOWER,
    QUALIFIER,
    SENTENCE,
    SPACE,
    UPPER,
    Tokens,
    form_key,
    span_keys,
)
from kgemb.features.wording import wording_of

# A link; a later use that a link was carried to; the entity's name; that name without its qualifier; an alias
LINK, CARRIED, TITLE, BARE, ALIAS = range(5)
KINDS = 5
MAX_NAME_TOKENS, _MAX_REGROUPED = 32, 10
NO_NAME = EMPTY_KEY


class NameUses(NamedTuple):
    """Evidence for names, one entry for each name and entity."""

    name: np.ndarray
    form: np.ndarray
    length: np.ndarray  # In tokens.
    opening: np.ndarray  # The low half of the key of its first two tokens.
    entity: np.ndarray
    kind: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(
        cls, tokens: Tokens, first: np.ndarray, stop: np.ndarray, entity: np.ndarray, kind: int
    ) -> "NameUses":
        return cls(
            *span_keys(tokens, first, stop),
            np.minimum(stop - first, 255).astype(np.uint8),
            span_keys(tokens, first, np.minimum(first + 2, stop))[0].astype(np.uint32),
            entity.astype(np.int32),
            np.full(len(first), kind, np.uint8),
            np.ones(len(first), np.float32),
        )

    def where(self, chosen: np.ndarray) -> "NameUses":
        return NameUses(*(field[chosen] for field in self))

    def summed(self) -> "NameUses":
        """With equal entries as one, in the order of their first use."""
        mixed = self.form ^ (self.entity.astype(np.uint64) * np.uint64(KINDS) + self.kind)
        _, first, entry = np.unique(mixed, return_index=True, return_inverse=True)
        order = first.argsort()
        return self.where(first[order])._replace(
            weight=np.bincount(entry, self.weight)[order].astype(np.float32)
        )

    @classmethod
    def join(cls, parts: list["NameUses"]) -> "NameUses":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def with_names(store: EntityStore, uses: NameUses) -> EntityStore:
    uses = uses.where((uses.name != NO_NAME) & (uses.entity >= 0))
    keys = np.concatenate([uses.name, uses.form])
    known = store.lexicon("names")
    lexicon = known.extended(keys)
    rows = lexicon.find(keys)
    lengths = grown(store.array("names.lengths", np.uint8), lexicon.size)
    new = rows >= known.size
    lengths[rows[new]] = np.tile(uses.length, 2)[new]
    # For each pair of opening words, the longest name. It spares the matcher most of its look-ups.
    reach = store.array("names.reach", np.uint8)
    reach = np.resize(reach, max(len(lexicon.slots), len(reach)))
    np.maximum.at(reach, uses.opening & (len(reach) - 1), uses.length)
    columns = np.tile(uses.entity * KINDS + uses.kind, 2)
    change = tally(rows, columns, (lexicon.size, MAX_COLUMNS), np.tile(uses.weight, 2))
    mentions = np.tile(uses.weight * (uses.kind <= CARRIED), 2)
    return store.changed(
        {
            "lexicon.names": lexicon,
            "counts.names": store.counts("names").plus(change),
            "names.lengths": lengths,
            "names.reach": reach,
            "names.mentions": added(store.array("names.mentions"), rows, mentions),
            "entities.links": added(
                store.array("entities.links"), uses.entity, uses.weight * (uses.kind == LINK)
            ),
        }
    )


def added(values: np.ndarray, positions: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A copy of `values`, long enough for every position, with the weights added."""
    sums = np.bincount(positions, weights, len(values))
    return (grown(values, len(sums)) + sums).astype(np.float32)


@njit(cache=True)
def bare_stops(tokens: Tokens) -> np.ndarray:
    """Where each name's qualifier begins: "Portland, Oregon" and "Java (island)" stop after one token."""
    stops = tokens.offsets[1:].copy()
    for string in range(len(stops)):
        for token in range(tokens.offsets[string] + 1, tokens.offsets[string + 1]):
            if tokens.gap[token] == QUALIFIER:
                stops[string] = token
                break
    return stops


def given_names(titles: Tokens, entity: np.ndarray) -> NameUses:
    """Chinese calls 范冰冰 just 冰冰. `entity` owns each title, and is -1 for those to pass over."""
    first, stop = titles.offsets[:-1], bare_stops(titles)
    short = (stop - first >= 3) & (stop - first <= 4) & (entity >= 0)
    chosen = np.flatnonzero(
        short & (count_in(may_name(titles) & ~has_capital(titles), first, stop) == stop - first)
    )
    texts = titles.spans(first[chosen], stop[chosen]).texts(np.arange(len(chosen)))
    chosen = chosen[[len(given_name(text, wording_of("zh")) or "") == 2 for text in texts]]
    return NameUses.of(titles, stop[chosen] - 2, stop[chosen], entity[chosen], BARE)


class Matches(NamedTuple):
    """Spans of tokens that spell a known name. `form` is -1 where it was never written this way."""

    first: np.ndarray
    stop: np.ndarray
    name: np.ndarray
    form: np.ndarray


def match_names(store: EntityStore, tokens: Tokens) -> Matches:
    """Every occurrence of every name, overlapping ones too, ordered by start and then by length."""
    lexicon = store.lexicon("names")
    lengths, reach = (store.array(f"names.{name}", np.uint8) for name in ("lengths", "reach"))
    found = _match(tokens, lexicon.keys, lexicon.slots, lengths, reach)
    return Matches(*np.ascontiguousarray(found.T))


@njit(cache=True)
def longest_first(first: np.ndarray, stop: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Which spans to keep so that none overlaps a longer one or a `taken` token. Marks their tokens taken."""
    kept = np.zeros(len(first), np.bool_)
    for span in np.argsort(first - stop, kind="mergesort"):
        if not taken[first[span] : stop[span]].any():
            kept[span] = taken[first[span] : stop[span]] = True
    return kept


def covered(first: np.ndarray, stop: np.ndarray, size: int) -> np.ndarray:
    """Which of `size` tokens lie in some span."""
    return np.cumsum(np.bincount(first, minlength=size + 1) - np.bincount(stop, minlength=size + 1))[:-1] > 0


@njit(cache=True)
def _match(
    tokens: Tokens, keys: np.ndarray, slots: np.ndarray, lengths: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    found, count, token = np.empty((len(tokens.key) + MAX_NAME_TOKENS, 4), np.int64), 0, 0
    while len(reach) and token < len(tokens.key):
        if token:
            found = np.concatenate((found, found))
        token, count = _match_from(token, found, count, tokens, keys, slots, lengths, reach)
    return found[:count]


@njit(cache=True)
def _match_from(
    token: int,
    found: np.ndarray,
    count: int,
    tokens: Tokens,
    keys: np.ndarray,
    slots: np.ndarray,
    lengths: np.ndarray,
    reach: np.ndarray,
) -> tuple[int, int]:
    """Match until `found` is full. Gives the token to go on from, and the number of matches."""
    offsets, _, _, _, case, gap, has_digit, letter_offsets, letters = tokens
    string = 0
    for first in range(token, len(case)):
        if count + MAX_NAME_TOKENS > len(found):
            return first, count
        while offsets[string + 1] <= first:
            string += 1
        key, widest, numeric, cased, longest = EMPTY_KEY, JOINED, False, True, 2
        for last in range(first, min(first + MAX_NAME_TOKENS, offsets[string + 1])):
            numeric |= has_digit[last]
            if last > first:
                # Codes and initials may be broken up in other ways than the name was.
                free = numeric or gap[last] == JOINED or gap[first + 1] == JOINED or case[first] == UPPER
                if last - first >= max(longest, free * _MAX_REGROUPED) or widest == gap[last] == SENTENCE:
                    break
                widest = max(widest, gap[last])
            cased &= case[last] != LOWER
            key = extend(key, letters, letter_offsets[last], letter_offsets[last + 1])
            if last == first + 1:
                longest = reach[key & np.uint64(len(reach) - 1)]
            name = find(keys, slots, key)
            if name >= 0:
                form = find(keys, slots, form_key(case, gap, first, last + 1, key))
                # Punctuation and other word breaks need a precedent, or "a round" would be "around".
                regrouped = lengths[name] != last + 1 - first and widest > JOINED and not (numeric or cased)
                if form >= 0 or not (widest > SPACE or regrouped):
                    found[count, 0], found[count, 1] = first, last + 1
                    found[count, 2], found[count, 3] = name, form
                    count += 1
    return len(case), count
