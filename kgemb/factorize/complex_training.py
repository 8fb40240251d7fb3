"""Fits ComplEx with a sampled softmax, N3 and reciprocal relations (Lacroix, Usunier and Obozinski, 2018).

Facts with the same head and relation form one query, so the matrix product that scores the negatives, which
is most of the cost, is shared by several answers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kgemb.factorize.checks import require_converged
from kgemb.factorize.descent import Adagrad, NegativeSampler
from kgemb.factorize.kernels import add_row, exp, f32, gather, inlined, kernel, row_dot, set_row, uniform
from kgemb.factorize.workers import Workers

_CHUNKS = 4
_MOST_ANSWERS = 8


class Recipe(NamedTuple):
    epochs: int
    negatives: int
    batch_size: int
    learning_rate: float
    regularization: float
    dropout: float
    relation_prediction: float


class Queries(NamedTuple):
    """Query i asks (heads[i], relations[i], ?) and is answered by tails[starts[i] : starts[i + 1]].

    All three are rows of one table: entities, then relations, then their reciprocals.
    """

    heads: np.ndarray
    relations: np.ndarray
    starts: np.ndarray
    tails: np.ndarray


def with_reciprocals(triples: np.ndarray, n_relations: int) -> np.ndarray:
    return np.concatenate([triples, triples[:, ::-1] + [0, n_relations, 0]])


def group_queries(
    triples: np.ndarray, n_entities: int, n_relations: int, rng: np.random.Generator
) -> Queries:
    facts = with_reciprocals(triples, n_relations)[rng.permutation(2 * len(triples))]
    keys = facts[:, 0] * 2 * n_relations + facts[:, 1]
    order = np.argsort(keys, kind="stable")
    facts, keys = facts[order], keys[order]
    starts = np.flatnonzero((np.arange(len(keys)) - np.searchsorted(keys, keys)) % _MOST_ANSWERS == 0)
    return Queries(
        facts[starts, 0], facts[starts, 1] + n_entities, np.append(starts, len(facts)), facts[:, 2].copy()
    )


def train(
    table: np.ndarray,
    queries: Queries,
    n_entities: int,
    recipe: Recipe,
    rng: np.random.Generator,
    workers: Workers,
) -> Iterator[None]:
    """Move `table` in place, pausing after each epoch."""
    sampler = NegativeSampler(
        np.bincount(queries.tails, minlength=n_entities).astype(float) ** 0.5
        * (np.bincount(queries.tails, minlength=n_entities) > 0),
        recipe.negatives,
    )
    optimizer = Adagrad(table, workers, 1e-12)
    n_queries = len(queries.heads)
    chunk_size = max(1, min(recipe.batch_size, n_queries // 16) // _CHUNKS)
    cuts = np.r_[0:n_queries:chunk_size, n_queries]
    shared_slots = sampler.size + (len(table) - n_entities if recipe.relation_prediction else 0)
    for epoch in range(recipe.epochs):
        order = rng.permutation(n_queries)
        slots = np.append(0, np.cumsum(np.diff(queries.starts)[order] + 2))[cuts] + shared_slots * np.arange(
            len(cuts)
        )
        drawn = sampler.draw(-(-(len(cuts) - 1) // _CHUNKS), rng)
        stream = int(rng.integers(2**63))
        for step, negatives in enumerate(drawn):
            batch = slice(step * _CHUNKS, (step + 1) * _CHUNKS + 1)
            own = slots[batch] - slots[batch][0]
            gradients = optimizer.slots(own[-1])
            workers.each(
                chunk_gradients, len(own) - 1, cuts[batch], own, order, *queries, negatives, sampler.log_chances, table,
                f32(recipe.regularization), f32(recipe.dropout), f32(recipe.relation_prediction), stream, *gradients,
            )  # fmt: skip
            optimizer.step(
                gradients, recipe.learning_rate * (1 - 0.9 * (epoch + step / len(drawn)) / recipe.epochs)
            )
        require_converged(table)
        yield


@inlined
def _add_product(
    out: np.ndarray, i: int, left: np.ndarray, j: int, right: np.ndarray, k: int, sign: np.float32
) -> None:
    """out[i] += left[j] * right[k] as complex vectors; a sign of -1 conjugates the right one."""
    half = np.uint64(out.shape[1] // 2)
    for re in range(half):
        out[i, re] += left[j, re] * right[k, re] - sign * left[j, re + half] * right[k, re + half]
    for re in range(half):
        out[i, re + half] += left[j, re + half] * right[k, re] + sign * left[j, re] * right[k, re + half]


@inlined
def _set_n3(out: np.ndarray, i: int, weight: np.float32, table: np.ndarray, row: int) -> None:
    """out[i] = the gradient of weight · Σ|z|³ at table[row]."""
    half = np.uint64(out.shape[1] // 2)
    for re in range(half):
        real, imaginary = table[row, re], table[row, re + half]
        scale = f32(3) * weight * np.sqrt(real * real + imaginary * imaginary)
        out[i, re], out[i, re + half] = scale * real, scale * imaginary


@inlined
def _drop(vectors: np.ndarray, i: int, masks: np.ndarray, start: int) -> None:
    for k in range(np.uint64(vectors.shape[1])):
        vectors[i, k] *= masks[np.uint64(start) + k]


@inlined
def _exponentiate(scores: np.ndarray, i: int, shift: np.float32) -> np.float32:
    total = f32(0)
    for j in range(scores.shape[1]):
        scores[i, j] = exp(scores[i, j] - shift)
        total += scores[i, j]
    return total


@kernel
def chunk_gradients(
    chunk: int,
    cuts: np.ndarray,
    slots: np.ndarray,
    order: np.ndarray,
    heads: np.ndarray,
    relations: np.ndarray,
    starts: np.ndarray,
    tails: np.ndarray,
    negatives: np.ndarray,
    log_chances: np.ndarray,
    table: np.ndarray,
    regularization: np.float32,
    dropout: np.float32,
    relation_prediction: np.float32,
    stream: int,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write a gradient for each negative, then for each query's head, relation and answers."""
    batch = order[cuts[chunk] : cuts[chunk + 1]]
    width = table.shape[1]
    masks = np.empty(4 * width, np.float32)
    for k in range(len(masks)):
        masks[k] = (uniform(stream + cuts[chunk], k) >= dropout) / (1 - dropout)
    vectors = np.zeros((len(batch), width), np.float32)
    for i, query in enumerate(batch):
        _add_product(vectors, i, table, heads[query], table, relations[query], f32(1))
        _drop(vectors, i, masks, int(uniform(stream, query) * 3 * width))

    sampled = gather(table, negatives)
    errors = vectors @ sampled.T
    corrections = log_chances[negatives]
    pulls = np.zeros_like(vectors)
    known = np.empty(_MOST_ANSWERS + 1, np.float32)
    first = slot = slots[chunk] + len(negatives)
    for i, query in enumerate(batch):
        head, start, count = heads[query], starts[query], starts[query + 1] - starts[query]
        # The head is always a rival: symmetric relations score it highly, and sampling seldom finds it.
        known[count] = row_dot(vectors, i, table, head)
        shift = f32(-np.inf)
        for j in range(len(negatives)):
            errors[i, j] = errors[i, j] - corrections[j] if negatives[j] != head else f32(-np.inf)
        for answer in range(count):
            tail = np.int32(tails[start + answer])
            known[answer] = row_dot(vectors, i, table, tail)
            shift = max(shift, known[answer])
            if tail == head:
                known[count] = -np.inf
            for j in range(len(negatives)):
                errors[i, j] = errors[i, j] if negatives[j] != tail else f32(-np.inf)
        total = _exponentiate(errors, i, shift)
        for answer in range(count + 1):
            known[answer] = exp(known[answer] - shift)
            total += known[answer]
        scale = f32(count) / total
        set_row(errors, i, scale, errors, i)

        targets[slot], targets[slot + 1] = head, relations[query]
        _set_n3(values, slot, regularization * f32(count), table, head)
        _set_n3(values, slot + 1, regularization * f32(count), table, relations[query])
        add_row(values, slot, scale * known[count], vectors, i)
        add_row(pulls, i, scale * known[count], table, head)
        slot += 2
        for answer in range(count):
            targets[slot] = tail = tails[start + answer]
            error = scale * known[answer] - f32(1)
            _set_n3(values, slot, regularization, table, tail)
            add_row(values, slot, error, vectors, i)
            add_row(pulls, i, error, table, tail)
            slot += 1

    targets[slots[chunk] : first] = negatives
    np.dot(errors.T, vectors, values[slots[chunk] : first])
    pulls += errors @ sampled
    slot = first
    for i, query in enumerate(batch):
        _drop(pulls, i, masks, int(uniform(stream, query) * 3 * width))
        _add_product(values, slot, pulls, i, table, relations[query], f32(-1))
        _add_product(values, slot + 1, pulls, i, table, heads[query], f32(-1))
        slot += 2 + starts[query + 1] - starts[query]
    if relation_prediction:
        _predict_relations(
            batch,
            starts,
            table,
            len(log_chances),
            relation_prediction,
            stream,
            targets[first:],
            values[first:],
        )


@kernel
def _predict_relations(
    batch: np.ndarray,
    starts: np.ndarray,
    table: np.ndarray,
    n_entities: int,
    weight: np.float32,
    stream: int,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add the side loss of Chen et al. (2021), a softmax over (head, ?, tail), for one answer a query."""
    relations = table[n_entities:]
    pairs = np.zeros((len(batch), table.shape[1]), np.float32)
    head_slots, tail_slots = np.empty(len(batch), np.int64), np.empty(len(batch), np.int64)
    slot = 0
    for i, query in enumerate(batch):
        count = starts[query + 1] - starts[query]
        head_slots[i], tail_slots[i] = slot, slot + 2 + int(uniform(stream, ~query) * count)
        _add_product(pairs, i, table, targets[tail_slots[i]], table, targets[slot], f32(-1))
        slot += 2 + count
    errors = pairs @ relations.T
    for i, query in enumerate(batch):
        scale = weight * f32(starts[query + 1] - starts[query])
        relation = targets[head_slots[i] + 1] - n_entities
        set_row(errors, i, scale / _exponentiate(errors, i, errors[i, relation]), errors, i)
        errors[i, relation] -= scale
    targets[slot : slot + len(relations)] = np.arange(n_entities, len(table))
    np.dot(errors.T, pairs, values[slot : slot + len(relations)])
    pulls = errors @ relations
    for i in range(len(batch)):
        _add_product(values, head_slots[i], table, targets[tail_slots[i]], pulls, i, f32(-1))
        _add_product(values, tail_slots[i], table, targets[head_slots[i]], pulls, i, f32(1))
