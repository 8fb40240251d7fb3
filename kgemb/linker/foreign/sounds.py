"""Transliteration: the words of the store's names that a run of foreign letters may spell out."""

from typing import NamedTuple

import numpy as np
from anyascii import anyascii
from numba import njit

from kgemb.entity_store.languages import LanguageView
from kgemb.features.bags import distinct
from kgemb.features.keys import EMPTY_KEY, find, find_all, make_slots, mix
from kgemb.features.tokens import Tokens

# Letters from here on are of other scripts than the Latin.
FIRST_FOREIGN = 0x370
_ROMANISED_COST, _UNSEEN_COST = 2.5, 1.5
# A search is given up when it has cost this much, and this much more for each letter.
_ALLOWANCE, _PER_LETTER = 4.5, 2.6
_MOST_STATES, _MOST_WORDS, _LONGEST = 20_000, 12, 20

Table = tuple[np.ndarray, np.ndarray]  # Keys, and their slots.


class Sounds(NamedTuple):
    """Foreign letter u may be written in the ways `offsets[u]:offsets[u + 1]`, cheapest first."""

    offsets: np.ndarray
    letters: np.ndarray  # (ways, width), padded with zeros.
    cost: np.ndarray


def romanised(letter: int) -> str:
    return "".join(filter(str.isalnum, anyascii(chr(letter)).lower()))


def transliterations(store: LanguageView, tokens: Tokens) -> tuple[np.ndarray, ...]:
    """Spans of tokens in another script, as first and stop, each with a word's key and a cost."""
    foreign = tokens.letters >= FIRST_FOREIGN
    if not foreign.any():
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0)
    codes, unit = distinct(tokens.letters)
    # A word runs on through characters with nothing between them.
    runs_on = np.append(tokens.start[1:] == tokens.end[:-1], False)
    runs_on[tokens.offsets[1:] - 1] = False
    prefixes, terms = store.cached("prefixes", lambda: _prefixes(store.spellings)), store.lexicon("terms")
    sounds, unit = _sounds(store, codes), np.where(foreign, unit, -1)
    return _spell_out(sounds, unit, tokens.letter_offsets, runs_on, prefixes, (terms.keys, terms.slots))


def _sounds(store: LanguageView, codes: np.ndarray) -> Sounds:
    """What was learned of these letters, and beside it their plain romanisation."""
    learned, odd = store.cached("sounds", lambda: _learned(store))
    offsets, ways = [0], []
    for code in codes.tolist():
        plain = romanised(code)
        own = {plain: _ROMANISED_COST} | learned.get(plain, {})
        extra = odd.get(code, _UNSEEN_COST) if odd else -_ROMANISED_COST / 2
        ways += sorted((cost + extra, text) for text, cost in own.items())
        offsets.append(len(ways))
    letters = np.array([text for _, text in ways], "U8").view(np.uint32).reshape(-1, 8)
    return Sounds(np.array(offsets), letters, np.array([cost for cost, _ in ways]))


def _learned(store: LanguageView) -> tuple[dict[str, dict[str, float]], dict[int, float]]:
    ways: dict[str, dict[str, float]] = {}
    if not (tables := store.glossary.arrays("sounds")):
        return ways, {}
    for sound, text, cost in zip(*tables["ways"].to_pydict().values(), strict=True):
        ways.setdefault(sound, {})[text] = cost
    return ways, dict(zip(*tables["letters"].to_pydict().values(), strict=True))


@njit(cache=True)
def _prefixes(spellings: Tokens) -> Table:
    """A hash table of every beginning of every word."""
    keys, count = np.empty(len(spellings.letters), np.uint64), 0
    slots = np.full(1 << int(np.log2(len(keys) + 1) + 1), -1, np.int32)
    for token in range(len(spellings.key)):
        key = EMPTY_KEY
        for letter in spellings.letters[
            spellings.letter_offsets[token] : spellings.letter_offsets[token + 1]
        ]:
            key = mix(key, letter)
            slot = np.int64(key & np.uint64(len(slots) - 1))
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot], keys[count], count = count, key, count + 1
    return keys[:count].copy(), make_slots(keys[:count])


@njit(cache=True)
def _spell_out(
    sounds: Sounds,
    unit: np.ndarray,
    bounds: np.ndarray,
    runs_on: np.ndarray,
    prefixes: Table,
    words: Table,
) -> tuple[np.ndarray, ...]:
    """From each token on, letter by letter, keep every way of writing that begins some word."""
    found = [(0, 0, EMPTY_KEY, 0.0)][:0]
    keys, costs = np.empty((2, _MOST_STATES), np.uint64), np.empty((2, _MOST_STATES))
    for first in range(len(runs_on)):
        keys[0, 0], costs[0, 0], held, token = EMPTY_KEY, 0, 1, first
        for step, letter in enumerate(range(bounds[first], min(bounds[first] + _LONGEST, len(unit)))):
            if unit[letter] < 0 or not held:
                break
            old, new, count = step % 2, 1 - step % 2, 0
            for state in range(held):
                for way in range(sounds.offsets[unit[letter]], sounds.offsets[unit[letter] + 1]):
                    key, cost = keys[old, state], costs[old, state] + sounds.cost[way]
                    if cost > _ALLOWANCE + _PER_LETTER * (step + 1) or count == _MOST_STATES:
                        break
                    for written in sounds.letters[way]:
                        key = mix(key, written) if written else key
                    if find(prefixes[0], prefixes[1], key) >= 0:
                        keys[new, count], costs[new, count], count = key, cost, count + 1
            held = count
            if letter + 1 == bounds[token + 1]:
                for state in _cheapest_words(keys[new, : held if step else 0], costs[new], words):
                    found.append((first, token + 1, keys[new, state], costs[new, state]))
                if not runs_on[token]:
                    break
                token += 1
    return (
        np.array([cell[0] for cell in found]),
        np.array([cell[1] for cell in found]),
        np.array([cell[2] for cell in found]),
        np.array([cell[3] for cell in found]),
    )


@njit(cache=True)
def _cheapest_words(keys: np.ndarray, costs: np.ndarray, words: Table) -> np.ndarray:
    """Where the cheapest few whole words stand, each once."""
    whole = np.flatnonzero(find_all(words[0], words[1], keys) >= 0)
    chosen, count = np.empty(_MOST_WORDS, np.int64), 0
    for state in whole[np.argsort(costs[whole], kind="mergesort")]:
        if count < _MOST_WORDS and keys[state] not in keys[chosen[:count]]:
            chosen[count], count = state, count + 1
    return chosen[:count]
