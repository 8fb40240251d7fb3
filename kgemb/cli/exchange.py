"""Subcommands that trade vectors with other tools."""

from pathlib import Path
from typing import Annotated

import typer

import kgemb
from kgemb.cli.common import Store


def export(
    store: Store,
    out: Annotated[
        Path, typer.Option(help="The file to write; for projector, a folder.", show_default=False)
    ],
    format: Annotated[
        str, typer.Option(help="word2vec, word2vec-binary, parquet, projector or matrix.")
    ] = "word2vec",
    space: Annotated[str, typer.Option(help="Whose vectors to write. `kgemb info` lists them.")] = "combined",
    wikipedia2vec: Annotated[
        bool, typer.Option("--wikipedia2vec", help="Write keys as Wikipedia2Vec does: ENTITY/New_York.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write the vectors, or the entity-by-feature matrix, for other tools."""
    for path in kgemb.export(
        store, out, format, space=space, wikipedia2vec=wikipedia2vec, overwrite=overwrite
    ):
        print(path)


def import_space(
    store: Store,
    name: Annotated[str, typer.Argument(help="What to call the space.", show_default=False)],
    vectors: Annotated[
        Path, typer.Argument(help="word2vec text or .bin, or Parquet with id and vector.", show_default=False)
    ],
) -> None:
    """Add your own entity vectors to a store, as another space."""
    updated = kgemb.import_space(store, name, vectors)
    space = updated.space(name)
    print(
        f"{store}: space {name}, {len(space.filled_rows()):,} of {len(updated):,} entities, rank {space.rank}"
    )
