"""Comments under a parent: dialogue, Reddit and GUM, with XREF's ablations.

python benchmarks/threads.py DATA STORE
"""

import argparse
import bz2
import json
from pathlib import Path
from statistics import fmean

import numpy as np
from gum_threads import gum_threads
from msgspec import structs

import kgemb
from kgemb.corpus import Document, read_documents
from kgemb.evaluate.linking import outcomes
from kgemb.features.tokens import tokenize
from kgemb.features.wording import wording_of
from kgemb.linker.setting.anaphors import THEY, Anaphors
from kgemb.linker.setting.pronouns import pronoun_shares
from kgemb.linker.setting.rounds import SIGNALS, default_ranker
from kgemb.linker.training import Examples
from kgemb.pipeline.setting import fit_round

ROUNDS = "parent", "reference"
ATTENTIONS = "comment", "attended"
SALIENCE = "salience", "mention", "subject", "recency", "leads"


def retrained(store: kgemb.EntityStore, without: tuple[str, ...]) -> kgemb.EntityStore:
    """With both rounds learned anew from the examples that the store keeps, less some features."""
    for name in ROUNDS:
        gone = np.array([feature.startswith(without) for feature in SIGNALS[name].WEIGHTS])
        start, examples = default_ranker(name), Examples(**store.arrays(f"{name}_rehearsal"))
        start.linear[gone], start.first[np.tile(gone, 2)] = 0, 0
        examples = examples._replace(features=examples.features * ~gone)
        store = store.changed({f"{name}_ranker": fit_round(name, start, examples, 0)})
    return store


def latest_fitting(linker: kgemb.Linker, documents: list[Document]) -> float:
    """The baseline: of the parent's links, the last that takes the pronoun or is described by the noun."""
    store, english, right = linker.store, wording_of("en"), []
    for links, comment in zip(linker.link_many(documents[::2]), documents[1::2], strict=True):
        ids = [link.entity for link in sorted(links, key=lambda link: -link.end) if link.entity]
        shares = pronoun_shares(store, store.entities.rows(ids))
        for mention in (mention for mention in comment.mentions if mention.entity):
            surface = tokenize([comment.text[mention.start : mention.end]])
            (kind,), nouns, _ = Anaphors.of(surface, english)
            if kind <= THEY:
                fits = shares[:, kind] > 0.25
            else:
                (noun,) = surface.spell(nouns)
                records = map(store.entity, ids)
                fits = np.array(
                    [noun in f"{e.name} {e.description[:200]} {e.types}".lower() for e in records]
                )
            right.append(bool(ids) and ids[fits.argmax()] == mention.entity)
    return fmean(right)


def accuracy(linker: kgemb.Linker, documents: list[Document], only: set | None = None) -> str:
    known = [o for o in outcomes(linker, documents) if o.known]
    text = f"{100 * fmean(o.right for o in known):.1f} of {len(known)}"
    if only is not None:
        known = [o for o in known if (o.document.id, o.link.start, o.link.end) in only]
        text += f" (nominals {100 * fmean(o.right for o in known):.1f} of {len(known)})"
    return text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=kgemb.EntityStore.open)
    arguments = parser.parse_args()
    store, folder = arguments.store, arguments.data / "threads"
    conel, reddit = (list(read_documents(folder / f"{name}.jsonl.bz2")) for name in ("conel-test", "reddit"))
    with bz2.open(folder / "conel-test.jsonl.bz2") as lines:
        nominals = {
            (d["id"], m["start"], m["end"])
            for d in map(json.loads, lines)
            for m in d["mentions"]
            if "kind" in m
        }
    gum = list(gum_threads(store, arguments.data / "gum" / "test.conllu.bz2"))
    variants = {
        "kgemb": store,
        "no weak supervision": store.changed(dict.fromkeys(f"{name}_ranker" for name in ROUNDS)),
        "no comment attention": retrained(store, ATTENTIONS[:1]),
        "neither attention": retrained(store, ATTENTIONS),
        "nor salience": retrained(store, ATTENTIONS + SALIENCE),
    }
    linker = kgemb.Linker(store)
    alone = [[structs.replace(d, parent=None) for d in documents] for documents in (conel, reddit, gum[1::2])]
    print("GUM, the parent's latest fitting entity:", f"{100 * latest_fitting(linker, gum):.1f}")
    print(
        "no parent: conel",
        accuracy(linker, alone[0], nominals),
        "| reddit",
        accuracy(linker, alone[1]),
        end="",
    )
    print(" | GUM", accuracy(linker, alone[2]))
    for name, variant in variants.items():
        linker = kgemb.Linker(variant)
        scores = accuracy(linker, conel, nominals), accuracy(linker, reddit), accuracy(linker, gum)
        print("{}: conel {} | reddit {} | GUM {}".format(name, *scores), flush=True)
