"""Linking from a catalogue alone, and adding entities to a built store.

python benchmarks/own_entities.py DATA WIKIPEDIA_STORE
"""

import argparse
import random
import shutil
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import msgspec
from msgspec import structs
from processes import KGEMB, run
from sklearn.feature_extraction.text import TfidfVectorizer

import kgemb
from kgemb.corpus import Document, read_documents, read_entities


def catalogue(data: Path, folder: Path) -> None:
    table, tests = (
        data / "products" / "entities.csv",
        list(read_documents(data / "products" / "test.jsonl.bz2")),
    )
    metrics = kgemb.evaluate(kgemb.build(out=folder / "products", entities=table), tests)
    entities, trigrams = list(read_entities(table)), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    names = trigrams.fit_transform(entity.name for entity in entities)
    mentions = [(d.text[m.start : m.end], m.entity) for d in tests for m in d.mentions]
    best = (trigrams.transform(text for text, _ in mentions) @ names.T).toarray().argmax(axis=1)
    baseline = fmean(entities[row].id == gold for row, (_, gold) in zip(best, mentions, strict=True))
    print(
        f"products/test: kgemb {metrics.accuracy_all:.4f}, character-trigram TF-IDF {baseline:.4f}",
        flush=True,
    )


def adding(data: Path, store: Path, folder: Path) -> None:
    copy, table = shutil.copytree(store, folder / "copy"), folder / "new.jsonl"
    table.write_bytes(
        msgspec.json.Encoder().encode_lines(list(read_entities(data / "products" / "entities.csv"))[:100])
    )
    print("adding 100 entities:", run(*KGEMB, "add", copy, "--entities", table), flush=True)


def held_out_then_added(data: Path, folder: Path) -> None:
    """On one shard: build without a tenth of the entities, then add their rows and their mentions."""
    corpus = list(read_documents(data / "wikipedia" / "train" / "part-0.jsonl.bz2"))
    ids = sorted({mention.entity for document in corpus for mention in document.mentions})
    late, known = set(random.Random(0).sample(ids, len(ids) // 10)), set(ids)
    table = [
        entity for entity in read_entities(data / "wikipedia" / "entities.jsonl.bz2") if entity.id in known
    ]

    def labelled(wanted: bool) -> list[Document]:
        return [
            structs.replace(
                d,
                mentions=[m for m in d.mentions if (m.entity in late) == wanted],
                entity=d.entity if (d.entity in late) == wanted else None,
            )
            for d in corpus
        ]

    kgemb.build(labelled(False), folder / "added", entities=[e for e in table if e.id not in late])
    added = kgemb.add(folder / "added", labelled(True), entities=[e for e in table if e.id in late])
    tests = list(read_documents(data / "wikipedia" / "test.jsonl.bz2"))
    for name, store in (
        ("added", added),
        ("rebuilt", kgemb.build(corpus, folder / "rebuilt", entities=table)),
    ):
        pairs = (
            pair
            for d, links in kgemb.Linker(store).stream(tests)
            for pair in zip(d.mentions, links, strict=True)
        )
        right = [mention.entity == link.entity for mention, link in pairs if mention.entity in late]
        print(f"{name}: {fmean(right):.3f} of {len(right)} mentions of the held-out entities", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        catalogue(arguments.data, Path(temporary))
        adding(arguments.data, arguments.store, Path(temporary))
        held_out_then_added(arguments.data, Path(temporary))
