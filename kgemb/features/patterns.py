"""Dependency patterns of mentions, after Ling, Singh and Weld: paths, premodifiers and appositions."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from kgemb.features.links import LEMMA, link_words
from kgemb.features.pattern_rules import MOST_PATTERNS, WIDTH, WORDS, find_patterns
from kgemb.features.trees import Trees

_WORD_BYTES = "\n".join([*WORDS, ""]).encode()
_FIXED_WORDS = len(WORDS)
_NEWLINE = ord("\n")
# Keys are stored, so these constants of FNV-1a and SplitMix64 are part of the store's format.
_BASIS, _PRIME, _MIXER = (
    np.uint64(0xCBF29CE484222325),
    np.uint64(0x100000001B3),
    np.uint64(0xBF58476D1CE4E5B9),
)


@dataclass(eq=False)
class Patterns:
    """One row for each pattern of each mention. A key is a hash of the pattern, the same everywhere."""

    mention: NDArray[np.int32]  # Ascending.
    key: NDArray[np.uint64]  # Unique within a mention.
    _rows: NDArray[np.int32]
    _lemmas: list[str]

    def __len__(self) -> int:
        return len(self.key)

    def names(self, positions: ArrayLike) -> list[str]:
        """Readable names, such as "fly into X", of the rows asked for."""
        words = [*WORDS, *self._lemmas]
        rows = self._rows[np.asarray(positions, np.intp)].tolist()
        return [_name([words[word] for word in row if word]) for row in rows]


def _name(words: list[str]) -> str:
    name = " ".join(words).replace(" , ", ", ").replace("X - ", "X-").replace(" 's ", "'s ")
    return name.replace(" ( ", " (") + ")" if " ( " in name else name


def extract_patterns(trees: Trees, sentence: ArrayLike, start: ArrayLike, end: ArrayLike) -> Patterns:
    """The patterns of the mentions at characters `start:end` of the given sentences.

    A mention takes in every token that it touches. One that touches none has no patterns.
    """
    spans = np.array([sentence, start, end], np.int64)
    if spans.size and not 0 <= spans[0].min() <= spans[0].max() < len(trees):
        raise IndexError(f"A mention lies outside the {len(trees)} parsed sentences.")
    links = link_words(trees)
    hashes = _hash_lines(np.frombuffer(_WORD_BYTES + trees.lemma_bytes(), np.uint8))
    _number_lemmas(links, hashes)
    mention, key, rows = _extract(links, hashes, trees.offsets, trees.start, trees.end, spans)
    return Patterns(mention, key, rows, trees.lemmas)


@njit(cache=True, nogil=True)
def _hash_lines(text: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(text), np.uint64)
    count, value = 0, _BASIS
    for byte in text:
        if byte == _NEWLINE:
            hashes[count], count, value = value, count + 1, _BASIS
        else:
            value = (value ^ np.uint64(byte)) * _PRIME
    return hashes[:count]


@njit(cache=True, nogil=True)
def _number_lemmas(links: np.ndarray, hashes: np.ndarray) -> None:
    """Count lemmas on from WORDS. One that is in WORDS takes its number there, for rules to test."""
    numbers = np.arange(len(hashes))
    for lemma in range(_FIXED_WORDS, len(hashes)):
        for word in range(_FIXED_WORDS):
            if hashes[lemma] == hashes[word]:
                numbers[lemma] = word
    for token in range(len(links)):
        links[token, LEMMA] = numbers[_FIXED_WORDS + links[token, LEMMA]]


@njit(cache=True, nogil=True)
def _extract(
    links: np.ndarray,
    hashes: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    spans: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = spans.shape[1] * MOST_PATTERNS
    mentions, keys, rows = (
        np.empty(room, np.int32),
        np.empty(room, np.uint64),
        np.empty((room, WIDTH), np.int32),
    )
    found = np.empty((MOST_PATTERNS + 1, WIDTH), np.int64)
    count = 0
    for mention in range(spans.shape[1]):
        low, high = offsets[spans[0, mention]], offsets[spans[0, mention] + 1]
        first = stop = low + np.searchsorted(ends[low:high], spans[1, mention], side="right")
        while stop < high and starts[stop] < spans[2, mention]:
            stop += 1
        if first == stop:
            continue
        find_patterns(found, links, (first, stop))
        before = count
        for row in range(1, found[0, 0] + 1):
            key = _BASIS
            for column in range(WIDTH):
                rows[count, column] = found[row, column]
                key = (key ^ hashes[found[row, column]]) * _MIXER
                key ^= key >> np.uint64(29)
            is_new = True
            for earlier in range(before, count):
                is_new &= keys[earlier] != key
            if is_new:
                mentions[count], keys[count] = mention, key
                count += 1
    return mentions[:count], keys[:count], rows[:count]
