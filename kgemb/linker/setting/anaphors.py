"""Mentions that point at something named elsewhere: pronouns, and nominals such as "my favourite band"."""

from typing import NamedTuple

import numpy as np

from kgemb.features.phrases import DEFINITE, INDEFINITE, Phrases
from kgemb.features.spans import among, at_token, has_capital
from kgemb.features.tokens import JOINED, UPPER, Tokens, span_keys, word_keys
from kgemb.features.wording import Wording
from kgemb.linker.coreference.pronouns import LISTS, pronoun_lists

# The pronouns have the numbers of their lists.
NO_ANAPHOR, HE, SHE, IT, THEY, UNMARKED, NOMINAL = range(-1, 6)
PRONOUNS = LISTS[:UNMARKED]
_POINTING, _S = word_keys("here there"), word_keys("s")


class Anaphors(NamedTuple):
    """One entry for each string."""

    kind: np.ndarray
    noun: np.ndarray  # The token of a nominal's main word, counted from its first.
    indefinite: np.ndarray

    @classmethod
    def of(cls, surface: Tokens, wording: Wording) -> "Anaphors":
        first, stop = surface.offsets[:-1], surface.offsets[1:]
        phrases = Phrases.of(surface, wording, np.zeros(len(first), bool))
        noun = phrases.noun if wording.spaced else phrases.first
        noun = noun - ((at_token(surface.key, noun) == _S) & (at_token(surface.gap, noun) == JOINED))
        nominal = (phrases.opener & (DEFINITE | INDEFINITE) > 0) & ~at_token(has_capital(surface), noun)
        pointing = among(span_keys(surface, first, stop)[0], _POINTING)
        pointing &= at_token(surface.case, first) != UPPER
        kind = np.where(pointing, IT, np.where(nominal, NOMINAL, NO_ANAPHOR))
        listed = pronoun_lists(surface, wording)
        kind = np.where((listed >= HE) & (listed <= UNMARKED), listed, kind)
        return cls(kind, noun - first, phrases.opener & INDEFINITE > 0)
