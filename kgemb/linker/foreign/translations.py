"""Put foreign names into the home language: word by word, and by the store's spellings that fit them best."""

from functools import cached_property

import numpy as np

from kgemb.entity_store import spellings
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.names import KINDS, bare_stops, match_names
from kgemb.entity_store.words import IN_PHRASE, Words, written
from kgemb.features.spans import among, has_capital
from kgemb.features.tokens import CASELESS, Tokens, cut_keys, tokenize, word_keys
from kgemb.features.wording import FUNCTION_LISTS, wording_of
from kgemb.linker.foreign import alignment, encoded
from kgemb.linker.foreign.alignment import Index, Options
from kgemb.linker.foreign.sounds import transliterations

# Left unmatched, these cost: a function word, a character, a foreign word, and a home word by its rarity.
_SMALL, _CHARACTER, _FOREIGN_WORD, _HOME_WORD, _RARE_WORD = 0.2, 3.2, 5.0, 1.0, 3.0
_SHORT_SHARE, _PAIRED_SHARE = 0.6, 0.9
# What it costs to change a word's number, to cut a letter off it, and to translate a name word by word.
_OTHER_NUMBER, _CUT, _LITERAL, _MOST_LITERAL = 0.5, 0.4, 0.5, 0.8
# A transliteration's cost is for the very spelling, which is more than a translation is asked for.
_SOUND_SHARE = 0.5
# Sure options go before long ones.
_CAUTION = 4
_LONGEST_ENCODED = 3


class Translator:
    """For some names, none longer than `alignment.MAX_TOKENS`."""

    def __init__(self, store: LanguageView, names: Tokens, encode: np.ndarray) -> None:
        """`encode` flags the names that are worth the encoder's time."""
        self.encode = encode
        self.store, self.names, self.wording = store, names, wording_of(store.facts["lang"])
        self.owner, self.words = names.owners(), Words.of(store, names)
        self.small = among(names.key, self.wording.keys(*FUNCTION_LISTS))
        character = (names.case == CASELESS) & ~names.numeric & (not self.wording.spaced)
        unmatched = np.where(self.small, _SMALL, np.where(character, _CHARACTER, _FOREIGN_WORD))
        self._sums = np.append(0, np.cumsum(unmatched))
        self._index = store.cached("alignment", lambda: _index(store))

    @cached_property
    def glosses(self) -> tuple[np.ndarray, ...]:
        """Spans of tokens, as first and stop, each with a home word, its cost and its share of the span."""
        glossary, tokens = self.store.glossary, self.names
        first, stop, entry, _ = match_names(glossary, tokens)
        cost = np.zeros(len(first))
        # A form that the dictionary lacks may be one of its words with an ending. A name takes only an s.
        lacking = np.setdiff1d(np.arange(len(tokens.key)), first[stop - first == 1])
        lacking = lacking[
            ~has_capital(tokens)[lacking]
            | (tokens.letters[tokens.letter_offsets[lacking + 1] - 1] == ord("s"))
        ]
        for cut in (1, 2):
            shorter = glossary.lexicon("names").find(cut_keys(tokens, lacking, cut))
            found, lacking = lacking[shorter >= 0], lacking[shorter < 0]
            first, stop = np.append(first, found), np.append(stop, found + 1)
            entry, cost = (
                np.append(entry, shorter[shorter >= 0]),
                np.append(cost, np.full(len(found), _CUT * cut)),
            )
        cells = glossary.counts("names").cells(entry)
        cost = cost[cells.row] - np.log(np.minimum(cells.data, 1))
        word, kind = np.divmod(cells.indices, KINDS)
        share = np.where(kind == IN_PHRASE, 1 / cells.sums(kind == IN_PHRASE).clip(1)[cells.row], 1)
        return first[cells.row], stop[cells.row], word, cost, share

    def literal(self) -> tuple[np.ndarray, list[str], np.ndarray]:
        """Names, their translations word by word, and the costs. A name that is one entry has several."""
        (first, stop, word, cost, share), offsets = self.glosses, self.names.offsets
        name, capital = self.owner[first], has_capital(self.names)
        whole = (first == offsets[name]) & (stop == offsets[name + 1]) & (cost < _MOST_LITERAL) & (share == 1)
        cells = list(
            zip(
                name[whole], written(self.store, word[whole], capital[first[whole]]), cost[whole], strict=True
            )
        )
        meant = (self.words.word >= 0) & (self.words.word < self.store.lexicon("words").size)
        texts = np.array(self.names.spell(np.arange(len(meant))), object)
        texts[capital] = [text.capitalize() for text in texts[capital]]
        texts[meant] = written(self.store, self.words.word[meant], capital[meant])
        kept = meant | (~self.small & self.wording.spaced) | self.names.numeric
        for number in np.flatnonzero(np.bincount(self.owner[meant], minlength=len(offsets) - 1)):
            words = texts[offsets[number] : offsets[number + 1]][kept[offsets[number] : offsets[number + 1]]]
            orders = [words, words[::-1]][: 1 + self.wording.noun_first] if len(words) > 1 else []
            cells += [(number, " ".join(order), _LITERAL) for order in orders]
        return (
            np.array([c[0] for c in cells], np.int64),
            [c[1] for c in cells],
            np.array([c[2] for c in cells]),
        )

    def shortlists(self) -> tuple[np.ndarray, ...]:
        """Names, and spellings that may translate them."""
        return alignment.shortlists(self._index, *self._options)

    def costs(self, name: np.ndarray, spelling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each name's translation by a spelling, and how many tokens of the spelling that takes."""
        (taken, worth, spare), lengths = alignment.align(self._index, *self._options, name, spelling)
        left = (np.diff(self._sums[self.names.offsets])[name] - worth).clip(0)
        # What is left on both sides may be a translation that the glossary lacks.
        return taken + left + spare - _PAIRED_SHARE * np.minimum(left, spare), lengths

    def _encoded_glosses(self) -> tuple[np.ndarray, ...]:
        longest, tokens = (
            1 if self.wording.spaced else _LONGEST_ENCODED,
            np.flatnonzero(self.encode[self.owner] & ~self.small),
        )
        first, stop = tokens.repeat(longest), (tokens[:, None] + np.arange(1, longest + 1)).ravel()
        fits = stop <= self.names.offsets[self.owner[first] + 1]
        first, stop = first[fits], stop[fits]
        if not len(first):
            return first, stop, first, first, first
        part, word, cosine = encoded.nearest_words(self.store, self.names.spans(first, stop))
        cost = (1 - cosine) * 2 * ((self._sums[stop] - self._sums[first])[part] + 1)
        return first[part], stop[part], word, cost, np.ones(len(part))

    @cached_property
    def _options(self) -> tuple[Options, np.ndarray]:
        first, stop, word, cost, share = map(np.append, self.glosses, self._encoded_glosses())
        texts, itself = self.store.lexicon("words").spell(word), np.arange(len(self.owner))
        other_number = [text.removesuffix("s") if text.endswith("s") else text + "s" for text in texts]
        columns: list[tuple[np.ndarray, ...]] = [
            (itself, itself + 1, self.names.key, alignment.stem_keys(self.names), 0 * itself, 0 * itself + 1)
        ]
        for spelt, extra in ((texts, 0), (other_number, _OTHER_NUMBER)):
            tokens = tokenize([text or "_0" for text in spelt])
            own = tokens.offsets[:-1]
            columns.append(
                (first, stop, tokens.key[own], alignment.stem_keys(tokens)[own], cost + extra, share)
            )
        first, stop, key, cost = transliterations(self.store, self.names)
        columns.append((first, stop, key, key, _SOUND_SHARE * cost, np.ones(len(key))))
        first, stop, key, stem, cost, share = map(np.concatenate, zip(*columns, strict=True))
        worth = self._sums[stop] - self._sums[first]
        order = np.lexsort((_CAUTION * cost - worth, self.owner[first]))
        order = order[(cost < worth)[order]]
        options = Options(
            *(column[order] for column in (self.owner[first], first, stop, key, stem, cost, worth, share))
        )
        return options, self.names.offsets[:-1]


def _index(store: LanguageView) -> Index:
    terms = store.lexicon("terms")
    unmatched = _HOME_WORD + _RARE_WORD * spellings.rarity(store, np.arange(terms.size))
    small = terms.find(np.append(wording_of(store.home.facts["lang"]).keys(*FUNCTION_LISTS), word_keys("s")))
    unmatched[small[small >= 0]] = _SMALL
    owner = store.array("spellings.entity", np.int32)
    spelt = store.spellings
    word = terms.find(spelt.key)
    unmatched[word[(np.diff(spelt.letter_offsets) <= 2) & ~spelt.numeric]] *= _SHORT_SHARE
    sums = np.append(0, np.cumsum(unmatched[word], dtype=float))
    whole = (sums[bare_stops(spelt)] - sums[spelt.offsets[:-1]]).astype(np.float32)
    return Index(spelt, owner, terms.keys, terms.slots, store.counts("terms"), unmatched, whole)
