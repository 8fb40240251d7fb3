"""One vector for each entity, from all spaces: their weighted concatenation on its principal axes."""

import numpy as np

from kgemb.entity_store.index import build_index
from kgemb.entity_store.store import COMBINED, EntityStore
from kgemb.entity_store.vectors import Vectors, unit
from kgemb.factorize.svd import principal_axes, transform
from kgemb.factorize.workers import Workers
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces.basis import with_rows

# Each space's share of the cosine of two entities that have evidence in all of them.
SHARES = {"words": 0.45, "graph": 0.3, "syntax": 0.15, "relations": 0.1}
RANK = 256
_SAMPLE = 30_000


def _joined(store: EntityStore, names: list[str], rows: np.ndarray) -> np.ndarray:
    return np.hstack([unit(store.space(name).take(rows)) * np.float32(SHARES[name] ** 0.5) for name in names])


def with_combined(store: EntityStore, settings: Settings, rows: np.ndarray | None = None) -> EntityStore:
    """Combine these rows anew; with no rows, learn the axes too.

    A space that first appears in an update stays out until the next build, as it would move every entity.
    """
    names, axes = store.facts.get("combined", []), store.array("combined.axes")
    before = store.space(COMBINED).base
    with Workers(settings.threads) as workers:
        if rows is None or not names:
            names, rows = [name for name in SHARES if store.space(name).rank], np.arange(len(store))
            if not names:
                return store.changed({f"vectors.{COMBINED}": Vectors.empty(1)})
            sample = _joined(store, names, rows[:_SAMPLE])
            axes = (
                _axes(sample, workers)
                if sample.shape[1] > RANK
                else np.eye(sample.shape[1], dtype=np.float32)
            )
        store = with_rows(
            store,
            COMBINED,
            rows,
            axes.shape[1],
            lambda c: unit(transform(_joined(store, names, c), axes, workers)),
        )
    store = store.changed({"combined.axes": axes}, combined=names)
    if store.space(COMBINED).base is before:
        return store
    return store.changed(
        {f"index.{COMBINED}": build_index(store.space(COMBINED), settings.seed, settings.threads)}
    )


def _axes(sample: np.ndarray, workers: Workers) -> np.ndarray:
    # A faint identity keeps every axis of a small sample, which later entities may need.
    return principal_axes(
        np.vstack([sample, 0.01 * np.eye(sample.shape[1], dtype=np.float32)]), RANK, workers
    )[1]
