"""The rows of interfaces.py that ask a store about its entities, or trade vectors with other tools."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np
from interface_bench import Bench, Row, Server, command

import kgemb
from kgemb.entity_store import files
from kgemb.entity_store.export import FORMATS
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.summary import summarize

ENTITY, RELATION = "Lisbon", "/location/location/contains"


def some_ids(store: kgemb.EntityStore, count: int) -> list[str]:
    return store.entities.ids.take(np.random.default_rng(0).choice(len(store), count, replace=False))


def both_stores(bench: Bench) -> Iterator[tuple[str, kgemb.EntityStore]]:
    return ((f"{len(store):,} entities", store) for store in (bench.example, bench.store))


def info(bench: Bench) -> Iterator[Row]:
    for size, store in both_stores(bench):
        http = bench.server.get("/info") if store is bench.store else None
        yield Row(size, partial(summarize, store), http, command("info", store.path))
        yield Row(
            f"{size}, verified",
            partial(files.verify, store.path),
            None,
            command("info", store.path, verify=True),
        )


def serve(bench: Bench) -> Iterator[Row]:
    def start(store: kgemb.EntityStore) -> None:
        with ExitStack() as stack:
            Server(stack, store.path)

    for size, store in both_stores(bench):
        yield Row(
            f"Start on {size}", partial(kgemb.EntityStore.open, store.path), None, partial(start, store)
        )
    for path in ("/health", "/", "/docs", "/openapi.json", "/reconcile"):
        yield Row(f"`{path}`", http=bench.server.get(path))


def neighbors(bench: Bench) -> Iterator[Row]:
    store, server = bench.store, bench.server
    for options in ({"k": 1}, {"k": 100}, {"k": 10, "type": "Living people"}, {"k": 10, "space": "graph"}):
        named = {name: value for name, value in options.items() if name != "k"}
        yield Row(
            ", ".join(f"{name} = {value}" for name, value in options.items()),
            partial(store.neighbors, ENTITY, **options),
            server.get("/neighbors", id=ENTITY, **options),
            command("neighbors", store.path, ENTITY, "-k", options["k"], **named),
        )
    exact = command("neighbors", store.path, ENTITY, exact=True)
    yield Row("Exact", partial(store.neighbors, ENTITY, exact=True), None, exact)
    yield Row("1,000 ids", partial(store.neighbors_many, some_ids(store, 1000)))
    for k in (1, 100):
        yield Row(f"A map of {k}", http=server.get("/map", id=ENTITY, k=k))


def complete(bench: Bench) -> Iterator[Row]:
    store = bench.store
    for k, options in ((1, {}), (100, {}), (10, {"relation": RELATION})):
        yield Row(
            f"k = {k}" + ", one relation" * bool(options),
            partial(store.complete, ENTITY, k, **options),
            bench.server.get("/complete", id=ENTITY, k=k, **options),
            command("complete", store.path, ENTITY, "-k", k, **options),
        )


def score(bench: Bench) -> Iterator[Row]:
    for count in (1, 200):
        heads, relations, tails = stored_facts(bench.store)[:count].T
        yield Row(f"Tails of {count}", partial(bench.store.score_tails, heads, relations))
        yield Row(f"Heads of {count}", partial(bench.store.score_heads, tails, relations))


def search(bench: Bench) -> Iterator[Row]:
    store, server = bench.store, bench.server
    yield Row("An entity's record", partial(store.entity, ENTITY), server.get("/entity", id=ENTITY))
    yield Row("Its preview", http=server.get("/reconcile/preview", id=ENTITY))
    for name, k in (("S", 1), ("Univercity of Northern Californa at Berkely", 100)):
        yield Row(
            f'"{name[:10]}", k = {k}', partial(store.search, name, k), server.get("/search", q=name, k=k)
        )
    for kind in ("entity", "type", "property"):
        for prefix in ("", "Portu"):
            yield Row(
                f'Suggest {kind} for "{prefix}"', http=server.get(f"/reconcile/suggest/{kind}", prefix=prefix)
            )


def export(bench: Bench) -> Iterator[Row]:
    for size, store in both_stores(bench):
        yield Row(f"{size}, `vectors()`", store.vectors)
        for format in FORMATS:
            folder = bench.path()
            python = partial(kgemb.export, store, folder / "python", format, space="syntax")
            cli = command("export", store.path, format=format, out=folder / "command", space="syntax")
            yield Row(f"{size}, {format}", python, None, cli, is_job=True)
            shutil.rmtree(folder)


def import_space(bench: Bench) -> Iterator[Row]:
    for size, store in both_stores(bench):
        for format, suffix in (("word2vec", ".txt"), ("word2vec-binary", ".bin"), ("parquet", ".parquet")):
            file = kgemb.export(store, bench.path(suffix), format, space="syntax")[0]
            python = partial(kgemb.import_space, bench.copy(store), "mine", file)
            yield Row(
                f"{size}, {format}",
                python,
                None,
                command("import-space", bench.copy(store), "mine", file),
                True,
            )


FEATURES = (info, serve, neighbors, complete, score, search, export, import_space)
