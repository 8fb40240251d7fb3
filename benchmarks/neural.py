"""The neural re-rankers beside the light linker: the talk's ablation, tuning on labels, and threads.

    python benchmarks/neural.py DATA OUT

Each variant builds OUT/neural, and all but the first find the light stages cached. The build prints the
time of its `neural` stage.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from gum_threads import gum_threads

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.evaluate.linking import Scores, outcomes

ABLATION = [], ["lstm"], ["lstm", "ldc"], ["lstm", "ldc", "mpcm"]
TESTS, NEWS = ("wikipedia/test", "news/cweb-test"), ("news/msnbc", "news/ace2004", "news/aquaint")

Sets = dict[str, list[Document]]


def read(data: Path, *names: str) -> list[Document]:
    return list(read_documents([data / f"{name}.jsonl.bz2" for name in names]))


def report(label: str, linker: kgemb.Linker, sets: Sets, base: kgemb.EntityStore) -> None:
    """A mention is known if `base` has its entity, so that stores which have learned more compare."""
    linker.link("Seattle beat Portland, and Washington lost to Georgia.")  # Loads the kernels and the parser.
    errors, began = 0, time.process_time()
    for name, documents in sets.items():
        rows = [
            (o.right, o.known, o.link.entity is None, o.link.confidence, o.gold)
            for o in outcomes(linker, documents)
        ]
        right, in_store, nil, confidence, gold = map(np.array, zip(*rows, strict=True))
        known = base.entities.rows([entity or "" for entity in gold]) >= 0
        found = Scores.of((nil & ~in_store).sum(), nil.sum(), (~in_store).sum())
        gaps = np.bincount(np.minimum(10 * confidence, 9).astype(int), confidence - right)
        errors += (wrong := (~right[known]).sum())
        print(
            f"{label:<22} {name:<15} known {right[known].mean():.4f} ({wrong} wrong of {known.sum()})",
            f"NIL recall {found.recall or 0:.3f} precision {found.precision or 0:.3f}",
            f"ECE {np.abs(gaps).sum() / len(rows):.3f}",
        )
    print(f"{label:<22} {errors} errors, {time.process_time() - began:.1f} s", flush=True)


def compare(label: str, store: kgemb.EntityStore, sets: Sets, base: kgemb.EntityStore) -> None:
    for neural in (False, True):
        report(f"{label} {'neural' if neural else 'light'}", kgemb.Linker(store, neural=neural), sets, base)


def without_replies(store: kgemb.EntityStore) -> kgemb.EntityStore:
    return store.changed({}, neural={kind: d for kind, d in store.facts["neural"].items() if kind != "reply"})


def threads(data: Path, store: kgemb.EntityStore) -> Sets:
    sets = {name: read(data, f"threads/{name}") for name in ("conel-test", "reddit")}
    return sets | {"GUM": list(gum_threads(store, data / "gum" / "test.conllu.bz2"))}


def after_training(data: Path, store: kgemb.EntityStore, out: Path, labelled: list[str], sets: Sets) -> None:
    files = [data / f"{name}.jsonl.bz2" for name in labelled]
    compare("trained", kgemb.train(store, files, out, neural=True), sets, store)


def build(data: Path, out: Path, **options: object) -> kgemb.EntityStore:
    folder = data / "wikipedia"
    tables = {"entities": folder / "entities.jsonl.bz2", "relations": folder / "relations.tsv.bz2"}
    return kgemb.build(folder / "train", out, **tables, job={"neural": options}, progress=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    data, folder, trained = arguments.data, arguments.out / "neural", arguments.out / "neural-trained"
    tests = {name: read(data, name) for name in TESTS}
    for parts in ABLATION:
        store = build(data, folder, parts=parts, replies=False)
        report("+".join(["base", *parts]), kgemb.Linker(store, neural=True), tests, store)
    store = build(data, folder)
    compare("built", store, tests, store)
    compare("built", store, {"other news": read(data, *NEWS)}, store)
    after_training(data, store, trained, ["wikipedia/dev", "news/cweb-train"], tests)
    replies = threads(data, store)
    compare("built", store, replies, store)
    report("context network alone", kgemb.Linker(without_replies(store), neural=True), replies, store)
    conel = ["threads/conel-train", "threads/conel-dev"]
    after_training(data, store, trained, conel, {"conel-test": replies["conel-test"]})
