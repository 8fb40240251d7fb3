"""The rows of interfaces.py that write a store, or fit a model with no text."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
from interface_bench import EXAMPLE, Bench, Row, command, joined, lines, size_of
from interface_queries import both_stores, some_ids
from msgspec import structs
from scipy import sparse

import kgemb
from kgemb import factorize
from kgemb.corpus import Document, Entity, read_entities, read_relations

CORPUS, ENTITIES, RELATIONS = (EXAMPLE / name for name in ("corpus.jsonl", "entities.csv", "relations.tsv"))


def built(bench: Bench, size: str, *corpus: Path, **options: object) -> Row:
    python = partial(kgemb.build, corpus, bench.path(), **options)
    return Row(size, python, None, command("build", *corpus, out=bench.path(), **options), is_job=True)


def changed(
    bench: Bench, size: str, job: Callable, store: kgemb.EntityStore, *given: object, **options: object
) -> Row:
    """Each interface gets a copy of the store."""
    words = [word for value in given for word in (value if isinstance(value, list) else [value])]
    cli = command(job.__name__.replace("_", "-"), bench.copy(store), *words, **options)
    return Row(size, partial(job, bench.copy(store), *given, **options), None, cli, is_job=True)


def places(bench: Bench, count: int) -> list[Entity]:
    return list(islice(read_entities(bench.data / "places" / "entities.jsonl.bz2"), count))


def build(bench: Bench) -> Iterator[Row]:
    demo = built(bench, "The example, as `demo` does", CORPUS, entities=ENTITIES, relations=RELATIONS)
    yield demo._replace(command=command("demo"))
    pages = bench.documents("wikipedia/test", 20)
    for documents in (pages, lines(pages, 1500), [joined(pages)]):
        yield built(bench, size_of(documents), bench.jsonl(documents))
    yield built(bench, "A small dump with tables", bench.data / "dumps" / "enwiki-tables.xml.bz2")
    if find_spec("torch"):
        yield built(bench, "The example, with the networks", CORPUS, neural=True)


def build_table(bench: Bench) -> Iterator[Row]:
    yield built(bench, "The example's", entities=ENTITIES)
    table = places(bench, 20_000)
    yield built(bench, "20,000 places", entities=bench.jsonl(table))
    names = [place.name for place in table]
    aliased = (structs.replace(place, aliases=names[n % 200 :: 200]) for n, place in enumerate(table[:1000]))
    yield built(bench, "1,000 places with 100 aliases each", entities=bench.jsonl(aliased))
    listings = [Document(d.text) for d in bench.documents("products/test")]
    catalogue = bench.data / "products" / "entities.csv"
    yield built(
        bench,
        f"1,081 products, mining {size_of(listings)}",
        entities=catalogue,
        unlabelled=bench.jsonl(listings),
    )


def build_relations(bench: Bench) -> Iterator[Row]:
    yield built(bench, "The example's", relations=RELATIONS)
    yield built(
        bench, "CoDEx-S, 33,000 facts", relations=bench.data / "triples" / "codex-s" / "train.tsv.bz2"
    )
    yield built(bench, "PPI, a plain graph", relations=bench.data / "graphs" / "ppi" / "edges.tsv.bz2")


def add(bench: Bench) -> Iterator[Row]:
    for size, store in both_stores(bench):
        yield changed(
            bench, f"One entity to {size}", kgemb.add, store, entities=bench.jsonl(places(bench, 1))
        )
    store, ids = bench.store, some_ids(bench.store, 2000)
    yield changed(bench, "5,000 entities", kgemb.add, store, entities=bench.jsonl(places(bench, 5000)))
    documents = lines(bench.documents("wikipedia/test", 50), 3000)
    yield changed(bench, size_of(documents), kgemb.add, store, bench.jsonl(documents))
    facts = islice(read_relations(bench.data / "wikipedia" / "relations.tsv.bz2"), len(ids))
    new = bench.tsv((head, fact.relation, fact.tail) for head, fact in zip(ids, facts, strict=True))
    yield changed(bench, "2,000 facts", kgemb.add, store, relations=new)


def remove(bench: Bench) -> Iterator[Row]:
    for (size, store), count in zip(both_stores(bench), (1, 1000), strict=True):
        # An id that begins with a dash would pass for an option.
        ids = [entity for entity in some_ids(store, 2 * count) if not entity.startswith("-")][:count]
        yield changed(bench, f"{count:,} of {size}", kgemb.remove, store, ids)


def merge(bench: Bench) -> Iterator[Row]:
    for size, store in both_stores(bench):
        yield changed(bench, f"Two of {size}", kgemb.merge, store, *some_ids(store, 2))


def labelled(bench: Bench) -> Iterator[tuple[str, kgemb.EntityStore, Path]]:
    yield "The example", bench.example, CORPUS
    pages = bench.documents("wikipedia/test", 15)
    yield size_of(pages), bench.store, bench.jsonl(pages)


def train(bench: Bench) -> Iterator[Row]:
    for size, store, corpus in labelled(bench):
        python = partial(kgemb.train, store, corpus, bench.path())
        yield Row(size, python, None, command("train", store.path, corpus, out=bench.path()), is_job=True)


def train_coreference(bench: Bench) -> Iterator[Row]:
    for size, store, corpus in labelled(bench):
        yield changed(bench, size, kgemb.train_coreference, store, corpus)


def train_tagger(bench: Bench) -> Iterator[Row]:
    for size, store, corpus in labelled(bench):
        yield (row := changed(bench, size, kgemb.train_tagger, store, corpus))
        yield changed(bench, "Removing it", kgemb.remove_tagger, kgemb.EntityStore.open(row.python.args[0]))


def add_language(bench: Bench) -> Iterator[Row]:
    words = bench.tsv([("maire", "mayor"), ("ville", "city")])
    yield changed(bench, "Two words", kgemb.add_language, bench.example, "fr", dictionary=words)
    folder = bench.data / "languages"
    tables = {"titles": folder / "interlanguage.tsv.bz2", "dictionary": folder / "dictionary-es-en.tsv.bz2"}
    yield changed(bench, "Spanish titles and dictionary", kgemb.add_language, bench.store, "es", **tables)


def models(bench: Bench) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for rows, cells in ((100, 500), (3000, 60_000)):
        heads, tails = (rows * rng.random((2, cells)) ** 2).astype(int)
        matrix = sparse.csr_array((np.ones(cells), (heads, tails)), shape=(rows, rows))
        facts = np.c_[heads, rng.integers(10, size=cells), tails][: cells // 20]
        yield Row(f"`LogisticMF`, {cells:,} cells", partial(factorize.LogisticMF().fit, matrix))
        yield Row(f"`truncated_svd`, {cells:,} cells", partial(factorize.truncated_svd, matrix, 64))
        yield Row(f"`embed_graph`, {cells:,} edges", partial(factorize.embed_graph, matrix))
        yield Row(f"`ComplEx`, {len(facts):,} facts", partial(factorize.ComplEx().fit, facts, rows, 10))


FEATURES = (
    build,
    build_table,
    build_relations,
    add,
    remove,
    merge,
    train,
    train_coreference,
    train_tagger,
    add_language,
    models,
)
