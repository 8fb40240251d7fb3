"""Subcommands for languages."""

from pathlib import Path
from typing import Annotated

import typer

import kgemb
from kgemb.cli.common import Memory, Store, Threads
from kgemb.cli.queries import describe_coreference, describe_language


def add_language(
    store: Store,
    lang: Annotated[str, typer.Argument(help='A language code, such as "fr".', show_default=False)],
    corpus: Annotated[
        list[Path] | None,
        typer.Argument(help="Documents in that language, with or without links.", show_default=False),
    ] = None,
    titles: Annotated[
        Path | None, typer.Option(help="Its names for the entities: a table, a wiki dump or Wikidata items.")
    ] = None,
    dictionary: Annotated[
        Path | None, typer.Option(help="A table of its words and their translations.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(help="A multilingual sentence encoder: its Hugging Face name, or its folder."),
    ] = None,
    parser: Annotated[str | None, typer.Option(help='A spaCy model, or "stanza:LANG".')] = None,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Let a store link text in another language. A language that it has is replaced."""
    from kgemb.features.wording import language_code

    added = kgemb.add_language(
        store,
        lang,
        corpus,
        titles=titles,
        dictionary=dictionary,
        encoder=encoder,
        parser=parser,
        threads=threads,
        memory=memory,
        progress=True,
    )
    code = language_code(lang)
    print(f"{store}, {code}: {describe_language(added.facts['languages'][code])}")


def train_coreference(
    store: Store,
    corpus: Annotated[
        list[Path],
        typer.Argument(help="Documents whose mentions have a cluster or an entity.", show_default=False),
    ],
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Learn which mentions belong together, for every language. It is used if it beats the rules."""
    trained = kgemb.train_coreference(store, corpus, threads=threads, memory=memory)
    print(f"{store}: {describe_coreference(trained.facts['coreference'])}")


COMMANDS = (add_language, train_coreference)
