"""Names that no list holds, found by their shape in a language that has no parser to find them."""

import re

import numpy as np

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.words import glossed
from kgemb.features.spans import Spans, count_in
from kgemb.features.tokens import SENTENCE, SPACE
from kgemb.linker.text import Text

_WORK = re.compile("(?<=[《〈])[^《》〈〉\n]{1,40}(?=[》〉])")
_NAME_LIKE = 0.3


def shaped_names(text: Text, proper: np.ndarray, spaced: bool) -> tuple[np.ndarray, np.ndarray]:
    """Runs of `proper` words. Without spaces: titles in book marks, and words that translate as names."""
    tokens, seldom_small = text.tokens, text.words.lower_share < _NAME_LIKE
    if spaced:
        continues = proper & np.roll(proper, 1) & (tokens.gap <= SPACE)
        first = np.flatnonzero(proper & ~continues)
        stop = np.flatnonzero(proper & ~np.append(continues[1:], False)) + 1
        kept = count_in(seldom_small, first, stop) > 0
        # Any word has a capital at the start of a sentence, so there it must be known as a name.
        kept &= (stop - first > 1) | (tokens.gap[first] != SENTENCE) | (text.words.word[first] >= 0)
        return first[kept], stop[kept]
    cells = [(n, *found.span()) for n, d in enumerate(text.documents) for found in _WORK.finditer(d.text)]
    works = Spans.at(tokens, *np.array(cells, np.int64).reshape(-1, 3).T)
    first, stop = works.first, works.stop
    if isinstance(text.store, LanguageView):
        words = glossed(text.store.glossary, tokens)
        kept = (words.stop - words.first > 1) & seldom_small[words.first]
        first, stop = np.append(first, words.first[kept]), np.append(stop, words.stop[kept])
    return first[stop > first], stop[stop > first]
