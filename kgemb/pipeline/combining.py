"""One vector for each entity, from all spaces: their weighted concatenation on its principal axes."""

import numpy as np

from kgemb.entity_store.neighbors import build_index
from kgemb.entity_store.store import COMBINED, EntityStore
from kgemb.entity_store.vectors import Vectors, unit
from kgemb.factorize.svd import principal_axes, transform
from kgemb.factorize.workers import Workers
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces import with_rows

# Each space's share of the cosine of two entities that have evidence in all of them.
SHARES = {"words": 0.35, "graph": 0.35, "syntax": 0.2, "relations": 0.1}
RANK = 256
_SAMPLE = 30_000


def _joined(store: EntityStore, rows: np.ndarray) -> np.ndarray:
    parts = [unit(store.space(name).take(rows)) * np.float32(share**0.5) for name, share in SHARES.items()]
    return np.hstack(parts)


def with_combined(store: EntityStore, settings: Settings, rows: np.ndarray | None = None) -> EntityStore:
    """Combine these rows anew. With no rows, or once another space has appeared, learn the axes too."""
    width, axes = sum(store.space(name).rank for name in SHARES), store.array("combined.axes")
    if not width:
        return store.changed({f"vectors.{COMBINED}": Vectors.empty(1)})
    before = store.space(COMBINED).base
    with Workers(settings.threads) as workers:
        if rows is None or len(axes) != width:
            rows, axes = np.arange(len(store)), np.eye(width, dtype=np.float32)
            if width > RANK:
                axes = _axes(_joined(store, rows[:_SAMPLE]), workers)
        store = with_rows(
            store, COMBINED, rows, axes.shape[1], lambda c: unit(transform(_joined(store, c), axes, workers))
        )
    store = store.changed({"combined.axes": axes})
    return store if store.space(COMBINED).base is before else with_index(store, settings.seed)


def _axes(sample: np.ndarray, workers: Workers) -> np.ndarray:
    # A faint identity keeps every axis of a small sample, which later entities may need.
    return principal_axes(
        np.vstack([sample, 0.01 * np.eye(sample.shape[1], dtype=np.float32)]), RANK, workers
    )[1]


def with_index(store: EntityStore, seed: int) -> EntityStore:
    return store.changed({f"index.{COMBINED}": build_index(store.space(COMBINED), seed)})
