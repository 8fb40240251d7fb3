"""Dependency patterns of mentions, after Ling, Singh and Weld: paths, premodifiers and appositions."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from kgemb.features.links import LEMMA, link_words
from kgemb.features.pattern_rules import WORDS, find_patterns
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
    mention, rows = find_patterns(links, *_locate(trees.offsets, trees.start, trees.end, spans))
    key, is_new = _keys(mention, rows, hashes)
    return Patterns(mention[is_new], key[is_new], rows[is_new], trees.lemmas)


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
def _locate(offsets: np.ndarray, starts: np.ndarray, ends: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """(2, mentions): the first token that each span touches, and one past the last."""
    tokens = np.empty((2, spans.shape[1]), np.int64)
    for mention in range(spans.shape[1]):
        first, limit = offsets[spans[0, mention]], offsets[spans[0, mention] + 1]
        while first < limit and ends[first] <= spans[1, mention]:
            first += 1
        stop = first
        while stop < limit and starts[stop] < spans[2, mention]:
            stop += 1
        tokens[0, mention], tokens[1, mention] = first, stop
    return tokens


@njit(cache=True, nogil=True)
def _keys(mentions: np.ndarray, rows: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's key, and whether it is the first with that key in its mention."""
    keys, is_new = np.empty(len(rows), np.uint64), np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        key = _BASIS
        for word in rows[row]:
            key = (key ^ hashes[word]) * _MIXER
            key ^= key >> np.uint64(29)
        earlier = row - 1
        while earlier >= 0 and mentions[earlier] == mentions[row] and keys[earlier] != key:
            earlier -= 1
        keys[row], is_new[row] = key, earlier < 0 or mentions[earlier] != mentions[row]
    return keys, is_new
