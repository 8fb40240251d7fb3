"""Learn how another script writes names, from word pairs of which only some are transliterations.

EM fits a mixture (Sajjad et al., 2012): either each foreign letter gives a few Latin ones, or the two words
have nothing to do with each other. Letters with one romanisation share their counts.
"""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numba import njit

from kgemb.entity_store.names import bare_stops
from kgemb.entity_store.store import EntityStore
from kgemb.features.bags import distinct
from kgemb.features.tokens import Tokens
from kgemb.linker.foreign.sounds import FIRST_FOREIGN, romanised

_WIDTH, _LONGEST, _ROUNDS, _MOST_PAIRS = 5, 16, 8, 40_000
_BY_CHANCE, _DISCOUNT, _LEAST_SHARE = 1 / 16, 0.8, 0.002
_LATIN_WORD = re.compile(f"[a-z]{{2,{_LONGEST}}}")


def with_sounds(glossary: EntityStore, sides: Iterable[tuple[Tokens, Tokens]]) -> EntityStore:
    """`sides` holds foreign strings beside their translations."""
    pairs = [pair for foreign, home in sides for pair in _word_pairs(foreign, home)]
    pairs = list(dict.fromkeys(pairs))[:_MOST_PAIRS]
    if not pairs:
        return glossary
    codes, letter = distinct(np.array([ord(c) for word, _ in pairs for c in word]))
    sounds, sound = np.unique([romanised(code) for code in codes.tolist()], return_inverse=True)
    bounds = [np.cumsum([0, *(len(pair[side]) for pair in pairs)]) for side in (0, 1)]
    latin = np.frombuffer("".join(word for _, word in pairs).encode(), np.uint8) - 96
    ways, cell = distinct(_cells(sound[letter], latin.astype(np.int64), *bounds))
    unit, texts = ways >> 5 * _WIDTH, [_unpacked(way) for way in ways.tolist()]
    # To begin with, a letter is likelier to give what opens as its romanisation does.
    alike = [
        bool(text) and text[0] == own[:1] for text, own in zip(texts, sounds[unit].tolist(), strict=True)
    ]
    start = _BY_CHANCE ** np.array([len(text) or 1.5 for text in texts]) * np.where(alike, 4, 0.2)
    chance = start
    for _ in range(_ROUNDS):
        counts, spelt = _expected(chance, cell, *bounds)
        totals = np.bincount(unit, counts)[unit] + 1
        chance = (np.maximum(counts - _DISCOUNT, 0) + start * (1 + totals / 20)) / totals
    kept = np.flatnonzero((counts > 1.5 * _DISCOUNT) & (chance > _LEAST_SHARE))
    # Most Chinese characters are seldom used for their sound.
    share = (np.bincount(letter, spelt.repeat(np.diff(bounds[0]))) + 0.3) / (np.bincount(letter) + 1.5)
    table = {"sound": sounds[unit[kept]], "text": [texts[way] for way in kept], "cost": -np.log(chance[kept])}
    letters = pa.table({"letter": codes, "cost": -np.log(share)})
    return glossary.changed({"sounds.ways": pa.table(table), "sounds.letters": letters})


def _word_pairs(foreign: Tokens, home: Tokens) -> Iterable[tuple[str, str]]:
    """Names of equally many words are taken to match word by word."""
    if (foreign.letters < FIRST_FOREIGN).all():
        return
    for own, other in zip(_words(foreign), _words(home), strict=True):
        for left, right in zip(own, other, strict=True) if len(own) == len(other) else ():
            if 1 < len(left) <= _LONGEST and ord(min(left)) >= FIRST_FOREIGN and _LATIN_WORD.fullmatch(right):
                yield left, right


def _words(tokens: Tokens) -> list[list[str]]:
    bare = tokens.spans(tokens.offsets[:-1], bare_stops(tokens))
    return [text.split() for text in bare.texts(np.arange(len(tokens.offsets) - 1))]


def _unpacked(way: int) -> str:
    return "".join(chr(96 + code) for shift in range(_WIDTH) if (code := way >> 5 * shift & 31))


@njit(cache=True)
def _cells(unit: np.ndarray, latin: np.ndarray, foreign: np.ndarray, home: np.ndarray) -> np.ndarray:
    """For each pair, foreign letter, place in the Latin word and length: the letter and what it gives."""
    cells = []
    for pair in range(len(foreign) - 1):
        for letter in range(foreign[pair], foreign[pair + 1]):
            for place in range(home[pair], home[pair + 1] + 1):
                way = unit[letter] << 5 * _WIDTH
                cells.append(way)
                for length in range(_WIDTH):
                    if place + length < home[pair + 1]:
                        way += latin[place + length] << 5 * length
                    cells.append(way)
    return np.array(cells)


@njit(cache=True)
def _expected(
    chance: np.ndarray, cell: np.ndarray, foreign: np.ndarray, home: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Forward and backward: how often each way was used, and how likely each pair is a transliteration."""
    counts, spelt, origin = np.zeros(len(chance)), np.zeros(len(foreign) - 1), 0
    for pair in range(len(spelt)):
        rows, size = foreign[pair + 1] - foreign[pair], home[pair + 1] - home[pair]
        ways = cell[origin : origin + rows * (size + 1) * (_WIDTH + 1)].reshape(rows, size + 1, _WIDTH + 1)
        origin += ways.size
        before, after = np.zeros((rows + 1, size + 1)), np.zeros((rows + 1, size + 1))
        before[0, 0] = after[rows, size] = 1
        for row, place, length in np.ndindex(ways.shape):
            if place + length <= size:
                before[row + 1, place + length] += before[row, place] * chance[ways[row, place, length]]
        total = before[rows, size] + _BY_CHANCE**size
        spelt[pair] = before[rows, size] / total
        for back, place, length in np.ndindex(ways.shape):
            if place + length <= size:
                row = rows - 1 - back
                onward = chance[ways[row, place, length]] * after[row + 1, place + length]
                after[row, place] += onward
                counts[ways[row, place, length]] += before[row, place] * onward / total
    return counts, spelt
