"""What each signal of the Wikipedia store adds, on wikipedia/dev and on GUM's train and dev documents.

    python benchmarks/ablation.py DATA STORE

For each row the ranker is trained on, with those features cut, on the examples that the store keeps.
A mention is ambiguous if its name has links to two or more entities, the gold one among them.
"""

import argparse
from pathlib import Path

import numpy as np
from msgspec import structs

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.entity_store.names import KINDS, LINK
from kgemb.features.tokens import string_keys
from kgemb.linker.ranker import Ranker
from kgemb.linker.signals import FEATURES
from kgemb.linker.training import Examples, fit_ranker

CUTS = {
    "all signals": (),
    "no syntax": ("syntax.",),
    "raw pattern counts only": ("syntax.completed", "syntax.smoothed"),
    "no words": ("words.",),
    "no description": ("description.",),
    "no coherence": ("coherence.",),
    "no relational": ("relational.",),
    "syntax as the only context": ("words.", "description.", "coherence.", "relational."),
    "raw counts as the only context": (
        "words.",
        "description.",
        "coherence.",
        "relational.",
        "syntax.completed",
        "syntax.smoothed",
    ),
    "no context": ("words.", "description.", "coherence.", "relational.", "syntax."),
}


def without(store: kgemb.EntityStore, prefixes: tuple[str, ...]) -> kgemb.EntityStore:
    kept = np.array([not name.startswith(prefixes) for name in FEATURES])
    examples, ranker = Examples(**store.arrays("rehearsal")), Ranker.of(store)
    ranker = ranker._replace(linear=ranker.linear * kept, first=ranker.first * np.tile(kept, 2)[:, None])
    return store.changed(
        {"ranker": fit_ranker(ranker, examples._replace(features=examples.features * kept), 2, 0, None)}
    )


def gold_rows(store: kgemb.EntityStore, documents: list[Document]) -> tuple[np.ndarray, np.ndarray]:
    """The row of each mention's entity, and whether the mention is ambiguous."""
    rows = store.entities.rows([m.entity or "" for d in documents for m in d.mentions])
    names = string_keys([d.text[m.start : m.end] for d in documents for m in d.mentions])
    cells = store.counts("names").cells(store.lexicon("names").find(names))
    entity, kind = np.divmod(cells.indices, KINDS)
    return rows, (cells.sums(kind == LINK) > 1) & (
        cells.sums((kind == LINK) & (entity == rows[cells.row])) > 0
    )


def linked_names(document: Document) -> Document:
    """GUM's linked mentions that end in a capitalised word, without their article."""
    mentions = []
    for mention in document.mentions:
        words = document.text[mention.start : mention.end].split()
        if mention.entity and len(words) <= 5 and words[-1][0].isupper():
            mentions.append(structs.replace(mention, start=mention.start + 4 * (words[0].lower() == "the")))
    return structs.replace(document, mentions=mentions, trees=None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    arguments = parser.parse_args()
    store, gum = (
        arguments.store,
        [arguments.data / "gum" / f"{split}.conllu.bz2" for split in ("train", "dev")],
    )
    sets = {
        "dev": list(read_documents(arguments.data / "wikipedia" / "dev.jsonl.bz2")),
        "GUM": [linked_names(d) for d in read_documents(gum)],
    }
    gold = {name: gold_rows(store, documents) for name, documents in sets.items()}
    print("Errors in % on ambiguous mentions, and on those among them whose entity has under ten links")
    for label, prefixes in CUTS.items():
        linker, cells = kgemb.Linker(without(store, prefixes)), []
        for name, documents in sets.items():
            best = [
                link.candidates[0].entity if link.candidates else ""
                for _, links in linker.stream(documents, candidates=False)
                for link in links
            ]
            rows, ambiguous = gold[name]
            wrong, rare = store.entities.rows(best) != rows, store.array("entities.links")[rows] < 10
            errors = [
                f"{100 * wrong[some].mean():.2f} of {some.sum()}" for some in (ambiguous, ambiguous & rare)
            ]
            cells.append(f"{name} {errors[0]}, rare {errors[1]}")
        print(f"{label:<32}", " | ".join(cells), flush=True)
