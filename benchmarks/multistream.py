"""How fast a multistream dump is decompressed, on one thread and on all.

python benchmarks/multistream.py DATA OUT [--pages N]

The 2006 dump is packed again as Wikimedia packs its own: a stream for the header, one for each 100 pages
and one for the end tag. That file is kept in OUT for later runs.
"""

import argparse
import bz2
import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kgemb.corpus.files import open_bytes
from kgemb.corpus.multistream import chunks_of, decompressing_on
from kgemb.disk import write_whole

PAGES_A_STREAM = 100


class Run(NamedTuple):
    seconds: float
    processor_seconds: float
    size: int
    digest: str


def pack(source: Path, target: Path, most_pages: int | None) -> None:
    """The source is cut off within a page, which is left out."""
    xml, ends = bytearray(), []
    with bz2.open(source) as lines:
        for line in lines:
            xml += line
            if b"</page>" in line:
                ends.append(len(xml))
                if len(ends) == most_pages:
                    break
    cuts = sorted({0, xml.index(b"  <page>"), *ends[PAGES_A_STREAM - 1 :: PAGES_A_STREAM], ends[-1]})
    parts = [*(xml[start:stop] for start, stop in pairwise(cuts)), b"</mediawiki>\n"]
    with ThreadPoolExecutor() as pool:
        packed = b"".join(pool.map(bz2.compress, parts))
    write_whole(target, lambda path: path.write_bytes(packed))


def decompress(path: Path, threads: int) -> Run:
    digest, size = hashlib.sha256(), 0
    wall, processor = time.perf_counter(), time.process_time()
    with decompressing_on(threads), open_bytes(path) as stream:
        for chunk in chunks_of(path, stream):
            digest.update(chunk)
            size += len(chunk)
    return Run(time.perf_counter() - wall, time.process_time() - processor, size, digest.hexdigest())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--pages", type=int, help="Only the first so many.")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3, help="The fastest run is reported.")
    arguments = parser.parse_args()
    dump = arguments.out / f"multistream-{arguments.pages or 'all'}.xml.bz2"
    if not dump.exists():
        arguments.out.mkdir(parents=True, exist_ok=True)
        pack(arguments.data / "dumps" / "enwiki-2006-first-100MB.xml.bz2", dump, arguments.pages)
    runs = {n: [decompress(dump, n) for _ in range(arguments.repeats)] for n in (1, arguments.threads)}
    if len({run.digest for repeats in runs.values() for run in repeats}) > 1:
        raise SystemExit("The decompressed bytes differ between runs.")
    one = min(runs[1])
    print(
        f"{dump.stat().st_size / 1e6:.1f} MB packed, {one.size / 1e6:.1f} MB unpacked, the same in each run"
    )
    for threads, repeats in runs.items():
        run = min(repeats)
        print(
            f"{threads} thread(s): {run.seconds:.2f} s ({run.processor_seconds:.2f} s of processor time), "
            f"{run.size / 1e6 / run.seconds:.0f} MB/s, {one.seconds / run.seconds:.2f} times as fast as one"
        )
