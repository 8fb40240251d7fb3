"""Subcommands that write a store."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import kgemb
from kgemb.cli import linking, queries
from kgemb.cli.common import Memory, Scheduler, Store, Threads, percent

if TYPE_CHECKING:
    from kgemb.entity_store.store import EntityStore

Corpus = Annotated[
    list[Path] | None,
    typer.Argument(help="Documents, dumps or treebanks; files or folders.", show_default=False),
]
Out = Annotated[Path, typer.Option(help="The folder for the new store.", show_default=False)]
Entities = Annotated[Path | None, typer.Option(help="A table of entities.")]
Relations = Annotated[Path | None, typer.Option(help="A table of head, relation and tail, or of edges.")]
Neural = Annotated[bool, typer.Option("--neural", help="Also train the neural re-rankers.")]


def build(
    out: Out,
    corpus: Corpus = None,
    entities: Entities = None,
    relations: Relations = None,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="Text with no links, to mine for evidence.")
    ] = None,
    job: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    lang: Annotated[str | None, typer.Option(help="The corpus's language. English, by default.")] = None,
    parser: Annotated[
        str | None, typer.Option(help='"slim", "none", a spaCy model, or "stanza:LANG".')
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    neural: Neural = False,
    threads: Threads = None,
    memory: Memory = None,
    scheduler: Scheduler = None,
) -> None:
    """Build a store from a corpus, entities, relations, or any of them together."""
    store = kgemb.build(
        corpus,
        out,
        entities=entities,
        relations=relations,
        unlabelled=unlabelled,
        job=job,
        lang=lang,
        parser=parser,
        seed=seed,
        neural=neural,
        threads=threads,
        memory=memory,
        scheduler=scheduler,
        progress=True,
    )
    _report(store, out)
    if (held_out := store.facts.get("held_out")) and held_out["mentions"]:
        accuracy, prior = percent(held_out["accuracy"]), percent(held_out["prior"])
        print(
            f"Accuracy on {held_out['mentions']:,} held-out mentions: {accuracy} (the prior alone: {prior})"
        )
    else:
        print("No labelled document was held out, so accuracy is not measured.")


def train(
    store: Store,
    labelled: Annotated[
        list[Path], typer.Argument(help="Documents with labelled mentions.", show_default=False)
    ],
    out: Out,
    neural: Neural = False,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Adapt the linker's priors, vectors and weights to labelled documents."""
    _report(
        kgemb.train(store, labelled, out, neural=neural, threads=threads, memory=memory, progress=True), out
    )


def add(
    store: Store,
    corpus: Corpus = None,
    entities: Entities = None,
    relations: Relations = None,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Fold entities, labelled documents and facts into a store. An id that exists is updated."""
    _report(
        kgemb.add(
            store,
            corpus,
            entities=entities,
            relations=relations,
            threads=threads,
            memory=memory,
            progress=True,
        ),
        store,
    )


def remove(
    store: Store,
    entities: Annotated[list[str], typer.Argument(help="Their ids.", show_default=False)],
    memory: Memory = None,
) -> None:
    """Remove entities with their names, counts, vectors and facts."""
    _report(kgemb.remove(store, entities, memory=memory), store)


def merge(
    store: Store,
    duplicate: Annotated[str, typer.Argument(help="The id that goes.", show_default=False)],
    into: Annotated[str, typer.Argument(help="The id that stays.", show_default=False)],
    memory: Memory = None,
) -> None:
    """Merge one entity into another."""
    _report(kgemb.merge(store, duplicate, into, memory=memory), store)


def demo(out: Annotated[Path | None, typer.Option(help="Keep the store in this folder.")] = None) -> None:
    """Build a store from the bundled example, and show neighbours, inferred facts and links."""
    example = Path(kgemb.__file__).parent / "example"
    print(
        "Building from the bundled, model-written example. The first run also compiles the kernels.",
        flush=True,
    )
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        store = out or Path(temporary) / "demo"
        build(store, [example / "corpus.jsonl"], example / "entities.csv", example / "relations.tsv")
        print('\n$ kgemb neighbors STORE "Seattle Sounders FC" -k 3')
        queries.neighbors(store, "Seattle Sounders FC", 3)
        print(f'\n$ kgemb complete STORE "{_DEMO_ENTITY}" -k 2')
        queries.complete(store, _DEMO_ENTITY, 2)
        for text in _DEMO_TEXTS:
            print(f'\n$ kgemb link STORE --text "{text}"')
            linking.link(store, text=text)


_DEMO_ENTITY = "Vancouver Whitecaps FC"
_DEMO_TEXTS = (
    "Seattle beat Portland yesterday.",
    "The mayor of Seattle resigned.",
    "Our flight lands at Seattle at noon.",
)


def _report(store: "EntityStore", folder: Path) -> None:
    print(f"{folder}: {len(store):,} entities")
