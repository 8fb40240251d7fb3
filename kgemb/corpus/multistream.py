"""Decompress a bzip2 file of many streams, such as Wikimedia's multistream dumps, on several threads."""

import bz2
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

_READ_BYTES = 1 << 20
# A run of streams that is longer than this, packed or unpacked, is left to one thread, which streams it.
_MOST_PACKED, _MOST_UNPACKED = 8 << 20, 64 << 20
_MOST_THREADS = 16
_FIRST_BLOCK = b"1AY&SY"  # It follows "BZh" and the level.
_threads: ContextVar[int] = ContextVar("threads", default=os.cpu_count() or 1)


@contextmanager
def decompressing_on(threads: int) -> Iterator[None]:
    token = _threads.set(threads)
    try:
        yield
    finally:
        _threads.reset(token)


def chunks_of(path: Path, stream: Any) -> Iterator[bytes]:
    """The content of `stream`, which is `path` opened and decompressed."""
    threads = min(_threads.get(), _MOST_THREADS)
    if threads == 1 or not isinstance(stream, bz2.BZ2File) or not path.is_file():
        yield from _in_order(stream)
        return
    with path.open("rb") as file, ThreadPoolExecutor(threads) as pool:
        running: deque[tuple[int, Future[bytes | None]]] = deque()
        runs, done = _runs_of_streams(file), 0
        while True:
            while len(running) <= threads and (run := next(runs, None)):
                running.append((len(run), pool.submit(_unpacked, run)))
            if not running or (content := running[0][1].result()) is None:
                break
            done += running.popleft()[0]
            yield content
        # Whatever was irregular is met again here, with the same result as if no thread had run.
        file.seek(done)
        if file.peek(1):
            with bz2.open(file) as rest:
                yield from _in_order(rest)


def _in_order(stream: Any) -> Iterator[bytes]:
    while chunk := stream.read1(_READ_BYTES):
        yield chunk


def _runs_of_streams(file: IO[bytes]) -> Iterator[bytes]:
    """The file up to its last stream, cut where streams seem to begin."""
    pending = b""
    while len(pending) < _MOST_PACKED and (more := file.read(_READ_BYTES)):
        pending += more
        start = pending.rfind(_FIRST_BLOCK) - 4
        while start > 0 and not pending.startswith(b"BZh", start):
            start = pending.rfind(_FIRST_BLOCK, 0, start) - 4
        if start > 0:
            yield pending[:start]
            pending = pending[start:]


def _unpacked(run: bytes) -> bytes | None:
    """None unless `run` is whole streams."""
    pieces, room = [], _MOST_UNPACKED
    while run:
        decompressor = bz2.BZ2Decompressor()
        try:
            pieces.append(decompressor.decompress(run, room))
        except OSError:
            return None
        if not decompressor.eof:
            return None
        run, room = decompressor.unused_data, room - len(pieces[-1])
    return b"".join(pieces)
