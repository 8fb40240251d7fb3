"""What the wording of each mention says about it, in any language that has word lists."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.spellings import acronym_keys
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import Words
from kgemb.features.nicknames import short_names
from kgemb.features.phrases import DEFINITE, Phrases
from kgemb.features.spans import Spans, among, at_token, count_in, has_capital, like_full_name, may_name
from kgemb.features.tokens import SENTENCE, UPPER, Tokens, span_keys, string_keys, word_keys
from kgemb.features.wording import Wording
from kgemb.linker.coreference.pronouns import RELATIVE, SPEAKERS, UNMARKED, pronoun_lists
from kgemb.linker.coreference.senses import is_taken
from kgemb.linker.coreference.twins import twins
from kgemb.linker.detect import link_probability
from kgemb.linker.text import Text

NAME, PHRASE, NOMINAL, HE, SHE, IT, THEY, SPEAKER, HEARER = range(9)
_KINDS = np.array([HE, SHE, IT, THEY, IT, SPEAKER, SPEAKER, HEARER, IT])  # Of each of the pronoun lists.
_POSSESSIVE = word_keys("s")
_LONGEST_NOMINAL = 3


class Mentions(NamedTuple):
    """The core of a mention is the name or phrase that other mentions would repeat."""

    wording: Wording
    spans: Spans
    surface: Tokens
    phrases: Phrases
    constraints: Sequence[Hashable]
    kind: np.ndarray
    key: np.ndarray  # Of the core.
    words: list[tuple[int, ...]]  # Of the core.
    bare: np.ndarray  # Nothing but the core.
    noun: np.ndarray  # The key of the main word,
    meaning: np.ndarray  # and its number among the store's words, or -1.
    acronym: np.ndarray  # What its acronym would be, or 0.
    upper: np.ndarray
    person: np.ndarray
    short: list[Sequence[int]]  # The keys of short names that mean the same.
    plural: np.ndarray
    unmarked: np.ndarray  # A pronoun that tells nothing of its antecedent.
    opens: np.ndarray  # Begins a sentence, as subjects mostly do.
    twin: np.ndarray  # The mention that stands for it, as the sentence's build shows. Mostly itself.
    home_noun: np.ndarray  # The key of the main word in the store's own language.

    @property
    def document(self) -> np.ndarray:
        return self.spans.document


def describe(text: Text, spans: Spans, surface: Tokens, constraints: Sequence[Hashable]) -> Mentions:
    store, begin, end = text.store, surface.offsets[:-1], surface.offsets[1:]
    wording, words = text.wording, Words.of(store, surface)
    worded = end > begin  # A span such as "$" has no token, and must not be read by those of other mentions.
    opens = (at_token(text.tokens.gap, spans.first) == SENTENCE) & worded
    phrases = Phrases.of(surface, wording, opens & (at_token(words.lower_share, begin) > 0.5))
    whole, defined = span_keys(surface, begin, end)[0], phrases.opener & DEFINITE > 0
    pronoun = pronoun_lists(surface, wording)
    # "the chip maker Intel" is Intel, but "The Times" is a name as it stands.
    trimmed = defined & (store.lexicon("names").find(whole) < 0)
    by_name = trimmed & (phrases.name_stop > phrases.name_first) & (phrases.name_stop == phrases.stop)
    first = np.where(by_name, phrases.name_first, np.where(trimmed, phrases.first, begin))
    stop = np.where(trimmed, phrases.stop, end)
    named = count_in(may_name(surface), first, stop) > 0
    if wording.noun_first:  # "rival de Boeing" holds a name, but is none.
        named &= phrases.name_stop > phrases.name_first
    kind = np.where(named, NAME, PHRASE)
    # A noun with more after it, as in "the study of bees", says itself what it means.
    plain = (phrases.head == end) & (count_in(has_capital(surface), np.minimum(begin + 1, end), end) == 0)
    kind[defined & plain & (end - phrases.first < _LONGEST_NOMINAL + 2 * (not wording.spaced))] = NOMINAL
    kind[pronoun >= 0] = _KINDS[pronoun[pronoun >= 0]]
    stop = stop - ((stop - first > 1) & among(at_token(surface.key, stop - 1), _POSSESSIVE) & (kind == NAME))
    key, keys, noun = span_keys(surface, first, stop)[0], surface.key.tolist(), phrases.noun
    if wording.spaced:
        person, short = _people(store, surface, words, first, stop, kind == NAME)
    else:
        person, short = _unspaced_people(text, surface.spans(first, stop), spans.document, key, kind == NAME)
    acronym, letters = acronym_keys(surface, first, stop)
    upper = (at_token(surface.case, first) == UPPER) | (
        surface.letter_offsets[stop] - surface.letter_offsets[first] == letters
    )
    acronym = np.where((kind == NAME) & (letters >= 2 + person) & ~upper & wording.spaced, acronym, 0)
    plural = at_token(
        surface.letters, at_token(surface.letter_offsets, np.minimum(noun + 1, stop)) - 1
    ) == ord("s")
    plural = np.where(
        kind >= SPEAKER, pronoun == SPEAKERS, (plural & worded & ~person) | (phrases.coordinated > 0)
    )
    meaning = at_token(words.word, noun) if wording.spaced else _last_word(words.word, phrases)
    meaning = np.where(worded, meaning, -1)
    home_noun = values_at(store.lexicon("words").keys, meaning)
    noun = worded * (
        at_token(surface.key, noun) if wording.spaced else span_keys(surface, phrases.first, phrases.stop)[0]
    )
    return Mentions(
        wording,
        spans,
        surface,
        phrases,
        constraints,
        kind,
        key,
        [tuple(keys[low:high]) for low, high in zip(first.tolist(), stop.tolist(), strict=True)],
        ~trimmed,
        noun,
        meaning,
        acronym,
        upper,
        person,
        short,
        plural,
        (pronoun == UNMARKED) | (pronoun == RELATIVE),
        opens,
        twins(spans, surface, phrases, constraints, pronoun == RELATIVE, plural, key, acronym),
        np.where(home_noun > 0, home_noun, noun),
    )


def _last_word(word: np.ndarray, phrases: Phrases) -> np.ndarray:
    last = at_token(np.maximum.accumulate(np.where(word >= 0, np.arange(len(word)), -1)), phrases.stop - 1)
    return np.where(last >= phrases.first, at_token(word, last), -1)


def _people(
    store: EntityStore, surface: Tokens, words: Words, first: np.ndarray, stop: np.ndarray, named: np.ndarray
) -> tuple[np.ndarray, list[Sequence[int]]]:
    # "Latin" and "Detroit" are names in their own right, as given names are not.
    alone = store.lexicon("names").find(at_token(surface.key, first))
    stands_alone = (link_probability(store, alone, 0) > 0.1) & (
        values_at(store.array("names.mentions"), alone) > 10
    )
    person = named & like_full_name(surface, words.lower_share, first, stop) & ~stands_alone
    last = at_token(surface.key, stop - 1) * person
    # "India" is not short for "British India".
    return person, [(key,) if key else () for key in (last * ~is_taken(store, last)).tolist()]


def _unspaced_people(
    text: Text, cores: Tokens, document: np.ndarray, key: np.ndarray, named: np.ndarray
) -> tuple[np.ndarray, list[Sequence[int]]]:
    names, titles = cores.texts(np.arange(len(named))), tuple(text.wording.words("titles"))
    forms = [short_names(name, text.wording) if flag else [] for name, flag in zip(names, named, strict=True)]
    owner = np.arange(len(named)).repeat(list(map(len, forms)))
    keys = string_keys([form for some in forms for form in some])
    # 范小姐 is shaped like a full name too. Of two that are each other's short names, the shorter gives way.
    titled = np.array([name.endswith(titles) or len(name) < 3 for name in names], bool)
    is_short = np.isin(key + document.astype(np.uint64), keys + document.astype(np.uint64)[owner]) & titled
    person, short = np.array(list(map(bool, forms)), bool) & ~is_short, [list[int]() for _ in forms]
    # 德里 (Delhi) is not short for 马德里 (Madrid), though 马 is a surname.
    free = person[owner] & ~is_taken(text.store, keys)
    for mention, form in zip(owner[free].tolist(), keys[free].tolist(), strict=True):
        short[mention].append(form)
    return person, [*short]
