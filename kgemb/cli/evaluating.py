"""The subcommand that measures a store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kgemb
from kgemb.cli.common import Json, Lang, MinConfidence, Neural, Store, print_json, print_rows

if TYPE_CHECKING:
    from kgemb.evaluate.linking import LinkMetrics


def evaluate(
    store: Store,
    files: Annotated[
        list[Path],
        typer.Argument(help="Labelled documents, BIO files, or tables of triples.", show_default=False),
    ],
    known: Annotated[
        list[Path] | None, typer.Option(help="More true triples to filter out, such as a validation split.")
    ] = None,
    min_confidence: MinConfidence = 0.0,
    lang: Lang = None,
    neural: Neural = False,
    report: Annotated[
        Path | None, typer.Option(help="Also write an HTML page with the calibration plot and the errors.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure the linker on labelled documents, the tagger on BIO files, or completion on triples."""
    from kgemb.evaluate.linking import LinkMetrics
    from kgemb.evaluate.report import check_report_path, figures, write_report

    if report:
        check_report_path(report)
    metrics = kgemb.evaluate(
        store, files, known=known or (), min_confidence=min_confidence, lang=lang, neural=neural
    )
    if report:
        write_report(metrics, report)
    if as_json:
        return print_json(metrics)
    print_rows(figures(metrics))
    if isinstance(metrics, LinkMetrics):
        _print_errors(metrics)


def _print_errors(metrics: "LinkMetrics") -> None:
    for kind in metrics.errors:
        print(f"\n{kind.kind}: {kind.count:,}")
        print_rows(
            (
                (f"{e.confidence:.2f}", e.text, f"gold {e.gold or 'NIL'}", f"chose {e.chosen or 'NIL'}")
                for e in kind.worst
            ),
            "  ",
        )
