"""ComplEx's scoring rule. NumPy only, so that a store can answer queries without loading a trainer."""

import numpy as np


def query_vectors(entity_vectors: np.ndarray, relation_vectors: np.ndarray) -> np.ndarray:
    """The row-wise complex product, such that `query @ all_entity_vectors.T` scores every answer.

    A vector holds its real parts, then its imaginary parts. Relation row r asks for tails, and its
    reciprocal, row r + n_relations, for heads.
    """
    a, b = np.split(entity_vectors, 2, axis=-1)
    c, d = np.split(relation_vectors, 2, axis=-1)
    return np.concatenate([a * c - b * d, a * d + b * c], axis=-1)


def conjugate(vectors: np.ndarray) -> np.ndarray:
    real, imaginary = np.split(vectors, 2, axis=-1)
    return np.concatenate([real, -imaginary], axis=-1)
