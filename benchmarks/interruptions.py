"""Kill build, add and remove at random points, fill their disk, and check what they leave. Needs Linux.

python benchmarks/interruptions.py DATA OUT [--small-disk FOLDER]

Jobs are forked from this process, so that no kill is spent on the imports. Half of the kills come at a
random time, and half just before a random operation on a file, since those are too brief to hit by chance.
"""

import argparse
import bz2
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import kgemb
from kgemb.entity_store import files
from kgemb.factorize import checkpoints_in
from kgemb.pipeline import workspace

FORK = multiprocessing.get_context("fork")
FILE_EVENTS = ("os.rename", "os.remove", "os.link")
Job = Callable[[Path], object]


def content(store: Path) -> files.Manifest:
    files.verify(store)
    assert len(kgemb.EntityStore.open(store))
    return files.read_manifest(store / files.MANIFEST)


def forked(job: Job, store: Path, seconds: float | None = None, event: int = 0) -> tuple[bool, float, int]:
    """Whether the job was killed, how long it ran, and how many operations on files it began."""
    events = FORK.RawValue("i")

    def count(name: str, _: object) -> None:
        if name in FILE_EVENTS:
            events.value += 1
            if events.value == event:
                os.kill(os.getpid(), signal.SIGKILL)

    def child() -> None:
        sys.addaudithook(count)
        job(store)

    process, began = FORK.Process(target=child), time.perf_counter()
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0, time.perf_counter() - began, events.value


def fresh(original: Path, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return Path(shutil.copytree(original, folder / "store"))


def recovered(job: Job, store: Path, old: files.Manifest, new: files.Manifest) -> str:
    """Which store was left. After the old one, running the job again must give the new one."""
    if content(store) == new:
        return "the new store"
    assert content(store) == old, "The store is neither the old one nor the new one."
    job(store)
    assert content(store) == new, "The second run differs from an unbroken one."
    return "the old store, and a second run equal to an unbroken one"


def on_full_disk(job: Job, original: Path, disk: Path, new: files.Manifest, share: float) -> str:
    """Run the job with this share of the room that the new store's files would take."""
    store, ballast = fresh(original, disk / "job"), disk / "job" / "ballast"
    written = {part.file: part.size for part in new.parts.values() if not (store / part.file).exists()}
    with ballast.open("wb") as file:
        os.posix_fallocate(
            file.fileno(), 0, shutil.disk_usage(disk).free - int(share * sum(written.values()))
        )
    try:
        job(store)
    except kgemb.KgembError as error:
        assert "no room" in str(error), error
    ballast.unlink()
    return recovered(job, store, content(original), new)


def jobs_on(data: Path, out: Path) -> tuple[Path, dict[str, Job]]:
    """A store to start from, and the jobs that change it."""
    with bz2.open(data / "wikipedia" / "train" / "part-0.jsonl.bz2", "rt", encoding="utf-8") as lines:
        pages = [json.loads(line) for line in islice(lines, 40)]
    for page in pages:
        page["text"] = page["text"][:2000]
        page["mentions"] = [mention for mention in page["mentions"] if mention["end"] <= 2000]
    # An unknown field makes these few pages fill several shards.
    (out / "corpus.jsonl").write_text(
        "".join(json.dumps(p | {"_": " " * 400_000}) + "\n" for p in pages[:36])
    )
    facts = data / "triples" / "umls" / "valid.tsv.bz2"
    options = {"job": {"syntax": {"epochs": 6}, "relations": {"epochs": 6}}, "threads": 1}
    original = kgemb.build(pages[:12], out / "original", relations=facts, **options)
    return out / "original", {
        "build": lambda store: kgemb.build(out / "corpus.jsonl", store, relations=facts, **options),
        "add": lambda store: kgemb.add(store, pages[36:], threads=1),
        "remove": lambda store: kgemb.remove(store, original.ids[:3], threads=1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk", type=Path, help="A file system of 100 MB to 1 GB, which is filled.")
    arguments = parser.parse_args()
    if arguments.small_disk and shutil.disk_usage(arguments.small_disk).total > 2**30:
        parser.error("--small-disk is filled to the brim, so it must be a file system of 1 GB at most.")
    warnings.simplefilter("ignore", kgemb.KgembWarning)
    # Epochs this short would otherwise never be saved.
    workspace.checkpoints_in = lambda folder, **options: checkpoints_in(folder, 0, **options)
    arguments.out.mkdir(parents=True, exist_ok=True)
    (original, jobs), rng, outcomes = jobs_on(arguments.data, arguments.out), random.Random(0), Counter()
    for name, kills in zip(jobs, Counter(n % 4 % 3 for n in range(arguments.kills)).values(), strict=True):
        job, folder = jobs[name], arguments.out / "job"
        job(fresh(original, folder))  # Loads the kernels.
        _, seconds, events = forked(job, store := fresh(original, folder))
        new = content(store)
        while kills:
            point = {"seconds": rng.uniform(0, seconds)} if kills % 2 else {"event": rng.randint(1, events)}
            if forked(job, store := fresh(original, folder), **point)[0]:
                outcomes[name, "killed", recovered(job, store, content(original), new)] += 1
                kills -= 1
        for share in (0.01, 0.3, 0.6, 0.95) if arguments.small_disk else ():
            outcomes[name, "full disk", on_full_disk(job, original, arguments.small_disk, new, share)] += 1
    for (name, cause, outcome), count in sorted(outcomes.items()):
        print(f"{name:7} {cause:10} {count:3} times: {outcome}")
