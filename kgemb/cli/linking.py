"""Subcommands that run the linker."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kgemb
from kgemb.cli.common import (
    Json,
    Lang,
    MinConfidence,
    Neural,
    Scheduler,
    Store,
    Threads,
    Type,
    percent,
    plain,
    print_json,
    print_rows,
)
from kgemb.cli.tables import print_table
from kgemb.errors import KgembError

if TYPE_CHECKING:
    from kgemb.entity_store.store import EntityStore
    from kgemb.linker.results import Link


def link(
    store: Store,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Documents. Standard input, by default.", show_default=False)
    ] = None,
    text: Annotated[str | None, typer.Option(help="Link this text.")] = None,
    parent_text: Annotated[
        str | None, typer.Option(help="The article or turn that the text replies to.")
    ] = None,
    focus: Annotated[str | None, typer.Option(help="The entity on whose page the text stands.")] = None,
    entity_type: Type = None,
    min_confidence: MinConfidence = 0.0,
    lang: Lang = None,
    neural: Neural = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show every candidate and what each signal gave.")
    ] = False,
    cluster_nil: Annotated[
        bool, typer.Option("--cluster-nil", help="Give mentions of one unknown entity a shared id.")
    ] = False,
    column: Annotated[
        str | None, typer.Option(help="Link the names in this column of a table, and print it as CSV.")
    ] = None,
    context: Annotated[
        list[str] | None, typer.Option(help="With --column: another column, which tells namesakes apart.")
    ] = None,
    find_mentions: Annotated[
        bool, typer.Option("--find-mentions", help="With --column: its cells are running text, not names.")
    ] = False,
    as_json: Json = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
) -> None:
    """Link the mentions of documents: the given spans, or else those found."""
    from kgemb.linker.results import as_record
    from kgemb.pipeline.columns import link_table
    from kgemb.pipeline.linking import link_sources

    if text is not None and files:
        raise KgembError("Give files or --text, not both.")
    if column is None and (context or find_mentions):
        raise KgembError("--context and --find-mentions go with --column.")
    linker = kgemb.Linker(store, type=entity_type, min_confidence=min_confidence, lang=lang, neural=neural)
    if column is not None:
        if not files or len(files) > 1 or explain or cluster_nil or parent_text or focus or scheduler:
            raise KgembError(
                "--column takes one table file, "
                "and no --explain, --cluster-nil, --parent-text, --focus or --scheduler."
            )
        rows = link_table(linker, files[0], column, context=context or (), find_mentions=find_mentions)
        return print_table(rows, as_json)
    sources: list[Any] = [{"text": text}] if text is not None else files or [Path("-")]
    linked = link_sources(
        linker,
        sources,
        explain=explain,
        cluster_nil=cluster_nil,
        parent=parent_text,
        focus=focus,
        threads=threads,
        scheduler=scheduler,
    )
    for number, (document, links) in enumerate(linked, 1):
        if as_json:
            print_json(as_record(document, links, explain))
        else:
            if text is None:
                print(f"# {plain(document.id or number)}")
            _print_links(linker.store, links, explain)
        sys.stdout.flush()


def focal_relations(
    store: Store,
    k: Annotated[int, typer.Option("-k", min=1, help="Words for each relation.")] = 10,
    as_json: Json = False,
) -> None:
    """List the relations that lead from a focus to what is mentioned, with the words learned for each."""
    relations = kgemb.focal_relations(store, k)
    if as_json:
        return print_json([relation._asdict() for relation in relations])
    if not relations:
        print("This store has learned from no document with a `focus`, and uses fixed weights.")
    print_rows((relation.name, percent(relation.share), " ".join(relation.words)) for relation in relations)


def _print_links(store: "EntityStore", links: list["Link"], explain: bool) -> None:
    def row(link: "Link") -> tuple[str, ...]:
        target = store.label(link.entity) if link.entity is not None else link.nil_id or "NIL"
        return f"{link.start}-{link.end}", link.text, "->", target, f"{link.confidence:.2f}", link.type or ""

    if not links:
        print("(no mentions)")
    if not explain:
        return print_rows(map(row, links))
    for link in links:
        print_rows([row(link)])
        explained = [
            (candidate, candidate.explanation) for candidate in link.candidates if candidate.explanation
        ]
        table = [["candidate", "probability", "score", *why.signals] for _, why in explained[:1]]
        for candidate, why in explained:
            figures = (f"{part:+.2f}" for part in (candidate.score, *why.signals.values()))
            table.append([store.label(candidate.entity), f"{candidate.probability:.3f}", *figures])
        print_rows(table, "    ")
        for candidate, why in explained[:2]:
            evidence = {"patterns": why.patterns, "words": why.words, "entities": why.entities}
            for kind, items in (evidence | {"relation": [why.relation] if why.relation else []}).items():
                if items:
                    print(plain(f"    {kind} for {candidate.entity}: {'; '.join(items)}"))
