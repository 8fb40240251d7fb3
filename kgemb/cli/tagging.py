"""Subcommands for tagging."""

from pathlib import Path
from typing import Annotated

import typer

import kgemb
from kgemb.cli.common import Memory, Store, percent, plain

Lang = Annotated[str | None, typer.Option(help="The tagger's language. The store's own, by default.")]


def train_tagger(
    store: Store,
    corpus: Annotated[
        list[Path] | None,
        typer.Argument(help="BIO files, or documents with typed mentions or with links.", show_default=False),
    ] = None,
    lang: Lang = None,
    source: Annotated[
        list[Path] | None, typer.Option(help="Labels in the store's own language, to transfer to --lang.")
    ] = None,
    pivot_silver: Annotated[
        list[Path] | None,
        typer.Option(
            help="With a corpus and --source: silver labels in the language that teaches their combination."
        ),
    ] = None,
    pivot: Annotated[
        list[Path] | None,
        typer.Option(help="Gold labels in that language. A quarter of --source, by default."),
    ] = None,
    pivot_lang: Annotated[
        str | None, typer.Option(help="That language. The store's own, by default.")
    ] = None,
    neural: Annotated[
        bool, typer.Option("--neural", help="Also train a network, and combine it with the CRF.")
    ] = False,
    job: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    memory: Memory = None,
) -> None:
    """Teach a store to find and classify mentions in one language. A tagger that it has is replaced."""
    from kgemb.entity_store.languages import in_language

    trained = kgemb.train_tagger(
        store,
        corpus,
        lang=lang,
        source=source,
        pivot_silver=pivot_silver,
        pivot=pivot,
        pivot_lang=pivot_lang,
        neural=neural,
        job=job,
        seed=seed,
        memory=memory,
        progress=True,
    )
    code = in_language(trained, lang).facts["lang"]
    facts = trained.facts["taggers"][code]
    print(f"{store}, {code}: a tagger for {plain(', '.join(facts['classes']))}")
    if scores := dict(facts["held_out"]):
        whole, parts = scores.pop("all"), ", ".join(f"{name} {percent(f1)}" for name, f1 in scores.items())
        print(f"F1 on held-out labels: {percent(whole)}" + (f" ({parts})" if parts else ""))


def remove_tagger(store: Store, lang: Lang = None) -> None:
    """Remove a language's tagger, so that mentions are found by names and the parser again."""
    from kgemb.pipeline import tagging

    tagging.remove_tagger(store, lang)
    print(f"{store}: removed the tagger")


COMMANDS = (train_tagger, remove_tagger)
