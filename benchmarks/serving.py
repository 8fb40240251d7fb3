"""Load `kgemb serve` over the loopback with one short text a request, and compare it with the library.

    python benchmarks/serving.py STORE DOCUMENTS.jsonl [--seconds 300] [--clients 16]

The texts are the documents' sentences. Each client sends its next request when it has its last answer.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice

import aiohttp
import numpy as np
import psutil

import kgemb
from kgemb.corpus import read_documents

SHORTEST, LONGEST = 40, 200
ROUNDS, TEXTS_A_ROUND = 5, 160
MEMORY_SAMPLES = 10


def sentences(path: str) -> list[str]:
    pieces = (piece for d in read_documents(path) for piece in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", d.text))
    texts = sorted({piece for piece in pieces if SHORTEST <= len(piece) <= LONGEST})
    np.random.default_rng(0).shuffle(texts)
    return texts


async def load(session: aiohttp.ClientSession, texts: Iterator[str], clients: int) -> np.ndarray:
    """The seconds that each request took, or NaN for one that failed."""
    waits = []

    async def client() -> None:
        for text in texts:
            start = time.perf_counter()
            try:
                async with session.post("/link", json={"text": text}, raise_for_status=True) as response:
                    right = (await response.json())["text"] == text
            except (aiohttp.ClientError, TimeoutError):
                right = False
            waits.append(time.perf_counter() - start if right else np.nan)

    await asyncio.gather(*(client() for _ in range(clients)))
    return np.array(waits)


def for_seconds(texts: Iterator[str], seconds: float) -> Iterator[str]:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        yield next(texts)


async def cost(session: aiohttp.ClientSession, linker: kgemb.Linker, texts: list[str], clients: int) -> dict:
    """Milliseconds a text, through the service and the library by turns, the median of some rounds."""
    rounds = []
    for number in range(ROUNDS + 1):
        batch = list(islice(cycle(texts), number * TEXTS_A_ROUND, (number + 1) * TEXTS_A_ROUND))
        marks = [time.perf_counter()]
        for at_once in (1, clients):
            await load(session, iter(batch), at_once)
            marks.append(time.perf_counter())
            for start in range(0, len(batch), at_once):
                linker.link_many(batch[start : start + at_once])
            marks.append(time.perf_counter())
        (
            await session.post("/link/batch", json={"documents": [{"text": t} for t in batch]})
        ).raise_for_status()
        marks.append(time.perf_counter())
        linker.link_many(batch)
        rounds.append(np.diff([*marks, time.perf_counter()]))
    # The first round warms both up.
    medians = 1000 * np.median(rounds[1:], axis=0).reshape(3, 2) / TEXTS_A_ROUND
    return {
        name: {
            "service": round(service, 3),
            "library": round(library, 3),
            "ratio": round(service / library, 2),
        }
        for name, (service, library) in zip(("one", "concurrent", "batch"), medians.tolist(), strict=True)
    }


async def measure(url: str, server: psutil.Process, options: argparse.Namespace) -> dict:
    texts, linker = sentences(options.documents), kgemb.Linker(options.store)
    async with aiohttp.ClientSession(url) as session:
        costs = await cost(session, linker, texts, options.clients)
        endless, waits, memory, start = cycle(texts), [], [], time.perf_counter()
        for _ in range(MEMORY_SAMPLES):
            waits.append(
                await load(session, for_seconds(endless, options.seconds / MEMORY_SAMPLES), options.clients)
            )
            memory.append(server.memory_info())
        seconds, taken = time.perf_counter() - start, np.concatenate(waits)
    return {
        "entities": len(linker.store),
        "distinct texts": len(texts),
        "mean characters": round(np.mean([len(text) for text in texts])),
        "requests": len(taken),
        "errors": int(np.isnan(taken).sum()),
        "texts a second": round(len(taken) / seconds),
        "ms at p50, p99, max": (1000 * np.nanpercentile(taken, [50, 99, 100])).round(1).tolist(),
        "resident MB": [round(sample.rss / 1e6) for sample in memory],
        # Linux counts the mapped store as shared, and the kernel can drop those pages.
        "of which not mapped files": [round((m.rss - getattr(m, "shared", 0)) / 1e6) for m in memory],
        "ms a text": costs,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("documents")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    command = [sys.executable, "-m", "kgemb", "serve", options.store, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            print(json.dumps(asyncio.run(measure(url, psutil.Process(server.pid), options)), indent=1))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
