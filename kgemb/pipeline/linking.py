"""Link files of any size: on worker processes that share the store's pages, in input order."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from typing import Any
from uuid import UUID, uuid4

from kgemb.corpus import Document, open_documents, read_documents
from kgemb.entity_store.files import file_names
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.linker.linker import Earlier, Linker
from kgemb.linker.nil_clusters import assign_nil_ids
from kgemb.linker.results import Link
from kgemb.linker.threads import Batch, Threads
from kgemb.pipeline.executor import Executor
from kgemb.pipeline.workfiles import digest

# Starting workers costs about as much as linking half this many batches.
_WORKERS_FROM = 24
_READ_AHEAD = 1000

Linked = tuple[Document, list[Link]]
# One linker in each process, which keeps the parents that it has analysed from batch to batch.
_LINKERS: dict[UUID, Linker | None] = {}


def link_sources(
    linker: Linker,
    sources: Sequence[Any],
    *,
    explain: bool = False,
    cluster_nil: bool = False,
    parent: Earlier = None,
    focus: str | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Linked]:
    """Each document with its links, which list candidates only with `explain`.

    The source "-" is standard input, which is answered as it arrives. `cluster_nil` waits for the end.
    """
    cutter = Threads(parent, focus)
    linked: Iterator[Linked]
    if "-" in map(str, sources):
        if scheduler:
            raise KgembError("A cluster links files, not standard input.")
        arrivals = _as_they_arrive(read_documents(sources))
        batches = (batch for some in arrivals for batch in cutter.batches(iter(some), read_ahead=False))
        linked = chain.from_iterable(linker.link_batch(batch, explain, explain) for batch in batches)
    else:
        linked = _on_workers(linker, cutter.batches(open_documents(sources)), explain, threads, scheduler)
    return iter(assign_nil_ids(linker.store, list(linked), linker.lang)) if cluster_nil else linked


def _on_workers(
    linker: Linker, batches: Iterator[Batch], explain: bool, threads: int | None, scheduler: str | None
) -> Iterator[Linked]:
    assert linker.store.path is not None
    path = linker.store.path.resolve()
    options = {name: getattr(linker, name) for name in ("type", "min_confidence", "lang", "neural")}
    # A cluster's workers outlive this call, and must not use its linker once the store has changed.
    call, version = uuid4(), _version(linker.store)
    tasks = ((call, path, version, options, batch, explain) for batch in batches)
    _LINKERS[call] = linker
    try:
        with Executor(threads, scheduler, path) as executor:
            for linked in executor.map(_link, tasks, _WORKERS_FROM):
                yield from (
                    linker.link_batch(linked, explain, explain) if isinstance(linked, Batch) else linked
                )
    finally:
        _LINKERS.pop(call, None)


def _version(store: EntityStore) -> str:
    return digest(file_names(store.parts), store.facts)


def _link(
    call: UUID, path: Path, version: str, options: dict[str, Any], batch: Batch, explain: bool
) -> Sequence[Linked] | Batch:
    """A worker that finds the store updated hands its batches back, so that one version links them all."""
    if call not in _LINKERS:
        store = EntityStore.open(path)
        _LINKERS.clear()
        _LINKERS[call] = Linker(store, **options) if _version(store) == version else None
    return linker.link_batch(batch, explain, explain) if (linker := _LINKERS[call]) else batch


def _as_they_arrive(documents: Iterator[Document]) -> Iterator[list[Document]]:
    """Batches of whatever has been read so far: large from a fast writer, and single from a slow one."""
    queue: Queue[Document | Exception | None] = Queue(_READ_AHEAD)

    def read() -> None:
        try:
            for document in documents:
                queue.put(document)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    batch: list[Document] = []
    while True:
        try:
            item = queue.get(block=not batch)
        except Empty:
            yield batch
            batch = []
            continue
        if not isinstance(item, Document):
            yield batch
            if item is None:
                return
            raise item
        batch.append(item)
        if len(batch) == _READ_AHEAD:
            yield batch
            batch = []
