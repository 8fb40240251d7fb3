"""What the factorization benchmarks share."""

import argparse
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from kgemb.factorize import pbg
from kgemb.factorize.workers import thread_count

T = TypeVar("T")


def parser(description: str | None, sets: list[str]) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder that holds matrices/, graphs/ and triples/")
    arguments.add_argument("--sets", nargs="+", choices=sets, default=sets)
    arguments.add_argument("--threads", type=int, default=thread_count(None))
    return arguments


def timed(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def report(data: str, system: str, score: float, seconds: float) -> None:
    print(f"{data:16} {system:72} {score:.4f} {seconds:8.2f} s", flush=True)


def pbg_curve(
    triples: np.ndarray, n_entities: int, n_relations: int, settings: dict[str, Any], every: int
) -> list[tuple[int, np.ndarray, float]]:
    """Epoch, vectors and seconds at PBG's checkpoints. Its start-up time is not counted."""
    with TemporaryDirectory() as folder:
        job = pbg.Job(Path(folder), n_entities, n_relations, partitions=1, seed=0)
        job.write_edges(triples)
        log = job.run(settings | {"checkpoint_preservation_interval": every}).splitlines()
        starts, stops = (
            np.array([datetime.fromisoformat(line[:23]).timestamp() for line in log if mark in line])
            for mark in ("Starting epoch", "Finished epoch")
        )
        seconds = np.cumsum(stops - starts)
        return [
            (epoch, job.read_table(epoch), seconds[epoch - 1])
            for epoch in range(every, len(seconds) + 1, every)
        ]
