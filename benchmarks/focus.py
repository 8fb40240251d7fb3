"""Text on an entity's page: local news against a gazetteer, Wikipedia sentences, and what a setting costs.

python benchmarks/focus.py DATA OUT places
python benchmarks/focus.py DATA OUT speed
python benchmarks/focus.py DATA OUT pages
"""

import argparse
import timeit
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec import structs

import kgemb
from kgemb.corpus import Document, Mention, read_documents, read_relations
from kgemb.evaluate.linking import outcomes
from kgemb.features.sentences import sentence_starts
from kgemb.features.tokens import tokenize
from kgemb.linker.setting.geography import Geography
from kgemb.linker.setting.paths import containment

CONTEXT_CHARS, OF_ENTITY = 100, 0.1


def gazetteer(data: Path, out: Path, **more: object) -> kgemb.EntityStore:
    folder = data / "places"
    return kgemb.build(
        out=out, entities=folder / "entities.jsonl.bz2", relations=folder / "relations.tsv.bz2", **more
    )


def words_of(text: str) -> list[str]:
    tokens = tokenize([text])
    return tokens.spell(np.arange(len(tokens.key)))


def baselines(
    store: kgemb.EntityStore, document: Document, mention: Mention, rows: np.ndarray, general: Counter
):
    """Han et al.'s three. A place's own text is the names of what it lies inside, as it has no other."""
    geography, inside, text = Geography.of(store), containment(store), document.text
    context = words_of(
        f"{text[max(mention.start - CONTEXT_CHARS, 0) : mention.start]} {text[mention.end :][:CONTEXT_CHARS]}"
    )
    fit = []
    for row in rows:
        own = words_of(" ".join(store.entities.names.take(inside[[row]].indices)))
        shares = [
            own.count(word) / max(len(own), 1) / (general[word] + 1) * general.total() for word in context
        ]
        fit.append(np.log(1 - OF_ENTITY + OF_ENTITY * np.array(shares)).sum())
    km = (
        geography.km(rows, np.full(len(rows), store.row(document.focus))).clip(max=20_000)
        if document.focus
        else 0
    )
    fame, near = np.log(store.array("entities.popularity")[rows] + 1), -2 * np.log(km + 10)
    scores = {"popularity": fame, "with context": fame + fit, "with context and distance": fame + fit + near}
    scores["the same, areas as populous as their towns"] = np.log(geography.fame[rows]) + fit + near
    return {name: rows[score.argmax()] for name, score in (scores | {"with distance": fame + near}).items()}


def places(data: Path, out: Path) -> None:
    store, named = gazetteer(data, out / "places"), defaultdict(set)
    tests, train = (
        list(read_documents(data / "places" / "test.jsonl.bz2")),
        data / "places" / "train.jsonl.bz2",
    )
    for row, entity in enumerate(store.entities.table.select(["name", "aliases"]).to_pylist()):
        for name in (entity["name"], *entity["aliases"]):
            named[name.lower()].add(row)
    general = Counter(word for document in read_documents(train) for word in words_of(document.text))
    known = [(d, m) for d in tests for m in d.mentions if m.entity and m.entity in store]
    rivals = [np.array(sorted(named[d.text[m.start : m.end].lower()]), int) for d, m in known]
    gold, results = store.entities.rows([m.entity for _, m in known]), defaultdict(list)
    hard = [
        len(rows) > 1 and row in rows and "town" in store.entities.record(row).types
        for rows, row in zip(rivals, gold, strict=True)
    ]
    for (document, mention), rows, row in zip(known, rivals, gold, strict=True):
        chosen = baselines(store, document, mention, rows if len(rows) else np.zeros(1, int), general)
        for name, choice in chosen.items():
            results[name].append(len(rows) > 0 and choice == row)
    learned = gazetteer(data, out / "places", unlabelled=train)
    for name, variant, documents in (
        ("kgemb, no focus", store, [structs.replace(document, focus=None) for document in tests]),
        ("kgemb, the tables alone", store, tests),
        ("kgemb, with unlabelled news", learned, tests),
    ):
        results[name] = [o.right for o in outcomes(kgemb.Linker(variant), documents) if o.known]
    print(f"{sum(hard)} town mentions with several candidates, {len(known)} known mentions")
    for name, right in results.items():
        print(f"{name:<45} {100 * np.mean(right, where=hard):.1f}  {100 * fmean(right):.1f}")
    for relation in kgemb.focal_relations(learned):
        print(f"{relation.name:<10} {relation.share:.2f}", *relation.words)


def sentences(document: Document) -> list[Document]:
    """Those that have a mention."""
    tokens = tokenize([document.text])
    bounds = pairwise([*tokens.start[sentence_starts(tokens)].tolist(), len(document.text)])
    return [
        Document(document.text[start:end], focus=document.focus or document.entity, mentions=mentions)
        for start, end in bounds
        if (
            mentions := [
                Mention(m.start - start, m.end - start, m.entity)
                for m in document.mentions
                if start <= m.start and m.end <= end
            ]
        )
    ]


def speed(data: Path, out: Path) -> None:
    """Each article's opening is the parent of its sentences. A batch links the openings in every case."""
    store, threads = kgemb.EntityStore.open(out / "places"), []
    for article in read_documents(data / "places" / "test.jsonl.bz2"):
        if len(comments := sentences(article)) > 4:
            threads.append(
                (article.text[:400], [structs.replace(c, focus=None) for c in comments], article.focus)
            )
    count = sum(len(comments) for _, comments, _ in threads)

    def one_by_one(linker: kgemb.Linker, setting: str) -> None:
        for parent, comments, focus in threads:
            given = {"parent": {"parent": parent}, "focus": {"focus": focus}}.get(setting, {})
            for comment in comments:
                linker.link(comment, **given)

    def together(linker: kgemb.Linker, setting: str) -> None:
        documents = [Document(parent, id=f"{n}") for n, (parent, _, _) in enumerate(threads)]
        for n, (_, comments, focus) in enumerate(threads):
            given = {"parent": {"parent": f"{n}"}, "focus": {"focus": focus}}.get(setting, {})
            documents += [structs.replace(comment, **given) for comment in comments]
        linker.link_many(documents)

    for link in (one_by_one, together):
        for setting in ("alone", "parent", "focus"):
            seconds = min(timeit.repeat(lambda: link(kgemb.Linker(store), setting), number=1, repeat=2))  # noqa: B023
            print(f"{link.__name__:<10} {setting:<6} {1000 * seconds / count:.2f} ms a comment, of {count}")


def pages(data: Path, out: Path) -> None:
    """The store has two shards. The pages come from a third, and their entities have facts."""
    wiki = data / "wikipedia"
    shards, facts = [wiki / "train" / f"part-{n}.jsonl.bz2" for n in range(3)], wiki / "relations.tsv.bz2"
    store = kgemb.build(shards[:2], out / "pages", entities=wiki / "entities.jsonl.bz2", relations=facts)
    with_facts, targets = {end for t in read_relations(facts) for end in (t.head, t.tail)}, defaultdict(set)
    for document in read_documents(shards[:2]):
        for mention in document.mentions or ():
            targets[document.text[mention.start : mention.end].lower()].add(mention.entity)
    held_out = [page for page in read_documents(shards[2]) if page.entity in with_facts and page.mentions]
    focused = [sentence for page in held_out for sentence in sentences(page)]
    for name, documents in (
        ("each sentence alone", [structs.replace(sentence, focus=None) for sentence in focused]),
        ("with its focus", focused),
        ("the whole page", held_out),
    ):
        known = [o for o in outcomes(kgemb.Linker(store), documents) if o.known]
        ambiguous = [o for o in known if len(rivals := targets[o.link.text.lower()]) > 1 and o.gold in rivals]
        errors = (
            f"{100 * fmean(not o.right for o in some):.1f}% of {len(some)}" for some in (ambiguous, known)
        )
        print("{:<20} errors: {} ambiguous, {} known".format(name, *errors))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("part", choices=["places", "speed", "pages"])
    arguments = parser.parse_args()
    {"places": places, "speed": speed, "pages": pages}[arguments.part](arguments.data, arguments.out)
