"""The spaces that come from what stands near an entity: words, pages and graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import Vectors, unit
from kgemb.entity_store.words import idf
from kgemb.factorize import embed_graph, ppmi, sparse_dot
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces.basis import (
    MOST_CELLS,
    MOST_ROWS,
    evidence_in,
    restricted,
    sampled_blocks,
    spread,
    strongest,
    summed_rows,
    useful_columns,
    with_rows,
)

_GRAPH_RANK, _EDGES_PER_NODE = 128, 50
_SOURCES = {
    "words": ("words", "pages", "profiles"),
    "graph": ("graph", "facts"),
    "pages": ("pages", "profiles"),
}


def _with_ppmi_basis(
    store: EntityStore, space: str, seed: int, learn: Callable[[sparse.csr_array], np.ndarray]
) -> EntityStore | None:
    rows = strongest(evidence_in(store, _SOURCES[space]), MOST_ROWS)
    blocks = list(sampled_blocks(store, _SOURCES[space], rows, seed))
    columns = useful_columns(blocks)
    if not len(columns):
        return None
    # Each block takes the place of the one that it is made from, to keep one copy in memory.
    blocks = [restricted(blocks.pop(0), columns) for _ in range(len(blocks))]
    shares = ppmi.column_shares(*blocks)
    vectors = learn(
        sparse.vstack([ppmi.ppmi(blocks.pop(0), shares) for _ in range(len(blocks))], format="csr")
    )
    return store.changed({f"vectors.{space}_basis": spread(columns, vectors), f"{space}.shares": shares})


def _fold_ppmi(store: EntityStore, space: str, rows: np.ndarray, settings: Settings) -> EntityStore:
    basis, shares = store.space(f"{space}_basis"), store.array(f"{space}.shares")
    columns, vectors = basis.filled_rows(), basis.base.astype(np.float32)

    def embed(chunk: np.ndarray) -> np.ndarray:
        weights = ppmi.ppmi(restricted(summed_rows(store, _SOURCES[space], chunk), columns), shares)
        return unit(sparse_dot(weights, vectors, settings.threads))

    return with_rows(store, space, rows, basis.rank, embed, _SOURCES[space])


def fit_words(store: EntityStore, settings: Settings) -> EntityStore:
    rank, seed, threads = settings.words.rank, settings.seed, settings.threads
    based = _with_ppmi_basis(
        store, "words", seed, lambda weights: ppmi.column_vectors(weights, rank, seed, threads)
    )
    return store if based is None else fold_words(based, np.arange(len(store)), settings)


def fold_words(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    """The word space, and the page vectors of Sil et al.: the idf-weighted mean of a page's word vectors."""
    basis = store.space("words_basis")
    columns = basis.filled_rows()
    vectors = basis.base * idf(store, columns)[:, None]

    def embed(chunk: np.ndarray) -> np.ndarray:
        counts = restricted(summed_rows(store, _SOURCES["pages"], chunk), columns)
        return unit(sparse_dot(counts.sqrt(), vectors, settings.threads))

    return with_rows(
        _fold_ppmi(store, "words", rows, settings), "pages", rows, basis.rank, embed, _SOURCES["pages"]
    )


def _most_edges(store: EntityStore) -> int:
    return max(MOST_CELLS, _EDGES_PER_NODE * len(store))


def _by_ppmi(store: EntityStore, settings: Settings) -> bool:
    return "method" not in settings.graph and len(store.counts("graph").data) > 0


def graph_bytes(store: EntityStore, settings: Settings) -> int:
    """About the peak of `fit_graph` where it calls `embed_graph`."""
    if _by_ppmi(store, settings):
        return 0
    lengths = np.sum(
        [store.counts(name).lengths(np.arange(len(store))) for name in _SOURCES["graph"]], axis=0
    )
    cells = min(lengths.sum(), _most_edges(store))
    return np.count_nonzero(lengths) * (2700 + 10 * settings.graph.get("rank", _GRAPH_RANK)) + 41 * cells


def fit_graph(store: EntityStore, settings: Settings) -> EntityStore:
    """Co-occurrence goes through PPMI. A graph with no text, or a chosen method, goes to `embed_graph`."""
    options: dict[str, Any] = {"rank": _GRAPH_RANK} | settings.options("graph")
    everyone = np.arange(len(store))
    if _by_ppmi(store, settings):
        based = _with_ppmi_basis(
            store, "graph", settings.seed, lambda weights: ppmi.column_vectors(weights, **options)
        )
        return store if based is None else fold_graph(based, everyone, settings)
    # An edge that is thinned from a hub's row stays in the row of its other end.
    blocks = sampled_blocks(store, _SOURCES["graph"], everyone, settings.seed, _most_edges(store))
    adjacency = sparse.vstack([restricted(block, everyone) for block in blocks], format="csr")
    if not adjacency.nnz:
        return store
    vectors = Vectors.of(unit(embed_graph(adjacency, **options)))
    # Later rows become weighted means of their neighbours.
    shares = ppmi.column_shares(adjacency)[vectors.filled_rows()]
    return store.changed({"vectors.graph": vectors, "vectors.graph_basis": vectors, "graph.shares": shares})


def fold_graph(store: EntityStore, rows: np.ndarray, settings: Settings) -> EntityStore:
    return _fold_ppmi(store, "graph", rows, settings)
