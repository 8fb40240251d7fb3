"""A learned scorer of antecedents. Words enter through the store's word space, so it serves any language.

It is a ranker like the linker's: each mention chooses among earlier ones, or none.
"""

import numpy as np

from kgemb.entity_store.counts import shared_cells
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import HINT_KINDS, Words
from kgemb.features.bags import Bag, distinct
from kgemb.features.cooccurrence import rank_in_group
from kgemb.features.phrases import DEFINITE, INDEFINITE
from kgemb.features.spans import at_token
from kgemb.features.tokens import SENTENCE, span_keys
from kgemb.linker.coreference.mentions import HE, IT, NAME, NOMINAL, PHRASE, SHE, SPEAKER, THEY, Mentions
from kgemb.linker.coreference.senses import likeliest_entities
from kgemb.linker.products import dots
from kgemb.linker.ranker import SCREEN_WIDTH, Ranker, probabilities
from kgemb.linker.text import Text

_RECENT, _NEGLIGIBLE = 24, 0.005


def group(
    text: Text, mentions: Mentions, by_rules: np.ndarray, heads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each mention's cluster, and each cluster's head. The last two arguments are what the rules gave."""
    size, (mention, earlier) = len(by_rules), candidates(mentions, by_rules)
    offsets, scorer = mention.searchsorted(np.arange(size + 1)), Ranker(**text.store.arrays("coreference"))
    chance = probabilities(
        scorer.scores(features(text, mentions, by_rules, mention, earlier), offsets), offsets
    )
    likely = chance > _NEGLIGIBLE
    bounds = mention[likely].searchsorted(np.arange(size + 1)).tolist()
    cells = list(zip(earlier[likely].tolist(), chance[likely].tolist(), strict=True))
    # "Boeing" and "Boeing 787" must not be linked as one, so names that the rules keep apart stay apart.
    root, name = list(range(size)), np.where(mentions.kind == NAME, by_rules, -1).tolist()
    bearer: dict[int, int] = {}
    for index, alone in enumerate((1 - np.bincount(mention, chance, size)).tolist()):
        sums = {index: alone}
        for other, value in cells[bounds[index] : bounds[index + 1]]:
            if name[index] < 0 or name[root[other]] < 0:
                sums[root[other]] = sums.get(root[other], 0) + value
        root[index] = max(sums, key=sums.__getitem__)
        if name[index] >= 0 and mentions.twin[index] == index:
            root[index] = bearer.setdefault(name[index], root[index])
            name[root[index]] = name[index]
    of_mention = distinct(np.array(root, np.int64)[mentions.twin])[1]
    twinned, led = mentions.twin != np.arange(size), np.isin(np.arange(size), heads)
    order = np.lexsort((~led, np.minimum(mentions.kind, HE), twinned, of_mention))
    return of_mention, order[rank_in_group(of_mention[order]) == 0]


def candidates(mentions: Mentions, by_rules: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a mention and an earlier one: a recent one, or the latest that is like it in some way."""
    free = np.flatnonzero(mentions.twin == np.arange(len(by_rules)))
    pairs = [(free[step:] << 32) + free[:-step] for step in range(1, min(_RECENT + 1, len(free)))]
    first, last = _outer_words(mentions)
    for keys in (mentions.key, mentions.home_noun, first, last, by_rules):
        for chosen in (free, free[mentions.kind[free] <= NOMINAL]):
            order = chosen[np.argsort(keys[chosen], kind="stable")]
            pairs.append(((order[1:] << 32) + order[:-1])[keys[order[1:]] == keys[order[:-1]]])
    mention, earlier = np.divmod(np.unique(np.concatenate(pairs)), 1 << 32)
    numbers: dict[object, int] = {}
    constraint = np.array([numbers.setdefault(c, len(numbers)) for c in mentions.constraints], np.int64)
    kept = (mentions.document[mention] == mentions.document[earlier]) & (
        constraint[mention] == constraint[earlier]
    )
    return mention[kept], earlier[kept]


def _outer_words(mentions: Mentions) -> tuple[np.ndarray, np.ndarray]:
    """The first and last word of each head name, or else the noun."""
    phrases, keys = mentions.phrases, mentions.surface.key
    named = phrases.name_stop > phrases.name_first
    first, last = (
        np.where(named, at_token(keys, t), mentions.noun) for t in (phrases.name_first, phrases.name_stop - 1)
    )
    return first, last


def features(
    text: Text, m: Mentions, by_rules: np.ndarray, this: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """(pairs, SCREEN_WIDTH). The spare columns hold the antecedent's place in the word space."""
    store, size, kind, (first, last) = text.store, len(m.kind), m.kind, _outer_words(m)
    word = Words.of(store, m.surface).word
    bag = text.word_bag(m.surface.owners(), word, size)
    entity = _likeliest(store, m)
    phrase, noun = unit(text.embed_words(bag)), unit(store.space("words_basis").take(m.meaning))
    known = unit(store.space("words").take(entity))
    sentence = at_token(np.cumsum(text.tokens.gap == SENTENCE), m.spans.first)
    nouns = np.flatnonzero(m.meaning >= 0).repeat(HINT_KINDS)
    hints = Bag.of(nouns, m.meaning[nouns] * HINT_KINDS + np.arange(len(nouns)) % HINT_KINDS, size)
    hinted = np.bincount(
        shared_cells(store.counts("hints"), entity[other], hints, this).pair, minlength=len(this)
    )
    words = [frozenset(some) for some in m.words]
    shared = np.array([len(words[a] & words[b]) for a, b in zip(this.tolist(), other.tolist(), strict=True)])
    length, pronoun = np.array(list(map(len, words))).clip(1), kind >= HE
    gendered = ((kind == HE) | (kind == SHE)) & (not m.wording.things_have_gender)
    plural = np.where((kind >= HE) & (kind < SPEAKER), kind == THEY, m.plural)
    density = np.bincount(m.document)[m.document] / (np.diff(text.tokens.offsets)[m.document] + 1)

    def same(values: np.ndarray) -> np.ndarray:
        return values[this] == values[other]

    content = ~pronoun[this] & ~pronoun[other]
    own = [
        kind == NAME,
        kind == PHRASE,
        kind == NOMINAL,
        gendered,
        (kind == IT) & ~m.unmarked,
        kind >= SPEAKER,
    ]
    own += [m.person, plural, m.phrases.opener & INDEFINITE > 0, np.log1p(length) / 2]
    columns = [values[side] for values in own for side in (this, other)]
    columns += [
        (m.phrases.opener & DEFINITE > 0)[this],
        pronoun[this],
        np.sqrt(density[this]) * 2,
        m.opens[other],
        np.log1p(np.bincount(m.twin, minlength=size)[other] + rank_in_group(by_rules)[other]) / 3,
        np.log(this - other) / 3,
        np.log1p(np.abs(sentence[this] - sentence[other])) / 2,
        m.spans.first[this] < m.spans.stop[other],
        same(by_rules),
        same(m.key) & content,
        same(m.home_noun) & content,
        same(first) & content,
        same(last) & content,
        same(kind) & pronoun[this],
        same(plural) | m.unmarked[this] | m.unmarked[other],
        (m.acronym[this] == m.key[other]) | (m.acronym[other] == m.key[this]),
        shared / length[this] * content,
        shared / length[other] * content,
        same(entity) & (entity[this] >= 0),
        entity[other] >= 0,
        hinted > 0,
        dots(phrase, this, phrase, other),
        dots(noun, this, noun, other),
        dots(noun, this, known, other),
        dots(known, this, known, other),
    ]
    block = np.zeros((len(this), SCREEN_WIDTH), np.float32)
    block[:, : len(columns)] = np.array(columns, np.float32).T
    place = np.where(known.any(axis=1, keepdims=True), known, noun)[:, : SCREEN_WIDTH - len(columns)]
    block[:, len(columns) :][:, : place.shape[1]] = 3 * place[other]
    return block


def _likeliest(store: EntityStore, mentions: Mentions) -> np.ndarray:
    """The entity that each name is most often used for, or -1."""
    phrases, lexicon = mentions.phrases, store.lexicon("names")
    name = lexicon.find(mentions.key)
    inner = lexicon.find(span_keys(mentions.surface, phrases.name_first, phrases.name_stop)[0])
    return likeliest_entities(store, np.where(mentions.kind == NAME, np.where(name >= 0, name, inner), -1))
