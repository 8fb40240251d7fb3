"""Run the service."""

import socket
import warnings
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from kgemb.corpus import Document
from kgemb.corpus.problems import warn
from kgemb.errors import KgembError, KgembWarning
from kgemb.features.parsers import load_parser
from kgemb.linker.finding import parser_of
from kgemb.serve.app import create_app
from kgemb.serve.batching import Options
from kgemb.serve.browse import suggest_entities
from kgemb.serve.guard import LOOPBACK

# Beyond this the answer is 503, which bounds the memory that waiting requests hold.
MAX_CONNECTIONS = 512


def serve(
    store: Path,
    host: str,
    port: int,
    *,
    token: str | None,
    origins: Sequence[str],
    hosts: Sequence[str],
    neural: bool,
) -> None:
    name, family = (f"[{host}]", socket.AF_INET6) if ":" in host else (host, socket.AF_INET)
    app = create_app(store, token=token, origins=origins, hosts=[name, *hosts], neural=neural)
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise KgembError(f"Cannot listen on {name}:{port}: {error.strerror}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms for an ACK.
    if name not in LOOPBACK and token is None:
        warn(f"anyone who can reach {name} can read this store. Set KGEMB_TOKEN to prevent that.")
    # Load the parser and the kernels now, so that the first request does not wait for them.
    opened = app.state.live.current()
    if parser := parser_of(opened):
        load_parser(parser)
    sample = Document(f"We saw {opened.entities.names[0]} in Paris.")
    app.state.batcher.submit(Options(opened, explain=True), [sample]).result()
    suggest_entities(opened, "", 1)
    warnings.simplefilter("ignore", KgembWarning)  # They would quote clients' input in the log.
    # No access log either: addresses hold names and tokens.
    config = uvicorn.Config(app, log_level="warning", access_log=False, limit_concurrency=MAX_CONNECTIONS)
    print(f"Serving {len(opened):,} entities at http://{name}:{listener.getsockname()[1]}", flush=True)
    with threadpool_limits(1):
        uvicorn.Server(config).run([listener])
