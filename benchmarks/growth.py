"""How a build's time and memory grow: one part of the Wikipedia corpus, all eight, and one ten times over.

python benchmarks/growth.py DATA OUT one eight --memory 4GB
python benchmarks/growth.py DATA OUT one ten --memory 3GB --parser none
"""

import argparse
import os
import shutil
from pathlib import Path

from processes import KGEMB, run

from kgemb import EntityStore
from kgemb.disk import CACHE_SUFFIX

PARTS = {"one": [0], "two": [0, 1], "eight": list(range(8)), "ten": [0] * 10}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("runs", nargs="+", choices=PARTS)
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
        inputs = [arguments.data / "wikipedia" / "train" / f"part-{part}.jsonl.bz2" for part in PARTS[name]]
        cost = run(*KGEMB, "build", *inputs, "--out", out, *options, quiet=False)
        store, files = EntityStore.open(out), {p.name: p for f in (out, cache) for p in f.iterdir()}
        print(
            f"{name}: {store.facts['words_labelled'] / 1e6:.1f}M words, {len(store):,} entities: "
            f"{cost.seconds:.0f} s ({cost.processor_seconds:.0f} s of processor time), "
            f"{cost.megabytes:,.0f} MB ({cost.private_megabytes:,.0f} MB without mapped files) under "
            f"{arguments.memory}; {sum(p.stat().st_size for p in files.values()) / 1e9:.1f} GB on disk",
            flush=True,
        )
