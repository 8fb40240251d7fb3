"""Words and sentences of many strings at once, as arrays, with case and accents folded away.

Chinese and Japanese have a token for each character, and traditional characters fold into simplified ones.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from kgemb.features.keys import EMPTY_KEY, extend, mix

# Token.case
LOWER, CAPITALISED, UPPER, CASELESS = range(4)
# Token.gap: what stands between a token and the one before it
JOINED, SPACE, PUNCTUATION, QUALIFIER, SENTENCE = range(5)

_UNSEEN, _BLANK, _LINE, _SIGN, _MARK, _SMALL, _CAPITAL, _LETTER, _DIGIT, _IDEOGRAPH = range(10)
_MAX_FOLDED = 3
_NO_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
# Filled as characters turn up, since classifying all of Unicode would slow every start.
_kinds = np.zeros(0x110000, np.uint8)
_folded = np.zeros((0x110000, _MAX_FOLDED), np.uint32)


class Tokens(NamedTuple):
    """Tokens `offsets[i]:offsets[i + 1]` belong to string i; `start` and `end` are offsets within it."""

    offsets: np.ndarray
    start: np.ndarray
    end: np.ndarray
    key: np.ndarray
    case: np.ndarray
    gap: np.ndarray
    numeric: np.ndarray  # Holds a digit.
    letter_offsets: np.ndarray
    letters: np.ndarray

    def owners(self) -> np.ndarray:
        """The string that each token belongs to."""
        return np.arange(len(self.offsets) - 1, dtype=np.int32).repeat(self.offsets[1:] - self.offsets[:-1])

    def spell(self, tokens: np.ndarray) -> list[str]:
        """The folded text of these tokens."""
        text = self.letters.tobytes().decode("utf-32-le")
        bounds = zip(
            self.letter_offsets[tokens].tolist(), self.letter_offsets[tokens + 1].tolist(), strict=True
        )
        return [text[start:stop] for start, stop in bounds]

    def texts(self, strings: np.ndarray) -> list[str]:
        """The folded text of these strings, with a space wherever something parted two tokens."""
        some = self.selected(strings)
        parted = np.append(False, some.start[1:] != some.end[:-1]).tolist()
        words = [
            " " * flag + word
            for flag, word in zip(parted, some.spell(np.arange(len(some.key))), strict=False)
        ]
        return ["".join(words[first:stop]).lstrip() for first, stop in pairwise(some.offsets.tolist())]

    def locate(self, string: np.ndarray, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first token and one past the last that each character span touches."""
        origin, wanted = self.owners().astype(np.int64) << 32, string.astype(np.int64) << 32
        first = np.searchsorted(origin + self.end, wanted + start, side="right")
        return first, np.maximum(first, np.searchsorted(origin + self.start, wanted + end))

    def selected(self, strings: np.ndarray) -> "Tokens":
        return self.spans(self.offsets[strings], self.offsets[strings + 1])

    def spans(self, first: np.ndarray, stop: np.ndarray) -> "Tokens":
        """Each span of tokens as a string of its own."""
        offsets, tokens = ranges(first, stop)
        letter_offsets, letters = ranges(self.letter_offsets[tokens], self.letter_offsets[tokens + 1])
        return Tokens._make(
            [offsets, *(field[tokens] for field in self[1:-2]), letter_offsets, self.letters[letters]]
        )

    def followed_by(self, other: "Tokens") -> "Tokens":
        shifted = other._replace(
            offsets=other.offsets[1:] + self.offsets[-1],
            letter_offsets=other.letter_offsets[1:] + self.letter_offsets[-1],
        )
        return Tokens(*(np.concatenate(pair) for pair in zip(self, shifted, strict=True)))


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of these ranges begins once they are laid end to end, and all their numbers."""
    offsets, lengths = np.zeros(len(starts) + 1, np.int64), stops - starts
    lengths.cumsum(out=offsets[1:])
    return offsets, (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


def tokenize(strings: Sequence[str]) -> Tokens:
    codes = np.frombuffer("".join(strings).encode("utf-32-le", "surrogatepass"), np.uint32)
    for code in set(codes[_kinds[codes] == _UNSEEN].tolist()):
        _classify(code)
    bounds = np.zeros(len(strings) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, strings), np.int64, len(strings)), out=bounds[1:])
    return Tokens(*_scan(codes, bounds, _kinds, _folded, _ABBREVIATIONS))


def _classify(code: int) -> None:
    character = chr(code)
    plain = unicodedata.normalize("NFKD", character).casefold().translate(_NO_DECOMPOSITION)
    # Only Latin-style accents go: in other scripts a mark changes the word.
    kept = [ord(c) for c in plain if c.isalnum() or (_is_mark(c) and not 0x300 <= ord(c) < 0x370)]
    if character in "\n\u2028\u2029":
        kind = _LINE
    elif character.isspace():
        kind = _BLANK
    elif _is_mark(character) or character == "\xad":
        kind = _MARK
    elif not (character.isalnum() and kept):
        kind = _SIGN
    elif character.isnumeric() and not character.isalpha():
        kind = _DIGIT
    elif 0x3040 <= code < 0xA000 or 0x20000 <= code < 0x32000:
        kind, kept = _IDEOGRAPH, [ord(c) for c in _simplifier().convert("".join(map(chr, kept)))]
    else:
        kind = _CAPITAL if character.istitle() else _SMALL if character.islower() else _LETTER
    _folded[code] = [*kept, 0, 0, 0][:_MAX_FOLDED]
    _kinds[code] = kind


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def _is_mark(character: str) -> bool:
    return unicodedata.category(character) in ("Mn", "Mc") and not 0xFE00 <= ord(character) <= 0xFE0F


@njit(cache=True)
def _gap(codes: np.ndarray, kinds: np.ndarray, start: int, stop: int, lower: bool, abbreviated: bool) -> int:
    blank = sign = closes = False
    lines = 0
    gap = SPACE
    for code in codes[start:stop]:
        lines += kinds[code] == _LINE
        if kinds[code] <= _LINE:
            blank = True
        elif code in (0x3002, 0xFF01, 0xFF1F):  # Chinese full stop, ! and ?
            return SENTENCE
        elif code in (40, 44):  # ( and , open the qualifier of a title.
            gap = QUALIFIER
        elif code in (0xFF08, 0xFF0C):  # Their wide forms have a space built in.
            gap, blank = QUALIFIER, True
        elif code == 0x3001 or 0x3008 <= code <= 0x3011 or code in (0xFF09, 0xFF1A, 0xFF1B):
            sign = blank = True  # So do the other wide brackets and stops.
        elif not (code == 46 and abbreviated):
            sign = True
            closes |= not blank and code in (33, 46, 63)
    # A single line break before a small letter is only wrapping.
    if lines > 1 or (not lower and (lines > 0 or (closes and blank))):
        return SENTENCE
    if not blank:
        return JOINED
    return PUNCTUATION if sign and gap == SPACE else gap


@njit(cache=True)
def _scan(
    codes: np.ndarray, bounds: np.ndarray, kinds: np.ndarray, folded: np.ndarray, abbreviations: np.ndarray
) -> tuple[np.ndarray, ...]:
    size = len(codes)
    offsets, letter_offsets = np.zeros(len(bounds), np.int64), np.empty(size + 1, np.int64)
    start, end, key = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.uint64)
    case, gap, numeric = np.empty(size, np.uint8), np.empty(size, np.uint8), np.empty(size, np.bool_)
    letters = np.empty(size * _MAX_FOLDED, np.uint32)
    count = used = letter_offsets[0] = 0
    for string in range(len(bounds) - 1):
        origin, stop = bounds[string], bounds[string + 1]
        position, abbreviated = origin, False
        while position < stop:
            if kinds[codes[position]] <= _MARK:
                position += 1
                continue
            first, capitals, smalls, digits = position, 0, 0, 0
            alone = kinds[codes[first]] == _IDEOGRAPH
            while position < stop and kinds[codes[position]] >= _MARK:
                kind = kinds[codes[position]]
                if position > first and kind != _MARK and (alone or kind == _IDEOGRAPH):
                    break
                capitals += kind == _CAPITAL
                smalls += kind == _SMALL
                digits += kind == _DIGIT
                for slot in range(_MAX_FOLDED):
                    if folded[codes[position], slot] == 0:
                        break
                    letters[used] = folded[codes[position], slot]
                    used += 1
                position += 1
            signs = position
            while signs < stop and codes[signs] in (35, 43):  # C# and C++ are not C.
                signs += 1
            if signs == stop or kinds[codes[signs]] <= _SIGN:
                while position < signs:
                    letters[used] = codes[position]
                    used += 1
                    position += 1
            start[count], end[count], numeric[count] = first - origin, position - origin, digits > 0
            key[count] = extend(EMPTY_KEY, letters, letter_offsets[count], used)
            if capitals:
                case[count] = UPPER if capitals > 1 and not smalls else CAPITALISED
            else:
                case[count] = LOWER if smalls else CASELESS
            if count == offsets[string]:
                gap[count] = SENTENCE
            elif first - origin == end[count - 1] + 1 and codes[first - 1] == 32:
                gap[count] = SPACE
            else:
                lower = case[count] == LOWER
                gap[count] = _gap(codes, kinds, origin + end[count - 1], first, lower, abbreviated)
            abbreviated = position < stop and codes[position] == 46
            if abbreviated and (position - first > 1 or not capitals):
                abbreviated = key[count] in abbreviations
            count += 1
            letter_offsets[count] = used
        offsets[string + 1] = count
    return (
        offsets,
        start[:count].copy(),
        end[:count].copy(),
        key[:count].copy(),
        case[:count].copy(),
        gap[:count].copy(),
        numeric[:count].copy(),
        letter_offsets[: count + 1].copy(),
        letters[:used].copy(),
    )


@njit(cache=True, inline="always")
def name_key(tokens: Tokens, first: int, stop: int) -> np.uint64:
    """The key of a name, whatever its case, accents, spaces and punctuation."""
    return extend(EMPTY_KEY, tokens.letters, tokens.letter_offsets[first], tokens.letter_offsets[stop])


@njit(cache=True, inline="always")
def form_key(case: np.ndarray, gap: np.ndarray, first: int, stop: int, name: np.uint64) -> np.uint64:
    """The key of a name as it is capitalised and punctuated: "US" is not "us"."""
    for token in range(first, stop):
        broken = token > first and gap[token] >= PUNCTUATION
        name = mix(name, 0x200000 + 2 * case[token] + broken)
    return name


@njit(cache=True)
def span_keys(tokens: Tokens, first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The name key and the form key of each span of tokens."""
    names, forms = np.empty(len(first), np.uint64), np.empty(len(first), np.uint64)
    for span in range(len(first)):
        names[span] = name_key(tokens, first[span], stop[span])
        forms[span] = form_key(tokens.case, tokens.gap, first[span], stop[span], names[span])
    return names, forms


@njit(cache=True)
def cut_keys(tokens: Tokens, chosen: np.ndarray, cut: int) -> np.ndarray:
    """The key of each chosen token without its last `cut` letters. Short words stay whole."""
    keys = np.empty(len(chosen), np.uint64)
    for index, token in enumerate(chosen):
        low, high = tokens.letter_offsets[token], tokens.letter_offsets[token + 1]
        keys[index] = extend(EMPTY_KEY, tokens.letters, low, high - cut * (high - low > 3 + cut))
    return keys


def string_keys(strings: Sequence[str]) -> np.ndarray:
    """The name key of each whole string."""
    tokens = tokenize(strings)
    return span_keys(tokens, tokens.offsets[:-1], tokens.offsets[1:])[0]


def word_keys(words: str) -> np.ndarray:
    """The keys of some plain lower-case words, as `tokenize` would give them."""
    keys = []
    with np.errstate(over="ignore"):  # Uncompiled, so that an import loads no kernel.
        for word in words.split():
            key = EMPTY_KEY
            for letter in word:
                key = mix.py_func(key, ord(letter))
            keys.append(key)
    return np.array(keys, np.uint64)


_ABBREVIATIONS = word_keys(
    "mr mrs ms dr st mt ft jr sr no vs v gen col lt sgt capt gov sen rep rev prof "
    "jan feb aug sept oct nov dec"
)
