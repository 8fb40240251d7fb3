"""The parts of a noun phrase, found without a parser: "the [chip maker [Intel]], which ..."."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.features.tokens import (
    CAPITALISED,
    CASELESS,
    JOINED,
    LOWER,
    QUALIFIER,
    SPACE,
    UPPER,
    Tokens,
    name_key,
)
from kgemb.features.wording import Wording

_ROLE_LISTS = ("definite", "indefinite", "joining", "relative", "conjunctions")
DEFINITE, INDEFINITE, JOINING, RELATIVE, CONJUNCTION = (1 << bit for bit in range(len(_ROLE_LISTS)))
_LONGEST_OPENER = 3


class Phrases(NamedTuple):
    """One entry for each string. All but the last two are tokens, and a missing name is an empty span."""

    first: np.ndarray  # After any determiner,
    stop: np.ndarray  # and before any apposition or clause.
    name_first: np.ndarray
    name_stop: np.ndarray
    head: np.ndarray  # Where the first preposition stands, or else `stop`.
    noun: np.ndarray
    opener: np.ndarray  # The roles of what stands before `first`.
    coordinated: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens, wording: Wording, plain_start: np.ndarray) -> "Phrases":
        """`plain_start` flags the strings whose first capital is only that of a sentence."""
        return cls(*_analyse(tokens, *_roles(wording), plain_start, wording.noun_first, wording.spaced))


@cache
def _roles(wording: Wording) -> tuple[np.ndarray, np.ndarray]:
    keys = np.unique(np.append(wording.keys(*_ROLE_LISTS), np.uint64(2**64 - 1)))
    return keys, np.sum(
        [np.isin(keys, wording.keys(name)) << bit for bit, name in enumerate(_ROLE_LISTS)], axis=0
    )


@njit(cache=True)
def _role(keys: np.ndarray, roles: np.ndarray, key: np.uint64) -> int:
    place = np.searchsorted(keys, key)
    return roles[place] if keys[place] == key else 0


@njit(cache=True)
def _analyse(
    tokens: Tokens,
    keys: np.ndarray,
    roles: np.ndarray,
    plain_start: np.ndarray,
    noun_first: bool,
    spaced: bool,
) -> np.ndarray:
    parts = np.zeros((8, len(plain_start)), np.int64)
    case, gap = tokens.case, tokens.gap
    role, proper = np.zeros(len(case), np.int64), (case == CAPITALISED) | (case == UPPER)
    for string in range(len(plain_start)):
        begin, end = tokens.offsets[string], tokens.offsets[string + 1]
        for token in range(begin, end):
            if case[token] == LOWER or (token == begin and case[token] == CAPITALISED):
                role[token] = _role(keys, roles, tokens.key[token])
        if begin < end and plain_start[string] and case[begin] != UPPER:
            proper[begin] = False
        first, opener = begin, 0
        while first + 1 < end and role[first] & (DEFINITE | INDEFINITE | JOINING):
            first, opener = first + 1, opener | role[first]
        for cut in range(begin + 1, min(begin + _LONGEST_OPENER + 1, end) if not spaced else 0):
            found = _role(keys, roles, name_key(tokens, begin, cut))
            if found & (DEFINITE | INDEFINITE):
                first, opener = cut, found
        stop = head = min(first + 1, end)
        while stop < end and gap[stop] < QUALIFIER and not role[stop] & RELATIVE:
            stop += 1
        while head < stop and not role[head] & JOINING and gap[head] <= SPACE:
            head += 1
        coordinated = False
        for token in range(first + 1, end - 1):
            # "A and B", or "A, B and C", but not "the makers of A and B".
            if role[token] & (JOINING | RELATIVE):
                break
            coordinated |= (role[token] & CONJUNCTION > 0) & (gap[token] != JOINED)
        low = high = first
        if not spaced:
            high = (
                stop if not opener and (first == stop or case[first] == CASELESS or proper[first]) else first
            )
        else:
            # The last name before a preposition, or else one that closes the phrase with none before it.
            for limit in (head, stop):
                high = limit
                while (
                    noun_first and limit == head and high > first and not _in_name(tokens, proper, high - 1)
                ):
                    high -= 1
                low = high
                while low > first and _in_name(tokens, proper, low - 1):
                    low -= 1
                if proper[low:high].any() and (low == first or not role[low - 1]) and not coordinated:
                    break
                low = high = first
        noun = first if noun_first else head - 1
        for row, value in enumerate((first, stop, low, high, head, noun, opener, int(coordinated))):
            parts[row, string] = value
    return parts


@njit(cache=True)
def _in_name(tokens: Tokens, proper: np.ndarray, token: int) -> bool:
    return proper[token] or tokens.numeric[token]
