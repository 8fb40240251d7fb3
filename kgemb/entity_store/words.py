"""The store's vocabulary: how often each word occurs, and how often with a capital."""

from collections import Counter
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from kgemb.entity_store.counts import values_at
from kgemb.entity_store.names import added
from kgemb.entity_store.store import EntityStore
from kgemb.features.tokens import CAPITALISED, LOWER, SENTENCE, UPPER, Tokens, string_keys

# Words above this share of the text, such as "the" and "of", say nothing about a subject.
_STOP_SHARE, _STOP_COUNT = 0.002, 200
_PRUNE_FROM = 3_000_000
# A hint at an entity's kind is a word in one of these places. Its column is `word * HINT_KINDS + place`.
OPENS_NAME, CLOSES_NAME, DESCRIBES = range(3)
HINT_KINDS = 3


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
        path = files("kgemb.features") / "background" / f"{lang}.tsv"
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
        word = store.lexicon("words").find(tokens.key)
        total, lower, capital = (values_at(store.array(f"words.{name}"), word) for name in WordCounts._fields)
        share = total / max(store.facts.get("words_seen", 0), 1)
        word[(share > _STOP_SHARE) & (total > _STOP_COUNT)] = -1
        return cls(word, share, lower / (lower + capital + 1))


def word_shares(store: EntityStore, words: np.ndarray) -> np.ndarray:
    return store.array("words.total")[words] / max(store.facts.get("words_seen", 0), 1)


def idf(store: EntityStore, words: np.ndarray) -> np.ndarray:
    """Near 0 for the commonest content words, and 1 for rare ones."""
    return np.clip(np.log(0.004 / word_shares(store, words)) / 7, 0.05, 1).astype(np.float32)
