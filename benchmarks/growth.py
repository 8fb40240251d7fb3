"""How time and memory grow with the input, for a build and then for the removal of one entity.

python benchmarks/growth.py DATA OUT one eight tenfold --memory 4GB
python benchmarks/growth.py DATA OUT facts facts-tenfold --memory 3GB

"one" and "eight" are parts of the Wikipedia corpus, and "tenfold" is all of it ten times over. Each copy
has its pages in another order, so that no shard or parse can be reused. The facts are generated, among the
same entities.
"""

import argparse
import bz2
import os
import random
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from processes import KGEMB, Cost, run
from pyarrow import parquet

from kgemb import EntityStore
from kgemb.disk import CACHE_SUFFIX
from kgemb.entity_store.facts import stored_facts

ENTITIES, RELATIONS = 100_000, 50


def pages(parts: int, copies: int, data: Path, folder: Path) -> list[object]:
    for part in range(parts):
        lines = bz2.decompress((data / f"wikipedia/train/part-{part}.jsonl.bz2").read_bytes()).splitlines()
        for copy in range(copies):
            (folder / f"{copy}-{part}.jsonl").write_bytes(b"\n".join(lines))
            random.Random(copy).shuffle(lines)
    return [folder]


def facts(number: int, _: Path, folder: Path) -> list[object]:
    """Tails are skewed, as in a knowledge base. ComplEx is small and brief, to keep the run short."""
    rng = np.random.default_rng(0)
    table = {
        "head": rng.integers(ENTITIES, size=number),
        "relation": rng.integers(RELATIONS, size=number),
        "tail": (ENTITIES * rng.random(number) ** 3).astype(int),
    }
    parquet.write_table(pa.table(table), folder / "facts.parquet")
    (folder / "job.toml").write_text("[relations]\nrank = 32\nepochs = 1\nnegatives = 64\n")
    return ["--relations", folder / "facts.parquet", "--job", folder / "job.toml"]


RUNS = {
    "one": partial(pages, 1, 1),
    "eight": partial(pages, 8, 1),
    "tenfold": partial(pages, 8, 10),
    "facts": partial(facts, 3_000_000),
    "facts-tenfold": partial(facts, 30_000_000),
}


def described(cost: Cost) -> str:
    return (
        f"{cost.seconds:.0f} s ({cost.processor_seconds:.0f} s of processor time), "
        f"{cost.megabytes:,.0f} MB ({cost.private_megabytes:,.0f} MB without mapped files)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", choices=RUNS)
    parser.add_argument("--memory", default="4GB")
    parser.add_argument("--parser", default="slim")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    run(*KGEMB, "demo")  # Compiles the kernels, which is done once for an installation.
    options = [f"--{name}={getattr(arguments, name)}" for name in ("memory", "parser", "threads")]
    for name in arguments.runs:
        out = arguments.out / f"growth-{name}"
        cache = out.with_name(out.name + CACHE_SUFFIX)
        shutil.rmtree(cache, ignore_errors=True)
        with TemporaryDirectory(dir=arguments.out) as folder:
            inputs = RUNS[name](arguments.data, Path(folder))
            cost = run(*KGEMB, "build", *inputs, "--out", out, *options, quiet=False)
        store, files = EntityStore.open(out), {p.name: p for f in (out, cache) for p in f.iterdir()}
        print(
            f"{name}: {store.facts['words_labelled'] / 1e6:.1f}M words, {len(stored_facts(store)):,} facts, "
            f"{len(store):,} entities, under {arguments.memory}: {described(cost)}; "
            f"{sum(p.stat().st_size for p in files.values()) / 1e9:.1f} GB on disk"
        )
        entity = store.entities.ids[0]
        del store
        print(
            "  remove:",
            described(run(*KGEMB, "remove", out, entity, "--memory", arguments.memory)),
            flush=True,
        )
