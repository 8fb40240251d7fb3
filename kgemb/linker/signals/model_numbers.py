"""Model numbers, each taken as one word however it is punctuated: "NN-H965WF", "010-10823-03"."""

import numpy as np
from numba import njit

from kgemb.features.tokens import JOINED, UPPER, Tokens

# The same up to the last digit: shops end a model number differently for its colour or its market.
SAME_MODEL = 0.75
_SHORTEST = 5


@njit(cache=True, inline="always")
def _is_digit(letter: int) -> bool:
    return 48 <= letter <= 57


@njit(cache=True)
def model_numbers(tokens: Tokens) -> np.ndarray:
    """For each token, where its model number's letters start, where its digits end, and where it ends.

    Other tokens have zeros. Years, ordinals and measures, such as "2004-2005" and "18-55mm", are no model
    numbers. Capitals in several pieces, such as "MBA-CLR", may be one: its digits end where it starts.
    """
    bounds, first = np.zeros((len(tokens.key), 3), np.int64), 0
    for stop in range(1, len(tokens.key) + 1):
        if stop < len(tokens.key) and tokens.gap[stop] == JOINED:
            continue
        low, high = tokens.letter_offsets[first], tokens.letter_offsets[stop]
        stem, digits, capitals = low, 0, stop - first > 1
        for position in range(low, high):
            if _is_digit(tokens.letters[position]):
                stem, digits = position + 1, digits + 1
        for token in range(first, stop):
            capitals &= tokens.case[token] == UPPER
        serial = digits >= _SHORTEST and high - low > 6 and stop - first != 2
        lettered = digits > 0 and not _is_digit(tokens.letters[low])
        if high - low >= _SHORTEST and (serial or lettered or (capitals and not digits)):
            bounds[first:stop, 0], bounds[first:stop, 1], bounds[first:stop, 2] = low, stem, high
        first = stop
    return bounds


@njit(cache=True, inline="always")
def agreement(
    letters: np.ndarray, low: int, stem: int, high: int, other: Tokens, first: int, stop: int
) -> float:
    """1 if the other name has this model number whole, `SAME_MODEL` if with another ending, or else 0."""
    best, limit = 0.0, other.letter_offsets[stop]
    for token in range(first, stop):
        start, last, same = other.letter_offsets[token], token, 0
        while (
            low + same < high and start + same < limit and letters[low + same] == other.letters[start + same]
        ):
            same += 1
        if same < _SHORTEST:
            continue
        while other.letter_offsets[last + 1] < start + same:
            last += 1
        ends_word = other.letter_offsets[last + 1] == start + same
        whole = low + same == high and ends_word and (last + 1 == stop or other.gap[last + 1] != JOINED)
        # Without a digit, only another punctuation tells a model number from an acronym.
        if whole and (stem > low or last == token):
            return 1.0
        if low < stem <= low + same and (ends_word or not _is_digit(other.letters[start + same])):
            best = SAME_MODEL
    return best
