"""Vectors for the nodes of a graph, by one of three methods."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from kgemb.errors import KgembError
from kgemb.factorize import node2vec, pbg, spectral
from kgemb.factorize.checks import as_csr, require_choice, require_counts, require_range
from kgemb.factorize.workers import Workers


def embed_graph(
    adjacency: Any,
    rank: int = 128,
    method: str = "spectral",
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> np.ndarray:
    """Float32 (nodes, rank) from a square matrix of edge weights. `options` go to the method.

    Edges are undirected: a pair has the larger of its two weights. Self-loops are ignored, and a node with
    no other edge gets a zero row.
    """
    methods: dict[str, Callable[..., np.ndarray]] = {
        "spectral": spectral.embed,
        "node2vec": node2vec.embed,
        "pbg": _embed_pbg,
    }
    require_choice("method", method, tuple(methods))
    require_counts(rank=rank)
    require_range(0, np.inf, seed=seed)
    for name in options:
        require_choice(f"{method} option", name, tuple(inspect.getfullargspec(methods[method]).kwonlyargs))
    graph = _undirected(as_csr(adjacency, "The adjacency matrix"))
    connected = np.flatnonzero(np.diff(graph.indptr))
    vectors = np.zeros((graph.shape[0], rank), np.float32)
    if len(connected):
        if len(connected) < len(vectors):
            graph = graph[connected]
            graph = graph[:, connected]
        with Workers(threads) as workers:
            vectors[connected] = methods[method](graph, rank, seed, workers, **options)
    return vectors


def _undirected(graph: sparse.csr_array) -> sparse.csr_array:
    """Symmetric, without loops, and with weights in a range where float32 can sum and invert them."""
    if graph.shape[0] != graph.shape[1]:
        raise KgembError(f"An adjacency matrix must be square, but this one has shape {graph.shape}.")
    graph = graph.maximum(graph.T)
    if (loops := graph.diagonal()).any():
        graph = graph - sparse.diags_array(loops)
    if graph.nnz:
        graph.data /= graph.data.max()
        np.maximum(graph.data, 1e-12, out=graph.data)
    return as_csr(graph, "The adjacency matrix")


def _embed_pbg(
    graph: sparse.csr_array,
    rank: int,
    seed: int,
    workers: Workers,
    *,
    partitions: int | None = None,
    machines: int = 1,
    epochs: int = 10,
    learning_rate: float = 0.05,
) -> np.ndarray:
    partitions = pbg.check_layout(partitions, machines)
    require_counts(epochs=epochs)
    require_range(1e-6, np.inf, learning_rate=learning_rate)
    edges = sparse.triu(graph).tocoo()
    # PBG has no edge weights, so an edge is repeated by its weight over the median, within bounds.
    repeats = np.clip(np.rint(edges.data / np.median(edges.data)), 1, 16).astype(np.int64)
    triples = np.repeat(np.column_stack([edges.row, np.zeros_like(edges.row), edges.col]), repeats, axis=0)
    settings = {"comparator": "dot", "num_epochs": epochs, "lr": learning_rate}
    settings |= {"dimension": rank, "num_machines": machines}
    return pbg.train(triples, graph.shape[0], 0, partitions, seed, workers.count, settings)
