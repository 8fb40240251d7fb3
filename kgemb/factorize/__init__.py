"""Matrices, graphs and triples in, vectors out. Nothing here knows of text.

Names load on first use, so that importing the package starts neither Numba nor SciPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgemb.factorize.checkpoints import checkpoints_in
    from kgemb.factorize.complex import ComplEx
    from kgemb.factorize.complex_folding import fold_in_entities
    from kgemb.factorize.complex_product import query_vectors
    from kgemb.factorize.graph import embed_graph
    from kgemb.factorize.logistic import LogisticMF
    from kgemb.factorize.svd import sparse_dot, truncated_svd

_MODULES = {
    "ComplEx": "complex",
    "LogisticMF": "logistic",
    "checkpoints_in": "checkpoints",
    "embed_graph": "graph",
    "fold_in_entities": "complex_folding",
    "query_vectors": "complex_product",
    "sparse_dot": "svd",
    "truncated_svd": "svd",
}
__all__ = [
    "ComplEx",
    "LogisticMF",
    "checkpoints_in",
    "embed_graph",
    "fold_in_entities",
    "query_vectors",
    "sparse_dot",
    "truncated_svd",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
