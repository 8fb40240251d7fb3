"""Subcommands that run the linker."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

import kgemb
from kgemb.cli.common import Json, Store, Threads, Type, percent, plain, print_json, print_rows
from kgemb.errors import KgembError

if TYPE_CHECKING:
    from kgemb.entity_store.store import EntityStore
    from kgemb.evaluate.linking import LinkMetrics
    from kgemb.linker.results import Link

MinConfidence = Annotated[float, typer.Option(min=0, max=1, help="A link less sure than this becomes NIL.")]


def link(
    store: Store,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Documents. Standard input, by default.", show_default=False)
    ] = None,
    text: Annotated[str | None, typer.Option(help="Link this text.")] = None,
    entity_type: Type = None,
    min_confidence: MinConfidence = 0.0,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show every candidate and what each signal gave.")
    ] = False,
    cluster_nil: Annotated[
        bool, typer.Option("--cluster-nil", help="Give mentions of one unknown entity a shared id.")
    ] = False,
    as_json: Json = False,
    threads: Threads = None,
) -> None:
    """Link the mentions of documents: the given spans, or else those found."""
    from kgemb.linker.results import as_record
    from kgemb.pipeline.linking import link_sources

    if text is not None and files:
        raise KgembError("Give files or --text, not both.")
    linker = kgemb.Linker(store, type=entity_type, min_confidence=min_confidence)
    sources = [{"text": text}] if text is not None else files or ["-"]
    linked = link_sources(linker, sources, explain=explain, cluster_nil=cluster_nil, threads=threads)
    for number, (document, links) in enumerate(linked, 1):
        if as_json:
            print_json(as_record(document, links, explain))
        else:
            if text is None:
                print(f"# {plain(document.id or number)}")
            _print_links(linker.store, links, explain)
        sys.stdout.flush()


def _print_links(store: "EntityStore", links: list["Link"], explain: bool) -> None:
    def row(link: "Link") -> tuple[str, ...]:
        target = store.label(link.entity) if link.entity is not None else link.nil_id or "NIL"
        return f"{link.start}-{link.end}", link.text, "->", target, f"{link.confidence:.2f}"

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
            for kind, items in (("patterns", why.patterns), ("words", why.words), ("entities", why.entities)):
                if items:
                    print(plain(f"    {kind} for {candidate.entity}: {'; '.join(items)}"))


def evaluate(
    store: Store,
    files: Annotated[
        list[Path], typer.Argument(help="Labelled documents, or tables of triples.", show_default=False)
    ],
    known: Annotated[
        list[Path] | None, typer.Option(help="More true triples to filter out, such as a validation split.")
    ] = None,
    min_confidence: MinConfidence = 0.0,
    as_json: Json = False,
) -> None:
    """Measure the linker on labelled documents, or the relation vectors on triples."""
    from kgemb.evaluate.linking import LinkMetrics

    metrics = kgemb.evaluate(store, files, known=known or (), min_confidence=min_confidence)
    if as_json:
        print_json(metrics)
    elif isinstance(metrics, LinkMetrics):
        _print_metrics(metrics)
    else:
        print_rows((name, round(value, 4)) for name, value in msgspec.structs.asdict(metrics).items())


def _print_metrics(metrics: "LinkMetrics") -> None:
    rows = [
        ("mentions", f"{metrics.mentions:,}, of which {metrics.known:,} known"),
        (
            "accuracy, known",
            f"{percent(metrics.accuracy_known)} (the prior alone: {percent(metrics.prior_known)})",
        ),
        ("accuracy, all", percent(metrics.accuracy_all)),
        ("candidate recall", percent(metrics.candidate_recall)),
    ]
    for name, scores in (("NIL", metrics.nil), ("end to end", metrics.end_to_end)):
        if scores:
            rows.append(
                (
                    name,
                    f"precision {percent(scores.precision)}, recall {percent(scores.recall)}, F1 {percent(scores.f1)}",
                )
            )
    print_rows([*rows, ("calibration error", f"{metrics.calibration_error:.3f}")])
    for kind in metrics.errors:
        print(f"\n{kind.kind}: {kind.count:,}")
        print_rows(
            (
                (f"{e.confidence:.2f}", e.text, f"gold {e.gold or 'NIL'}", f"chose {e.chosen or 'NIL'}")
                for e in kind.worst
            ),
            "  ",
        )
