"""Time a command and watch the memory of all its processes."""

import os
import statistics
import subprocess
import sys
import time
import timeit
from contextlib import suppress
from typing import NamedTuple

import psutil

KGEMB = [sys.executable, "-m", "kgemb"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The peak of resident memory over all processes, with shared pages counted once.
    private_megabytes: float = 0  # The same without mapped files.
    processor_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run(*command: object, quiet: bool = True) -> Cost:
    output = subprocess.DEVNULL if quiet else None
    began, before, peak, private = time.perf_counter(), os.times(), 0, 0
    process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=output)
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            memory = [p.memory_full_info() for p in [watched, *watched.children(recursive=True)]]
            peak = max(peak, sum(one.pss for one in memory))
            private = max(private, sum(one.rss - one.shared for one in memory))
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(0.02 + (time.perf_counter() - began) / 50, 0.5))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    processor = sum(os.times()[2:4]) - sum(before[2:4])
    return Cost(time.perf_counter() - began, peak / 1e6, private / 1e6, processor)


def median_run(*command: object, repeats: int = 5) -> Cost:
    """For short commands, which watching their memory would slow: one run is watched and the rest timed."""
    megabytes, words = run(*command).megabytes, [str(word) for word in command]
    times = timeit.repeat(
        lambda: subprocess.run(words, capture_output=True, check=True), number=1, repeat=repeats
    )
    return Cost(statistics.median(times), megabytes)
