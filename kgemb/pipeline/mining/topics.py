"""Mine the passages of some names: seed each name's topic model from the store, and run its rounds."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from kgemb.entity_store.counts import MAX_COLUMNS, Counts, lower_bound, row_cells
from kgemb.entity_store.names import TITLE
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.words import word_shares
from kgemb.features.cooccurrence import tally
from kgemb.pipeline.mining.gibbs import Model, Passages, Sample, evidence, gibbs
from kgemb.pipeline.mining.occurrences import KIND_STRENGTH, senses
from kgemb.pipeline.mining.settings import Mining
from kgemb.pipeline.sums import Cells

SEEDS = "seeds"
_MOST_CANDIDATES = 12
# A name's prior over its labels weighs at least as much as this many labelled passages.
_LEAST_LABELS = 50
# "London, Ontario" gets seeds from its full name and "London" never can, so a whole name gets a head start.
_PRIOR_OF_KIND = np.append(KIND_STRENGTH[:TITLE], KIND_STRENGTH[TITLE:] ** 3)
# A round may retrieve at least this many passages of a name, so that a small corpus is read whole.
_LEAST_RETRIEVED = 10
# A word is listed as mined if it has at least this chance of coming from the entity's topic.
_LEAST_TOPICAL = 0.1
# Stop words make up the rest of running text, and passages leave them out.
_CONTENT_SHARE = 0.6


class Mined(NamedTuple):
    entity: np.ndarray  # For each passage; -1 where it is unsure or about something else.
    words: Cells  # For each entity, how often each word is expected to come from its topic.


def mine_names(
    store: EntityStore, names: np.ndarray, passages: Passages, settings: Mining, seed: int
) -> Mined:
    """`names` has each passage's name, ascending. The store's counts `SEEDS` hold each entity's words."""
    distinct, starts = np.unique(names, return_index=True)
    meanings = senses(store, distinct, _PRIOR_OF_KIND)
    entity, topical = np.full(len(names), -1), np.zeros(len(passages.words))
    for index, (first, stop) in enumerate(pairwise([*starts.tolist(), len(names)])):
        row = slice(*meanings.indptr[index : index + 2])
        strongest = np.argsort(-meanings.data[row], kind="stable")[:_MOST_CANDIDATES]
        candidates, strengths = meanings.indices[row][strongest], meanings.data[row][strongest]
        offsets = passages.offsets[first : stop + 1]
        span = slice(offsets[0], offsets[-1])
        vocabulary, words = np.unique(passages.words[span], return_inverse=True)
        model = _seeded_model(store, candidates, strengths, vocabulary, settings)
        # Taken before sampling, since the sampled background keeps any rare word that it once draws.
        general = model.words[:, -1] / model.totals[-1]
        # Streams of its own for each name, so that it does not matter how names are shared among tasks.
        seeds = np.random.SeedSequence([seed, distinct[index]]).generate_state(settings.rounds)
        posterior = _run_rounds(model, Passages(offsets - offsets[0], words), seeds.tolist(), settings)
        label, sure = posterior.argmax(axis=1), posterior.max(axis=1) >= settings.confidence
        entity[first:stop] = np.where(sure, np.append(candidates, -1)[label], -1)
        topic = np.repeat(label, np.diff(offsets))
        own = model.topical_odds * model.words[words, topic] / model.totals[topic]
        topical[span] = own / (own + general[words])
    owner = np.repeat(entity, np.diff(passages.offsets))
    kept = (owner >= 0) & (topical >= _LEAST_TOPICAL)
    cells = tally(owner[kept], passages.words[kept], (len(store), MAX_COLUMNS), topical[kept]).tocoo()
    return Mined(entity, Cells(cells.row, cells.col, cells.data))


def _run_rounds(model: Model, passages: Passages, seeds: list[int], settings: Mining) -> np.ndarray:
    """Each round retrieves the passages that the evidence so far speaks for most, and samples all again.

    Until some evidence reaches it, a passage shows the default topic what other things are called so.
    """
    sample = Sample.empty(passages)
    retrieved, outside = (np.zeros(len(sample.label), bool) for _ in range(2))
    posterior = np.zeros((len(retrieved), len(model.labels)))
    for seed in seeds:
        waiting = np.flatnonzero(~retrieved)
        ratios = evidence(model, passages, waiting)
        quota = max(round(settings.retrieved_share * len(waiting)), _LEAST_RETRIEVED)
        best = np.argsort(-ratios, kind="stable")[:quota]
        retrieved[waiting[best[ratios[best] > 1]]] = True
        if not retrieved.any():
            break
        outside[waiting[ratios <= 1]] = settings.default_share > 0
        posterior = gibbs(model, passages, retrieved, outside, sample, settings.sweeps, seed)
    return posterior


def _seeded_model(
    store: EntityStore,
    candidates: np.ndarray,
    strengths: np.ndarray,
    vocabulary: np.ndarray,
    settings: Mining,
) -> Model:
    priors = [*[settings.entity_prior] * len(candidates), settings.default_prior, settings.background_prior]
    totals = np.array(priors, float)
    words = np.outer(word_shares(store, vocabulary) / _CONTENT_SHARE, totals)
    _add_seeds(store.counts(SEEDS), candidates, vocabulary, words, totals)
    shares = np.append(strengths / strengths.sum() * (1 - settings.default_share), settings.default_share)
    labels = shares.astype(float) * max(float(strengths.sum()), _LEAST_LABELS)
    odds = settings.topical_share / (1 - settings.topical_share)
    return Model(words, totals, labels, odds, float(settings.mined_weight), float(settings.sharpness))


@njit(cache=True)
def _add_seeds(
    seeds: Counts, candidates: np.ndarray, vocabulary: np.ndarray, words: np.ndarray, totals: np.ndarray
) -> None:
    for topic, entity in enumerate(candidates):
        columns, counts = row_cells(seeds, entity)
        totals[topic] += counts.sum()
        cell = 0
        for word in range(len(vocabulary)):
            cell = lower_bound(columns, cell, len(columns), vocabulary[word])
            if cell < len(columns) and columns[cell] == vocabulary[word]:
                words[word, topic] += counts[cell]
