"""Threads whose number never changes a result.

Work is cut into pieces by the size of the data alone, each piece writes to its own place, and BLAS is held
to one thread because its own threading changes the order of sums.
"""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import scipy.linalg  # noqa: F401  Kernels call SciPy's BLAS, which must be loaded before it can be limited.
from threadpoolctl import ThreadpoolController

from kgemb.factorize.checks import require_counts

_libraries = functools.cache(ThreadpoolController)


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores that this process may use."""
    require_counts(threads=threads)
    if threads is not None:
        return int(threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """Runs functions that release the GIL. The calling thread is one of the workers."""

    def __init__(self, threads: int | None) -> None:
        self.count = thread_count(threads)

    def __enter__(self) -> Self:
        self._limit = _libraries().limit(limits=1, user_api="blas")
        self._pool = ThreadPoolExecutor(max(1, self.count - 1))
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()
        self._limit.restore_original_limits()

    def each(self, function: Callable[..., Any], pieces: int, *arguments: Any) -> None:
        """Call `function(piece, *arguments)` for every piece, in any order."""
        tickets = itertools.count()

        def drain() -> None:
            while (piece := next(tickets)) < pieces:
                function(piece, *arguments)

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, pieces) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()

    def spans(self, function: Callable[..., Any], length: int, step: int, *arguments: Any) -> None:
        """Call `function(start, stop, *arguments)` over [0, length) in spans of `step`."""
        self.each(lambda i: function(i * step, min(length, (i + 1) * step), *arguments), -(-length // step))
