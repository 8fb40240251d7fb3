"""Linking accuracy with the bundled parser, and with a larger one that parses every mention.

python benchmarks/parser_accuracy.py DATA --parser en_core_web_sm
"""

import argparse
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import kgemb
from kgemb.corpus import read_documents
from kgemb.evaluate.linking import evaluate_links

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parser", default="en_core_web_sm")
    parser.add_argument("--pages", type=int, default=1500)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    wiki = arguments.data / "wikipedia"
    corpus = list(islice(read_documents(wiki / "train"), arguments.pages))
    for job in (
        {"parser": "slim"},
        {"parser": arguments.parser, "features": {"sentences_per_entity": 10**9}},
    ):
        with TemporaryDirectory() as folder:
            store = kgemb.build(corpus, Path(folder) / "store", job=job, threads=arguments.threads)
            metrics = evaluate_links(
                kgemb.Linker(store), read_documents(wiki / "test.jsonl.bz2"), end_to_end=False
            )
            print(
                f"{Path(job['parser']).name}: {metrics.accuracy_known:.4f} of {metrics.known} known mentions",
                flush=True,
            )
