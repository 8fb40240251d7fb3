"""Build the two benchmark stores from nothing, the first beside Wikipedia2Vec.

python benchmarks/build.py DATA OUT dump --wikipedia2vec PEER_VENV/bin/python
python benchmarks/build.py DATA OUT wikipedia
"""

import argparse
import os
import shutil
from pathlib import Path

from peers import wikipedia2vec_build
from processes import KGEMB, run

from kgemb.disk import CACHE_SUFFIX

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("store", choices=["dump", "wikipedia"])
    parser.add_argument("--wikipedia2vec", type=Path, help="The Python of the peer's own environment.")
    parser.add_argument("--parser", default="slim")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    wiki, dump = arguments.data / "wikipedia", arguments.data / "dumps" / "enwiki-2006-first-100MB.xml.bz2"
    tables = ["--entities", wiki / "entities.jsonl.bz2", "--relations", wiki / "relations.tsv.bz2"]
    inputs = [dump] if arguments.store == "dump" else [wiki / "train", *tables]
    store = arguments.out / arguments.store
    shutil.rmtree(store.with_name(store.name + CACHE_SUFFIX), ignore_errors=True)
    run(*KGEMB, "demo")  # Compiles the kernels, which is done once for an installation.
    options = ["--out", store, "--threads", arguments.threads, "--parser", arguments.parser]
    ours = run(*KGEMB, "build", *inputs, *options, quiet=False)
    print(f"kgemb: {ours}", flush=True)
    if arguments.wikipedia2vec:
        prepared, model = (
            wikipedia2vec_build.prepare(dump, arguments.out),
            arguments.out / "wikipedia2vec.pkl",
        )
        peer = run(*wikipedia2vec_build.command(arguments.wikipedia2vec, prepared, model, arguments.threads))
        print(f"Wikipedia2Vec: {peer}; kgemb is {peer.seconds / ours.seconds:.1f} times as fast")
