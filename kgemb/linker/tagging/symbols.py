"""The sequence that a tagger labels: a text's words and, unlike the linker's tokens, its punctuation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kgemb.corpus.records import Document
from kgemb.entity_store.names import covered
from kgemb.features.spans import Spans, among, has_capital
from kgemb.features.tokens import SENTENCE, Tokens

AFFIX_CHARS = 5
_MOST_IN_SENTENCE = 200
_BLANKS = np.array([code for code in range(0x3001) if code < 32 or chr(code).isspace()], np.uint32)


class Symbols(NamedTuple):
    """`start` and `end` count through all documents laid end to end, and `origins` is where each begins."""

    codes: np.ndarray
    origins: np.ndarray
    start: np.ndarray
    end: np.ndarray
    of_token: np.ndarray
    offsets: np.ndarray  # Where each sentence begins.

    @classmethod
    def of(cls, documents: Sequence[Document], tokens: Tokens) -> "Symbols":
        texts = [document.text for document in documents]
        codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
        origins = np.cumsum([0, *map(len, texts)])
        word_start, word_end = (origins[tokens.owners()] + bound for bound in (tokens.start, tokens.end))
        signs = np.flatnonzero(~covered(word_start, word_end, len(codes)) & ~among(codes, _BLANKS))
        start, end = np.sort(np.append(word_start, signs)), np.sort(np.append(word_end, signs + 1))
        of_token = np.searchsorted(start, word_start)
        opens = np.zeros(len(start) + 1, bool)
        # A stop after "Inc" or "EE" may lie inside a name, and a missed end of sentence does less harm.
        abbreviated = has_capital(tokens) & (word_end - word_start <= 3)
        abbreviated &= codes.take(word_end, mode="clip") == ord(".")
        opens[of_token[1:]] = (tokens.gap[1:] == SENTENCE) & ~abbreviated[:-1]
        opens[of_token[tokens.offsets[:-1][np.diff(tokens.offsets) > 0]]] = False
        opens[np.searchsorted(start, origins)] = True
        positions = np.arange(len(opens))
        opened = np.maximum.accumulate(np.where(opens, positions, 0))
        return cls(
            codes, origins, start, end, of_token, positions[(positions - opened) % _MOST_IN_SENTENCE == 0]
        )

    def affixes(self) -> np.ndarray:
        """(symbols, 2 * AFFIX_CHARS): the first characters and the last, with zeros where there are none."""
        steps, start, end = np.arange(AFFIX_CHARS), self.start[:, None], self.end[:, None]
        places = np.hstack([start + steps, end - AFFIX_CHARS + steps])
        return self.codes.take(places, mode="clip") * ((places >= start) & (places < end))

    def locate(self, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        """The first symbol and one past the last that each span touches."""
        origin = self.origins[spans.document]
        first = np.searchsorted(self.end, origin + spans.start, side="right")
        return first, np.searchsorted(self.start, origin + spans.end)

    def spans(self, tokens: Tokens, first: np.ndarray, stop: np.ndarray) -> Spans:
        document = np.searchsorted(self.origins, self.start[first], side="right") - 1
        origin = self.origins[document]
        return Spans.at(tokens, document, self.start[first] - origin, self.end[stop - 1] - origin)
