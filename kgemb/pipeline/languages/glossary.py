"""What each foreign word or phrase may mean: from a dictionary, and from the words that titles share."""

from collections.abc import Sequence

import numpy as np

from kgemb.corpus.bilingual import Title
from kgemb.corpus.problems import warn
from kgemb.entity_store import names
from kgemb.entity_store.names import CARRIED, KINDS, LINK, NameUses
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words
from kgemb.errors import KgembError
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group, tally
from kgemb.features.tokens import CASELESS, SPACE, Tokens, ranges, string_keys, tokenize

_LONGEST_TERM, _LONGEST_PHRASE = 4, 3
_LEAST_TOGETHER, _LEAST_DICE, _LEAST_SHARE = 2, 0.1, 0.25


def oriented(store: EntityStore, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The dictionary with the foreign side first, whichever way round it was written."""
    first, second = (
        np.count_nonzero(store.lexicon("words").find(string_keys([pair[side] for pair in pairs])) >= 0)
        for side in (0, 1)
    )
    if not first + second:
        raise KgembError("No word of the dictionary is in this store's vocabulary. Check its two columns.")
    if first > 1.5 * second + 2:
        warn("The dictionary's first column is in the store's language, so it was read from right to left.")
        return [(right, left) for left, right in pairs]
    return pairs


def with_glosses(
    glossary: EntityStore,
    store: EntityStore,
    pairs: Sequence[tuple[str, str]],
    titles: Sequence[Title],
    rows: np.ndarray,
) -> EntityStore:
    """Enter translations as names whose entities are the store's words. Weights run from 0 to 1."""
    foreign, home = title_pairs(store, titles, rows)
    parts = [
        _from_dictionary(store, *(tokenize([pair[side] for pair in pairs]) for side in (0, 1))),
        _from_phrases(store, foreign, home),
        _from_shared_words(store, foreign, home),
    ]
    uses = NameUses.join(parts)
    # An entry has one row, however it is capitalised. Entered as its own form, it would count twice.
    glossary = names.with_names(glossary, uses._replace(form=uses.name, weight=uses.weight / 2))
    return glossary.changed(
        {"names.meaning": _meanings(glossary, store), "names.mentions": None, "entities.links": None}
    )


def title_pairs(store: EntityStore, titles: Sequence[Title], rows: np.ndarray) -> tuple[Tokens, Tokens]:
    """Titles in both languages. Those of entities that the store lacks teach words just as well."""
    pairs = {
        (title.name, store.entities.names[row] if row >= 0 else title.ids[-1]): None
        for title, row in zip(titles, rows.tolist(), strict=True)
        if not title.alias
    }
    return tokenize([pair[0] for pair in pairs]), tokenize([pair[1] for pair in pairs])


def _uses(
    tokens: Tokens, first: np.ndarray, stop: np.ndarray, word: np.ndarray, kind: int, weight: np.ndarray
) -> NameUses:
    uses = NameUses.of(tokens, first, stop, word, kind)._replace(weight=weight.astype(np.float32))
    return uses.where(np.unique(uses.name + word.astype(np.uint64), return_index=True)[1])


def _from_dictionary(store: EntityStore, foreign: Tokens, home: Tokens) -> NameUses:
    pair, word = home.owners(), store.lexicon("words").find(home.key)
    telling = (Words.numbered(store, word).word >= 0) | (np.diff(home.offsets)[pair] == 1)
    return _uses(
        foreign,
        foreign.offsets[pair],
        foreign.offsets[pair + 1],
        np.where(telling, word, -1),
        LINK,
        np.ones(len(pair)),
    )


def _from_phrases(store: EntityStore, foreign: Tokens, home: Tokens) -> NameUses:
    """A short title means every word of its counterpart, also inside a longer name."""
    first, stop = home.offsets[:-1], names.bare_stops(home)
    short = np.flatnonzero(stop - first <= _LONGEST_PHRASE)
    pair = short.repeat((stop - first)[short])
    word = Words.of(store, home).word[ranges(first[short], stop[short])[1]]
    weight = np.where((stop - first)[pair] == 1, 0.8, 0.4)
    return _uses(foreign, foreign.offsets[pair], names.bare_stops(foreign)[pair], word, names.TITLE, weight)


def _from_shared_words(store: EntityStore, foreign: Tokens, home: Tokens) -> NameUses:
    """Terms and words that keep turning up in the same titles. Without spaces, a term is a few characters."""
    first = np.arange(len(foreign.key)).repeat(_LONGEST_TERM)
    stop = first + np.tile(np.arange(1, _LONGEST_TERM + 1), len(foreign.key))
    breaks = np.cumsum(np.append((foreign.gap >= SPACE) | (foreign.case != CASELESS), [True] * _LONGEST_TERM))
    whole = breaks[stop - 1] == breaks[first]
    first, stop = first[whole], stop[whole]
    keys, term = distinct(NameUses.of(foreign, first, stop, first, LINK).name)
    size, word = len(home.offsets) - 1, store.lexicon("words").find(home.key)
    terms = tally(term, foreign.owners()[first], (len(keys), size)).sign()
    words = tally(home.owners()[word >= 0], word[word >= 0], (size, store.lexicon("words").size)).sign()
    both = (terms @ words).tocoo()
    of_term, of_word = terms.sum(axis=1)[both.row], words.sum(axis=0)[both.col]
    dice, share = 2 * both.data / (of_term + of_word + 1), both.data / (of_term + 1)
    kept = (both.data >= _LEAST_TOGETHER) & (dice >= _LEAST_DICE) & (share >= _LEAST_SHARE)
    example = np.unique(term, return_index=True)[1][both.row[kept]]
    return _uses(foreign, first[example], stop[example], both.col[kept], CARRIED, np.sqrt(dice * share)[kept])


def _meanings(glossary: EntityStore, store: EntityStore) -> np.ndarray:
    """The one word that each entry stands for in context: the commonest of its surest translations."""
    cells = glossary.counts("names").cells(np.arange(glossary.lexicon("names").size))
    word = cells.indices // KINDS
    order = np.lexsort((-store.array("words.total")[word], -cells.data, cells.row))
    best = order[(rank_in_group(cells.row[order]) == 0) & (cells.data[order] > 0.5)]
    meaning = np.full(len(cells.indptr) - 1, -1, np.int32)
    meaning[cells.row[best]] = word[best]
    return meaning
