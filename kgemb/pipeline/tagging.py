"""Train a store's tagger for a language: on its labels, on its links, or by transfer from the store's own."""

import os
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from msgspec import UNSET

from kgemb.corpus import Document, read_labelled
from kgemb.corpus.problems import warn
from kgemb.entity_store.languages import in_language
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.factorize.workers import Workers
from kgemb.linker.tagging.tagger import (
    TRAINED,
    TRANSFERRED,
    Tagger,
    in_one_language,
    network_module,
    with_tagger,
    without_tagger,
)
from kgemb.pipeline.build import PathLike, as_sources
from kgemb.pipeline.sampling import Sample
from kgemb.pipeline.settings import Settings, load_settings
from kgemb.pipeline.silver import silver_sentences
from kgemb.pipeline.tagger_training import Labelled, Trainer
from kgemb.pipeline.update import Store, rewrite
from kgemb.pipeline.workspace import Workspace, workspace

_MOST_CLASSES, _PIVOT_SHARE = 100, 0.25


def train_tagger(
    store: Store,
    corpus: Any = (),
    *,
    lang: str | None = None,
    source: Any = (),
    pivot_silver: Any = (),
    pivot: Any = (),
    pivot_lang: str | None = None,
    neural: bool = False,
    job: PathLike | dict[str, Any] | None = None,
    seed: int | None = None,
    memory: str | int | None = None,
    progress: bool = False,
) -> EntityStore:
    """Give the store a tagger for `lang`, in place of any that it had, and return the store as it then is.

    `corpus` is in `lang`, and `source` in the store's own language. Each holds BIO files, or documents
    with typed mentions or with links. Given both, a classifier combines their taggers. It is learned in
    `pivot_lang`, from `pivot_silver` and the gold labels in `pivot`, which default to a part of `source`.
    `memory` is a limit such as "8GB".
    """
    given = [as_sources(files) for files in (corpus, source, pivot_silver, pivot)]
    _check(given, pivot_lang)
    settings = load_settings(job, seed=seed, threads=1, memory=memory)
    if neural:
        network_module()

    def change(old: EntityStore, _: Settings) -> EntityStore:
        view, pivot_view = in_language(old, lang), in_language(old, pivot_lang)
        if given[1] and view is old:
            raise KgembError("--source is for transfer to another language. Name that language with --lang.")
        if pivot_view is not old and not given[3]:
            raise KgembError(f'--pivot-lang needs --pivot, with gold labels in "{pivot_lang}".')
        with workspace(settings, progress) as work, Workers(1):
            views = view, old, pivot_view, pivot_view
            sets = [_read(*pair, work) if pair[1] else None for pair in zip(views, given, strict=True)]
            tagger, held_out = _fit(Trainer(_classes(filter(None, sets)), neural, work), *sets)
            work.memory.review("tagger")
        return with_tagger(old, view.facts["lang"], tagger, held_out=held_out)

    return rewrite(store, change)


def remove_tagger(store: Store, lang: str | None = None) -> EntityStore:
    """Go back to finding that language's mentions by the store's names and the parser."""

    def change(old: EntityStore, _: Settings) -> EntityStore:
        code = in_language(old, lang).facts["lang"]
        if code not in old.facts.get("taggers", ()):
            raise KgembError(f'This store has no tagger for "{code}", so there is none to remove.')
        return without_tagger(old, code)

    return rewrite(store, change)


def _check(given: list[list[Any]], pivot_lang: str | None) -> None:
    corpus, source, pivot_silver, pivot = given
    if not (corpus or source):
        raise KgembError("There is nothing to train on. Give BIO files, documents with links, or --source.")
    if corpus and source and not pivot_silver:
        raise KgembError(
            "Combining a silver-trained and a transferred tagger is learned in a language with gold labels. "
            "Give silver labels or linked documents in the language of --source as --pivot-silver."
        )
    if (pivot_silver or pivot or pivot_lang) and not (corpus and source):
        raise KgembError(
            "The --pivot options are for combining two taggers. Give both a corpus and --source."
        )


def _fit(trainer: Trainer, *sets: Labelled | None) -> tuple[Tagger, dict[str, float]]:
    own, source, pivot_silver, pivot = sets
    if own and source and pivot_silver:
        if not pivot:
            source, pivot = source.split(_PIVOT_SHARE, trainer.work.settings.seed)
            if not pivot.documents:
                raise KgembError(
                    "--source has too few documents to spare some for the combination. Give --pivot."
                )
        silver, teacher = (trainer.ensemble(labels, TRAINED)[0] for labels in (own, pivot_silver))
        transferred = trainer.ensemble(source, TRANSFERRED)[0]
        combiner = trainer.combiner(teacher, transferred, pivot)
        return trainer.tagger({TRAINED: silver, TRANSFERRED: transferred}, combiner), {}
    labelled, role = (own, TRAINED) if own else (source, TRANSFERRED)
    assert labelled
    models, scores = trainer.ensemble(labelled, role)
    return trainer.tagger({role: models}), scores if own else {}


def _read(store: EntityStore, sources: list[Any], work: Workspace) -> Labelled:
    """Documents whose mentions have classes are taken as they are, and those with only links made silver."""
    options = work.settings.tagger
    sample, linked, room = (
        Sample(options.labelled_chars, work.settings.seed),
        list[Document](),
        options.silver_chars,
    )
    for _, group in groupby(sources, lambda source: isinstance(source, str | os.PathLike) and source):
        for document in in_one_language(store, read_labelled(group)):
            mentions = document.mentions
            if (
                mentions
                and not any(m.type for m in mentions)
                and any(m.entity is not UNSET for m in mentions)
            ):
                if room <= 0:
                    work.say("Enough linked text is read. To read more, raise silver_chars in a job file.")
                    break
                linked.append(document)
                room -= len(document.text)
            elif mentions is not None:
                sample.extend([document])
    place = sources[0] if isinstance(sources[0], str | os.PathLike) else "The documents"
    marked = sample.documents()
    if not any(document.mentions for document in marked):
        marked = []  # Among linked documents, one with no links may still hold names.
        if not linked:
            raise KgembError(f"{place}: no mention is marked, by a tag such as B-PER or by a link.")
    elif len(marked) < sample.offered:
        warn(
            f"{place}: the tagger learns from {len(marked):,} of the {sample.offered:,} labelled texts, "
            "drawn at random. To use more, raise labelled_chars in a job file."
        )
    silver = silver_sentences(store, linked, options.classes) if linked else []
    if not (marked or silver):
        raise KgembError(
            f"{place}: no sentence has all its names linked to entities of this store, so none gives silver "
            'labels. If the mentions are complete as they are, give each a "type".'
        )
    return Labelled(store, marked + silver, silver=bool(silver))


def _classes(sets: Iterable[Labelled]) -> list[str]:
    """Names that differ only in case are one class, spelt as it first was."""
    spelt: dict[str, str] = {}
    for labelled in sets:
        for name in labelled.classes():
            spelt.setdefault(name.upper(), name)
    if len(spelt) > _MOST_CLASSES:
        raise KgembError(
            f"The labels have {len(spelt):,} classes, such as {next(reversed(spelt.values()))}, and a tagger "
            f"may have {_MOST_CLASSES}. Tag kinds of entity, such as B-PER, not the entities themselves."
        )
    return sorted(spelt.values())
