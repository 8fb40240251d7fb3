"""Compare mentions with names, word by word and letter by letter: the kernel of the string signal."""

import numpy as np
from numba import njit

from kgemb.entity_store.spellings import MAX_TOKENS, dice, initials, trigrams
from kgemb.features.keys import find, make_slots, mix
from kgemb.features.tokens import LOWER, Tokens, name_key
from kgemb.linker.signals.model_numbers import SAME_MODEL, agreement, model_numbers

# The columns that `compare` gives, with their default weights.
COMPARED = {
    "trigrams": 2.0,
    "bare_trigrams": 0.0,
    "mention_covered": 3.0,
    "name_covered": 1.0,
    "shared": 3.0,
    "mention_missed": -1.5,
    "name_missed": 0.0,
    "code_shared": 2.5,
    "mention_code": 4.5,
    "name_code": 5.0,
    "mention_code_missed": 0.0,
    "name_code_missed": -1.5,
    "same_first": 1.0,
    "same_last": 1.0,
    "same_stem": 1.0,
    "acronym": 9.0,
    "rest_near": 2.0,
    "rest_in_section": 2.0,
    "rest_absent": 0.0,
    "qualified": 0.0,
    "name_length": 0.0,
    "name_case": 0.0,
}
_WIDTH = len(COMPARED)


@njit(cache=True, inline="always")
def _found(own: Tokens, token: int, other: Tokens, first: int, stop: int) -> float:
    """How much of a token the other name has: all if it is there, part if a word starts or ends like it."""
    low, high = own.letter_offsets[token], own.letter_offsets[token + 1]
    size, limit, best = high - low, other.letter_offsets[stop], 0.0
    for candidate in range(first, stop):
        if other.key[candidate] == own.key[token]:
            return 1.0
    for candidate in range(first, stop):
        start, end = other.letter_offsets[candidate], other.letter_offsets[candidate + 1]
        # Letters run on across word breaks, so "TH50PZ" is found in "TH-50PZ", and "50PZ" in "TH50PZ".
        inside = other.numeric[candidate] and (size > 2 or not own.numeric[token])
        for origin in range(start, end if inside else start + 1):
            same = 0
            while (
                same < size
                and origin + same < limit
                and own.letters[low + same] == other.letters[origin + same]
            ):
                same += 1
            if same == size and size > 1 and (inside or origin + same > end):
                best = max(best, 0.95)
            elif same >= 4 or (same == 3 and max(size, end - start) <= 5):
                back = 0
                while (
                    back < min(size, end - start) - same
                    and own.letters[high - 1 - back] == other.letters[end - 1 - back]
                ):
                    back += 1
                best = max(best, 0.9 * min(same + back, size) / max(size, end - origin))
    return best


@njit(cache=True, inline="always")
def _code(
    own: Tokens, models: np.ndarray, token: int, found: float, other: Tokens, first: int, stop: int
) -> float:
    """A long word with a digit, found whole, all but settles a match. So does a model number."""
    size = own.letter_offsets[token + 1] - own.letter_offsets[token]
    piece = min(size - 1, 4) / 4 * (found >= 0.95) * own.numeric[token]
    low, stem, high = models[token, 0], models[token, 1], models[token, 2]
    return (
        max(SAME_MODEL * piece, agreement(own.letters, low, stem, high, other, first, stop))
        if high
        else piece
    )


@njit(cache=True)
def _longest_code(mention: Tokens, low: int, high: int, title: Tokens, start: int, end: int) -> int:
    """The longest run of letters that both have and that holds a digit."""
    longest = 0
    for left in range(low, high):
        for right in range(start, end):
            same, last, digit = 0, 0, False
            while (
                left + same < high
                and right + same < end
                and mention.letters[left + same] == title.letters[right + same]
            ):
                digit |= 48 <= mention.letters[left + same] <= 57
                same += 1
                # Plain words after a number, as in "7.1 Channel", are no part of a code.
                if digit and 48 <= mention.letters[left + same - 1] <= 57:
                    last = same
            if digit:
                longest = max(longest, min(same, last + 3))
    return longest


@njit(cache=True)
def compare(
    mention: Tokens,
    title: Tokens,
    mention_rarity: np.ndarray,
    title_rarity: np.ndarray,
    bare_stops: np.ndarray,
    offsets: np.ndarray,
    slot: np.ndarray,
    text: np.ndarray,
    sections: np.ndarray,
    window: np.ndarray,
) -> np.ndarray:
    """The features of `COMPARED`, in order."""
    scores = np.zeros((len(slot), _WIDTH), np.float32)
    in_section = np.empty(len(text), np.uint64)
    for token in range(len(text)):
        in_section[token] = mix(text[token], sections[token])
    in_section = np.unique(in_section)
    table, marks = make_slots(in_section), np.full(8192, -1, np.int32)
    mention_models, title_models = model_numbers(mention), model_numbers(title)
    for cluster in range(len(offsets) - 1):
        first = mention.offsets[cluster]
        stop = min(mention.offsets[cluster + 1], first + MAX_TOKENS)
        low, high = (
            mention.letter_offsets[first],
            min(mention.letter_offsets[stop], mention.letter_offsets[first] + 400),
        )
        trigrams(mention.letters, low, high, marks, cluster, True)
        key = name_key(mention, first, stop)
        for pair in range(offsets[cluster], offsets[cluster + 1]):
            begin = title.offsets[slot[pair]]
            close = min(title.offsets[slot[pair] + 1], begin + MAX_TOKENS)
            if first == stop or begin == close:
                continue
            bare = min(bare_stops[slot[pair]], close)
            start, end = (
                title.letter_offsets[begin],
                min(title.letter_offsets[close], title.letter_offsets[begin] + 400),
            )
            mass = shared = missed = code_missed = code = stem = 0.0
            numeric = False
            for token in range(first, stop):
                found, rarity = _found(mention, token, title, begin, close), mention_rarity[token]
                mass, shared, missed = (
                    mass + rarity,
                    shared + found * rarity,
                    max(missed, (1 - found) * rarity),
                )
                stem = max(stem, found if found < 0.95 else 0.0)
                if mention.numeric[token]:
                    numeric, code_missed = True, max(code_missed, (1 - found) * rarity)
                code = max(code, rarity * _code(mention, mention_models, token, found, title, begin, close))
            name_mass = name_shared = name_missed = name_code_missed = name_code = rest = near = present = 0.0
            for token in range(begin, close):
                found, rarity = _found(title, token, mention, first, stop), title_rarity[token]
                if token < bare:
                    name_mass, name_shared = name_mass + rarity, name_shared + found * rarity
                    name_missed = max(name_missed, (1 - found) * rarity)
                if title.numeric[token]:
                    name_code_missed = max(name_code_missed, (1 - found) * rarity)
                name_code = max(
                    name_code, rarity * _code(title, title_models, token, found, mention, first, stop)
                )
                if found < 0.5:
                    rest += rarity
                    if find(in_section, table, mix(title.key[token], window[2, cluster])) >= 0:
                        present += rarity
                        near += rarity * (title.key[token] in text[window[0, cluster] : window[1, cluster]])
            acronym, letters = initials(title, begin, close)
            row = (
                dice(title.letters, start, end, marks, cluster, high - low),
                dice(title.letters, start, min(title.letter_offsets[bare], end), marks, cluster, high - low),
                shared / (mass + 1e-6),
                name_shared / (name_mass + 1e-6),
                min(shared, 6) / 3,
                missed,
                name_missed,
                min(max(_longest_code(mention, low, high, title, start, end) - 2, 0), 8) / 6
                if numeric
                else 0.0,
                code,
                name_code,
                code_missed,
                name_code_missed,
                1.0 * (mention.key[first] == title.key[begin]),
                1.0 * (mention.key[stop - 1] == title.key[bare - 1]),
                stem,
                1.0 * (letters > 1 and acronym == key and mention.case[first] != LOWER),
                near / (rest + 0.1),
                present / (rest + 0.1),
                min(rest - present, 3) / 2,
                1.0 * (bare < close),
                np.log1p(min(bare - begin, 12)) / 2,
                1.0 * (title.case[bare - 1] == LOWER),
            )
            for column, value in enumerate(row):
                scores[pair, column] = value
    return scores
