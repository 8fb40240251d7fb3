"""Products over chosen rows of vectors, without copying the rows."""

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True)
def sum_rows(indptr: np.ndarray, rows: np.ndarray, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(indptr) - 1, vectors.shape[1]), np.float32)
    for group in range(len(sums)):
        for cell in range(indptr[group], indptr[group + 1]):
            weight, row = np.float32(weights[cell]), rows[cell]
            for k in range(vectors.shape[1]):
                sums[group, k] += weight * vectors[row, k]
    return sums


@njit(cache=True, fastmath=True)
def dots(left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)
    for index in range(len(products)):
        product, i, j = np.float32(0), left_rows[index], right_rows[index]
        for k in range(min(left.shape[1], right.shape[1])):
            product += left[i, k] * right[j, k]
        products[index] = product
    return products
