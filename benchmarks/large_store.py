"""Open a store of three million entities and ask it for neighbours.

python benchmarks/large_store.py OUT/wikipedia OUT/large

Each generated vector is a real one from the first store plus half of another, so the space has the shape of
real data. The store has the parts that a neighbour query reads: the table, the vectors and their index.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from factorize_common import timed

from kgemb.entity_store.entities import SCHEMA, Entities
from kgemb.entity_store.index import build_index
from kgemb.entity_store.store import COMBINED, EntityStore, writing
from kgemb.entity_store.vectors import Vectors, chunks, unit

FULL_SIZE = 3_000_000
FIRST_QUERY = """
import sys, time
began = time.perf_counter()
from kgemb import EntityStore
store = EntityStore.open(sys.argv[1])
opened = time.perf_counter()
store.neighbors("Entity 0")
print(f"A new process imports and opens in {opened - began:.2f} s,",
      f"and has its first neighbours {time.perf_counter() - opened:.2f} s later")
"""


def generate(real: Vectors, size: int, folder: Path, rng: np.random.Generator) -> None:
    # A smaller store draws on fewer real vectors, so that it is no sparser.
    sources = rng.permutation(real.filled_rows())[: len(real.base) * size // FULL_SIZE]
    vectors = np.empty((size, real.rank), np.float16)
    for rows in chunks(np.arange(size)):
        main, other = (real.take(rng.choice(sources, len(rows))) for _ in range(2))
        vectors[rows] = unit(main + other / 2)
    ids = pa.array((f"Entity {row}" for row in range(size)), pa.large_string())
    table = Entities.of(
        pa.table([ids, ids, *(pa.nulls(size, kind) for kind in SCHEMA.types[2:])], schema=SCHEMA)
    )
    parts = {
        "entities.table": table.table,
        "entities.by_id": table.by_id,
        f"vectors.{COMBINED}": Vectors.of(vectors),
    }
    with writing(folder):
        parts["index.combined"] = build_index(parts["vectors.combined"], seed=0)
        EntityStore({}, {}).changed(parts).save(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--entities", type=int, default=FULL_SIZE)
    arguments = parser.parse_args()
    rng, real = np.random.default_rng(0), EntityStore.open(arguments.real).space(COMBINED)
    seconds = timed(generate, real, arguments.entities, arguments.out, rng)[1]
    print(f"{arguments.entities:,} entities generated and indexed in {seconds:.0f} s", flush=True)
    subprocess.run([sys.executable, "-c", FIRST_QUERY, arguments.out], check=True)
    store = EntityStore.open(arguments.out)
    asked = store.entities.ids.take(rng.choice(len(store), 500, replace=False))
    store.neighbors("Entity 0")
    began = time.process_time()
    found, times = zip(*(timed(store.neighbors, entity) for entity in asked), strict=True)
    processor = (time.process_time() - began) / len(asked)
    recall = np.mean(
        [
            len({hit.entity for hit in hits} & {hit.entity for hit in exact}) / len(exact)
            for hits, exact in zip(found, store.neighbors_many(asked, exact=True), strict=True)
        ]
    )
    median, slow = 1000 * np.quantile(times, [0.5, 0.99])
    print(f"Ten neighbours: median {median:.2f} ms, 99th percentile {slow:.2f} ms,", end=" ")
    print(f"mean processor time {1000 * processor:.2f} ms; recall@10 {recall:.3f}")
