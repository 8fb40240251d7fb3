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
from kgemb.factorize.triples import random_part
from kgemb.factorize.workers import Workers

_CHUNKS = 4
# An epoch over more facts takes them in random parts, so that memory does not follow their number.
_PART_FACTS = 2_000_000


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


def train(
    triples: np.ndarray,
    degrees: np.ndarray,
    n_relations: int,
    rank: int,
    recipe: Recipe,
    seed: int,
    workers: Workers,
) -> np.ndarray:
    """One table: entity rows, then relation rows, then their reciprocals. `degrees` count entities' facts."""
    rng, n_entities, parts = np.random.default_rng(seed), len(degrees), -(-len(triples) // _PART_FACTS)
    whole = _group(triples, n_entities, n_relations, rng) if parts == 1 else None
    table = rng.random((n_entities + 2 * n_relations, rank), np.float32)
    table -= 0.5
    table *= 3e-3
    optimizer = Adagrad(table, _CHUNKS, 1e-12, workers)

    def learn_part(epoch: int, part: int) -> None:
        queries = whole or _group(
            random_part(triples, part, parts, (seed, epoch)), n_entities, n_relations, rng
        )
        n_queries = len(queries.heads)
        cuts = np.r_[0 : n_queries : max(1, min(recipe.batch_size, n_queries // 16) // _CHUNKS), n_queries]
        # While every negative is still a hard one, a few are enough.
        sampler = sampler_for(np.sqrt(degrees), max(1, recipe.negatives * min(epoch + 2, 8) // 8), rng)
        order = rng.permutation(n_queries)
        answers = np.add.reduceat(np.diff(queries.starts).astype(np.int8)[order], cuts[:-1], dtype=np.int64)
        slots = answers + 2 * np.diff(cuts) + sampler.size
        rates = cooling(recipe.learning_rate, epoch * parts + part, recipe.epochs * parts)
        optimizer.run(_run, slots, rates, queries, order, cuts, sampler, f32(recipe.regularization))

    checkpoint = Checkpoint((n_entities, n_relations, rank, recipe, seed, parts), triples)
    for done in checkpoint.epochs(recipe.epochs * parts, rng, *optimizer.state):
        learn_part(*divmod(done, parts))
    return table


def _group(triples: np.ndarray, n_entities: int, n_relations: int, rng: np.random.Generator) -> Queries:
    """Each fact answers a query of its relation and one of the reciprocal."""
    heads, relations, tails = triples.T.astype(np.int64)
    keys = np.concatenate([relations, relations + n_relations]) * n_entities + np.concatenate([heads, tails])
    order = rng.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    keys, answers = keys[order], np.concatenate([tails, heads])[order]
    del order, heads, relations, tails
    starts = np.flatnonzero((np.arange(len(keys)) - np.searchsorted(keys, keys)) % MOST_ANSWERS == 0)
    relations, heads = np.divmod(keys[starts], n_entities)
    del keys
    return Queries(heads, relations + n_entities, np.append(starts, len(answers)), answers)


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
