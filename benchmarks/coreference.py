"""Coreference within documents, and NIL clusters across them, against grouping by equal strings.

python benchmarks/coreference.py DATA STORE [--split dev]
"""

import argparse
from collections.abc import Hashable, Sequence
from pathlib import Path

from msgspec import structs

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.evaluate.clusters import ClusterTally
from kgemb.linker.nil_clusters import assign_nil_ids


def b_cubed(gold: Sequence[Hashable], chosen: Sequence[Hashable]) -> str:
    tally = ClusterTally()
    tally.add(dict(enumerate(gold)), dict(enumerate(chosen)))
    scores = tally.scores().b_cubed
    return f"P {scores.precision:.3f} R {scores.recall:.3f} F1 {scores.f1:.3f}"


def within(linker: kgemb.Linker, documents: list[Document]) -> None:
    gold = [(n, mention.cluster) for n, document in enumerate(documents) for mention in document.mentions]
    links = [(n, link) for n, some in enumerate(linker.link_many(documents)) for link in some]
    print(f"coreference, {len(gold)} gold mentions")
    print("  kgemb        ", b_cubed(gold, [(n, link.cluster) for n, link in links]))
    print("  equal strings", b_cubed(gold, [(n, link.text.lower()) for n, link in links]))


def across(name: str, linker: kgemb.Linker, documents: list[Document]) -> None:
    """Scored on the mentions that came out as NIL and whose gold entity the store lacks."""
    linked = assign_nil_ids(linker.store, list(linker.stream(documents)))
    pairs = [pair for document, links in linked for pair in zip(document.mentions, links, strict=True)]
    pairs = [
        (m.entity, link) for m, link in pairs if m.entity and m.entity not in linker.store and link.nil_id
    ]
    gold = [entity for entity, _ in pairs]
    print(f"NIL clusters in {name}, {len(gold)} mentions")
    print("  kgemb        ", b_cubed(gold, [link.nil_id for _, link in pairs]))
    print("  equal strings", b_cubed(gold, [link.text.lower() for _, link in pairs]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.Linker)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    arguments = parser.parse_args()
    gum = [
        structs.replace(d, trees=None)
        for d in read_documents(arguments.data / "gum" / f"{arguments.split}.conllu.bz2")
    ]
    within(arguments.store, gum)
    across("GUM", arguments.store, gum)
    news = ["cweb-train"] if arguments.split == "dev" else ["msnbc", "ace2004", "aquaint", "cweb-test"]
    across(
        "news",
        arguments.store,
        list(read_documents([arguments.data / "news" / f"{n}.jsonl.bz2" for n in news])),
    )
