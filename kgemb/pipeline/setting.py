"""Learn what a parent and a focus say about a mention."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kgemb.corpus import Document
from kgemb.entity_store.store import EntityStore
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.ranker import Ranker
from kgemb.linker.rounds import Ranking, rank_batch
from kgemb.linker.setting import focus
from kgemb.linker.setting.focal import FocalModel, Observed, fit_focal
from kgemb.linker.setting.paths import relation_count
from kgemb.linker.setting.pronouns import with_pronouns
from kgemb.linker.setting.rounds import SIGNALS, ranker_of, run_round
from kgemb.linker.threads import Threads
from kgemb.linker.training import Examples, fit_ranker
from kgemb.pipeline.earlier_turns import labelled_threads
from kgemb.pipeline.learning import epochs_for, gold_rows, rehearsal
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.survey import by_canonical_names, survey
from kgemb.pipeline.views import on_their_pages
from kgemb.pipeline.weak_threads import weak_threads
from kgemb.pipeline.workspace import Workspace, open_shared

# So much text is turned into threads, and so much into sentences with a focus.
_THREAD_CHARS, _FOCUS_CHARS = 9_000_000, 3_000_000
_BATCH_CHARS = 600_000
_EPOCHS, _RATE, _REHEARSED = 4, 0.02, 4000
# How firmly each ranker's linear weights and network are held. Made-up anaphors are the least like real ones.
_PULL = {"focus": (2, 100), "parent": (10, 100), "reference": (150, 20_000)}


def with_setting(
    store: EntityStore,
    held_out: Sequence[Document],
    shards: Sequence[Shard],
    work: Workspace,
    unlabelled: Sequence[Shard] = (),
) -> EntityStore:
    """`held_out` has labels that the store's counts have not seen. The shards hold the rest of the text."""
    if not len(store):
        return store
    found = survey(store, held_out, shards, unlabelled, work)
    if "pronouns.base" not in store.parts:
        store = with_pronouns(store, found.described, found.pronouns)
    rng, pages = np.random.default_rng(work.settings.seed), [d for d in held_out if d.parent is None]
    sentences = on_their_pages(
        store, _spaced([d for d in pages if d.entity and not d.focus], _FOCUS_CHARS), rng
    )
    store = _with_focus(store, found.focused, [*found.held_out_focused, *sentences], work)
    tasks = [
        (batch, n) for n, batch in enumerate(_to_rewrite(pages, by_canonical_names(store, found.unlabelled)))
    ]
    threads = labelled_threads(held_out, [*shards, *unlabelled], work)
    examples = _collected(store, [*tasks, *([(threads, None)] if threads else [])], work)
    return _with_rankers(store, {name: examples[name] for name in ("parent", "reference")}, work)


def _spaced(documents: list[Document], chars: int) -> list[Document]:
    return documents[:: sum(len(document.text) for document in documents) // chars + 1]


def _to_rewrite(pages: list[Document], unlabelled: list[Document]) -> Iterator[list[Document]]:
    """Batches to turn into threads, each with the parents of its replies."""
    by_id = {document.id: document for document in unlabelled if document.id is not None}
    for batch in in_batches([*_spaced(pages, _THREAD_CHARS), *unlabelled], _BATCH_CHARS):
        present = {document.id for document in batch}
        missing = dict.fromkeys(d.parent for d in batch if d.parent in by_id and d.parent not in present)
        yield [*batch, *(by_id[str(parent)] for parent in missing)]


def _with_focus(
    store: EntityStore, counted: list[Document], unseen: list[Document], work: Workspace
) -> EntityStore:
    """The ranker learns on documents that the relations and their words were not fitted to."""
    store = _with_relations(store, [*counted, *unseen[::3]], work)
    rest = [document for number, document in enumerate(unseen) if number % 3]
    examples = _collected(store, [(batch, None) for batch in in_batches(rest)], work)["focus"]
    return _with_rankers(store, {"focus": examples}, work)


def _with_relations(store: EntityStore, documents: list[Document], work: Workspace) -> EntityStore:
    if not documents:
        return store
    shared = work.share(store, "")
    tasks = ((shared, batch) for batch in in_batches(documents))
    if not (parts := [part for part in work.map("relations", _observe, tasks) if part]):
        return store
    return store.changed(
        {"focal": fit_focal(FocalModel.of(store), Observed.join(parts), relation_count(store))}
    )


def _observe(shared: Path, documents: list[Document]) -> Observed | None:
    linker = Linker(open_shared(shared))
    with linker.one_thread():
        batch, spans = linker.prepare(documents, [None] * len(documents))
        return focus.observe(rank_batch(batch, None), *gold_rows(batch)) if spans.size else None


def _collected(
    store: EntityStore, batches: list[tuple[list[Document], int | None]], work: Workspace
) -> dict[str, list[Examples]]:
    """A batch with a number is first rewritten as threads."""
    shared = work.share(store, "") if batches else None
    tasks = ((shared, batch, None if n is None else (work.settings.seed, n)) for batch, n in batches)
    parts = list(work.map("examples", _examples, tasks, len(batches), resumable=True))
    return {name: [examples for part in parts for examples in part[name]] for name in SIGNALS}


def _examples(
    shared: Path, documents: list[Document], seed: tuple[int, int] | None
) -> dict[str, list[Examples]]:
    linker, found = Linker(open_shared(shared)), {name: list[Examples]() for name in SIGNALS}
    if seed is not None:
        documents = weak_threads(linker.store, documents, np.random.default_rng(seed))

    def rank(batch: CandidateBatch) -> Ranking:
        ranking, (gold, labelled) = rank_batch(batch, None), gold_rows(batch)
        for name in SIGNALS:
            if (features := run_round(ranking, name)) is not None:
                pairs = batch.pairs
                examples = Examples(
                    features.astype(np.float16), pairs.offsets, pairs.entity == gold[pairs.cluster]
                )
                # A name's round has nothing to learn from an anaphor.
                fits = batch.is_anaphor == (name == "reference")
                if seed is not None:  # Made-up anaphors say nothing of how often real ones are NIL.
                    fits &= ~batch.is_anaphor | (pairs.sum(examples.correct) > 0)
                found[name].append(examples.of(np.flatnonzero(labelled & fits & (pairs.sizes > 0))))
        return ranking

    with linker.one_thread():
        for batch in Threads().batches(documents):
            list(linker.rankings(batch, rank))
    return found


def fit_round(name: str, start: Ranker, examples: Examples, seed: int) -> Ranker:
    return fit_ranker(
        start, examples, epochs_for(examples, _EPOCHS), seed, 1, drop=False, pull=_PULL[name], rate=_RATE
    )


def _with_rankers(store: EntityStore, collected: dict[str, list[Examples]], work: Workspace) -> EntityStore:
    for name, parts in collected.items():
        if not any(part.size for part in parts):
            continue
        remembered, seed = store.arrays(f"{name}_rehearsal"), work.settings.seed
        examples = Examples.join([*parts, *([Examples(**remembered)] if remembered else [])])
        ranker = fit_round(name, ranker_of(store, name), examples, seed)
        store = store.changed(
            {f"{name}_ranker": ranker, f"{name}_rehearsal": rehearsal(examples, _REHEARSED)}
        )
    return store
