"""Logistic matrix completion: P(cell is filled) = σ(row · column + row bias + column bias)."""

import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from kgemb.errors import KgembError
from kgemb.factorize import als, logistic_training
from kgemb.factorize.calibration import Calibration, Factors, HeldOut
from kgemb.factorize.checkpoints import Checkpoint
from kgemb.factorize.checks import as_csr, as_indices, require_choice, require_counts, require_range
from kgemb.factorize.workers import Workers

_ARRAYS = ("row_vectors", "row_bias", "column_vectors", "column_bias")
_SCORES_AT_ONCE = 2**22


@dataclasses.dataclass(eq=False)
class LogisticMF:
    """Completes a sparse matrix of counts. docs/factorize.md describes the settings.

    After `fit`, `row_vectors`, `column_vectors`, `row_bias` and `column_bias` give calibrated logits.
    Side columns come after the matrix's own.
    """

    rank: int = 64
    seed: int = 0
    threads: int | None = None
    solver: str = "logistic"
    epochs: int | None = None
    negatives: int | None = None
    learning_rate: float = 0.15
    regularization: float | None = None
    side_weight: float = 1.0

    def __post_init__(self) -> None:
        require_choice("solver", self.solver, ("logistic", "als"))
        require_counts(rank=self.rank, threads=self.threads, epochs=self.epochs, negatives=self.negatives)
        require_range(0, np.inf, seed=self.seed, regularization=self.regularization)
        require_range(1e-6, np.inf, learning_rate=self.learning_rate, side_weight=self.side_weight)
        self._encoder: np.ndarray | None = None

    def fit(self, counts: Any, side: Any = None) -> Self:
        """Learn from `counts` (rows, columns) and, if given, `side` (rows, side columns) such as types."""
        weights, self._n_columns = self._weigh(counts, side)
        if not weights.nnz:
            raise KgembError(f"The matrix of shape {weights.shape} has no filled cell, so nothing to learn.")
        self._penalty = self._default_penalty(weights) if self.regularization is None else self.regularization
        rng = np.random.default_rng(self.seed)
        held_out = HeldOut(weights, rng)
        with Workers(self.threads) as workers:
            factors, calibration = self._best_epoch(held_out, rng, workers)
            self._encoder = factors.encoder
            self._length_slope = calibration.length
            self.row_vectors, self.row_bias = self._fold_in(weights, factors.encoder, workers)
        self.column_vectors = factors.column_vectors * calibration.product
        self.column_bias = factors.column_bias * calibration.column + calibration.intercept
        return self

    def predict_proba(self, rows: Any) -> np.ndarray:
        """(rows, columns): each cell's chance of being filled, side columns included."""
        return expit(self._logits(self._rows(rows)))

    def top_k(self, rows: Any, k: int = 10, exclude: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest columns of each row and their probabilities, both (rows, k), best first.

        `exclude` is a matrix of cells to skip, usually the one that was fitted. A row with fewer than k
        columns left ends in column -1 with probability 0.
        """
        require_counts(k=k)
        rows = self._rows(rows)
        k = min(k, len(self.column_bias))
        skipped = None if exclude is None else as_csr(exclude, "exclude")
        if skipped is not None and (
            skipped.shape[0] != len(self.row_bias) or skipped.shape[1] > len(self.column_bias)
        ):
            raise KgembError(f"exclude has shape {skipped.shape}. It needs the shape of the fitted matrix.")
        columns, best = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float32)

        def select(start: int, stop: int) -> None:
            logits = self._logits(rows[start:stop])
            if skipped is not None:
                logits[skipped[rows[start:stop]].nonzero()] = -np.inf
            top = np.argpartition(logits, -k)[:, -k:]
            top = np.take_along_axis(top, np.argsort(-np.take_along_axis(logits, top, 1), kind="stable"), 1)
            columns[start:stop], best[start:stop] = top, np.take_along_axis(logits, top, 1)

        with Workers(self.threads) as workers:
            workers.spans(select, len(rows), max(1, _SCORES_AT_ONCE // len(self.column_bias)))
        return np.where(best > -np.inf, columns, -1), expit(best)

    def fold_in(self, counts: Any, side: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Vectors and biases of new rows, exactly as `fit` gives them. An empty row's vector is zero."""
        encoder = self._fitted_encoder()
        weights, n_columns = self._weigh(counts, side)
        if n_columns != self._n_columns or (side is not None and weights.shape[1] != len(encoder)):
            raise KgembError(
                f"The model has {self._n_columns} columns and {len(encoder) - self._n_columns} side columns, "
                f"but the new rows have {n_columns} and {weights.shape[1] - n_columns}."
            )
        with Workers(self.threads) as workers:
            return self._fold_in(weights, encoder, workers)

    def column_state(self) -> dict[str, np.ndarray]:
        """Just what `fold_in` needs, as plain numeric arrays."""
        encoder = self._fitted_encoder()
        settings = dataclasses.asdict(self) | {"threads": None}
        header = json.dumps(
            [settings, self._n_columns, self._length_slope, self._penalty], default=lambda value: value.item()
        )
        return {"encoder": encoder, "settings": np.frombuffer(header.encode(), np.uint8)}

    @classmethod
    def from_column_state(cls, state: Mapping[str, np.ndarray], threads: int | None = None) -> Self:
        """A model that can `fold_in`, and no more."""
        settings, n_columns, length_slope, penalty = json.loads(state["settings"].tobytes())
        model = cls(**settings | {"threads": threads})
        model._encoder = np.ascontiguousarray(state["encoder"], np.float32)
        model._n_columns, model._length_slope, model._penalty = n_columns, length_slope, penalty
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write one NumPy archive, under exactly this name."""
        self._rows([])
        arrays: dict[str, Any] = self.column_state() | {name: getattr(self, name) for name in _ARRAYS}
        with Path(path).open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: str | PathLike[str], threads: int | None = None) -> Self:
        try:
            with Path(path).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                model = cls.from_column_state(archive, threads)
                for name in _ARRAYS:
                    setattr(model, name, archive[name])
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise KgembError(f"{path} is not a model written by LogisticMF.save: {error}") from error
        return model

    def _weigh(self, counts: Any, side: Any) -> tuple[sparse.csr_array, int]:
        """Both matrices side by side, each count as log2(1 + count), and the width of the first."""

        def damped(matrix: Any, name: str, scale: float) -> sparse.csr_array:
            cells = as_csr(matrix, name)
            values = np.log1p(cells.data)
            values *= np.float32(scale / np.log(2))
            # Smaller weights would vanish when squared.
            np.maximum(values, 1e-9, out=values)
            return sparse.csr_array((values, cells.indices, cells.indptr), shape=cells.shape)

        weights = damped(counts, "The matrix", 1)
        if side is None:
            return weights, weights.shape[1]
        extra = damped(side, "side", self.side_weight)
        if extra.shape[0] != weights.shape[0]:
            raise KgembError(f"side has {extra.shape[0]} rows but the matrix has {weights.shape[0]}.")
        return sparse.hstack([weights, extra], format="csr"), weights.shape[1]

    def _best_epoch(
        self, held_out: HeldOut, rng: np.random.Generator, workers: Workers
    ) -> tuple[Factors, Calibration]:
        epochs = self.epochs or int(np.clip(8e6 / held_out.training.nnz, 4, 24))
        weights = held_out.training
        settings = dataclasses.replace(self, threads=None), weights.shape
        checkpoint = Checkpoint(settings, weights.indptr, weights.indices, weights.data)
        best = checkpoint.notes
        for epoch, factors in enumerate(
            self._train(weights, epochs, rng, workers, checkpoint), checkpoint.done
        ):
            vectors = self._encode(held_out.sample, factors.encoder, workers)
            start = best.get("latest", np.array(Calibration()))
            best["latest"], loss = held_out.calibrate(vectors, factors, start, workers)
            least = float(best.get("loss", np.inf))
            # The held-out loss is noisy, and between near equals the later, cooler epoch is the better.
            if loss < 1.002 * least:
                best.update(factors._asdict(), calibration=best["latest"], loss=min(loss, least), epoch=epoch)
            elif epoch - best["epoch"] >= max(2, epochs // 4):
                break
        return Factors(*(best[name] for name in Factors._fields)), Calibration(*best["calibration"].tolist())

    def _train(
        self,
        weights: sparse.csr_array,
        epochs: int,
        rng: np.random.Generator,
        workers: Workers,
        checkpoint: Checkpoint,
    ) -> Iterator[Factors]:
        if self.solver == "als":
            return als.train(weights, self.rank, epochs, self._penalty, self.seed, workers)
        negatives = self.negatives or (512 if weights.nnz < 250_000 else 160)
        return logistic_training.train(
            weights, self.rank, epochs, negatives, self.learning_rate, self._penalty, rng, workers, checkpoint
        )

    def _default_penalty(self, weights: sparse.csr_array) -> float:
        if self.solver == "als":
            return 0.5 * weights.nnz**0.5
        # This penalty is paid by every cell, so it has to fall as evidence grows.
        return 0.1 * min(1, 2000 / np.count_nonzero(np.diff(weights.indptr))) ** 0.75

    def _encode(self, weights: sparse.csr_array, encoder: np.ndarray, workers: Workers) -> np.ndarray:
        if self.solver == "als":
            return als.encode(weights, encoder, self._penalty, workers)
        return logistic_training.encode(weights, encoder, workers)

    def _fold_in(
        self, weights: sparse.csr_array, encoder: np.ndarray, workers: Workers
    ) -> tuple[np.ndarray, np.ndarray]:
        biases = self._length_slope * np.log1p(np.diff(weights.indptr))
        return self._encode(weights, encoder, workers), biases.astype(np.float32)

    def _fitted_encoder(self) -> np.ndarray:
        if self._encoder is None:
            raise KgembError("This model is not fitted. Call fit or load first.")
        return self._encoder

    def _rows(self, rows: Any) -> np.ndarray:
        if not hasattr(self, "row_bias"):
            raise KgembError("This model has no rows. Call fit or load first.")
        return as_indices(rows, len(self.row_bias), "Rows").ravel()

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        logits = self.row_vectors[rows] @ self.column_vectors.T
        logits += self.column_bias
        logits += self.row_bias[rows, None]
        return logits
