"""Build a store from a corpus, an entity table, relations, or any of them together."""

import os
import time
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kgemb.corpus import Document, list_files, read_entities, read_relations
from kgemb.entity_store import files
from kgemb.entity_store.store import EntityStore, writing
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.errors import KgembError
from kgemb.evaluate.linking import evaluate_links
from kgemb.features.parser_names import parser_reference
from kgemb.features.parsers import DEFAULT_PARSER
from kgemb.linker.linker import Linker
from kgemb.linker.signals import FEATURES, SIGNALS
from kgemb.pipeline.combining import with_combined
from kgemb.pipeline.counting import Knowledge, Labels, labels_in, with_corpus
from kgemb.pipeline.learning import labelled, with_ranker
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.settings import Settings, load_settings
from kgemb.pipeline.shards import Corpus, Shard, read_corpus, split
from kgemb.pipeline.spaces import SPACES, with_folded
from kgemb.pipeline.workspace import Workspace, code_digest, digest, workspace, write_whole

PathLike = str | os.PathLike[str]

# One held-out document in so many is kept from the ranker too, to measure it.
_MEASURED = 6
# Below this many links, learning the spaces again with the held-out documents takes no time.
_RELEARN_BELOW = 50_000


def build(
    corpus: Any = (),
    out: PathLike | None = None,
    *,
    entities: Any = None,
    relations: Any = None,
    job: PathLike | dict[str, Any] | None = None,
    lang: str | None = None,
    parser: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> EntityStore:
    """Build a store in the folder `out`, and open it.

    `corpus` holds paths or documents. `entities` and `relations` are each a path, a data frame or records.
    `job` is a TOML file of settings, or its contents. An existing store is replaced only when all went well.
    """
    if out is None:
        raise KgembError("Give the folder for the store: out=...")
    settings = load_settings(job, lang=lang, parser=parser, seed=seed, threads=threads)
    folder, sources = Path(out).resolve(), as_sources(corpus)
    if not sources and entities is None and relations is None:
        raise KgembError("There is nothing to build from. Give a corpus, --entities or --relations.")
    files.check_writable(folder)
    empty, inputs = _empty_store(settings), _checksums([*sources, entities, relations])
    tables = read_tables(entities, relations)
    with workspace(settings, progress, folder) as work:
        began = time.time()
        corpus_file, read = _read(sources, work)
        store = _run_stages(empty, read, tables, work).changed({}, inputs=inputs)
        with writing(folder):
            store = store.save(folder)
        parses = (
            path.name
            for path in work.folder.glob("*.trees")
            if path.stat().st_mtime >= began or "parse" in work.reused
        )
        work.clean([corpus_file, *(shard.file for shard in read.shards), *parses])
    return store


def as_sources(corpus: Any) -> list[Any]:
    return (
        []
        if corpus is None
        else [corpus]
        if isinstance(corpus, str | os.PathLike | dict | Document)
        else list(corpus)
    )


def read_tables(entities: Any, relations: Any) -> Knowledge:
    return Knowledge(
        [] if entities is None else list(read_entities(entities)),
        [] if relations is None else list(read_relations(relations)),
    )


def _empty_store(settings: Settings) -> EntityStore:
    for name in settings.linker.without:
        if name not in SIGNALS:
            raise KgembError(f'linker.without names "{name}". The signals are: {", ".join(SIGNALS)}.')
    parser = settings.parser or (DEFAULT_PARSER if settings.lang == "en" else "none")
    facts = {
        "lang": settings.lang,
        "parsers": {settings.lang: None if parser == "none" else parser_reference(parser)},
        "settings": msgspec.to_builtins(msgspec.structs.replace(settings, threads=None)),
        "features": FEATURES,
        "without": settings.linker.without,
    }
    return EntityStore({}, facts)


def _checksums(sources: Iterable[Any]) -> list[list[str]]:
    paths = list_files([source for source in sources if isinstance(source, str | os.PathLike)])
    return [[path.name, files.checksum(path) if path.is_file() else ""] for path in paths]


def _read(sources: Sequence[Any], work: Workspace) -> tuple[str, Corpus]:
    checksums = _checksums(sources)
    path = work.folder / f"corpus-{digest(code_digest(), checksums)}.shard"
    # Documents in memory, and pipes, have no checksum to find them by.
    repeatable = all(isinstance(source, str | os.PathLike) for source in sources) and all(
        x for _, x in checksums
    )
    if repeatable and path.exists():
        work.say(f"{'read':<10} cached")
        return path.name, msgspec.msgpack.decode(path.read_bytes(), type=Corpus)
    began, corpus = time.perf_counter(), read_corpus(sources, work)
    if repeatable:
        write_whole(path, lambda target: target.write_bytes(msgspec.msgpack.encode(corpus)))
    work.say(
        f"{'read':<10} {time.perf_counter() - began:.1f} s: {corpus.documents:,} documents, {corpus.links:,} links"
    )
    return path.name, corpus


def _run_stages(empty: EntityStore, corpus: Corpus, tables: Knowledge, work: Workspace) -> EntityStore:
    settings, keys = work.settings, work.keys
    knowledge = Knowledge([*corpus.entities, *tables.entities], tables.triples, corpus.redirects)
    if not (corpus.links or corpus.subjects or knowledge.entities or knowledge.triples):
        raise KgembError(
            f"No entity was found: the {corpus.documents:,} documents have no mention with an `entity`, and no "
            "table has a row. Label some mentions, or give a table with --entities."
        )
    share = min(settings.linker.held_out_share, settings.linker.held_out_links / max(corpus.links, 1))
    held_out, main = split(corpus.shards, share)
    text = settings.lang, settings.features.word_window, settings.features.entity_window

    def count(store: EntityStore) -> EntityStore:
        return with_corpus(with_words(empty, WordCounts.background(settings.lang)), main, knowledge, work)

    store = work.stage("count", (main, knowledge, text), empty, count)
    parsing = keys["count"], empty.facts["parsers"], settings.features, settings.seed
    store = work.stage("parse", parsing, store, lambda s: with_patterns(s, main, corpus.redirects, work))
    work.executor.release()
    for name, space in SPACES.items():
        given = {
            "syntax": keys["parse"],
            "relations": digest(store.relations, store.array("relations.facts").tobytes()),
        }
        depends = given.get(name, keys["count"]), getattr(settings, name), settings.seed
        store = work.stage(name, depends, store, partial(space.fit, settings=settings))
    labels = Labels(corpus.redirects)
    store = work.stage(
        "ranker",
        (list(keys.values()), settings.linker),
        store,
        lambda s: _with_measured_ranker(s, held_out, labels, work),
    )
    relearn = corpus.links < _RELEARN_BELOW
    return work.stage("finish", keys["ranker"], store, lambda s: _finish(s, held_out, corpus, relearn, work))


def _with_measured_ranker(
    store: EntityStore, shards: list[Shard], labels: Labels, work: Workspace
) -> EntityStore:
    documents = labelled([document for shard in shards for document in shard.documents(work.folder)], labels)
    if not len(store):
        return store
    store = with_ranker(store, [d for n, d in enumerate(documents) if n % _MEASURED], work)
    if not documents:
        return store
    metrics = evaluate_links(Linker(store), documents[::_MEASURED], end_to_end=False)
    return store.changed(
        {},
        held_out={
            "mentions": metrics.known,
            "accuracy": metrics.accuracy_known,
            "prior": metrics.prior_known,
        },
    )


def _finish(
    store: EntityStore, shards: list[Shard], corpus: Corpus, relearn: bool, work: Workspace
) -> EntityStore:
    """Fold the held-out documents in, and combine the spaces."""
    settings = work.settings
    mentioned = labels_in(document for shard in shards for document in shard.documents(work.folder))
    if mentioned:
        store = with_corpus(store, shards, Knowledge(redirects=corpus.redirects), work)
        store = with_patterns(store, shards, corpus.redirects, work)
        work.executor.release()
        if relearn:
            for name in ("syntax", "graph", "words"):
                store = SPACES[name].fit(store, settings)
        else:
            rows = np.array(list(Labels(corpus.redirects).rows(store, mentioned).values()))
            store = with_folded(store, np.unique(rows[rows >= 0]), rows[:0], settings)
    return with_combined(store, settings)
