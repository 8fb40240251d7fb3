"""Link on one thread, taking together whatever requests arrived while it was busy.

Most of the cost of a short text is the fixed cost of a call, which a batch shares.
"""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.linker import Linker
from kgemb.linker.results import Links

LINGER_SECONDS = 0.008


class Options(NamedTuple):
    store: EntityStore
    type: str | None = None
    min_confidence: float = 0.0
    explain: bool = False


class _Job(NamedTuple):
    options: Options
    documents: list[Document]
    result: Future[list[Links]]


class Batcher:
    def __init__(self, neural: bool = False) -> None:
        self._waiting = SimpleQueue[_Job]()
        self._thread = ThreadPoolExecutor(1, "linker")
        self._linker = lru_cache(maxsize=16)(partial(Linker, neural=neural))
        self._store: EntityStore | None = None
        self._clients, self._linger_until = 0, 0.0

    def submit(self, options: Options, documents: list[Document]) -> Future[list[Links]]:
        job = _Job(options, documents, Future())
        self._waiting.put(job)
        self._thread.submit(self._link_waiting)
        return job.result

    def _link_waiting(self) -> None:
        if self._waiting.empty():  # An earlier call took this one's job.
            return
        taken, groups = self._take(), defaultdict(list)
        for number, job in enumerate(taken):
            if job.result.set_running_or_notify_cancel():
                # A reply must not find its parent among the documents of another client.
                alone = any(document.parent is not None for document in job.documents)
                groups[job.options, number if alone else None].append(job)
        for jobs in groups.values():
            self._link(jobs)
        self._clients, self._linger_until = len(taken) + self._waiting.qsize(), monotonic() + LINGER_SECONDS

    def _take(self) -> list[_Job]:
        """Give the clients just answered a moment to ask again, or they would form a second batch for good.

        A lone client never waits, and nor does the first to find the server idle.
        """
        jobs: list[_Job] = []
        with suppress(Empty):
            while len(jobs) < self._clients:
                jobs.append(self._waiting.get(timeout=max(self._linger_until - monotonic(), 0)))
        return jobs + [self._waiting.get() for _ in range(self._waiting.qsize())]

    def _link(self, jobs: list[_Job]) -> None:
        store, entity_type, min_confidence, explain = jobs[0].options
        if store is not self._store:  # Let go of the files of the last version.
            self._store = store
            self._linker.cache_clear()
        try:
            linker = self._linker(store, type=entity_type, min_confidence=min_confidence)
            documents = (document for job in jobs for document in job.documents)
            linked = iter(
                [links for _, links in linker.stream(documents, explain=explain, candidates=explain)]
            )
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
            else:  # Only the request at fault should fail.
                for job in jobs:
                    self._link([job])
        else:
            for job in jobs:
                job.result.set_result(list(islice(linked, len(job.documents))))
