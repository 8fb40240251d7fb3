"""Mentions that point at something named elsewhere: pronouns, and nominals such as "my favourite band"."""

import numpy as np

from kgemb.features.spans import among, at_token, has_capital
from kgemb.features.tokens import JOINED, SPACE, UPPER, Tokens, span_keys, word_keys
from kgemb.features.wording import Wording

NO_ANAPHOR, HE, SHE, IT, THEY, UNMARKED, NOMINAL = range(-1, 6)
PRONOUNS = "masculine", "feminine", "neuter", "plural"
_POINTING = word_keys("here there")
_S = word_keys("s")
LONGEST_DETERMINER = 3  # In characters, where words are not spaced.


def determiner_length(surface: Tokens, wording: Wording, *lists: str) -> np.ndarray:
    """How many tokens each string's determiner has, if more follows it."""
    first, stop = surface.offsets[:-1], surface.offsets[1:]
    length = np.zeros(len(first), np.int64)
    for size in range(1, 2 if wording.spaced else LONGEST_DETERMINER + 1):
        opening = span_keys(surface, first, np.minimum(first + size, stop))[0]
        length[(first + size < stop) & np.isin(opening, wording.keys(*lists))] = size
    return length


def nouns(surface: Tokens, wording: Wording) -> np.ndarray:
    """The token of each nominal's main word: the last before any preposition, clause or "'s"."""
    first, stop = surface.offsets[:-1], surface.offsets[1:]
    if wording.noun_first or not wording.spaced:
        return np.minimum(first + determiner_length(surface, wording, "definite", "indefinite"), stop - 1)
    ends = among(surface.key, wording.keys("joining")) | (surface.gap > SPACE)
    ends |= (surface.key == _S) & (surface.gap == JOINED) & np.isin(np.arange(len(ends)), stop - 1)
    breaks = np.append(np.flatnonzero(ends), len(ends))
    return np.minimum(breaks[breaks.searchsorted(first + 1).clip(max=len(breaks) - 1)], stop) - 1


def anaphors(surface: Tokens, wording: Wording) -> np.ndarray:
    """What kind of anaphor each string is."""
    first, stop = surface.offsets[:-1], surface.offsets[1:]
    kind = np.full(len(first), NO_ANAPHOR)
    if not wording.definite:
        return kind
    determined, noun = (
        determiner_length(surface, wording, "definite", "indefinite") > 0,
        nouns(surface, wording),
    )
    kind[determined & ~at_token(has_capital(surface), noun)] = NOMINAL
    whole, plain = span_keys(surface, first, stop)[0], at_token(surface.case, first) != UPPER
    kind[plain & among(whole, _POINTING)] = IT
    for number, name in enumerate((*PRONOUNS, "unmarked")):
        if len(keys := wording.keys(name)):
            kind[plain & among(whole, keys)] = number
    return kind
