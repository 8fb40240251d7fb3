"""Arguments and output that several subcommands share."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

Store = Annotated[Path, typer.Argument(help="The store's folder.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Cores to use. All, by default.")]
Memory = Annotated[str | None, typer.Option(help='A limit for all processes together, such as "8GB".')]
Scheduler = Annotated[str | None, typer.Option(help="Work on the Dask cluster at this address.")]
Type = Annotated[str | None, typer.Option("--type", help="Only entities of this type.")]
MinConfidence = Annotated[float, typer.Option(min=0, max=1, help="A link less sure than this becomes NIL.")]
Lang = Annotated[str | None, typer.Option(help="The language of documents that name none.")]
Neural = Annotated[bool, typer.Option("--neural", help="Re-rank unsure mentions with the store's networks.")]

# Users' text must not be able to move a terminal's cursor or break a row.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def plain(text: object) -> str:
    return str(text).translate(_CONTROLS)


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_rows(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Aligned columns."""
    cells = [[plain(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"
