"""The things that a text has mentioned, as later words and later turns can point back to them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kgemb.entity_store.names import bare_stops
from kgemb.entity_store.spellings import acronym_keys
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import Words
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.spans import at_token, has_capital
from kgemb.features.tokens import SENTENCE, Tokens, span_keys
from kgemb.linker.naming import titles_of
from kgemb.linker.setting.anaphors import NO_ANAPHOR, NOMINAL

if TYPE_CHECKING:
    from kgemb.linker.batch import CandidateBatch
    from kgemb.linker.rounds import Ranking

_LEAST_BELIEF, _LEAD_TOKENS, _OPENING_LETTERS = 0.08, 12, 8
# A parent hands down so many entities, and so many of the last mentions of each.
_MOST_ENTITIES, _MOST_MENTIONS = 32, 3
_FOCUS_DISTANCE, _FOCUS_COUNT, _TOPIC_KEPT = 10, 5, 0.7


class Spelling(NamedTuple):
    """Keys by which two names of one thing can be told. Zero is no key."""

    name: np.ndarray
    acronym: np.ndarray
    words: np.ndarray  # (names, 4): the first two and the last two.
    openings: np.ndarray  # (names, 2): the first letters of the first word and of the last, a byte each.

    @classmethod
    def of(cls, store: EntityStore, tokens: Tokens) -> "Spelling":
        first, stop = tokens.offsets[:-1], bare_stops(tokens)
        token = np.stack([first, first + 1, stop - 2, stop - 1], axis=1)
        known = Words.of(store, tokens)
        telling = at_token(
            (known.word >= 0) | (known.share == 0) | has_capital(tokens) & (tokens.gap != SENTENCE),
            token.ravel(),
        ).reshape(token.shape)
        telling &= (token >= first[:, None]) & (token < stop[:, None])
        start, end = (at_token(tokens.letter_offsets, token[:, ::3].ravel() + side) for side in (0, 1))
        place = start[:, None] + np.arange(_OPENING_LETTERS)
        codes = at_token(tokens.letters, place.ravel()).reshape(place.shape)
        openings = ((1 + codes % 255) * (place < end[:, None])).astype(np.uint8).view("<u8")
        acronym, letters = acronym_keys(tokens, first, stop)
        return cls(
            span_keys(tokens, first, stop)[0],
            acronym * (letters > 1),
            at_token(tokens.key, token.ravel()).reshape(token.shape) * telling,
            openings.reshape(-1, 2) * telling[:, ::3],
        )


class Referents(NamedTuple):
    """A row for each mention and each entity that it may name. The last four fields are its Spelling."""

    entity: np.ndarray
    belief: np.ndarray
    start: np.ndarray  # In tokens from the start of the text in hand, so negative in earlier turns.
    stop: np.ndarray
    turn: np.ndarray  # 0 in the text in hand and for the focus, 1 in its parent, and so on.
    mentions: np.ndarray  # That this row stands for.
    leads: np.ndarray  # In the headline or first words of the thread.
    opens: np.ndarray  # Begins a sentence, as subjects mostly do.
    named: np.ndarray
    anaphor: np.ndarray
    beside: np.ndarray  # (rows, 2): the keys of the words before and after.
    short: np.ndarray  # The keys of its short names, as a list.
    name: np.ndarray
    acronym: np.ndarray
    words: np.ndarray
    openings: np.ndarray

    def where(self, rows: np.ndarray | slice) -> "Referents":
        return Referents(*(field[rows] for field in self))

    @classmethod
    def join(cls, parts: Sequence["Referents"]) -> "Referents":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def salience(self, distance: np.ndarray) -> np.ndarray:
        """How present each row is to a reader who is `distance` tokens further on."""
        stressed = self.opens | ((self.anaphor != NO_ANAPHOR) & (self.anaphor != NOMINAL))
        lasting = (0.03 * self.mentions + 0.1 * self.leads) / np.sqrt(np.maximum(self.turn, 1))
        return self.belief * ((1 + 2 * stressed) / (1 + distance / 15) ** 2 + lasting)


class Parent(NamedTuple):
    """All that a reply needs of the turns before it."""

    referents: Referents
    topic: np.ndarray  # In the word space.
    focus: int


def mentioned(batch: "CandidateBatch", ranking: "Ranking | None") -> tuple[np.ndarray, Referents]:
    """The batch's own mentions as the ranking now has them, in reading order, and the mention of each row."""
    pairs, chances = (ranking.pairs, ranking.probabilities) if ranking else (batch.pairs, np.empty(0))
    held = chances >= _LEAST_BELIEF
    beliefs = Bag.of(pairs.cluster[held], pairs.entity[held], batch.size, chances[held])
    mention, cell = beliefs.cells_of(batch.clusters.of_mention)
    spans, tokens = batch.spans.where(mention), batch.text.tokens
    origin, end = tokens.offsets[spans.document], tokens.offsets[spans.document + 1]
    start, is_root = spans.first - origin, ~batch.setting.replies[spans.document]
    before, after = at_token(tokens.key, spans.first - 1), at_token(tokens.key, spans.stop)
    return mention, Referents(
        beliefs.indices[cell],
        beliefs.data[cell],
        start,
        spans.stop - origin,
        np.zeros(len(cell), np.int64),
        np.ones(len(cell)),
        is_root & (start < _LEAD_TOKENS),
        at_token(tokens.gap, spans.first) == SENTENCE,
        batch.named[mention],
        batch.anaphors.kind[mention],
        np.stack([before * (start > 0), after * (spans.stop < end)], axis=1),
        batch.clusters.short[batch.clusters.of_mention[mention]],
        *(field[mention] for field in batch.spelling),
    )


def of_foci(store: EntityStore, focus: np.ndarray, presence: np.ndarray) -> Referents:
    """At a `presence` of 1, a focus is as present as the subject of a short parent."""
    titles, ones = titles_of(store, focus), np.ones(len(focus))
    place, whole = (-_FOCUS_DISTANCE / presence).astype(np.int64), presence == 1
    return Referents(
        *(focus, ones, place, place, 0 * place, _FOCUS_COUNT * presence, whole, whole, ones > 0),
        np.full(len(focus), NO_ANAPHOR),
        np.zeros((len(focus), 2), np.uint64),
        np.fromiter([()] * len(focus), object, len(focus)),
        *Spelling.of(store, titles),
    )


def as_parents(batch: "CandidateBatch", ranking: "Ranking | None") -> list[Parent]:
    """Each document of the batch as its replies see it: its own referents over those that it inherited."""
    mention, own = mentioned(batch, ranking)
    setting, size = batch.setting, len(batch.text.documents)
    document, rows = batch.spans.document[mention], own
    if setting.replies.any():
        heir, row = setting.rows_of(np.arange(size), focus=False)
        document, rows = np.append(heir, document), Referents.join([setting.referents.where(row), own])
    length = np.diff(batch.text.tokens.offsets)[document]
    rows = rows._replace(start=rows.start - length, stop=rows.stop - length, turn=rows.turn + 1)
    groups, group = distinct((document << 32) + rows.entity)
    salience = np.bincount(group, rows.salience(-rows.stop), len(groups))
    by_salience = np.lexsort((-salience, groups >> 32))
    chosen = by_salience[rank_in_group(groups >> 32) < _MOST_ENTITIES]
    # The latest mentions of an entity stand for all, but its name is not given up for a pronoun.
    order = np.lexsort((-rows.stop, group))
    rank = rank_in_group(2 * group[order] + (rows.anaphor[order] != NO_ANAPHOR))
    kept = order[(rank < _MOST_MENTIONS) & np.isin(group[order], chosen)]
    mass, share = rows.mentions * rows.belief, np.bincount(group[kept], rows.belief[kept], len(groups))
    rows = rows.where(kept)._replace(
        mentions=np.bincount(group, mass, len(groups))[group[kept]] / share[group[kept]],
        leads=(np.bincount(group, rows.leads, len(groups)) > 0)[group[kept]]
        & (rank_in_group(group[kept]) == 0),
    )
    topics = unit(unit(batch.text.document_vectors()) + _TOPIC_KEPT * setting.topics)
    bounds = np.searchsorted(document[kept], np.arange(size + 1)).tolist()
    return [
        Parent(rows.where(slice(bounds[n], bounds[n + 1])), topics[n], int(setting.focus[n]))
        for n in range(size)
    ]
