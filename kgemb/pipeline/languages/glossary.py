"""What each foreign word or phrase may mean: from a dictionary, and from the words that titles share."""

from collections.abc import Sequence

import numpy as np

from kgemb.corpus.bilingual import Title
from kgemb.corpus.problems import warn
from kgemb.entity_store import names
from kgemb.entity_store.names import KINDS, NameUses
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import IN_PHRASE, SUGGESTED, TRANSLATES, Words
from kgemb.errors import KgembError
from kgemb.features.bags import distinct
from kgemb.features.cooccurrence import rank_in_group, tally
from kgemb.features.tokens import CASELESS, SPACE, Tokens, span_keys, string_keys, tokenize

_LONGEST_TERM, _LONGEST_PHRASE = 5, 3
_LEAST_TOGETHER, _LEAST_WEIGHT = 2, 0.06
_TITLE_WEIGHT = 0.8

Sides = tuple[Tokens, Tokens]  # Foreign strings, and beside each its translation.


def oriented(store: EntityStore, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """The dictionary with the foreign side first, whichever way round it was written."""
    if not pairs:
        raise KgembError("The dictionary is empty. Give a word and its translation in each row.")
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
    glossary: EntityStore, store: EntityStore, dictionary: Sides, titles: Sides, spaced: bool
) -> EntityStore:
    """Enter translations as names whose entities are the store's words. Weights run from 0 to 1."""
    parts = [
        _from_entries(store, *dictionary, 1),
        _from_entries(store, _bare(titles[0]), _bare(titles[1]), _TITLE_WEIGHT),
        _from_shared_words(store, *titles, _LONGEST_TERM, _LEAST_TOGETHER),
    ]
    if not spaced:  # Its characters have meanings of their own.
        parts.append(_from_shared_words(store, *dictionary, 1, 1))
    uses = NameUses.join(parts)
    # An entry has one row, however it is capitalised. Entered as its own form, it would count twice.
    glossary = names.with_names(glossary, uses._replace(form=uses.name, weight=uses.weight / 2))
    return glossary.changed(
        {"names.meaning": _meanings(glossary, store), "names.mentions": None, "entities.links": None}
    )


def title_pairs(store: EntityStore, titles: Sequence[Title], rows: np.ndarray) -> Sides:
    """Titles in both languages. Those of entities that the store lacks teach words just as well."""
    pairs = {
        (title.name, store.entities.names[row] if row >= 0 else title.ids[-1]): None
        for title, row in zip(titles, rows.tolist(), strict=True)
        if not title.alias
    }
    return sides_of(list(pairs))


def sides_of(pairs: Sequence[tuple[str, str]]) -> Sides:
    return tokenize([pair[0] for pair in pairs]), tokenize([pair[1] for pair in pairs])


def _uses(
    tokens: Tokens,
    first: np.ndarray,
    stop: np.ndarray,
    word: np.ndarray,
    kind: np.ndarray | int,
    weight: np.ndarray,
) -> NameUses:
    uses = NameUses.of(tokens, first, stop, word, 0)
    uses.kind[:], uses.weight[:] = kind, weight
    return uses.where(np.unique(uses.name + word.astype(np.uint64), return_index=True)[1])


def _from_entries(store: EntityStore, foreign: Tokens, home: Tokens, weight: float) -> NameUses:
    """Each foreign string means all the words of its counterpart, also inside a longer name."""
    pair, length = home.owners(), np.diff(home.offsets)[home.owners()]
    word = np.where(length == 1, store.lexicon("words").find(home.key), Words.of(store, home).word)
    word[length > _LONGEST_PHRASE] = -1
    kind = np.where(np.bincount(pair, word >= 0)[pair] > 1, IN_PHRASE, TRANSLATES)
    return _uses(
        foreign, foreign.offsets[pair], foreign.offsets[pair + 1], word, kind, np.full(len(pair), weight)
    )


def _bare(titles: Tokens) -> Tokens:
    return titles.spans(titles.offsets[:-1], names.bare_stops(titles))


def _from_shared_words(
    store: EntityStore, foreign: Tokens, home: Tokens, longest: int, least: int
) -> NameUses:
    """Terms and words that turn up in the same pairs. Unspaced terms have up to `longest` characters."""
    first = np.arange(len(foreign.key)).repeat(longest)
    stop = first + np.tile(np.arange(1, longest + 1), len(foreign.key))
    parted = (foreign.gap >= SPACE) | (foreign.case != CASELESS) | foreign.numeric
    parted[1:] |= parted[:-1] & (foreign.case[:-1] != CASELESS) | (foreign.start[1:] != foreign.end[:-1])
    breaks = np.cumsum(np.append(parted, [True] * longest))
    whole = breaks[stop - 1] == breaks[first]
    first, stop = first[whole], stop[whole]
    keys, term = distinct(span_keys(foreign, first, stop)[0])
    size, word = len(home.offsets) - 1, store.lexicon("words").find(home.key)
    terms = tally(term, foreign.owners()[first], (len(keys), size)).sign()
    words = tally(home.owners()[word >= 0], word[word >= 0], (size, store.lexicon("words").size)).sign()
    both = (terms @ words).tocoo()
    of_term, of_word = terms.sum(axis=1)[both.row], words.sum(axis=0)[both.col]
    weight = both.data * np.sqrt(2 / (of_term + of_word + 1) / (of_term + 1))
    kept = (both.data >= least) & (weight >= _LEAST_WEIGHT)
    example = np.unique(term, return_index=True)[1][both.row[kept]]
    first, stop, word, weight = first[example], stop[example], both.col[kept], weight[kept]
    # A piece of a term that fits the word about as well is no term itself.
    own, long = span_keys(foreign, first, stop)[0] + word.astype(np.uint64), np.flatnonzero(stop - first > 1)
    order, piece = own.argsort(), np.zeros(len(own), bool)
    for low, high in ((first[long] + 1, stop[long]), (first[long], stop[long] - 1)):
        wanted = span_keys(foreign, low, high)[0] + word[long].astype(np.uint64)
        found = order[own.searchsorted(wanted, sorter=order).clip(max=len(own) - 1)]
        piece[found[(own[found] == wanted) & (weight[long] >= 0.95 * weight[found])]] = True
    return _uses(foreign, first[~piece], stop[~piece], word[~piece], SUGGESTED, weight[~piece])


def _meanings(glossary: EntityStore, store: EntityStore) -> np.ndarray:
    """The one word that each entry stands for in context: the commonest of its surest translations."""
    cells = glossary.counts("names").cells(np.arange(glossary.lexicon("names").size))
    word, kind = np.divmod(cells.indices, KINDS)
    weight = cells.data * (kind != IN_PHRASE)
    order = np.lexsort((-store.array("words.total")[word], -weight, cells.row))
    best = order[(rank_in_group(cells.row[order]) == 0) & (weight[order] > 0.5)]
    meaning = np.full(len(cells.indptr) - 1, -1, np.int32)
    meaning[cells.row[best]] = word[best]
    return meaning
