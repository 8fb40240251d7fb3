"""Accuracy of the Wikipedia store on the test sets, beside spaCy's EntityLinker, and the effect of `train`.

python benchmarks/peers/spacy_linker.py train DATA PEER
python benchmarks/linking.py DATA STORE --peer PEER --train
"""

import argparse
from itertools import chain
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.evaluate.linking import evaluate_links
from kgemb.evaluate.scores import Scores

SETS = ["wikipedia/test", "news/msnbc", "news/ace2004", "news/aquaint", "news/cweb-test"]


def report(name: str, linker: kgemb.Linker, documents: list[Document]) -> None:
    m = evaluate_links(linker, documents, end_to_end=name == "news/msnbc")
    figures = {
        "known": m.accuracy_known,
        "all": m.accuracy_all,
        "prior": m.prior_known,
        "candidates": m.candidate_recall,
        "NIL recall": m.nil.recall,
        "ECE": m.calibration_error,
        "end to end": m.end_to_end and m.end_to_end.f1,
    }
    print(
        f"{name:<16} n={m.known:<6}",
        *(f"{key} {value:.3f} " for key, value in figures.items() if value),
        flush=True,
    )


def accuracy(store: kgemb.EntityStore, documents: list[Document], chosen: list[list[str | None]]) -> float:
    """On the mentions whose entity this store has."""
    gold = [mention.entity for document in documents for mention in document.mentions]
    return fmean(a == b for a, b in zip(gold, chain.from_iterable(chosen), strict=True) if a and a in store)


def report_peer(folder: Path, store: kgemb.EntityStore, sets: dict[str, list[Document]]) -> None:
    from peers.spacy_linker import SpacyLinker

    peer = SpacyLinker(folder)
    for name, documents in sets.items():
        print(
            f"spaCy {name:<16} known {accuracy(store, documents, peer.link_spans(documents)):.3f}", flush=True
        )
    news = sets["news/msnbc"]
    gold = {
        (n, m.start, m.end, m.entity)
        for n, d in enumerate(news)
        for m in d.mentions
        if m.entity and m.entity in store
    }
    found = {(n, *link) for n, links in enumerate(peer.link_text(d.text for d in news)) for link in links}
    print(f"spaCy news/msnbc end to end {Scores.of(len(gold & found), len(found), len(gold)).f1:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--train", action="store_true")
    arguments = parser.parse_args()
    sets = {name: list(read_documents(arguments.data / f"{name}.jsonl.bz2")) for name in SETS}
    linker = kgemb.Linker(arguments.store)
    for name, documents in sets.items():
        report(name, linker, documents)
    report("all news", linker, [document for name in SETS[1:] for document in sets[name]])
    if arguments.peer:
        report_peer(arguments.peer, arguments.store, sets)
    if arguments.train:
        with TemporaryDirectory(dir=arguments.store.path.parent) as folder:
            trained = kgemb.train(arguments.store, arguments.data / "news" / "cweb-train.jsonl.bz2", folder)
            print("After training on cweb-train, on the mentions that were known before:")
            for name in (SETS[-1], SETS[0]):
                chosen = [
                    [link.entity for link in links] for links in kgemb.Linker(trained).link_many(sets[name])
                ]
                print(f"{name:<16} known {accuracy(arguments.store, sets[name], chosen):.3f}")
