"""Which mentions are pronouns, and of which of their language's lists."""

from functools import cache

import numpy as np

from kgemb.features.spans import at_token, count_in, has_capital
from kgemb.features.tokens import LOWER, UPPER, Tokens, span_keys
from kgemb.features.wording import PRONOUN_LISTS, Wording

# A word that is in two lists belongs to the first.
LISTS = (*PRONOUN_LISTS, "relative")
UNMARKED, SPEAKERS, RELATIVE = map(LISTS.index, ("unmarked", "speakers", "relative"))


def pronoun_lists(surface: Tokens, wording: Wording) -> np.ndarray:
    """Each string's number in `LISTS`, or -1. "US", "I.T." and "Who" are names."""
    (keys, lists), first, stop = _table(wording), surface.offsets[:-1], surface.offsets[1:]
    whole, case = span_keys(surface, first, stop)[0], at_token(surface.case, first)
    place = keys.searchsorted(whole)
    found, number = (at_token(keys, place) == whole) & (case != UPPER), at_token(lists, place)
    found &= count_in(has_capital(surface), np.minimum(first + 1, stop), stop) == 0
    return np.where(found & ((number != RELATIVE) | (case == LOWER)), number, -1)


@cache
def _table(wording: Wording) -> tuple[np.ndarray, np.ndarray]:
    keys = [wording.keys(name) for name in LISTS]
    ordered, first = np.unique(np.concatenate(keys), return_index=True)
    return ordered, np.arange(len(keys)).repeat(list(map(len, keys)))[first]
