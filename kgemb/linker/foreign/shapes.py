"""Names that no list holds, found by their shape in a language that has no parser to find them."""

import re

import numpy as np
from anyascii import anyascii

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import glossed
from kgemb.features.spans import Spans, among, count_in
from kgemb.features.tokens import SENTENCE, SPACE, span_keys, string_keys
from kgemb.linker.text import Text

_WORK = re.compile("(?<=[《〈])[^《》〈〉\n]{1,40}(?=[》〉])")
_NAME_LIKE = 0.3


def shaped_names(text: Text, proper: np.ndarray, spaced: bool) -> tuple[np.ndarray, np.ndarray]:
    """Runs of `proper` words. Without spaces: titles in book marks, and what reads as a name."""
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
        people = _people(text, text.store.home)
        first = np.concatenate([first, words.first[kept], people[0]])
        stop = np.concatenate([stop, words.stop[kept], people[1]])
    return first[stop > first], stop[stop > first]


def _people(text: Text, home: EntityStore) -> tuple[np.ndarray, np.ndarray]:
    """A surname and two characters that romanise as a home name, and those two elsewhere in the document."""
    tokens, owner = text.tokens, text.tokens.owners().astype(np.uint64)
    adjoins = np.flatnonzero((tokens.start[1:] == tokens.end[:-1]) & (owner[1:] == owner[:-1]))
    full = adjoins[np.isin(adjoins + 1, adjoins) & among(tokens.key[adjoins], text.wording.keys("surnames"))]
    spelt = map(anyascii, tokens.spans(full, full + 3).texts(np.arange(len(full))))
    full = full[home.lexicon("names").find(string_keys(list(spelt))) >= 0]
    pairs = span_keys(tokens, adjoins, adjoins + 2)[0] + owner[adjoins]
    given = adjoins[np.isin(pairs, pairs[adjoins.searchsorted(full + 1)])]
    return np.append(full, given), np.append(full + 3, given + 2)
