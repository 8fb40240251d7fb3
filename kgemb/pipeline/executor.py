"""Run one function over many shards on worker processes, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Self, TypeVar

import loky

Result = TypeVar("Result")

# Each worker is one core's worth of work.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Loky would take the mapped pages of a store for a leak, and restart the worker.
_NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
# Workers leave by themselves if their parent is killed.
_IDLE_SECONDS = 60


class Executor:
    """Loky's workers do not import the main script again, so a caller needs no `__main__` guard."""

    def __init__(self, threads: int | None) -> None:
        self.threads: int = threads or loky.cpu_count()
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        """Stop the workers and free their memory. A later `map` starts new ones."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def map(
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], least: int = 2
    ) -> Iterator[Result]:
        """Fewer than `least` tasks run in this process. Only a few are held at a time."""
        tasks = iter(tasks)
        head = [] if self.threads == 1 else list(islice(tasks, least))
        if len(head) < least:
            yield from (function(*task) for task in chain(head, tasks))
            return
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self.threads, timeout=_IDLE_SECONDS, env=_ONE_THREAD | _NO_RESTARTS
            )
        running: deque[Any] = deque()
        for task in chain(head, tasks):
            running.append(self._pool.submit(function, *task))
            if len(running) > 2 * self.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
