"""Mentions that point at something named elsewhere: pronouns, and nominals such as "my favourite band"."""

from functools import cache
from typing import NamedTuple

import numpy as np

from kgemb.features.phrases import DEFINITE, INDEFINITE, Phrases
from kgemb.features.spans import at_token, has_capital
from kgemb.features.tokens import JOINED, UPPER, Tokens, span_keys, word_keys
from kgemb.features.wording import Wording

NO_ANAPHOR, HE, SHE, IT, THEY, UNMARKED, NOMINAL = range(-1, 6)
PRONOUNS = "masculine", "feminine", "neuter", "plural"
_POINTING, _S = word_keys("here there"), word_keys("s")


class Anaphors(NamedTuple):
    """One entry for each string."""

    kind: np.ndarray
    noun: np.ndarray  # The token of a nominal's main word.
    indefinite: np.ndarray

    @classmethod
    def of(cls, surface: Tokens, wording: Wording) -> "Anaphors":
        first, stop = surface.offsets[:-1], surface.offsets[1:]
        phrases, (keys, kinds) = Phrases.of(surface, wording, np.zeros(len(first), bool)), _pronouns(wording)
        noun = phrases.noun if wording.spaced else phrases.first
        noun = noun - ((at_token(surface.key, noun) == _S) & (at_token(surface.gap, noun) == JOINED))
        nominal = (phrases.opener & (DEFINITE | INDEFINITE) > 0) & ~at_token(has_capital(surface), noun)
        whole = span_keys(surface, first, stop)[0]
        place = keys.searchsorted(whole).clip(max=len(keys) - 1)
        pronoun = (keys[place] == whole) & (at_token(surface.case, first) != UPPER)
        kind = np.where(pronoun, kinds[place], np.where(nominal, NOMINAL, NO_ANAPHOR))
        return cls(kind, noun, phrases.opener & INDEFINITE > 0)


@cache
def _pronouns(wording: Wording) -> tuple[np.ndarray, np.ndarray]:
    lists = [*(wording.keys(name) for name in (*PRONOUNS, "unmarked")), _POINTING]
    keys, first = np.unique(np.concatenate(lists), return_index=True)
    return keys, np.repeat([HE, SHE, IT, THEY, UNMARKED, IT], [*map(len, lists)])[first]
