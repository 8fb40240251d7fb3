"""Gradients of ComplEx's loss for one chunk of queries."""

from typing import NamedTuple

import numpy as np

from kgemb.factorize.kernels import (
    add_row,
    exp,
    f32,
    gather,
    inlined,
    kernel,
    prefetch_row,
    row_dot,
    scale_row,
)

MOST_ANSWERS = 8


class Queries(NamedTuple):
    """Query i asks (heads[i], relations[i], ?) and is answered by tails[starts[i] : starts[i + 1]].

    All three are rows of one table: entities, then relations, then their reciprocals.
    """

    heads: np.ndarray
    relations: np.ndarray
    starts: np.ndarray
    tails: np.ndarray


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
def _exponentiate(scores: np.ndarray, i: int, shift: np.float32) -> np.float32:
    total = f32(0)
    for j in range(scores.shape[1]):
        scores[i, j] = exp(scores[i, j] - shift)
        total += scores[i, j]
    return total


@kernel
def gradients(
    table: np.ndarray,
    queries: Queries,
    batch: np.ndarray,
    negatives: np.ndarray,
    log_chances: np.ndarray,
    regularization: np.float32,
    places: np.ndarray,
    targets: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write a gradient for each negative, then for each query's head, relation and answers.

    The softmax's sum counts a query's answers and head exactly, and other entities through the negatives,
    each over its chance. `places` is scratch space, -1 for every entity before and after.
    """
    heads, relations, starts, tails = queries
    vectors = np.zeros((len(batch), table.shape[1]), np.float32)
    for i, query in enumerate(batch):
        prefetch_row(table, heads[batch[min(i + 2, len(batch) - 1)]])
        _add_product(vectors, i, table, heads[query], table, relations[query], f32(1))

    sampled = gather(table, negatives)
    errors = vectors @ sampled.T
    for j, entity in enumerate(negatives):
        places[entity], targets[j] = j, entity
    corrections = log_chances[negatives]
    pulls = np.zeros_like(vectors)
    known = np.empty(MOST_ANSWERS + 1, np.float32)
    first = slot = len(negatives)
    for i, query in enumerate(batch):
        head, start, count = heads[query], starts[query], starts[query + 1] - starts[query]
        ahead = batch[min(i + 1, len(batch) - 1)]
        for fact in range(starts[ahead], starts[ahead + 1]):
            prefetch_row(table, tails[fact])
        # The head is always a rival: symmetric relations score it highly, and sampling seldom finds it.
        known[count] = row_dot(vectors, i, table, head)
        shift = f32(-np.inf)
        for j in range(len(negatives)):
            errors[i, j] -= corrections[j]
        for answer in range(count):
            tail = tails[start + answer]
            known[answer] = row_dot(vectors, i, table, tail)
            shift = max(shift, known[answer])
            if tail == head:
                known[count] = -np.inf
            if places[tail] >= 0:
                errors[i, places[tail]] = -np.inf
        if places[head] >= 0:
            errors[i, places[head]] = -np.inf
        total = _exponentiate(errors, i, shift)
        for answer in range(count + 1):
            known[answer] = exp(known[answer] - shift)
            total += known[answer]
        scale = f32(count) / total
        scale_row(errors, i, scale)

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

    for entity in negatives:
        places[entity] = -1
    np.dot(errors.T, vectors, values[:first])
    sampled_pulls = errors @ sampled
    slot = first
    for i, query in enumerate(batch):
        add_row(pulls, i, f32(1), sampled_pulls, i)
        _add_product(values, slot, pulls, i, table, relations[query], f32(-1))
        _add_product(values, slot + 1, pulls, i, table, heads[query], f32(-1))
        slot += 2 + starts[query + 1] - starts[query]
