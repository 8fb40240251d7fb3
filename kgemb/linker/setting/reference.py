"""Which of the things mentioned so far, in the text, its parents or as its focus, an anaphor points at."""

import numpy as np

from kgemb.entity_store.counts import shared_cells
from kgemb.entity_store.spellings import popularity
from kgemb.entity_store.vectors import unit
from kgemb.entity_store.words import HINT_KINDS, OPENS_NAME
from kgemb.features.bags import Bag, distinct, members
from kgemb.features.spans import at_token, count_in
from kgemb.features.tokens import SENTENCE
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.products import dots
from kgemb.linker.rounds import Ranking
from kgemb.linker.setting.anaphors import IT, NO_ANAPHOR, NOMINAL, THEY
from kgemb.linker.setting.attention import most, over_comment, over_referents, softmax_in
from kgemb.linker.setting.peers import peers_of_focus
from kgemb.linker.setting.pronouns import pronoun_shares
from kgemb.linker.setting.referents import Referents, mentioned, of_foci

WEIGHTS = {
    "pronoun": 3.0,
    "nominal": -0.5,
    "indefinite": -2.0,
    "belief": 1.0,
    "fame": 0.0,
    "named": 1.0,
    "salience": 4.0,
    "salience_share": 0.0,
    "mentions": 1.0,
    "subject_share": 1.0,
    "recency": 0.0,
    "subject": 0.0,
    "leads": 0.0,
    "in_text": 0.0,
    "follows": -1.0,
    "pronoun_fit": 5.0,
    "pronoun_misfit": -4.0,
    "same_pronoun": 1.5,
    "other_pronoun": -2.0,
    "same_noun": 1.5,
    "noun_beside": 1.5,
    "noun_hinted": 3.5,
    "noun_like_hint": 2.0,
    "noun_described": 0.7,
    "noun_near": 2.0,
    "copula": 6.0,
    "apposed": 4.0,
    "like_focus": 12.0,
    "attended": 0.5,
    "attended_words": 1.0,
    "attended_graph": 0.0,
    "comment": 0.5,
}
# Rows of the text's own mentions before and after an anaphor, and the most words between it and its equal.
_BEFORE, _AFTER, _EQUATED_WORDS = 32, 6, 7
_MISFIT = 0.15  # Of the share of the pronoun that fits best.


def score(ranking: Ranking) -> dict[str, np.ndarray]:
    batch = ranking.batch
    kind, noun, indefinite = (field[batch.clusters.head] for field in batch.anaphors)
    clusters = np.flatnonzero(batch.asked & batch.is_anaphor)
    if not len(clusters):
        return {}
    peers, like_focus = peers_of_focus(batch, clusters[kind[clusters] == NOMINAL])
    cluster, rows = _within_reach(ranking, clusters, peers)
    if not ranking.propose((cluster << 32) + rows.entity):
        return {}
    pairs, tokens, size = batch.pairs, batch.text.tokens, len(batch.slot)
    pair, head = pairs.find(cluster, rows.entity), batch.spans.where(batch.clusters.head[cluster])
    origin = tokens.offsets[head.document]
    follows, in_text, is_nominal = rows.start >= head.stop - origin, rows.start >= 0, kind[cluster] == NOMINAL
    # The tokens between the two, for a referent in the text itself.
    low = np.where(follows, head.stop, origin + rows.stop).clip(0)
    high = np.where(follows, origin + rows.start, head.first)
    distance = np.where(follows, high - low, head.first - origin - rows.stop)
    close = in_text & (count_in(np.append(tokens.gap == SENTENCE, True), low, high + 1) == 0)
    equated = close & is_nominal & (distance <= _EQUATED_WORDS)
    # In "X is my favourite" the verb comes soon after the first of the two, and nothing else is mentioned.
    linked = (
        count_in(np.isin(tokens.key, batch.text.wording.keys("copulas")), low, np.minimum(high, low + 3)) > 0
    )
    linked &= equated & (batch.spans.first.searchsorted(low) == batch.spans.first.searchsorted(high))
    copula, apposed = linked / np.float32(1 + distance / 8), equated & (distance == 0)
    follows &= ~(linked | apposed)
    salience = np.bincount(pair, rows.salience(distance) * np.where(follows, 0.2, 1), size)
    nominal = kind[pairs.cluster] == NOMINAL
    shares = pronoun_shares(batch.store, pairs.entity)
    shares[:, :IT] += shares[:, IT, None] * batch.text.wording.things_have_gender / 2
    fit = np.where(kind[pairs.cluster] > THEY, 1, shares[np.arange(size), kind[pairs.cluster].clip(max=THEY)])
    by_pronoun = (rows.anaphor != NO_ANAPHOR) & (rows.anaphor != NOMINAL) & ~is_nominal
    noun, words = batch.surface.offsets[:-1] + noun, batch.words_around()
    noun_key = np.where(is_nominal, at_token(batch.surface.key, noun)[cluster], 1)
    noun_word = np.where(kind == NOMINAL, at_token(batch.surface_words.word, noun), -1)
    nouns = batch.text.word_bag(np.arange(batch.size), noun_word, batch.size)
    noun_vectors, recency = unit(batch.text.embed_words(nouns)), 1 / (1 + distance / 10)
    queries = noun_vectors + 0.5 * unit(batch.text.embed_words(words))
    described = shared_cells(batch.store.counts("profiles"), pairs.entity, nouns, pairs.cluster)

    mentions = np.bincount(pair, rows.mentions * rows.belief, size)

    def best(values: np.ndarray) -> np.ndarray:
        return most(pair, values * rows.belief, size)

    return {
        "pronoun": ~nominal,
        "nominal": nominal,
        "indefinite": nominal & indefinite[pairs.cluster],
        "belief": np.log(most(pair, rows.belief, size)) / 2,
        "fame": np.log1p(popularity(batch.store, pairs.entity)) / 6,
        "named": most(pair, rows.named & (rows.anaphor == NO_ANAPHOR), size),
        "salience": np.log(salience) / 4,
        "salience_share": softmax_in(pairs.cluster, np.log(salience * (fit + 0.01))),
        "mentions": np.log1p(mentions) / 2,
        "subject_share": softmax_in(
            pairs.cluster, 2 * np.log((mentions + 3 * best(rows.leads)) * (fit + 0.01))
        ),
        "recency": best(recency * ~follows),
        "subject": best(recency * rows.opens * ~follows),
        "leads": best(rows.leads),
        "in_text": best(in_text),
        "follows": most(pair, ~follows, size) == 0,
        "pronoun_fit": np.log(fit + 0.003) / 4,
        "pronoun_misfit": fit < _MISFIT * shares.max(axis=1),
        "same_pronoun": best(by_pronoun * (rows.anaphor == kind[cluster]) * np.sqrt(recency)),
        "other_pronoun": best(by_pronoun * (rows.anaphor != kind[cluster])),
        "same_noun": best((rows.words == noun_key[:, None]).any(axis=1)),
        "noun_beside": best((rows.beside == noun_key[:, None]).any(axis=1)),
        **_hints(batch, noun_word, noun_vectors),
        "noun_described": np.bincount(described.pair, minlength=size),
        "noun_near": batch.cosines("words", noun_vectors, pairs.cluster),
        "copula": best(copula * np.where(copula < most(cluster, copula, batch.size)[cluster], 0.3, 1)),
        "apposed": best(apposed),
        "like_focus": most(pairs.find(peers >> 32, peers & 0xFFFFFFFF), like_focus, size),
        **over_referents(batch, Bag.of(pairs.cluster, pairs.entity, batch.size, salience * fit), queries),
        "comment": over_comment(batch, words),
    }


def _within_reach(ranking: Ranking, clusters: np.ndarray, peers: np.ndarray) -> tuple[np.ndarray, Referents]:
    """Each anaphor's referents, with the anaphor's cluster beside each."""
    batch, (mention, own) = ranking.batch, mentioned(ranking.batch, ranking)
    head, document = batch.clusters.head[clusters], batch.cluster_document[clusters]
    at, owner = mention.searchsorted(head), batch.spans.document[mention]
    low = np.maximum(at - _BEFORE, owner.searchsorted(document))
    high = np.minimum(at + _AFTER, owner.searchsorted(document, side="right"))
    which, row = members(low, high)
    spans, other = batch.spans, mention[row]
    apart = (spans.stop[other] <= spans.first[head[which]]) | (spans.first[other] >= spans.stop[head[which]])
    apart &= own.anaphor[row] == NO_ANAPHOR
    which, rows = which[apart], own.where(row[apart])
    if batch.setting.placed.any():
        heir, row = batch.setting.rows_of(document)
        which, rows = np.append(which, heir), Referents.join([rows, batch.setting.referents.where(row)])
    if len(peers):
        faint = of_foci(batch.store, peers & 0xFFFFFFFF, np.full(len(peers), 0.1))
        which, rows = np.append(which, clusters.searchsorted(peers >> 32)), Referents.join([rows, faint])
    permitted = batch.permits((clusters[which] << 32) + rows.entity)
    return clusters[which][permitted], rows.where(permitted)


def _hints(batch: CandidateBatch, noun_word: np.ndarray, noun_vectors: np.ndarray) -> dict[str, np.ndarray]:
    """Whether the store calls each pair's entity by the nominal's noun, or by a word like it."""
    pairs, hints = batch.pairs, batch.store.counts("hints").cells(batch.pairs.entity)
    (word, place), cluster, size = (
        np.divmod(hints.indices, HINT_KINDS),
        pairs.cluster[hints.row],
        len(batch.slot),
    )
    words, local = distinct(word)
    alike = dots(unit(batch.store.space("words_basis").take(words)), local, noun_vectors, cluster)
    return {
        "noun_hinted": most(hints.row, word == noun_word[cluster], size),
        "noun_like_hint": most(hints.row, alike * np.where(place == OPENS_NAME, 0.7, 1), size),
    }
