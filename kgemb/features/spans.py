"""Mentions of many documents as arrays, and what their wording says about them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus.records import Document
from kgemb.features.tokens import CAPITALISED, CASELESS, LOWER, SPACE, UPPER, Tokens, span_keys, word_keys
from kgemb.features.wording import PRONOUN_LISTS, wording_of


class Spans(NamedTuple):
    """Characters `start:end` of a document, which touch the tokens `first:stop` of the whole batch."""

    document: np.ndarray
    start: np.ndarray
    end: np.ndarray
    first: np.ndarray
    stop: np.ndarray

    @classmethod
    def given(cls, documents: Sequence[Document], tokens: Tokens) -> "Spans":
        cells = [(i, m.start, m.end) for i, document in enumerate(documents) for m in document.mentions or ()]
        return cls.at(tokens, *np.array(cells, np.int64).reshape(-1, 3).T.copy())

    @classmethod
    def at(cls, tokens: Tokens, document: np.ndarray, start: np.ndarray, end: np.ndarray) -> "Spans":
        return cls(document, start, end, *tokens.locate(document, start, end))

    @classmethod
    def over(cls, tokens: Tokens, first: np.ndarray, stop: np.ndarray) -> "Spans":
        document = np.searchsorted(tokens.offsets, first, side="right") - 1
        return cls(
            document, tokens.start[first].astype(np.int64), tokens.end[stop - 1].astype(np.int64), first, stop
        )

    @property
    def size(self) -> int:
        return len(self.start)

    def where(self, chosen: np.ndarray) -> "Spans":
        return Spans(*(field[chosen] for field in self))

    def followed_by(self, other: "Spans") -> "Spans":
        return Spans(*map(np.concatenate, zip(self, other, strict=True)))

    def texts(self, documents: Sequence[Document]) -> list[str]:
        cells = zip(self.document.tolist(), self.start.tolist(), self.end.tolist(), strict=True)
        return [documents[document].text[start:end] for document, start, end in cells]


def count_in(flags: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """How many tokens of each span are flagged."""
    sums = np.zeros(len(flags) + 1, np.int64)
    flags.cumsum(out=sums[1:])
    return sums[stop] - sums[first]


def at_token(values: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """`values[tokens]` for spans that may be empty. What an empty span gets is arbitrary."""
    return values.take(tokens, mode="clip") if len(values) else np.zeros(len(tokens), values.dtype)


def among(keys: np.ndarray, words: np.ndarray) -> np.ndarray:
    """`np.isin` for a short list of words, at less cost for few keys."""
    ordered = np.sort(words)
    return at_token(ordered, np.searchsorted(ordered, keys)) == keys


def has_capital(tokens: Tokens) -> np.ndarray:
    return (tokens.case == CAPITALISED) | (tokens.case == UPPER)


def may_name(tokens: Tokens) -> np.ndarray:
    """Words with a capital, and those of scripts that have none."""
    return (tokens.case != LOWER) & ((tokens.case != CASELESS) | ~tokens.numeric)


def is_pronoun(tokens: Tokens, first: np.ndarray, stop: np.ndarray, lang: str = "en") -> np.ndarray:
    """ "US" and "IT" are names."""
    wording = wording_of(lang)
    if not wording.spaced:
        return among(span_keys(tokens, first, stop)[0], wording.keys(*PRONOUN_LISTS))
    single = (stop - first == 1) & (at_token(tokens.case, first) != UPPER)
    return single & among(at_token(tokens.key, first), wording.keys(*PRONOUN_LISTS))


def like_full_name(
    tokens: Tokens, lower_share: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> np.ndarray:
    """Whether each span is shaped like "Ada Lovelace": a few capitalised words, the first no common one."""
    ends = (at_token(tokens.case, first) == CAPITALISED) & (at_token(tokens.case, stop - 1) == CAPITALISED)
    inner = np.minimum(first + 1, stop)
    plain = count_in((tokens.gap > SPACE) | tokens.numeric, inner, stop) == 0
    particles = count_in(tokens.case == LOWER, first, stop)
    short = (
        (stop - first >= 2)
        & (stop - first <= 4)
        & (particles == count_in(among(tokens.key, _PARTICLES), first, stop))
    )
    return ends & plain & short & (at_token(lower_share, first) < 0.35)


_PARTICLES = word_keys("van von de der den da di du la le del bin ibn al el")
