"""The ways to read a foreign mention as a name: as it stands, in part, translated or romanised."""

from typing import NamedTuple

import numpy as np
from anyascii import anyascii

from kgemb.entity_store.languages import LanguageView
from kgemb.entity_store.words import Words
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.phrases import Phrases
from kgemb.features.spans import count_in
from kgemb.features.tokens import LOWER, Tokens, span_keys, tokenize
from kgemb.features.wording import wording_of
from kgemb.linker.foreign import encoded
from kgemb.linker.foreign.alignment import MAX_TOKENS
from kgemb.linker.foreign.sounds import FIRST_FOREIGN
from kgemb.linker.foreign.translations import Translator

# What it costs to drop a determiner or clause, to keep only the head name, and to take a false friend.
_TRIMMED, _HEAD_NAME, _FALSE_FRIEND = 0.3, 1.5, 1.0
# What it costs to romanise, to go by a spelling that only fits, and to be no name at all.
_ROMANISED, _ALIGNED, _NO_NAME = 2.0, 0.3, 2.0
_MOST_NAMES, _MOST_LOOSE, _MOST_ALIGNED = 4, 2, 10
# The encoder speaks for a translation above this cosine, and against it below.
_USUAL_COSINE, _ENCODER_WEIGHT = 0.7, 7.0


class Readings(NamedTuple):
    """A cost is about the negative log of the chance that the reading is right."""

    cluster: np.ndarray
    tokens: Tokens
    cost: np.ndarray

    def where(self, chosen: np.ndarray) -> "Readings":
        return Readings(self.cluster[chosen], self.tokens.selected(chosen), self.cost[chosen])

    def followed_by(self, other: "Readings") -> "Readings":
        tokens = self.tokens.followed_by(other.tokens)
        return Readings(np.append(self.cluster, other.cluster), tokens, np.append(self.cost, other.cost))

    @property
    def keys(self) -> np.ndarray:
        return span_keys(self.tokens, self.tokens.offsets[:-1], self.tokens.offsets[1:])[0]

    def best(self, most: int) -> "Readings":
        """Each cluster's cheapest few, each name once."""
        order = np.argsort(self.cost, kind="stable")
        order = order[rank_in_group((self.keys + self.cluster.astype(np.uint64))[order]) == 0]
        return self.where(order[rank_in_group(self.cluster[order]) < most])


def as_written(store: LanguageView, surface: Tokens, asked: np.ndarray) -> Readings:
    """Each whole mention, in order. Then asked ones without what stands around them, and their head names."""
    clusters, begin, end = np.arange(len(asked)), surface.offsets[:-1], surface.offsets[1:]
    phrases = Phrases.of(surface, wording_of(store.facts["lang"]), np.zeros(len(asked), bool))
    trimmed = asked & (phrases.stop - phrases.first < end - begin)
    length = phrases.name_stop - phrases.name_first
    named = asked & (length > 0) & (length < phrases.stop - phrases.first)
    first = np.concatenate([begin, phrases.first[trimmed], phrases.name_first[named]])
    stop = np.concatenate([end, phrases.stop[trimmed], phrases.name_stop[named]])
    return Readings(
        np.concatenate([clusters, clusters[trimmed], clusters[named]]),
        surface.spans(first, np.minimum(stop, first + MAX_TOKENS - 1)),
        np.repeat([0, _TRIMMED, _HEAD_NAME], [len(asked), trimmed.sum(), named.sum()]),
    )


def in_home_language(
    store: LanguageView, written: Readings, asked: np.ndarray, titled: np.ndarray
) -> Readings:
    """What to look up among the home names. `titled` flags the clusters that the language has a name for."""
    tokens, spaced = written.tokens, wording_of(store.facts["lang"]).spaced
    first, stop, words = tokens.offsets[:-1], tokens.offsets[1:], Words.of(store, tokens).word
    # "pain" is French before it is English, but a name is mostly the same in both.
    changed = (words != store.lexicon("words").find(tokens.key)) & (words >= 0) & (tokens.case == LOWER)
    verbatim = written._replace(cost=written.cost + _FALSE_FRIEND * (count_in(changed, first, stop) > 0))
    spelt = np.flatnonzero(_in_other_script(tokens) & asked[written.cluster])
    texts = [anyascii(text) for text in tokens.texts(spelt)]
    romanised = Readings(
        written.cluster[spelt], tokenize([*map(str.title, texts)]), written.cost[spelt] + _ROMANISED
    )
    names = written.where(np.flatnonzero(asked[written.cluster]))
    # The encoder is slow, and is spared what has a name as it stands.
    named = np.bincount(names.cluster, store.home.lexicon("names").find(names.keys) >= 0, len(asked)) > 0
    translator = Translator(
        store, names.tokens, ~(titled | named)[names.cluster] & bool(store.language.get("encoder"))
    )
    name, texts, cost = translator.literal()
    literal = Readings(names.cluster[name], tokenize(texts), names.cost[name] + cost)
    plain = verbatim.followed_by(romanised).followed_by(literal)
    known = store.home.lexicon("names").find(plain.keys) >= 0
    exact = plain.where(np.flatnonzero(known)).followed_by(_aligned(store, names, translator))
    # What is no name may yet be spelt like one, or hold one.
    loose = plain.where(np.flatnonzero(~known & spaced & ~_in_other_script(plain.tokens)))
    return exact.best(_MOST_NAMES).followed_by(loose._replace(cost=loose.cost + _NO_NAME).best(_MOST_LOOSE))


def _in_other_script(tokens: Tokens) -> np.ndarray:
    bounds = tokens.letter_offsets[tokens.offsets]
    return count_in(tokens.letters >= FIRST_FOREIGN, bounds[:-1], bounds[1:]) > 0


def _aligned(store: LanguageView, names: Readings, translator: Translator) -> Readings:
    name, spelling = translator.shortlists()
    cost, length = translator.costs(name, spelling)
    order = np.argsort(cost, kind="stable")
    order = order[rank_in_group(name[order]) < 2 * _MOST_ALIGNED]
    begin = store.spellings.offsets[spelling[order]]
    found = Readings(name[order], store.spellings.spans(begin, begin + length[order]), cost[order]).best(
        _MOST_ALIGNED
    )
    judged = np.flatnonzero(translator.encode[found.cluster])
    cosines = encoded.cosines(store, names.tokens, found.cluster[judged], found.tokens.selected(judged))
    found.cost[judged] += _ENCODER_WEIGHT * (_USUAL_COSINE - cosines)
    return found._replace(
        cluster=names.cluster[found.cluster], cost=names.cost[found.cluster] + found.cost + _ALIGNED
    )
