"""64-bit keys for strings, and a hash table over them that lives in two plain arrays."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numba import njit

EMPTY_KEY = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@njit(cache=True, inline="always")
def mix(key: np.uint64, value: int) -> np.uint64:
    key = (key ^ np.uint64(value)) * _MULTIPLIER
    return key ^ (key >> np.uint64(29))


@njit(cache=True, inline="always")
def extend(key: np.uint64, letters: np.ndarray, start: int, stop: int) -> np.uint64:
    """Continue a key over more letters. Word breaks leave no trace, so "PS-LX 350" equals "PSLX350"."""
    for position in range(start, stop):
        key = mix(key, letters[position])
    return key


def exact_keys(strings: Iterable[str]) -> np.ndarray:
    """Keys that tell apart case and punctuation."""
    digests = (hashlib.blake2b(string.encode(), digest_size=8).digest() for string in strings)
    return np.frombuffer(bytearray().join(digests), "<u8")


@njit(cache=True)
def make_slots(keys: np.ndarray) -> np.ndarray:
    """An open-addressing table of positions in `keys`, at most half full."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    slots = np.full(size, -1, np.int32)
    for position in range(len(keys)):
        slot = np.int64(keys[position] & np.uint64(size - 1))
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = position
    return slots


@njit(cache=True, inline="always")
def find(keys: np.ndarray, slots: np.ndarray, key: np.uint64) -> int:
    """The position of `key` in `keys`, or -1."""
    mask = len(slots) - 1
    slot = np.int64(key & np.uint64(mask))
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slots[slot]


@njit(cache=True)
def find_all(keys: np.ndarray, slots: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    positions = np.empty(len(wanted), np.int32)
    for index in range(len(wanted)):
        positions[index] = find(keys, slots, wanted[index])
    return positions
