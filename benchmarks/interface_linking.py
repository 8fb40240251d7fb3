"""The rows of interfaces.py that run the linker."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import islice

import msgspec
from interface_bench import EXAMPLE, Bench, Call, Row, Server, command, joined, lines, size_of
from interface_queries import ENTITY

import kgemb
from kgemb.corpus import Document, read_relations
from kgemb.pipeline.linking import link_sources
from kgemb.serve.messages import MAX_BATCH, MAX_TEXT_CHARS

TINY = Document("Mercury orbits the Sun, and Jordan borders Syria.")
TAGS = "mentions/wikiann-en-test.tsv.bz2"


def raw(documents: list[Document], **fields: str) -> list[Document]:
    return [Document(d.text[:5000], d.id, parent=d.parent, **fields) for d in documents]


def news(bench: Bench, most: int = 60, **fields: str) -> list[Document]:
    return raw(bench.documents("news/cweb-test", most), **fields)


def in_turn(calls: list[Call]) -> Call:
    return lambda: [call() for call in calls]


def linked(
    bench: Bench, documents: list[Document], server: Server | None, store=None, **options: bool
) -> Row:
    store = store or bench.store
    bodies = (documents[start : start + MAX_BATCH] for start in range(0, len(documents), MAX_BATCH))
    posts = server and [
        server.post("/link/batch", json={"documents": msgspec.to_builtins(b)}) for b in bodies
    ]
    return Row(
        size_of(documents),
        lambda: kgemb.Linker(store, **options).link_many(documents),  # A new linker remembers no parent.
        posts and in_turn(posts),
        command("link", store.path, bench.jsonl(documents), json=True, **options),
    )


def link(bench: Bench) -> Iterator[Row]:
    pages = bench.documents("wikipedia/test", 120)
    for documents in ([TINY], news(bench, 120), raw(lines(pages, 3000))):
        yield linked(bench, documents, bench.server)
    yield linked(bench, [Document(joined(pages).text[: 5 * MAX_TEXT_CHARS])], None)
    given = bench.documents("news/cweb-test", 40)
    yield linked(bench, given, bench.server)._replace(
        input=f"{sum(len(d.mentions) for d in given):,} given spans"
    )


def explain(bench: Bench) -> Iterator[Row]:
    for document in (TINY, Document(joined(news(bench)).text[:MAX_TEXT_CHARS])):
        yield Row(
            size_of([document]),
            partial(kgemb.Linker(bench.store).link, document, explain=True),
            bench.server.post("/link", params={"explain": True}, json={"text": document.text}),
            command("link", bench.store.path, bench.jsonl([document]), explain=True),
        )


def cluster_nil(bench: Bench) -> Iterator[Row]:
    for documents in ([TINY], news(bench)):
        file, linker = bench.jsonl(documents), kgemb.Linker(bench.store)
        python = partial(link_sources, linker, [file], cluster_nil=True)
        yield Row(size_of(documents), python, None, command("link", bench.store.path, file, cluster_nil=True))


def threads(bench: Bench) -> Iterator[Row]:
    pair = [Document("Angela Merkel spoke in Paris.", "a"), Document("She was right.", parent="a")]
    for documents in (pair, raw(bench.documents("threads/reddit", 250))):
        yield linked(bench, documents, bench.server)


def focus(bench: Bench) -> Iterator[Row]:
    for documents in (raw([TINY], focus=ENTITY), news(bench, focus=ENTITY)):
        yield linked(bench, documents, bench.server)
    store = bench.store
    yield Row(
        "The learned relations",
        partial(kgemb.focal_relations, store),
        None,
        command("focal-relations", store.path),
    )


def french(bench: Bench) -> Iterator[Row]:
    if "fr" in bench.store.facts.get("languages", ()):
        for documents in (
            [Document("Les Alliés débarquent en Normandie.")],
            bench.documents("languages/french-test", 60),
        ):
            yield linked(bench, raw(documents, lang="fr"), bench.server)


def neural(bench: Bench) -> Iterator[Row]:
    if bench.store.facts.get("neural"):
        server = Server(bench, bench.store.path, "--neural")
        for documents in ([TINY], news(bench)):
            yield linked(bench, documents, server, neural=True)


def tagger(bench: Bench) -> Iterator[Row]:
    store = kgemb.train_tagger(bench.copy(bench.store), bench.documents("wikipedia/dev", 20))
    server = Server(bench, store.path)
    for documents in ([TINY], news(bench)):
        yield linked(bench, documents, server, store)
    tags = bench.data / TAGS
    yield Row(
        "Evaluate on 10,000 sentences",
        partial(kgemb.evaluate, store, tags),
        None,
        command("evaluate", store.path, tags),
    )


def column(bench: Bench) -> Iterator[Row]:
    """Names in a data frame, in a table file, and as OpenRefine sends them."""
    import pandas
    import polars

    pages = bench.documents("wikipedia/test", 120)
    cells = [(page.text[m.start : m.end], page.entity or "") for page in pages for m in page.mentions]
    for count in (1, 5000):
        header, rows = ["name", "topic"], [(" ".join(name.split()), topic) for name, topic in cells[:count]]
        queries = [{"query": name, "properties": [{"pid": "context", "v": topic}]} for name, topic in rows]
        batches = (
            dict(enumerate(queries[start : start + MAX_BATCH])) for start in range(0, count, MAX_BATCH)
        )
        link_frame = partial(kgemb.link_column, bench.store, column="name", context="topic")
        yield Row(
            f"{count:,} in pandas, OpenRefine or a file",
            partial(link_frame, pandas.DataFrame(rows, columns=header)),
            in_turn([bench.server.post("/reconcile", data={"queries": json.dumps(b)}) for b in batches]),
            command("link", bench.store.path, bench.tsv([header, *rows]), column="name", context="topic"),
        )
        yield Row(f"{count:,} in Polars", partial(link_frame, polars.DataFrame(rows, header, orient="row")))
    typed = {n: query | {"type": "Living people"} for n, query in enumerate(queries[:MAX_BATCH])}
    yield Row(
        f"{MAX_BATCH} of one type", http=bench.server.post("/reconcile", data={"queries": json.dumps(typed)})
    )


def spacy_pipe(bench: Bench) -> Iterator[Row]:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("kgemb_linker", config={"store": str(bench.store.path)})
    for documents in ([TINY], news(bench)):
        yield Row(size_of(documents), lambda documents=documents: list(nlp.pipe(d.text for d in documents)))


def evaluate(bench: Bench) -> Iterator[Row]:
    facts = islice(read_relations(bench.data / "wikipedia" / "relations.tsv.bz2"), 2000)
    pages = bench.documents("wikipedia/test", 30)
    for size, store, file in (
        ("The example", bench.example, EXAMPLE / "corpus.jsonl"),
        (size_of(pages), bench.store, bench.jsonl(pages)),
        ("The example's facts", bench.example, EXAMPLE / "relations.tsv"),
        ("2,000 facts", bench.store, bench.tsv(map(msgspec.structs.astuple, facts))),
    ):
        cli = command("evaluate", store.path, file, report=bench.path(".html"))
        yield Row(size, partial(kgemb.evaluate, store, file), None, cli)


FEATURES = (link, explain, cluster_nil, threads, focus, french, neural, tagger, column, spacy_pipe, evaluate)
