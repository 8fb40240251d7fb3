"""All that a tagger sees of a text. None of it names a row of the store, so it outlives any update."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import glossed
from kgemb.features.keys import mix
from kgemb.features.spans import among
from kgemb.features.tokens import CAPITALISED, CASELESS, LOWER, SENTENCE
from kgemb.linker.tagging.gazetteer import look_up
from kgemb.linker.tagging.labels import Tagged
from kgemb.linker.tagging.symbols import Symbols
from kgemb.linker.text import Text

# The columns of `Inputs.codes`. Each holds numbers below CODE_VALUES.
SHAPE, LENGTH, FREQUENCY, LOWER_SHARE, PLACE, LIKELIHOOD, USES, RIVALS, ALONE, SEGMENT = range(CODES := 10)
CODE_VALUES = 16
# The shapes that follow the four cases of a token
OPENER, NUMBER, SIGN, HYPHEN = range(4, 8)
_FREQUENCIES = np.array([1e-12, 1e-7, 1e-6, 1e-5, 1e-4, 5e-4, 2e-3])
_LOWER_SHARES = np.array([1e-9, 0.03, 0.15, 0.4, 0.7, 0.9, 0.98])
_HYPHENS = np.array([ord(sign) for sign in "-‐‑–/"], np.uint32)


class Inputs(NamedTuple):
    """Sentence i is the symbols `offsets[i]:offsets[i + 1]`. `word` and `bearer` point into the tables."""

    offsets: np.ndarray
    key: np.ndarray
    affixes: np.ndarray
    codes: np.ndarray
    word: np.ndarray
    bearer: np.ndarray
    words: np.ndarray
    bearers: np.ndarray

    @property
    def size(self) -> int:
        return len(self.key)

    def portable(self) -> "Inputs":
        """Without the spelling of everyday words, which would mean nothing in another language."""
        shape = self.codes[:, SHAPE]
        spelt = (shape != LOWER) & (shape != OPENER)
        return self._replace(key=self.key * spelt, affixes=self.affixes * spelt[:, None])

    def beside(self, values: np.ndarray, step: int) -> np.ndarray:
        """The value `step` symbols further on, and -1 beyond the sentence."""
        places, lengths = np.arange(self.size) + step, np.diff(self.offsets)
        inside = (places >= self.offsets[:-1].repeat(lengths)) & (places < self.offsets[1:].repeat(lengths))
        return np.where(inside, values.take(places, mode="clip").astype(np.int64), -1)


def read_inputs(text: Text, symbols: Symbols, hidden_share: float = 0.0, seed: int = 0) -> Inputs:
    """Training hides a share of the store's names, or the tagger would find no others."""
    tokens, words, at, size = text.tokens, text.words, symbols.of_token, len(symbols.start)
    gazetteer = look_up(
        text, symbols, np.random.default_rng(seed).random(len(text.matches.name)) < hidden_share
    )
    affixes = symbols.affixes()
    touches = (symbols.start[1:] == symbols.end[:-1]) & ~np.isin(symbols.start[1:], symbols.origins)
    joins = (
        np.append(touches, False)[:size] & np.append(False, touches)[:size] & among(affixes[:, 0], _HYPHENS)
    )
    codes = np.zeros((size, CODES), np.uint8)
    codes[:, SHAPE] = np.where(joins, HYPHEN, SIGN)
    opener = (tokens.gap == SENTENCE) & (tokens.case == CAPITALISED)
    codes[at, SHAPE] = np.where(tokens.numeric, NUMBER, np.where(opener, OPENER, tokens.case))
    codes[:, LENGTH] = np.minimum(symbols.end - symbols.start, 8)
    codes[at, FREQUENCY] = np.digitize(words.share, _FREQUENCIES)
    codes[at, LOWER_SHARE] = np.digitize(words.lower_share, _LOWER_SHARES)
    codes[:, PLACE:SEGMENT] = np.stack(gazetteer[: SEGMENT - PLACE], axis=1)
    key, word = affixes[:, 0].astype(np.int64), np.full(size, -1)
    key[at] = tokens.key.view(np.int64)
    codes[at, SEGMENT], word[at] = _dictionary_words(text)
    rows, word = np.unique(word, return_inverse=True)
    vectors = unit(text.store.space("words_basis").take(rows))
    return Inputs(symbols.offsets, key, affixes, codes, word, gazetteer.bearer, vectors, gazetteer.bearers)


def _dictionary_words(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """Each token's place in a word of several tokens, as Chinese has them, and the number of its word."""
    word = text.words.word.copy()
    if not isinstance(text.store, LanguageView):
        return np.zeros(len(word)), word
    first, stop, _, _ = glossed(text.store.glossary, text.tokens)
    entries = Tagged.sure(first, stop, np.zeros_like(first))
    entries = entries.where(text.tokens.case[first] == CASELESS)
    places = entries.labels(len(word))
    return places, np.where(places > 0, entries.spread(word[entries.first], len(word)), word)


def mixed(keys: Any, columns: Iterable[np.ndarray]) -> np.ndarray:
    """The keys, continued over a whole number from each column."""
    for column in columns:
        keys = mix.py_func(keys, cast(Any, column))  # Uncompiled, it takes arrays.
    return keys


def widened(table: np.ndarray, rank: int) -> np.ndarray:
    """A space that was empty at training, or is now, reads as zeros."""
    return table if table.shape[1] == rank else np.zeros((len(table), rank), np.float32)
