"""How the models scale with threads and with size, on generated data with planted groups.

Each measurement runs in a new process, so that its peak memory is its own. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from factorize_common import timed
from scipy import sparse

from kgemb.factorize import ComplEx, LogisticMF, embed_graph

# Epochs are fixed, since the defaults would take fewer on more data.
MODELS: dict[str, Callable[[sparse.csr_array, int], Any]] = {
    "logistic": lambda matrix, threads: LogisticMF(threads=threads, epochs=8).fit(matrix),
    "spectral": lambda matrix, threads: embed_graph(matrix, threads=threads),
    "node2vec": lambda matrix, threads: embed_graph(
        matrix, method="node2vec", threads=threads, walks=2, length=20
    ),
    "complex": lambda matrix, threads: ComplEx(threads=threads, epochs=6, negatives=384).fit(
        np.insert(np.transpose(matrix.nonzero()), 1, matrix.indices % 20, axis=1), matrix.shape[0], 20
    ),
}


def planted(n_rows: int, n_columns: int, cells: int, groups: int) -> sparse.csr_array:
    """Log-normal row lengths, Zipf columns. 70% of row i's draws are columns ≡ i mod `groups`."""
    rng = np.random.default_rng(0)
    blocks = []
    for rows in np.array_split(np.arange(n_rows), max(1, cells // 2_000_000)):
        owners = np.repeat(rows, 1 + rng.poisson(rng.lognormal(-0.5, 1, len(rows)) * (cells / n_rows - 1)))
        inside = rng.random(len(owners)) < 0.7
        ranks = (np.where(inside, n_columns // groups, n_columns) + 1.0) ** rng.random(len(owners)) - 1
        columns = np.where(inside, ranks.astype(int) * groups + owners % groups, ranks)
        at = (owners - rows[0]).astype(np.int32), columns.astype(np.int32)
        blocks.append(sparse.csr_array((np.ones(len(owners), np.float32), at), (len(rows), n_columns)))
    return sparse.vstack(blocks, format="csr")


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def measure(model: str, size: int, threads: int) -> tuple[float, float]:
    """Seconds, and the peak memory above that of the loaded libraries."""
    MODELS[model](planted(500, 500, 5000, 5), threads)
    loaded = peak_gigabytes()
    matrix = planted(size, size, 25 * size, 50)
    return timed(MODELS[model], matrix, threads)[1], peak_gigabytes() - loaded


def isolated(model: str, size: int, threads: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, model, size, threads).result()


def poster(threads: int, share: float, groups: int = 1000) -> None:
    """Fit 3M x 700k, then rank held-out in-group cells against other groups' columns of equal rank."""
    LogisticMF(threads=threads).fit(planted(500, 500, 5000, 5))  # Compiles the kernels.
    matrix = planted(int(share * 3_000_000), 700_000, int(share * 135_000_000), groups)
    rng = np.random.default_rng(1)
    cells = rng.choice(matrix.nnz, 100_000, replace=False)
    rows, columns = np.searchsorted(matrix.indptr, cells, side="right") - 1, matrix.indices[cells]
    matrix.data[cells] = 0
    matrix.eliminate_zeros()
    began = time.process_time()
    model, seconds = timed(LogisticMF(threads=threads).fit, matrix)
    processor = time.process_time() - began
    inside = rows % groups == columns % groups
    rows, columns = rows[inside], columns[inside]
    rivals = columns - columns % groups + (columns + rng.integers(1, groups, len(columns))) % groups
    true, rival = (
        (model.row_vectors[rows] * model.column_vectors[at]).sum(axis=1) + model.column_bias[at]
        for at in (columns, rivals)
    )
    print(
        f"{matrix.shape}, {matrix.nnz:,} cells: {seconds:.0f} s ({processor:.0f} s of processor time), "
        f"peak {peak_gigabytes():.1f} GB, AUC {np.mean(true > rival):.4f}"
    )


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("what", choices=["threads", "growth", "poster"])
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--size", type=int, default=20_000, help="rows or nodes, with 25 draws each")
    arguments.add_argument("--share", type=float, default=1, help="of the poster's rows and cells")
    options = arguments.parse_args()
    if options.what == "poster":
        return poster(options.threads, options.share)
    for model in MODELS:
        base, memory = isolated(model, options.size, options.threads)
        if options.what == "threads":
            single = isolated(model, options.size, 1)[0]
            print(
                f"{model:9} 1 thread {single:.2f} s, "
                f"{options.threads} threads {base:.2f} s: {single / base:.2f}x",
                flush=True,
            )
        else:
            seconds, larger = isolated(model, 10 * options.size, options.threads)
            print(
                f"{model:9} {base:.2f} s to {seconds:.2f} s: {seconds / base:.1f}x; "
                f"{memory:.2f} GB to {larger:.2f} GB: {larger / memory:.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
