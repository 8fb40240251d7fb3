"""Knowledge-graph embedding, matrix completion and entity linking.

Names load on first use, so that a program pays only for the parts that it calls.
"""

import importlib
from typing import TYPE_CHECKING, Any

from kgemb.errors import KgembError, KgembWarning

if TYPE_CHECKING:
    from kgemb.entity_store.export import export
    from kgemb.entity_store.store import EntityStore
    from kgemb.evaluate.files import evaluate
    from kgemb.linker.linker import Linker
    from kgemb.linker.setting.focal import focal_relations
    from kgemb.pipeline.build import build
    from kgemb.pipeline.columns import link_column
    from kgemb.pipeline.coreference import train_coreference
    from kgemb.pipeline.import_space import import_space
    from kgemb.pipeline.languages import add_language
    from kgemb.pipeline.tagging import remove_tagger, train_tagger
    from kgemb.pipeline.train import train
    from kgemb.pipeline.update import add, merge, remove

_MODULES = {
    "EntityStore": "entity_store.store",
    "Linker": "linker.linker",
    "add": "pipeline.update",
    "add_language": "pipeline.languages",
    "build": "pipeline.build",
    "export": "entity_store.export",
    "focal_relations": "linker.setting.focal",
    "import_space": "pipeline.import_space",
    "link_column": "pipeline.columns",
    "merge": "pipeline.update",
    "remove": "pipeline.update",
    "remove_tagger": "pipeline.tagging",
    "train": "pipeline.train",
    "train_coreference": "pipeline.coreference",
    "train_tagger": "pipeline.tagging",
}
__all__ = [
    "EntityStore",
    "KgembError",
    "KgembWarning",
    "Linker",
    "add",
    "add_language",
    "build",
    "evaluate",
    "export",
    "focal_relations",
    "import_space",
    "link_column",
    "merge",
    "remove",
    "remove_tagger",
    "train",
    "train_coreference",
    "train_tagger",
]


def __getattr__(name: str) -> Any:
    if name == "evaluate":
        return importlib.import_module("kgemb.evaluate")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
