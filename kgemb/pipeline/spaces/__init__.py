"""Learn the vector spaces from a store's counts, and fold rows into spaces that are already learned.

Every space keeps a basis, and an entity's vector is a function of that basis and its own counts. So the
build and a later update give an entity the same vector.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, import_extra
from kgemb.factorize import ComplEx, LogisticMF, embed_graph
from kgemb.pipeline.settings import Settings
from kgemb.pipeline.spaces.cooccurrence import fit_graph, fit_words, fold_graph, fold_words, graph_bytes
from kgemb.pipeline.spaces.relations import fit_relations, fold_relations, relations_bytes
from kgemb.pipeline.spaces.syntax import fit_syntax, fold_syntax


class Space(NamedTuple):
    fit: Callable[[EntityStore, Settings], EntityStore]
    fold: Callable[[EntityStore, np.ndarray, Settings], EntityStore]


SPACES = {
    "syntax": Space(fit_syntax, fold_syntax),
    "graph": Space(fit_graph, fold_graph),
    "words": Space(fit_words, fold_words),
    "relations": Space(fit_relations, fold_relations),
}


def check_options(settings: Settings) -> None:
    """Refuse a misspelt setting or a missing extra before the build has spent any time."""
    try:
        LogisticMF(**settings.syntax)
        ComplEx(**settings.relations)
        embed_graph(sparse.csr_array((1, 1)), **settings.graph)
    except TypeError as error:
        raise KgembError(f"The settings: {error}") from error
    if "method" not in settings.graph and set(settings.graph) - {"rank"}:
        raise KgembError("The settings: [graph] has options of a method, so it must name the `method`.")
    methods = settings.syntax.get("solver"), settings.graph.get("method"), settings.relations.get("backend")
    for extra, module in (("als", "implicit"), ("pbg", "torchbiggraph")):
        if extra in methods and not find_spec(module):
            import_extra(module, extra)


def model_bytes(store: EntityStore, settings: Settings) -> int:
    """The most memory that a space takes which is learned from all its rows at once."""
    return max(graph_bytes(store, settings), relations_bytes(store, settings))


def with_folded(
    store: EntityStore, rows: np.ndarray, mentioned: np.ndarray, settings: Settings
) -> EntityStore:
    """Embed `rows` anew in every space, and `mentioned` where they have no vector yet."""
    for name, space in SPACES.items():
        vectors = store.space(name)
        moved = np.union1d(rows, mentioned[~vectors.has(mentioned)])
        store = space.fold(store, moved, settings) if vectors.rank else space.fit(store, settings)
    return store
