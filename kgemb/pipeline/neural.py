"""Train the neural re-rankers on labelled documents that the store's counts have not seen."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Meta, Struct, structs

from kgemb.corpus import Document
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError, KgembWarning
from kgemb.linker.batch import CandidateBatch
from kgemb.linker.linker import Linker, in_batches
from kgemb.linker.neural import Reranker, require_extra
from kgemb.linker.neural.kinds import CONTEXT, READERS, REPLY, shortlist_for
from kgemb.linker.neural.shortlist import Cases
from kgemb.linker.rounds import Ranking
from kgemb.linker.threads import Threads
from kgemb.pipeline.earlier_turns import labelled_threads
from kgemb.pipeline.shards import Shard
from kgemb.pipeline.spills import Spills
from kgemb.pipeline.views import restyle
from kgemb.pipeline.weak_threads import weak_threads
from kgemb.pipeline.workspace import Workspace, open_shared

# About so many labels are kept back to check a network on, from one document in 5 to one in 20.
_CHECKED_LABELS, _CHECKED_EVERY = 3000, (5, 20)
_TASK_CHARS = 600_000
# The memory that training a network takes beside its inputs.
TORCH_BYTES = 200e6

Rewrite = Callable[[EntityStore, Sequence[Document], np.random.Generator], list[Document]]


class Options(Struct, forbid_unknown_fields=True):
    """The `[neural]` table of a job file. docs/neural.md explains each setting."""

    parts: list[Literal["lstm", "ldc", "mpcm"]] = msgspec.field(default_factory=lambda: ["lstm", "ldc"])
    replies: bool = True
    epochs: Annotated[int, Meta(ge=1)] = 4


class Lesson(NamedTuple):
    """The cases to learn from, and those of other documents to check on. Either may be missing."""

    kind: str
    taught: Cases | None
    checked: Cases | None


def check_neural(table: dict[str, Any] | None) -> Options:
    """Refuse a misspelt setting or a missing extra before any time is spent."""
    try:
        options = msgspec.convert(table or {}, Options)
    except msgspec.ValidationError as error:
        raise KgembError(f"The settings, under [neural]: {error}") from error
    require_extra()
    return options


def with_reranker(
    store: EntityStore, documents: Sequence[Document], shards: Sequence[Shard], work: Workspace
) -> EntityStore:
    """Train the networks, or tune those that the store has. `shards` hold the parents of replies."""
    options, trained = check_neural(work.settings.neural), store.facts.get("neural", {})
    work.expect(0, 0, TORCH_BYTES)
    store = store.changed({}, neural=trained)
    documents = [document for document in documents if in_language(store, document.lang) is store]
    pages = [structs.replace(document, parent=None, focus=None) for document in documents]
    # Documents given to tune a network show the style that is wanted. A new one has to meet several.
    styles = None if CONTEXT in trained else in_more_styles
    store = with_network(store, lesson(store, CONTEXT, pages, styles, work), options, work)
    if options.replies and REPLY not in trained:
        store = with_network(store, lesson(store, REPLY, pages, weak_threads, work), options, work)
    if options.replies and any(document.parent is not None for document in documents):
        threads = labelled_threads(documents, shards, work)
        store = with_network(store, lesson(store, REPLY, threads, None, work), options, work)
    return store


def in_more_styles(
    store: EntityStore, documents: Sequence[Document], rng: np.random.Generator
) -> list[Document]:
    written = {id(document) for document in documents}
    return [*documents, *(d for d in restyle(store, documents[::2], rng) if id(d) not in written)]


def lesson(
    store: EntityStore, kind: str, documents: Sequence[Document], rewrite: Rewrite | None, work: Workspace
) -> Lesson:
    shared, sides = work.share(store, ""), []
    for side, threads in enumerate(_set_apart(documents)):
        # A reply needs its earlier turns in the same task.
        whole = any(document.parent is not None for document in threads)
        batches = [threads] if whole else list(in_batches(threads, _TASK_CHARS))
        tasks = (
            (shared, kind, batch, rewrite, (work.settings.seed, side, n)) for n, batch in enumerate(batches)
        )
        found = work.map("cases", _cases, tasks, len(batches), resumable=True)
        sides.append(_spilled(chain.from_iterable(found), work.folder))
    return Lesson(kind, *sides)


def _spilled(parts: Iterable[Cases], folder: Path) -> Cases | None:
    of_case, of_pair, sizes = Spills(folder), Spills(folder), []
    for part in parts:
        of_case.append(part.of_case)
        of_pair.append(part.of_pair)
        sizes.append(np.diff(part.offsets))
    return (
        Cases(np.concatenate([[0], *sizes]).cumsum(), of_case.finish(), of_pair.finish()) if sizes else None
    )


def _set_apart(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """The documents to teach with and those to check on. A thread stays whole."""
    every = np.clip(sum(len(d.mentions or ()) for d in documents) // _CHECKED_LABELS, *_CHECKED_EVERY)
    by_id, sides = {d.id: d for d in documents}, (list[Document](), list[Document]())
    for document in documents:
        root, met = document, set()
        while root.parent is not None and root.parent not in met:
            met.add(root.parent)
            root = by_id[root.parent]
        sides[int(crc32(root.text.encode(errors="replace")) % every == 0)].append(document)
    return sides


def _cases(
    shared: Path, kind: str, documents: list[Document], rewrite: Rewrite | None, seed: tuple[int, ...]
) -> list[Cases]:
    store, found = open_shared(shared), []
    linker, earlier = Linker(store), Reranker(store, [CONTEXT] if kind == REPLY else [])
    if rewrite:
        documents = rewrite(store, documents, np.random.default_rng(seed))

    def rank(batch: CandidateBatch) -> Ranking:
        ranking = linker.rank(batch)
        earlier.rerank(ranking)
        if (shortlist := shortlist_for(kind, ranking)).size:
            found.append(shortlist.answered(READERS[kind](shortlist)))
        return ranking

    with linker.one_thread():
        for batch in Threads().batches(documents):
            list(linker.rankings(batch, rank))
    return [cases for cases in found if cases.size]


def with_network(store: EntityStore, lesson: Lesson, options: Options, work: Workspace) -> EntityStore:
    """The network is kept only if it does better than the light linker on the cases to check on."""
    from kgemb.linker.neural.inputs import ranks_of
    from kgemb.linker.neural.network import Design, Network, seeded
    from kgemb.linker.neural.training import earned_trust, fit

    (kind, taught, checked), seed = lesson, work.settings.seed
    tuning = kind in store.facts["neural"]
    if tuning and not taught:
        return store
    if taught and checked:
        parts: list[str] = [*options.parts] if kind == CONTEXT else []
        design = Design(kind, parts, taught.of_pair["signals"].shape[1], ranks_of(store))
        network = Network.of(store, kind) if tuning else seeded(design, seed)
        epochs = -(-options.epochs // 2) if tuning else options.epochs
        with work.task(f"  {kind} network", epochs) as advance:
            fit(network, taught, store, epochs, seed, advance)
        if trust := earned_trust(network, checked, store):
            network.temper(trust)
            return network.saved_in(store)
    message = (
        f"The {kind} network {'stays as it was' if tuning else 'is left out'}: it showed no gain on the "
        f"{checked.size if checked else 0:,} unsure mentions kept back to check it. It needs some "
        "thousands of labelled mentions; give more to `kgemb train --neural`."
    )
    warnings.warn(message, KgembWarning, stacklevel=2)
    return store
