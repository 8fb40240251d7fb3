"""Each feature through Python, HTTP and the command line, on tiny and large inputs, as a Markdown table.

python benchmarks/interfaces.py DATA STORE [FEATURE...]

The store is the Wikipedia one; French and the networks are timed if it has them. Python and HTTP are warm,
apart from jobs, which run once. The command line starts a process each time.
"""

import argparse
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median

import interface_jobs
import interface_linking
import interface_queries
import psutil
from interface_bench import Bench, Call

from kgemb import KgembWarning

FEATURES = {
    feature.__name__.replace("_", "-"): feature
    for module in (interface_linking, interface_queries, interface_jobs)
    for feature in module.FEATURES
}
# A call that takes longer is repeated only once.
QUICK_SECONDS = 0.5


def processor_seconds() -> float:
    """Of this process and all that it has started."""
    own = psutil.Process()
    running = sum(sum(child.cpu_times()[:4]) for child in own.children(recursive=True))
    return time.process_time() + sum(own.cpu_times()[2:4]) + running


def timed(call: Call | None, warm: bool, clock: Callable[[], float]) -> str:
    if call is None:
        return ""
    timer = timeit.Timer(call, "import gc; gc.enable()", clock)
    seconds = timer.timeit(1)
    if warm:
        seconds = median(timer.repeat(3 if seconds < QUICK_SECONDS else 1, 1))
    return f"{seconds:.{1 if seconds >= 1 else 2 if seconds >= 0.1 else 3}f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("features", nargs="*", help=f"Any of: {', '.join(FEATURES)}. All, by default.")
    parser.add_argument("--processor", action="store_true", help="Count processor time, on a busy machine.")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.features) - FEATURES.keys():
        parser.error(f"No feature {min(unknown)}.")
    clock = processor_seconds if arguments.processor else time.perf_counter
    warnings.simplefilter("ignore", KgembWarning)
    print("| Feature | Input | Python, s | HTTP, s | Command, s |\n|---|---|---|---|---|")
    with Bench(arguments.data, arguments.store) as bench:
        for name in arguments.features or FEATURES:
            for number, row in enumerate(FEATURES[name](bench)):
                times = [timed(call, not row.is_job, clock) for call in (row.python, row.http)]
                cells = ["" if number else name, row.input, *times, timed(row.command, False, clock)]
                print("|", " | ".join(cells), "|", flush=True)
