"""The store's vocabulary: how often each word occurs, and how often with a capital."""

from collections import Counter
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.names import Matches, added, longest_first, match_names
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import slots_of
from kgemb.features.spans import among
from kgemb.features.tokens import CAPITALISED, CASELESS, LOWER, SENTENCE, UPPER, Tokens, ranges, string_keys
from kgemb.features.wording import FUNCTION_LISTS, PRONOUN_LISTS, language_code, wording_of

# Words above this share of the text, such as "the" and "of", say nothing about a subject.
_STOP_SHARE, _STOP_COUNT = 0.002, 200
_PRUNE_FROM = 3_000_000
# A foreign word that was seen this often has figures of its own, in place of its translation's.
_TRUSTED = 5
# A hint at an entity's kind is a word in one of these places. Its column is `word * HINT_KINDS + place`.
OPENS_NAME, CLOSES_NAME, DESCRIBES = range(3)
HINT_KINDS = 3
# A glossary's word is a whole translation, or one word of a longer one, or one that titles suggest.
TRANSLATES, IN_PHRASE, SUGGESTED = range(3)


class WordCounts(NamedTuple):
    """`capital` counts only uses inside a sentence, where a capital marks a name."""

    total: Counter[str]
    lower: Counter[str]
    capital: Counter[str]

    @classmethod
    def empty(cls) -> "WordCounts":
        return cls(Counter(), Counter(), Counter())

    @classmethod
    def of(cls, tokens: Tokens, weight: int = 1) -> "WordCounts":
        _, first, word = np.unique(tokens.key, return_index=True, return_inverse=True)
        texts = tokens.spell(first)
        capital = ((tokens.case == CAPITALISED) | (tokens.case == UPPER)) & (tokens.gap != SENTENCE)
        counts = (np.bincount(word[chosen]) * weight for chosen in (..., tokens.case == LOWER, capital))
        return cls(*(Counter({t: n for t, n in zip(texts, c.tolist(), strict=False) if n}) for c in counts))

    @classmethod
    def background(cls, lang: str) -> "WordCounts":
        """General text, so that even a store of twenty entities knows which words are common."""
        path = files("kgemb.features") / "background" / f"{language_code(lang)}.tsv"
        rows = (
            [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]] if path.is_file() else []
        )
        return cls(*(Counter({row[0]: int(row[column]) for row in rows}) for column in (1, 2, 3)))

    def update(self, other: "WordCounts") -> None:
        for mine, theirs in zip(self, other, strict=True):
            mine.update(theirs)


def with_words(store: EntityStore, counts: WordCounts) -> EntityStore:
    """Count these words in. A large corpus leaves out those that it has only once."""
    least = 2 if counts.total.total() > _PRUNE_FROM else 1
    texts = [text for text, count in counts.total.most_common() if count >= least]
    keys = string_keys(texts)
    lexicon = store.lexicon("words").extended(keys, lambda new: [texts[index] for index in new])
    words = lexicon.find(keys)
    sums = {
        f"words.{name}": added(
            store.array(f"words.{name}"), words, np.array([counter[t] for t in texts], float)
        )
        for name, counter in counts._asdict().items()
    }
    seen = store.facts.get("words_seen", 0) + counts.total.total()
    return store.changed({"lexicon.words": lexicon, **sums}, words_seen=seen)


class Words(NamedTuple):
    """What the store knows of each token of a text."""

    word: np.ndarray  # -1 for unknown words and for stop words.
    share: np.ndarray  # Of all running text.
    lower_share: np.ndarray  # Near 1 for "city", near 0 for "Seattle", 0 for unknown words.

    @classmethod
    def of(cls, store: EntityStore, tokens: Tokens) -> "Words":
        if isinstance(store, LanguageView):
            return _translated(store, tokens)
        return cls.numbered(store, store.lexicon("words").find(tokens.key))

    @classmethod
    def numbered(cls, store: EntityStore, word: np.ndarray) -> "Words":
        total, lower, capital = (values_at(store.array(f"words.{name}"), word) for name in WordCounts._fields)
        share = total / max(store.facts.get("words_seen", 0), 1)
        stop = (share > _STOP_SHARE) & (total > _STOP_COUNT)
        return cls(np.where(stop, -1, word), share, lower / (lower + capital + 1))


def meanings(glossary: EntityStore, keys: np.ndarray) -> np.ndarray:
    """The home word that each of these foreign words stands for, or -1."""
    return slots_of(glossary.array("names.meaning", np.int32), glossary.lexicon("names").find(keys))


def glossed(glossary: EntityStore, tokens: Tokens) -> Matches:
    """The text cut into the longest entries that have a meaning. This is what finds words in Chinese."""
    found = match_names(glossary, tokens)
    meant = np.flatnonzero(glossary.array("names.meaning", np.int32)[found.name] >= 0)
    kept = meant[longest_first(found.first[meant], found.stop[meant], np.zeros(len(tokens.key), bool))]
    return Matches(*(field[kept] for field in found))


def _translated(store: LanguageView, tokens: Tokens) -> Words:
    """A word stands for its translation, or else for its mapped vector, or else for a word spelt like it."""
    glossary, vocabulary = store.glossary, store.lexicon("words")
    word, entry = vocabulary.find(tokens.key), glossary.lexicon("words").find(tokens.key)
    first, stop, name, _ = glossed(glossary, tokens)
    inside = ranges(first, stop)[1]
    word[inside] = glossary.array("names.meaning", np.int32)[name].repeat(stop - first)
    (word, share, lower_share), own = Words.numbered(store, word), Words.numbered(glossary, entry)
    mapped = slots_of(glossary.space("words_basis").slots, entry)
    word = np.where(mapped >= 0, vocabulary.size + mapped, word).astype(np.int32)
    heads = word[first]
    word[inside] = -1
    word[first] = heads
    counted = (values_at(glossary.array("words.total"), entry) >= _TRUSTED) & (tokens.case != CASELESS)
    share, lower_share = np.where(counted, own.share, share), np.where(counted, own.lower_share, lower_share)
    small = among(tokens.key, wording_of(store.facts["lang"]).keys(*FUNCTION_LISTS, *PRONOUN_LISTS))
    small[first[stop - first > 1]] = False
    word[small | (counted & (own.word < 0))] = -1
    return Words(word, np.maximum(share, small * _STOP_SHARE), np.maximum(lower_share, small * 0.95))


def written(store: EntityStore, words: np.ndarray, capital: np.ndarray | bool = False) -> list[str]:
    """The words as they mostly stand inside a sentence, or with a capital where that is asked for."""
    capitals = (capital | (Words.numbered(store, words).lower_share < 0.5)).tolist()
    texts = store.lexicon("words").spell(words)
    return [text.capitalize() if flag else text for text, flag in zip(texts, capitals, strict=True)]


def word_shares(store: EntityStore, words: np.ndarray) -> np.ndarray:
    return store.array("words.total")[words] / max(store.facts.get("words_seen", 0), 1)


def idf(store: EntityStore, words: np.ndarray) -> np.ndarray:
    """Near 0 for the commonest content words, and 1 for rare ones."""
    return np.clip(np.log(0.004 / word_shares(store, words)) / 7, 0.05, 1).astype(np.float32)
