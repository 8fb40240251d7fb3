"""The subcommand that serves a store over HTTP."""

from typing import Annotated

import typer

from kgemb.cli.common import Neural, Store
from kgemb.errors import import_extra


def serve(
    store: Store,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    token: Annotated[
        str | None, typer.Option(envvar="KGEMB_TOKEN", help="Answer only requests that carry this.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="Let pages of this origin read the store: http://127.0.0.1:3333")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name or address by which clients reach this server.")
    ] = None,
    neural: Neural = False,
) -> None:
    """Serve the explorer, the HTTP API and OpenRefine's reconciliation API. Nothing can change the store."""
    import_extra("kgemb.serve.server", "serve").serve(
        store, host, port, token=token, origins=allow_origin or (), hosts=allow_host or (), neural=neural
    )
