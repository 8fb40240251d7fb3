"""Speed of linking and of neighbour queries on the Wikipedia store, beside spaCy and gensim.

python benchmarks/link_speed.py DATA STORE --peer PEER
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import numpy as np
from gensim.models import KeyedVectors
from peers.spacy_linker import SpacyLinker
from processes import KGEMB, median_run, run
from threadpoolctl import threadpool_limits

import kgemb
from kgemb.corpus import read_documents

SENTENCE = "Seattle beat Portland yesterday."


def seconds(function: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def compare(task: str, amount: int, ours: float, peer: float) -> None:
    print(
        f"{task}: kgemb {amount / ours:,.0f}/s, peer {amount / peer:,.0f}/s, {peer / ours:.1f} times",
        flush=True,
    )


def linking(data: Path, store: Path, peer_folder: Path) -> None:
    linker, peer = kgemb.Linker(store), SpacyLinker(peer_folder)
    news = list(
        read_documents([data / "news" / f"{name}.jsonl.bz2" for name in ("msnbc", "ace2004", "aquaint")])
    )
    texts, wiki = [d.text for d in news], list(read_documents(data / "wikipedia" / "test.jsonl.bz2"))
    # Both warm up on other text.
    linker.link_many([*wiki[100:], *(d.text for d in wiki[-50:])])
    peer.link_text([wiki[-1].text])
    words = sum(len(text.split()) for text in texts)
    compare("raw news, words", words, seconds(linker.link_many, texts), seconds(peer.link_text, texts))
    for name, documents in (("msnbc", news[:20]), ("wikipedia", wiki[:100])):
        mentions = sum(len(document.mentions) for document in documents)
        compare(
            f"given spans of {name}, mentions",
            mentions,
            seconds(linker.link_many, documents),
            seconds(peer.link_spans, documents),
        )
    sentences = [
        s for text in texts for s in text.replace("\n", ". ").split(". ") if 5 <= len(s.split()) <= 15
    ][:400]
    print(f"one short sentence: median {1000 * median(seconds(linker.link, s) for s in sentences):.2f} ms")
    long = "\n\n".join(document.text for document in wiki)
    for size in (100_000, 1_000_000):
        print(f"one document of {size:,} characters: {seconds(linker.link, long[:size]):.2f} s")


def neighbours(folder: Path) -> None:
    store = kgemb.EntityStore.open(folder)
    peer = KeyedVectors(store.space("combined").rank)
    rows = store.space("combined").filled_rows()
    peer.add_vectors(store.entities.ids.take(rows), store.space("combined").take(rows))
    asked = store.entities.ids.take(np.random.default_rng(0).choice(rows, 1000, replace=False))
    store.neighbors(asked[0]), peer.most_similar(asked[0])
    began = time.perf_counter()
    exact = [peer.most_similar(entity) for entity in asked]
    peer_seconds = time.perf_counter() - began
    compare(
        "neighbours one by one", 1000, sum(seconds(store.neighbors, entity) for entity in asked), peer_seconds
    )
    compare("neighbours in a batch", 1000, seconds(store.neighbors_many, asked), peer_seconds)
    # Rare entities often tie, so a hit is whatever scores as high as the exact tenth.
    pairs = zip(store.neighbors_many(asked), exact, strict=True)
    recall = fmean(sum(n.score >= best[-1][1] - 1e-5 for n in found) / 10 for found, best in pairs)
    print(f"recall@10: {recall:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--peer", type=Path, required=True)
    arguments = parser.parse_args()
    print("first link, kgemb:", median_run(*KGEMB, "link", arguments.store, "--text", SENTENCE))
    peer_script = Path(__file__).parent / "peers" / "spacy_linker.py"
    print("first link, spaCy:", run(sys.executable, peer_script, "link", arguments.peer, SENTENCE))
    print("kgemb neighbors:", median_run(*KGEMB, "neighbors", arguments.store, "Seattle"))
    with threadpool_limits(1):
        linking(arguments.data, arguments.store, arguments.peer)
        neighbours(arguments.store)
