"""Learn what a parent and a focus say about a mention."""

from collections.abc import Sequence

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.workspace import Workspace


def with_setting(
    store: EntityStore, held_out: Sequence[Document], shards: Sequence[Shard], work: Workspace
) -> EntityStore:
    return store
