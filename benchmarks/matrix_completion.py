"""Recall@20 on held-out cells at rank 64: LogisticMF on its defaults beside implicit's ALS, tuned here."""

from pathlib import Path

import numpy as np
from factorize_common import parser, report, timed
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from kgemb.factorize import LogisticMF

RANK = 64
SAMPLED_ROWS = 5000
HELD_OUT = {"entity-features": 0.1, "lastfm": 0.2}
# Pairs of alpha and regularization, around the best of a wider search.
ALS_GRID = {
    "entity-features": [(30, 200), (100, 400), (100, 800), (300, 2000), (300, 1000)],
    "lastfm": [(alpha, alpha * ratio) for alpha in (1, 2, 4, 8) for ratio in (10, 18, 25, 35)],
}


def split(matrix: sparse.csr_array, share: float, seed: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    cells = matrix.tocoo()
    held = np.random.default_rng(seed).random(cells.nnz) < share
    train, test = (
        sparse.csr_array((cells.data[at], (cells.row[at], cells.col[at])), cells.shape)
        for at in (~held, held)
    )
    return train, test


def load(folder: Path, name: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    if name == "lastfm":
        users, artists, plays = np.loadtxt(folder / "lastfm.tsv.bz2", skiprows=1, dtype=int).T
        cells = tuple(np.unique(ids, return_inverse=True)[1].astype(np.int32) for ids in (users, artists))
        return split(sparse.csr_array((plays.astype(np.float32), cells)), HELD_OUT[name], seed=0)
    train, test = (
        sparse.csr_array(sparse.load_npz(folder / f"{name}-{part}.npz")).sign() for part in ("train", "test")
    )
    return train, test


def recall(
    rows: np.ndarray,
    columns: np.ndarray,
    bias: np.ndarray | float,
    train: sparse.csr_array,
    test: sparse.csr_array,
) -> float:
    """The mean share of a row's test cells among its 20 best columns outside `train`. Ties count against."""
    sample = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(test.indptr)))[:SAMPLED_ROWS]
    shares = []
    for batch in np.array_split(sample, 20):
        scores = rows[batch] @ columns.T
        scores += bias
        scores[train[batch].nonzero()] = -np.inf
        for row, line in zip(batch, scores, strict=True):
            wanted = line[test.indices[test.indptr[row] : test.indptr[row + 1]]]
            shares.append(np.mean([np.count_nonzero(line >= score) <= 20 for score in wanted]))
    return float(np.mean(shares))


def als_curve(
    train: sparse.csr_array,
    test: sparse.csr_array,
    setting: tuple[int, int],
    checkpoints: list[int],
    threads: int,
) -> list[tuple[float, float]]:
    """Recall and seconds after each number of iterations."""
    confidences = sparse.csr_matrix(train.log1p() / np.float32(np.log(2)))
    curve, seconds = [], 0.0
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(RANK, setting[1], setting[0], num_threads=threads, random_state=0)
        for model.iterations in np.diff(checkpoints, prepend=0):
            seconds += timed(model.fit, confidences, show_progress=False)[1]
            curve.append((recall(model.user_factors, model.item_factors, 0, train, test), seconds))
    return curve


def compare(name: str, train: sparse.csr_array, test: sparse.csr_array, threads: int) -> LogisticMF:
    popularity = (train > 0).sum(axis=0).astype(np.float32)[:, None]
    report(
        name, "popularity", recall(np.ones((train.shape[0], 1), np.float32), popularity, 0, train, test), 0
    )
    tuning = split(train, 0.1, seed=1)
    setting = max(ALS_GRID[name], key=lambda setting: als_curve(*tuning, setting, [8], threads)[0][0])
    checkpoints = [2, 4, 6, 8, 12, 16, 24]
    for iterations, point in zip(
        checkpoints, als_curve(train, test, setting, checkpoints, threads), strict=True
    ):
        report(
            name,
            f"implicit ALS, alpha {setting[0]}, regularization {setting[1]}, {iterations} iterations",
            *point,
        )
    for epochs in (1, 2, None):
        model, seconds = timed(LogisticMF(RANK, threads=threads, epochs=epochs).fit, train)
        score = recall(model.row_vectors, model.column_vectors, model.column_bias, train, test)
        report(name, f"LogisticMF, epochs={epochs}" if epochs else "LogisticMF, defaults", score, seconds)
    return model


def reliability(
    model: LogisticMF, train: sparse.csr_array, test: sparse.csr_array, share: float
) -> np.ndarray:
    """Expected and observed rates of test cells among the cells that are empty in `train`, by bin."""
    sums = np.zeros((3, 15))
    # A column that is empty in `train` is in the matrix only because it has a test cell.
    unseen = train.sum(axis=0) == 0
    for batch in np.array_split(np.random.default_rng(0).permutation(train.shape[0])[:20_000], 200):
        # These are chances of being in `train`; test cells are share / (1 - share) times as common.
        chances = model.predict_proba(batch).clip(1e-12, 1 - share)
        expected = share / (1 - share) * chances / (1 - chances)
        bins = (2 * np.log10(expected) + 15).clip(1, 14).astype(np.intp)
        bins[train[batch].nonzero()] = bins[:, unseen] = 0
        sums[0] += np.bincount(bins.ravel(), minlength=15)
        sums[1] += np.bincount(bins.ravel(), expected.ravel(), minlength=15)
        sums[2] += np.bincount(bins[test[batch].nonzero()], minlength=15)
    cells, expected, observed = sums[:, 1:][:, sums[2, 1:] >= 10]
    return np.array([expected / cells, observed / cells])


def plot(curves: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.loglog([1e-7, 1], [1e-7, 1], color="grey", linestyle=":", label="perfect")
    for name, curve in curves.items():
        axes.loglog(*curve, marker="o", label=name)
        print(name, "observed / expected, by bin:", np.round(curve[1] / curve[0], 2))
    axes.set(xlabel="predicted chance that an empty cell is a test cell", ylabel="observed rate")
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    arguments = parser(__doc__, list(HELD_OUT))
    arguments.add_argument("--plot", type=Path, help="write a reliability plot here; needs matplotlib")
    options = arguments.parse_args()
    LogisticMF().fit(sparse.eye_array(8))  # Loads the compiled kernels.
    curves = {}
    for name in options.sets:
        train, test = load(options.data / "matrices", name)
        model = compare(name, train, test, options.threads)
        if options.plot:
            curves[name] = reliability(model, train, test, HELD_OUT[name])
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
