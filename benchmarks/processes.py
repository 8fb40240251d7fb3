"""Time a command and watch the memory of all its processes."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

KGEMB = [sys.executable, "-m", "kgemb"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The peak of resident memory, summed over the processes.

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def run(*command: object, quiet: bool = True) -> Cost:
    output = subprocess.DEVNULL if quiet else None
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([str(word) for word in command], stdout=output, stderr=output)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
        time.sleep(min(0.005 + (time.perf_counter() - began) / 200, 0.25))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - began, peak / 1e6)


def median_run(*command: object, repeats: int = 5) -> Cost:
    return sorted(run(*command) for _ in range(repeats))[repeats // 2]
