"""The `kgemb` command. Each subcommand parses its request, calls the library and prints."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Any

import typer

from kgemb.cli import evaluating, exchange, jobs, languages, linking, queries, serving, tagging
from kgemb.errors import KgembError, KgembWarning
from kgemb.features.thinc_loading import OWN_PROCESS

app = typer.Typer(
    help="Link text to your own entities.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    jobs.demo,
    jobs.build,
    queries.info,
    queries.neighbors,
    queries.complete,
    linking.link,
    linking.focal_relations,
    jobs.train,
    evaluating.evaluate,
    jobs.add,
    jobs.remove,
    jobs.merge,
    *languages.COMMANDS,
    *tagging.COMMANDS,
    exchange.export,
    exchange.import_space,
    serving.serve,
):
    app.command()(command)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    # Collections while the libraries load, and the last one at exit, would take a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ[OWN_PROCESS] = "1"
    warnings.showwarning = _show_warning
    warnings.simplefilter("default", KgembWarning)
    if sys.stdin:  # A thread may be reading when we stop, and Python aborts if it holds a buffer's lock.
        sys.stdin = io.TextIOWrapper(io.FileIO(sys.stdin.fileno(), closefd=False))
    try:
        app()
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (KgembError, OSError) as error:
        sys.exit(f"error: {error}")
