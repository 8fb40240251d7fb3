"""Fits ComplEx with a sampled softmax, N3 and reciprocal relations (Lacroix, Usunier and Obozinski, 2018).

Facts with the same head and relation form one query, so the matrix product that scores the negatives, which
is most of the cost, is shared by several answers.
"""

from typing import NamedTuple

import numpy as np

from kgemb.factorize.checkpoints import Checkpoint
from kgemb.factorize.complex_loss import MOST_ANSWERS, Queries, gradients
from kgemb.factorize.descent import Adagrad, Epoch, claim_chunk, cooling, next_chunk, slots_of
from kgemb.factorize.kernels import f32, kernel
from kgemb.factorize.sampling import Sampler, draw, sampler_for
from kgemb.factorize.workers import Workers

_CHUNKS = 4


class Recipe(NamedTuple):
    epochs: int
    negatives: int
    batch_size: int
    learning_rate: float
    regularization: float


def default_recipe(n_triples: int, n_entities: int) -> Recipe:
    """Rules of thumb fitted to the validation splits of UMLS, CoDEx-S, FB15k-237 and WN18RR."""
    return Recipe(
        epochs=int(np.clip(1e4 / n_triples**0.5, 5, 100)),
        negatives=int(np.clip(n_entities // 32, 256, 1024)),
        batch_size=512,
        learning_rate=0.25,
        # The emptier the graph, the more N3 it needs.
        regularization=float(np.clip(3e-4 * (n_entities**2 / n_triples) ** 0.75, 0.008, 0.12)),
    )


def with_reciprocals(triples: np.ndarray, n_relations: int) -> np.ndarray:
    return np.concatenate([triples, triples[:, ::-1] + [0, n_relations, 0]])


def train(
    triples: np.ndarray,
    n_entities: int,
    n_relations: int,
    rank: int,
    recipe: Recipe,
    seed: int,
    workers: Workers,
) -> np.ndarray:
    """One table: entity rows, then relation rows, then their reciprocals."""
    rng = np.random.default_rng(seed)
    queries = _group(with_reciprocals(triples, n_relations), n_entities, rng)
    table = rng.random((n_entities + 2 * n_relations, rank), np.float32)
    table -= 0.5
    table *= 3e-3
    optimizer = Adagrad(table, _CHUNKS, 1e-12, workers)
    noise = np.sqrt(np.bincount(queries.tails, minlength=n_entities))
    regularization = f32(recipe.regularization)
    n_queries = len(queries.heads)
    cuts = np.r_[0 : n_queries : max(1, min(recipe.batch_size, n_queries // 16) // _CHUNKS), n_queries]
    checkpoint = Checkpoint((n_entities, n_relations, rank, recipe, seed), triples)
    for epoch in checkpoint.epochs(recipe.epochs, rng, *optimizer.state):
        # While every negative is still a hard one, a few are enough.
        sampler = sampler_for(noise, max(1, recipe.negatives * min(epoch + 2, 8) // 8), rng)
        order = rng.permutation(n_queries)
        slots = np.add.reduceat(np.diff(queries.starts)[order] + 2, cuts[:-1]) + sampler.size
        rates = cooling(recipe.learning_rate, epoch, recipe.epochs)
        optimizer.run(_run, slots, rates, queries, order, cuts, sampler, regularization)
    return table


def _group(facts: np.ndarray, n_entities: int, rng: np.random.Generator) -> Queries:
    order = rng.permutation(len(facts))
    keys = (facts[:, 1] * n_entities + facts[:, 0])[order]
    by_key = np.argsort(keys, kind="stable")
    order, keys = order[by_key], keys[by_key]
    starts = np.flatnonzero((np.arange(len(keys)) - np.searchsorted(keys, keys)) % MOST_ANSWERS == 0)
    relations, heads = np.divmod(keys[starts], n_entities)
    return Queries(heads, relations + n_entities, np.append(starts, len(facts)), facts[order, 2])


@kernel
def _run(
    epoch: Epoch,
    queries: Queries,
    order: np.ndarray,
    cuts: np.ndarray,
    sampler: Sampler,
    regularization: np.float32,
) -> None:
    log_chances = sampler.log_chances
    places = np.full(len(log_chances), -1, np.int32)
    chunk = claim_chunk(epoch)
    while chunk >= 0:
        targets, values = slots_of(epoch, chunk)
        batch, negatives = order[cuts[chunk] : cuts[chunk + 1]], draw(sampler, chunk // _CHUNKS)
        gradients(
            epoch.table, queries, batch, negatives, log_chances, regularization, places, targets, values
        )
        chunk = next_chunk(epoch)
