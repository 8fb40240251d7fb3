"""Build a store from a corpus, an entity table, relations, or any of them together."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from kgemb.corpus import Document
from kgemb.entity_store import files
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.store import EntityStore, writing
from kgemb.entity_store.words import WordCounts, with_words
from kgemb.errors import KgembError
from kgemb.evaluate.linking import evaluate_links
from kgemb.features.parsers import DEFAULT_PARSER, parser_reference, parser_version
from kgemb.features.wording import language_code
from kgemb.linker.linker import Linker
from kgemb.linker.signals import FEATURES
from kgemb.pipeline.combining import with_combined
from kgemb.pipeline.counting import Knowledge, Labels, labels_in, with_corpus
from kgemb.pipeline.facts import facts_digest
from kgemb.pipeline.inputs import cached_corpus, cached_regrouping, checksums, labelled_in, read_tables
from kgemb.pipeline.learning import held_out_share, with_ranker
from kgemb.pipeline.mining.rounds import with_unlabelled
from kgemb.pipeline.neural import check_neural, with_reranker
from kgemb.pipeline.parsing import with_patterns
from kgemb.pipeline.setting import with_setting
from kgemb.pipeline.settings import Settings, load_settings
from kgemb.pipeline.shards import Corpus, Shard, split
from kgemb.pipeline.spaces import SPACES, check_options, model_bytes, with_folded
from kgemb.pipeline.workfiles import digest
from kgemb.pipeline.workspace import Workspace, workspace

PathLike = str | os.PathLike[str]

# One held-out document in so many is kept from the ranker too, to measure it.
_MEASURED = 6
# Below this many links, learning the spaces again with the held-out documents takes no time.
_RELEARN_BELOW = 50_000
# The parts that a stage does not read, so that a change to them alone does not run it again.
_FACTS, _WORDS = ("relations.", "counts.facts", "counts.roles"), ("counts.words", "counts.pages")
_UNREAD = {"parse": (*_FACTS, *_WORDS, "counts.graph"), "graph": _WORDS, "words": (*_FACTS, "counts.graph")}


def build(
    corpus: Any = (),
    out: PathLike | None = None,
    *,
    entities: Any = None,
    relations: Any = None,
    unlabelled: Any = (),
    job: PathLike | dict[str, Any] | None = None,
    lang: str | None = None,
    parser: str | None = None,
    seed: int | None = None,
    threads: int | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    neural: bool = False,
    progress: bool = False,
) -> EntityStore:
    """Build a store in the folder `out`, and open it.

    `corpus` and `unlabelled` hold paths or documents. `entities` and `relations` are each a path, a data
    frame or records. `job` is a TOML file of settings, or its contents. `neural` also trains the re-rankers.
    `memory` is a limit such as "8GB", and `scheduler` the address of a Dask cluster to work on.
    """
    if out is None:
        raise KgembError("Give the folder for the store: out=...")
    settings = load_settings(
        job, lang=lang, parser=parser, seed=seed, threads=threads, memory=memory, scheduler=scheduler
    )
    # Wikidata has labels for regional tags, and everything else goes by the language alone.
    tag, settings.lang = settings.lang.lower().replace("_", "-"), language_code(settings.lang)
    if neural or settings.neural is not None:
        settings.neural = settings.neural or {}
        check_neural(settings.neural)
    folder, sources, raw_sources = Path(out).resolve(), as_sources(corpus), as_sources(unlabelled)
    if not sources and entities is None and relations is None:
        raise KgembError("There is nothing to build from. Give a corpus, --entities or --relations.")
    files.check_writable(folder)
    empty = _empty_store(settings)
    sums, table_sums, raw_sums = map(checksums, (sources, [entities, relations], raw_sources))
    with workspace(settings, progress, folder) as work:
        tables = read_tables(entities, relations, tag, work)
        read = cached_corpus("read", sources, sums, work)
        raw = cached_corpus("unlabelled", raw_sources, raw_sums, work).shards
        store, held_out, main = _counted(empty, read, tables, work)
        del tables
        store = _run_stages(store, read, held_out, main, raw, work)
        with writing(folder):
            store = store.changed({}, inputs=[*sums, *table_sums, *raw_sums]).save(folder)
        work.clean()
    return store


def as_sources(corpus: Any) -> list[Any]:
    if isinstance(corpus, str | os.PathLike | dict | Document):
        return [corpus]
    return [] if corpus is None else list(corpus)


def _empty_store(settings: Settings) -> EntityStore:
    check_options(settings)
    parser = settings.parser or (DEFAULT_PARSER if settings.lang == "en" else "none")
    facts = {
        "lang": settings.lang,
        "parsers": {settings.lang: None if parser == "none" else parser_reference(parser)},
        "settings": settings.portable(),
        "features": FEATURES,
    }
    return EntityStore({}, facts)


def _counted(
    empty: EntityStore, corpus: Corpus, tables: Knowledge, work: Workspace
) -> tuple[EntityStore, list[Shard], list[Shard]]:
    """The first stage's store, the shards that it left out, and those that it counted."""
    settings = work.settings
    knowledge = Knowledge([*corpus.entities, *tables.entities], tables.facts, corpus.redirects)
    work.expect(max(map(len, (corpus.entities, tables.entities, tables.facts.ids))), corpus.links)
    corpus.entities = []  # From here on the store has them, in a file.
    if not (corpus.links or corpus.subjects or knowledge.entities or tables.facts.ids):
        raise KgembError(
            f"No entity was found: the {corpus.documents:,} documents have no mention with an `entity`, "
            "and no table has a row. Label some mentions, or give a table with --entities."
        )
    wanted = held_out_share(settings.linker.held_out_share, corpus.links)
    share = min(wanted, corpus.share_for(settings.linker.held_out_links))
    held_out, main = split(corpus.shards, share)
    held_out = cached_regrouping(held_out, work)
    text = settings.lang, settings.features.word_window, settings.features.entity_window

    def count(store: EntityStore) -> EntityStore:
        return with_corpus(with_words(empty, WordCounts.background(settings.lang)), main, knowledge, work)

    facts = tables.facts.ids, tables.facts.relations, facts_digest(tables.facts.rows)
    return (
        work.stage("count", (main, knowledge.entities, corpus.redirects, facts, text), empty, count),
        held_out,
        main,
    )


def _run_stages(
    store: EntityStore,
    corpus: Corpus,
    held_out: list[Shard],
    main: list[Shard],
    unlabelled: list[Shard],
    work: Workspace,
) -> EntityStore:
    settings, keys = work.settings, work.keys
    work.expect(len(store), corpus.links, model_bytes(store, settings))
    counted = {name: work.content(*unread) for name, unread in _UNREAD.items()}
    parser = parser_version(store.facts["parsers"][settings.lang])
    budget = settings.features.sentences_per_entity
    parsing = counted["parse"], main, digest(corpus.redirects), parser, budget, settings.seed
    store = work.stage("parse", parsing, store, lambda s: with_patterns(s, main, corpus.redirects, work))
    work.executor.release()
    given = counted | {
        "syntax": keys["parse"],
        "relations": digest(store.relations, facts_digest(stored_facts(store))),
    }
    for name in SPACES:
        depends = given[name], getattr(settings, name), settings.seed
        store = work.stage(name, depends, store, partial(_fitted, name, settings))
    documents = labelled_in(held_out, corpus, work)
    teaching, measuring = [d for n, d in enumerate(documents) if n % _MEASURED], documents[::_MEASURED]
    learn = partial(with_ranker, documents=teaching, work=work)
    store = work.stage("ranker", (list(keys.values()), settings.linker), store, learn)
    if unlabelled:
        mine = partial(with_unlabelled, shards=unlabelled, held_out=teaching, work=work)
        store = work.stage("mining", (keys["ranker"], unlabelled, settings.mining), store, mine)
    place = partial(with_setting, held_out=teaching, shards=main, unlabelled=unlabelled, work=work)
    store = work.stage("setting", list(keys.values()), store, place)
    if settings.neural is not None:
        rerank = partial(with_reranker, documents=documents, shards=main, work=work)
        store = work.stage("neural", (keys["setting"], settings.neural), store, rerank)
    store = work.stage("measure", list(keys.values()), store, partial(_measured, documents=measuring))
    # Apart, so that each gives its memory back before the next begins.
    for name, step in (("fold in", _with_held_out), ("embed", _embedded)):
        store = work.stage(
            name, keys["measure"], store, partial(step, shards=held_out, corpus=corpus, work=work)
        )
    return work.stage("combine", keys["measure"], store, partial(with_combined, settings=settings))


def _fitted(space: str, settings: Settings, store: EntityStore) -> EntityStore:
    return SPACES[space].fit(store, settings)


def _measured(store: EntityStore, documents: list[Document]) -> EntityStore:
    if not documents or not len(store):
        return store
    # Their parents may be among the documents that were counted, and their focus not yet in the store.
    documents = [structs.replace(document, parent=None, focus=None) for document in documents]
    metrics = evaluate_links(Linker(store), documents, end_to_end=False)
    return store.changed(
        {},
        held_out={
            "mentions": metrics.known,
            "accuracy": metrics.accuracy_known,
            "prior": metrics.prior_known,
        },
    )


def _with_held_out(store: EntityStore, shards: list[Shard], corpus: Corpus, work: Workspace) -> EntityStore:
    store = with_corpus(store, shards, Knowledge(redirects=corpus.redirects), work)
    store = with_patterns(store, shards, corpus.redirects, work)
    work.executor.release()
    return store


def _embedded(store: EntityStore, shards: list[Shard], corpus: Corpus, work: Workspace) -> EntityStore:
    """Bring the vectors up to date with the held-out documents."""
    mentioned = labels_in(document for shard in shards for document in shard.documents(work.folder))
    # The networks read the vectors, and would not know new ones.
    if mentioned and corpus.links < _RELEARN_BELOW and not store.facts.get("neural"):
        for name in ("syntax", "graph", "words"):
            store = SPACES[name].fit(store, work.settings)
    elif mentioned:
        rows = np.array(list(Labels(corpus.redirects).rows(store, mentioned).values()))
        store = with_folded(store, np.unique(rows[rows >= 0]), rows[:0], work.settings)
    return store
