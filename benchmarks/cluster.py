"""Two Dask workers against a local build, and two ranks of PyTorch-BigGraph against one, on loopback.

python benchmarks/cluster.py DATA OUT dask
python benchmarks/cluster.py DATA OUT pbg
"""

import argparse
import os
import shutil
import threading
import time
from pathlib import Path
from statistics import fmean

import psutil
from distributed import Client, LocalCluster
from triples import Splits

import kgemb
from kgemb.disk import CACHE_SUFFIX
from kgemb.entity_store import files
from kgemb.factorize import ComplEx


def kill_when_counting(cache: Path, worker: int) -> None:
    while not any(cache.glob("count-*/2-*")):
        time.sleep(0.02)
    psutil.Process(worker).kill()
    print("Killed a worker while it counted.", flush=True)


def dask(dump: Path, out: Path) -> None:
    def build(name: str, **options: object) -> files.Manifest:
        kgemb.build(dump, out / name, **options)
        return files.read_manifest(out / name / files.MANIFEST)

    for cache in out.glob(f"cluster-*{CACHE_SUFFIX}"):
        shutil.rmtree(cache)
    local = build("cluster-none", threads=1)
    # With other settings Dask looks up an outside address, or listens on every interface.
    settings = {"host": "127.0.0.1", "processes": True, "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        whole = build("cluster-whole", scheduler=cluster.scheduler_address, threads=1)
        print(f"Two workers give the same {len(local.parts)} files: {whole == local}", flush=True)
        doomed = out / f"cluster-killed{CACHE_SUFFIX}", min(client.run(os.getpid).values())
        threading.Thread(target=kill_when_counting, args=doomed, daemon=True).start()
        killed = build("cluster-killed", scheduler=cluster.scheduler_address, threads=1)
        print(f"With one killed they give the same: {killed == local}")


def pbg(splits: Splits, epochs: int, repeats: int) -> None:
    """PBG takes no seed, and its runs differ by about a hundredth."""
    for machines in (1, 2):
        model = ComplEx(
            100, threads=1, backend="pbg", partitions=4, machines=machines, epochs=epochs, negatives=100
        )
        runs = [splits.mrr(model.fit(splits.train, *splits.sizes), splits.test) for _ in range(repeats)]
        each = ", ".join(f"{mrr:.4f}" for mrr in runs)
        print(f"{machines} rank(s): filtered test MRR {fmean(runs):.4f}, the mean of {each}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("what", choices=["dask", "pbg"])
    parser.add_argument("--dump", default="enwiki-206-pages.xml.bz2")
    parser.add_argument("--triples", default="fb15k-237")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.what == "dask":
        dask(arguments.data / "dumps" / arguments.dump, arguments.out)
    else:
        pbg(Splits(arguments.data / "triples" / arguments.triples), arguments.epochs, arguments.repeats)
