"""Run one function over many shards on worker processes, with the results in order."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar

import loky
import psutil

from kgemb.errors import KgembError
from kgemb.features.thinc_loading import OWN_PROCESS
from kgemb.pipeline.cluster import Cluster
from kgemb.pipeline.memory import Memory, shed_pages

Result = TypeVar("Result")

# Each worker is one core's worth of work.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Loky would take the mapped pages of a store for a leak, and restart the worker.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_IDLE_SECONDS, _WATCH_SECONDS = 60, 0.2


class Executor:
    """Workers on this machine or, given a Dask `scheduler`, on a cluster that can read the path `shared`.

    Loky's workers do not import the main script again, so a caller needs no `__main__` guard.
    """

    def __init__(
        self,
        threads: int | None,
        scheduler: str | None = None,
        shared: Path | None = None,
        memory: Memory | None = None,
    ) -> None:
        self.threads: int = threads or loky.cpu_count()
        self.cluster = Cluster(scheduler, shared) if scheduler else None
        self._memory = memory or Memory()
        self._pool: Any = None
        self._workers = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        if self.cluster:
            self.cluster.close()

    def release(self) -> None:
        """Stop this machine's workers and free their memory. A later `map` starts new ones."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def map(
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], least: int = 2
    ) -> Iterator[Result]:
        """With no cluster, fewer than `least` tasks run in this process. Only a few are held at a time."""
        if self.cluster:
            cluster = self.cluster
            yield from _in_order(
                (cluster.submit(function, task) for task in tasks), cluster.wait, cluster.size
            )
            return
        tasks = iter(tasks)
        head = [] if self.threads == 1 else list(islice(tasks, least))
        if len(head) < least or not self._start():
            yield from (function(*task) for task in chain(head, tasks))
            return
        futures = (self._pool.submit(function, *task) for task in chain(head, tasks))
        try:
            yield from _in_order(futures, lambda future: future.result(), lambda: self._workers)
        except BrokenProcessPool as error:
            raise KgembError(
                "A worker process died, most likely for lack of memory. Run the command again with "
                "fewer --threads; a build goes on from where it stopped."
            ) from error

    def _start(self) -> bool:
        """Whether there are workers, which there are not if memory has no room for two."""
        if self._pool is None and (workers := self._memory.workers(self.threads)) > 1:
            self._workers = workers
            self._pool = loky.ProcessPoolExecutor(
                workers,
                timeout=_IDLE_SECONDS,
                initializer=_watch_over,
                initargs=(os.getpid(), self._memory.limit and self._memory.limit // workers),
                env=_ONE_THREAD | _NO_RESTARTS | {OWN_PROCESS: "1"},
            )
        return self._pool is not None


def _in_order(
    futures: Iterator[Any], wait: Callable[[Any], Result], workers: Callable[[], int]
) -> Iterator[Result]:
    running: deque[Any] = deque()
    for future in futures:
        running.append(future)
        if len(running) > 2 * workers():
            yield wait(running.popleft())
    while running:
        yield wait(running.popleft())


def _watch_over(parent: int, limit: int | None) -> None:
    """In a worker: keep to its share of the limit, and leave if the job is killed."""

    def watch() -> None:
        while os.getppid() == parent and psutil.pid_exists(parent):
            if limit:
                shed_pages(limit)
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
