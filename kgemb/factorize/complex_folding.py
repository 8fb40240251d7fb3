"""ComplEx vectors for entities that come after training."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kgemb.factorize.checks import as_indices
from kgemb.factorize.complex_product import conjugate, query_vectors
from kgemb.factorize.triples import as_triples, blocks

_FACTS_AT_ONCE = 4096


def fold_in_entities(
    entity_vectors: np.ndarray, relation_vectors: np.ndarray, triples: Any, new_rows: Any
) -> np.ndarray:
    """Vectors (len(new_rows), rank) for entities added after training; no other vector moves.

    `new_rows` may lie within `entity_vectors` or past its end. An entity points where its facts' queries
    point, at the length of a typical trained vector. One that no fact ties to a trained entity stays zero.
    """
    rows, asked = np.unique(as_indices(new_rows, 2**62, "new_rows").ravel(), return_inverse=True)
    n_relations = len(relation_vectors) // 2
    facts = as_triples(triples, max(len(entity_vectors), rows.max(initial=-1) + 1), n_relations)
    vectors = np.zeros((len(rows), entity_vectors.shape[1]), np.float32)
    lengths = np.linalg.norm(entity_vectors[:: max(1, len(entity_vectors) // 4096)], axis=1)
    length = np.median(lengths[lengths > 0]) if lengths.any() else 0
    # A fact is scored in both directions, and both scores are linear in the new vector.
    operators = relation_vectors + conjugate(np.roll(relation_vectors, n_relations, axis=0))

    def current(entities: np.ndarray) -> np.ndarray:
        places = np.searchsorted(rows[:-1], entities)
        found, old = vectors[places], rows[places] != entities
        found[old] = 0
        old &= entities < len(entity_vectors)
        found[old] = entity_vectors[entities[old]]
        return found

    # Later rounds reach the entities that are tied to trained ones only through other new ones.
    for _ in range(3):
        pulls = np.zeros(vectors.shape, np.float32)
        for sources, relations, answers in _answered_by(rows[~vectors.any(axis=1)], facts, n_relations):
            queries = query_vectors(current(sources), operators[relations])
            np.add.at(pulls, np.searchsorted(rows, answers), queries)
        reached = np.flatnonzero(pulls.any(axis=1))
        for some in _in_pieces(reached):
            vectors[some] = pulls[some] * (length / np.linalg.norm(pulls[some], axis=1, keepdims=True))
    return vectors[asked]


def _answered_by(entities: np.ndarray, facts: np.ndarray, n_relations: int) -> Iterator[np.ndarray]:
    """Columns of the facts, and then of their reciprocals, whose tail is one of these entities."""
    for turned, first_relation in ((facts, 0), (facts[:, ::-1], n_relations)) if len(entities) else ():
        for block in blocks(turned):
            block[:, 1] += first_relation
            yield from (piece.T for piece in _in_pieces(block[np.isin(block[:, 2], entities)]))


def _in_pieces(values: np.ndarray) -> list[np.ndarray]:
    return np.array_split(values, len(values) // _FACTS_AT_ONCE + 1)
