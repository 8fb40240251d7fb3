"""Which pronoun an entity takes, guessed from the words of its name and description."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from kgemb.entity_store.languages import home_of
from kgemb.entity_store.names import bare_stops
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors
from kgemb.entity_store.words import Words
from kgemb.features.bags import distinct
from kgemb.features.spans import like_full_name
from kgemb.features.tokens import Tokens
from kgemb.features.wording import Wording
from kgemb.linker.naming import titles_of
from kgemb.linker.products import sum_rows
from kgemb.linker.setting.anaphors import IT, PRONOUNS

# Of "he", "she", "it" and "they", by the shape of the name alone.
_THING, _PERSON = np.log([0.05, 0.04, 0.73, 0.18]), np.log([0.6, 0.2, 0.12, 0.08])
_STEPS, _RATE, _PULL = 30, 0.8, 0.5


def pronoun_shares(store: EntityStore, entities: np.ndarray) -> np.ndarray:
    """(entities, 4)."""
    hints, table = store.counts("hints").cells(entities), store.group("pronouns", Vectors, _no_table)
    logits = sum_rows(
        hints.indptr, np.arange(len(hints.row)), np.ones_like(hints.data), table.take(hints.indices)
    )
    return softmax(logits + _by_shape(store, entities), axis=1)


def _by_shape(store: EntityStore, entities: np.ndarray) -> np.ndarray:
    titles = titles_of(store, entities)
    lower_share = Words.of(home_of(store), titles).lower_share
    person = like_full_name(titles, lower_share, titles.offsets[:-1], bare_stops(titles))
    return np.where(person[:, None], _PERSON, _THING)


def _no_table() -> Vectors:
    return Vectors.empty(len(PRONOUNS))


def count_pronouns(tokens: Tokens, wording: Wording) -> np.ndarray:
    """(strings, 4)."""
    owner, size = tokens.owners(), len(tokens.offsets) - 1
    return np.stack(
        [np.bincount(owner[np.isin(tokens.key, wording.keys(name))], minlength=size) for name in PRONOUNS],
        axis=1,
    )


def with_pronouns(store: EntityStore, entities: np.ndarray, counts: np.ndarray) -> EntityStore:
    """Logistic regression from hints to the pronouns counted where these entities are described."""
    hints = store.counts("hints").cells(entities)
    if not len(hints.row) or not counts.any():
        return store
    columns, local = distinct(hints.indices)
    inputs = sparse.csr_array((np.ones_like(hints.data), local, hints.indptr), (len(entities), len(columns)))
    target = counts.astype(np.float32)
    target[:, IT] += 0.15  # A thing is often described with no pronoun at all.
    weight = np.minimum(target.sum(axis=1, keepdims=True), 1)
    target /= target.sum(axis=1, keepdims=True)
    shape = _by_shape(store, entities)
    weights, squares = np.zeros((2, len(columns), len(PRONOUNS)), np.float32)
    for _ in range(_STEPS):
        slope = inputs.T @ ((softmax(inputs @ weights + shape, axis=1) - target) * weight) + _PULL * weights
        squares += slope**2
        weights -= _RATE * slope / np.sqrt(squares + 1)
    return store.changed({"pronouns": _no_table().replaced(columns, weights)})
