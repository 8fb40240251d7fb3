"""What unlabelled text adds: with no labels, beside TF-IDF; with few labels, beside the true labels.

python benchmarks/mining.py DATA --parser none --threads 1
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from scipy.stats import sem
from sklearn.feature_extraction.text import TfidfVectorizer

import kgemb
from kgemb.corpus import Document, Mention, read_documents, read_entities
from kgemb.entity_store.names import KINDS
from kgemb.features.tokens import span_keys, tokenize

# The best of 100, 300, 1,000 and the whole page, on wikipedia/dev.
CONTEXT_CHARS = 1000
VARIANTS = {
    "3 rounds (the default)": {},
    "3 rounds, no default topic": {"default_share": 0},
    "weak mentions alone": {"rounds": 0},
    "1 round": {"rounds": 1},
    "2 rounds": {"rounds": 2},
}

Targets = dict[str, set[str]]
Build = Callable[..., kgemb.EntityStore]


def name_of(document: Document, mention: Mention) -> str:
    return document.text[mention.start : mention.end].lower()


def strip_labels(source: Path, target: Path) -> Targets:
    """Write the bare text, and give the entities that each name was linked to."""
    targets = defaultdict(set)
    with target.open("wb") as file:
        for document in read_documents([source]):
            file.write(msgspec.json.encode({"text": document.text}) + b"\n")
            for mention in document.mentions or ():
                targets[name_of(document, mention)].add(mention.entity)
    return targets


def restricted(documents: list[Document], rivals: Callable[[str], set[str]]) -> list[Document]:
    """Only the mentions whose name has several `rivals`, the gold among them, with those as candidates."""
    return [
        Document(
            document.text,
            mentions=[
                Mention(m.start, m.end, m.entity, sorted(choice))
                for m in document.mentions
                if len(choice := rivals(name_of(document, m))) > 1 and m.entity in choice
            ],
        )
        for document in documents
    ]


def linked_right(store: kgemb.EntityStore, documents: list[Document]) -> np.ndarray:
    """For each mention. NIL is an error unless the label is NIL."""
    linked = kgemb.Linker(store).stream(documents, candidates=False)
    return np.array(
        [x.entity == m.entity for d, links in linked for m, x in zip(d.mentions, links, strict=True)]
    )


def tfidf_right(descriptions: dict[str, str], documents: list[Document]) -> np.ndarray:
    vectorizer, rows = (
        TfidfVectorizer(sublinear_tf=True, stop_words="english"),
        {x: n for n, x in enumerate(descriptions)},
    )
    described = vectorizer.fit_transform(descriptions.values())
    mentions = [(document.text, mention) for document in documents for mention in document.mentions]
    contexts = vectorizer.transform(
        t[max(m.start - CONTEXT_CHARS, 0) : m.end + CONTEXT_CHARS] for t, m in mentions
    )
    return np.array(
        [
            m.candidates[(described[[rows[x] for x in m.candidates]] @ context.T).toarray().argmax()]
            == m.entity
            for (_, m), context in zip(mentions, contexts, strict=True)
        ]
    )


def bearers(store: kgemb.EntityStore, name: str) -> set[str]:
    """The entities that have this name in the table, with or without a qualifier, or as an alias."""
    tokens = tokenize([name])
    row = store.lexicon("names").find(span_keys(tokens, tokens.offsets[:-1], tokens.offsets[1:])[0])
    return set(store.entities.ids.take(store.counts("names").take(row).indices // KINDS))


def no_labels(build: Build, table: Path, texts: list[Path], targets: Targets, test: list[Document]) -> None:
    entities = [entity for entity in read_entities(table) if entity.description]
    descriptions, store = {entity.id: entity.description for entity in entities}, build(entities=entities)
    sets = [
        restricted(test, lambda name: {x for x in targets.get(name, ()) if x in descriptions}),
        restricted(test, partial(bearers, store)),
    ]
    whole = [
        Document(
            d.text,
            mentions=[
                Mention(m.start, m.end, m.entity if m.entity in descriptions else None) for m in d.mentions
            ],
        )
        for d in test
    ]
    known = np.array([m.entity is not None for d in whole for m in d.mentions])
    baselines = [tfidf_right(descriptions, documents) for documents in sets]
    print(f"No labels, {len(entities):,} entities. Ambiguous in the links of train | in the table | all")
    print(f"  {'TF-IDF':<28}", " | ".join(f"{right.mean():.2%} of {len(right):,}" for right in baselines))

    def report(label: str, store: kgemb.EntityStore) -> None:
        pairs = [(linked_right(store, d).mean(), b.mean()) for d, b in zip(sets, baselines, strict=True)]
        cells = (f"{ours:.2%}, {(ours - theirs) / (1 - theirs):.1%} fewer errors" for ours, theirs in pairs)
        right = linked_right(store, whole)
        every = f"| {right[known].mean():.2%} of those it has, {right[~known].mean():.2%} of the NIL"
        print(f"  {label:<28}", " | ".join(cells), every, flush=True)

    report("the table alone", store)
    store = build(entities=entities, unlabelled=texts)
    report("text, default weights", store.changed({"ranker": None}))
    report("text, learned weights", store)


def few_labels(
    build: Build, parts: list[Path], texts: list[Path], targets: Targets, first: Targets, test: list[Document]
) -> None:
    """`first` holds the targets in part-0 alone."""
    known = set().union(*first.values())
    mentions = [(name_of(d, m), m.entity) for d in test for m in d.mentions]
    sets = [
        np.array(
            [gold in known and gold in of.get(name, ()) and len(of[name]) > 1 for name, gold in mentions]
        )
        for of in (targets, first)
    ]
    most, least = (linked_right(build(corpus), test) for corpus in (parts, parts[:1]))
    print("Few labels. Ambiguous in the links of train | of part-0:", *(f"{s.sum():,}" for s in sets))

    def report(label: str, right: np.ndarray) -> None:
        gain, whole = right.astype(int) - least, most.astype(int) - least
        cells = (
            f"{right[s].mean():.2%} ({100 * gain[s].mean():+.2f} ± {100 * sem(gain[s]):.2f}), "
            f"{gain[s].sum() / whole[s].sum():.0%} won back"
            for s in sets
        )
        print(f"  {label:<28}", " | ".join(cells), flush=True)

    report("part-0 alone", least)
    report("true labels of parts 1 to 3", most)
    for label, settings in VARIANTS.items():
        report(label, linked_right(build(parts[:1], unlabelled=texts, job={"mining": settings}), test))


def run(data: Path, folder: Path, arguments: argparse.Namespace) -> None:
    def build(*corpus: list[Path], **options: object) -> kgemb.EntityStore:
        began = time.process_time()
        store = kgemb.build(
            *corpus, out=folder / "store", parser=arguments.parser, threads=arguments.threads, **options
        )
        print(f"    built in {time.process_time() - began:.0f} s of this process's time", flush=True)
        return store

    test = list(read_documents([data / f"{arguments.split}.jsonl.bz2"]))
    texts = {source: folder / source.stem for source in sorted((data / "train").glob("*.jsonl.bz2"))}
    parts = [source for source in texts if source.name.startswith("part-")][:4]
    targets: Targets = defaultdict(set)
    for source, text in texts.items():
        more = strip_labels(source, text)
        if source == parts[0]:
            first = more
        for name, entities in more.items():
            targets[name] |= entities
    if arguments.only != "few-labels":
        no_labels(build, data / "entities.jsonl.bz2", list(texts.values()), targets, test)
    if arguments.only != "no-labels":
        few_labels(build, parts, [texts[part] for part in parts[1:]], targets, first, test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", choices=["no-labels", "few-labels"])
    parser.add_argument("--parser")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        run(arguments.data / "wikipedia", Path(temporary), arguments)
