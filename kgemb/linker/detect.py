"""Find mentions: the store's names where they are likely to be meant, and names that only NER sees."""

from collections.abc import Callable

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.names import covered, longest_first
from kgemb.entity_store.store import EntityStore
from kgemb.features.sentences import cut_sentences
from kgemb.features.spans import Spans, among, count_in, is_pronoun, may_name
from kgemb.features.tokens import CAPITALISED, CASELESS, LOWER, SENTENCE, SPACE
from kgemb.features.trees import Names
from kgemb.linker.foreign.shapes import shaped_names
from kgemb.linker.text import Text

# The least link probability of a mention with a capital, and of one without.
NAME_THRESHOLD, PHRASE_THRESHOLD = 0.08, 0.55
CONTEXT_THRESHOLD = 0.15
# A word that is written small this often is an everyday word, whatever else it may name.
_EVERYDAY_SHARE = 2e-6


def link_probability(
    store: EntityStore, names: np.ndarray, expected: np.ndarray | float, least: np.ndarray | float = 0
) -> np.ndarray:
    """How often each name is a mention where it occurs, smoothed towards `expected`.

    `least` is a floor on its occurrences, which are not counted in text that came before the name.
    """
    mentions = values_at(store.array("names.mentions"), names)
    return (mentions + 2 * expected) / (
        np.maximum(values_at(store.array("names.occurrences"), names), np.maximum(mentions, least)) + 2
    )


def _name_probabilities(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """For each match of a name, the chance that it is a mention, and whether it has a telling capital."""
    tokens, words, (first, stop, name, form) = text.tokens, text.words, text.matches
    opens = (tokens.gap == SENTENCE) & (tokens.case == CAPITALISED)
    everyday = words.share * words.lower_share > _EVERYDAY_SHARE
    ordinary = (
        np.where(opens, words.lower_share > 0.5, ~text.capital & everyday)
        | (words.word < 0) & everyday & ~text.capital
    )
    named = count_in(may_name(tokens) & ~ordinary, first, stop) > 0
    figures = tokens.numeric & (tokens.case == CASELESS)
    telling = count_in(~ordinary & ~figures, first, stop) > 0
    length, content = stop - first, count_in((words.word >= 0) | ~everyday, first, stop)
    # With no corpus to ask, a name is meant unless it is made of everyday words and written another way.
    expected = np.where(telling | (content >= 2) | ((form >= 0) & (content > 0)), 0.6, 0.0)
    # One character is mostly part of a word.
    expected[(length == 1) & (tokens.case[first] == CASELESS) & (not text.wording.spaced)] = 0
    small_word = (length == 1) & (tokens.case[first] == LOWER)
    least = small_word * (words.share * words.lower_share)[first] * text.store.facts.get("words_labelled", 0)
    probability = link_probability(text.store, np.where(form >= 0, form, name), expected, least / 2)
    unlike = (form < 0) & ~telling & (tokens.case[first] == LOWER) & (content < 2)
    dates = count_in(figures | among(tokens.key, text.wording.keys("calendar")), first, stop) == length
    short_number = dates & (tokens.letter_offsets[stop] - tokens.letter_offsets[first] < 5)
    letter = (tokens.letter_offsets[stop] - tokens.letter_offsets[first] == 1) & (
        tokens.case[first] != CASELESS
    )
    probability[
        unlike | short_number | letter | is_pronoun(tokens, first, stop, text.store.facts["lang"])
    ] = 0
    return probability, named & ~dates


def known_names(text: Text, taken: np.ndarray, name_threshold: float, phrase_threshold: float) -> Spans:
    """The store's names in the text, longest first, outside the `taken` tokens."""
    text.name_odds = text.name_odds or _name_probabilities(text)
    probability, named = text.name_odds
    likely = probability >= np.where(named, name_threshold, phrase_threshold)
    first, stop = text.matches.first[likely], text.matches.stop[likely]
    kept = longest_first(first, stop, taken.copy())
    return Spans.over(text.tokens, first[kept], stop[kept])


def context_mentions(text: Text, spans: Spans) -> Spans:
    """Names around the mentions that were asked for. They are linked only to inform those."""
    taken = covered(spans.first, spans.stop, len(text.capital))
    taken |= (np.bincount(spans.document, minlength=len(text.documents)) == 0)[text.tokens.owners()]
    return known_names(text, taken, CONTEXT_THRESHOLD, PHRASE_THRESHOLD)


def find_mentions(text: Text, wanted: np.ndarray, recognise: Callable[[list[str]], Names] | None) -> Spans:
    """The mentions in the `wanted` documents. NER reads only sentences that names leave unexplained."""
    tokens, skipped = text.tokens, ~wanted[text.tokens.owners()]
    known = known_names(text, skipped, NAME_THRESHOLD, PHRASE_THRESHOLD)
    inside = covered(known.first, known.stop, len(skipped))
    proper = text.capital & ~skipped & (text.words.lower_share < np.where(tokens.gap == SENTENCE, 0.3, 0.98))
    proper &= ~among(tokens.key, text.wording.keys("calendar")) & (np.diff(tokens.letter_offsets) > 1)
    if not text.wording.spaced:
        proper = may_name(tokens) & ~skipped
    if not text.wording.spaced or (recognise is None and isinstance(text.store, LanguageView)):
        known = _joined(text, known, *shaped_names(text, proper, text.wording.spaced), skipped)
        inside = covered(known.first, known.stop, len(skipped))
    # Two names side by side may be one that the store lacks, as "Paris Jordan" is neither place.
    adjoining = (known.first[1:] == known.stop[:-1]) & (tokens.gap[known.first[1:]] == SPACE)
    adjoining &= proper[known.first[1:]] & proper[known.stop[:-1] - 1]
    doubtful = np.append(np.flatnonzero(proper & ~inside), known.first[1:][adjoining])
    if recognise is None or not len(doubtful):
        return known
    sentences = cut_sentences(text.documents, tokens, doubtful)
    sentence, start, end, kind = recognise(sentences.texts)
    origin = sentences.origin[sentence]
    first, stop = tokens.locate(sentences.document[sentence], origin + start, origin + end)
    first, stop, person = _trimmed(text, first, stop, kind == "PERSON")
    # A recognised name may swallow whole known names, but not cut one, nor hide one of several words.
    span_of = np.full(len(skipped) + 1, -1)
    span_of[:-1][inside] = np.repeat(np.arange(known.size), known.stop - known.first)
    cuts = (span_of[first] >= 0) & (span_of[first] == span_of[first - 1])
    cuts |= (span_of[stop] >= 0) & (span_of[stop] == span_of[stop - 1])
    long = known.where(known.stop - known.first > 1)
    long_names = covered(long.first, long.stop, len(skipped))
    adds = count_in(proper & ~inside, first, stop) > 0
    useful = ~cuts & (count_in(long_names, first, stop) == 0) & (adds | person)
    return _joined(text, known, first[useful], stop[useful], skipped)


def _joined(text: Text, known: Spans, first: np.ndarray, stop: np.ndarray, skipped: np.ndarray) -> Spans:
    first, stop = np.append(known.first, first), np.append(known.stop, stop)
    kept = np.flatnonzero(longest_first(first, stop, skipped.copy()))
    kept = kept[np.argsort(first[kept])]
    return Spans.over(text.tokens, first[kept], stop[kept])


def _trimmed(text: Text, first: np.ndarray, stop: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, ...]:
    """Without a leading "the" or sentence opener, and without a closing "'s"."""
    first, stop, person = (field[stop > first] for field in (first, stop, person))
    opener = (
        (text.tokens.gap[first] == SENTENCE) & (text.words.lower_share[first] > 0.8) & text.capital[first]
    )
    first = first + ((text.tokens.case[first] == LOWER) | opener)
    stop = stop - (text.tokens.case[stop - 1] == LOWER)
    return tuple(field[stop > first] for field in (first, stop, person))
