"""Subcommands that ask a store about its entities."""

import sys
from typing import Annotated, Any

import typer

import kgemb
from kgemb.cli.common import Json, Store, Type, percent, plain, print_json, print_rows

Entity = Annotated[str, typer.Argument(help="An id, or a name that only one entity has.", show_default=False)]
Most = Annotated[int, typer.Option("-k", min=1, help="How many to show.")]


def info(
    store: Store,
    verify: Annotated[bool, typer.Option("--verify", help="Check every file against its checksum.")] = False,
    as_json: Json = False,
) -> None:
    """Show what a store holds and how it was built."""
    from kgemb.entity_store import files
    from kgemb.entity_store.summary import summarize

    if verify:
        files.verify(store)
    summary = summarize(kgemb.EntityStore.open(store))
    if as_json:
        return print_json(summary)
    rows: list[tuple[str, object]] = [
        (name, f"{summary[name]:,}")
        for name in ("entities", "links", "facts", "relations", "patterns", "words")
    ]
    rows += [
        (f"space {name}", f"{s['entities']:,} entities, rank {s['rank']}")
        for name, s in summary["spaces"].items()
    ]
    rows += [
        ("common types", ", ".join(summary["common_types"]) or "-"),
        ("language", summary["lang"]),
        ("parser", summary["parser"] or "none"),
    ]
    rows += [(f"language {code}", describe_language(added)) for code, added in summary["languages"].items()]
    rows += [(f"tagger {code}", ", ".join(tagger["classes"])) for code, tagger in summary["taggers"].items()]
    if summary["coreference"]:
        rows.append(("coreference", describe_coreference(summary["coreference"])))
    if held_out := summary["held_out"]:
        rows.append(
            ("held-out accuracy", f"{percent(held_out['accuracy'])} (prior {percent(held_out['prior'])})")
        )
    rows += [
        ("size", f"{summary['bytes'] / 1e6:,.1f} MB"),
        ("format", f"{summary['format']}{', checksums hold' if verify else ''}"),
    ]
    print_rows(rows)


def describe_coreference(measured: dict[str, Any]) -> str:
    chosen = "the learned scorer" if measured["in_use"] else "the rules"
    learned, rules = percent(measured["learned"]), percent(measured["rules"])
    return f"{chosen} (held-out B-cubed: learned {learned}, rules {rules})"


def describe_language(language: dict[str, Any]) -> str:
    parts = [f"{language[name]:,} {name}" for name in ("titles", "links", "translations")]
    if scores := language["mapping"]:
        parts.append(f"vectors mapped by {max(scores, key=scores.get)}")
    if language.get("encoder"):
        parts.append(f"encoder {language['encoder']}")
    return ", ".join(parts)


def neighbors(
    store: Store,
    entity: Entity,
    k: Most = 10,
    space: Annotated[
        str, typer.Option(help="combined, syntax, graph, words, relations or pages.")
    ] = "combined",
    entity_type: Type = None,
    exact: Annotated[bool, typer.Option("--exact", help="Search a large store without its index.")] = False,
    as_json: Json = False,
) -> None:
    """List the entities nearest to one."""
    opened = kgemb.EntityStore.open(store)
    found = opened.neighbors(entity, k, space=space, type=entity_type, exact=exact)
    if not found:
        print(
            f'"{plain(entity)}" has no neighbour in the {space} space. `kgemb complete` shows what is known.',
            file=sys.stderr,
        )
    if as_json:
        return print_json([neighbor._asdict() for neighbor in found])
    print_rows((f"{score:.3f}", opened.label(neighbor)) for neighbor, score in found)


def complete(
    store: Store,
    entity: Entity,
    k: Most = 10,
    relation: Annotated[str | None, typer.Option(help="Answer (ENTITY, RELATION, ?).")] = None,
    reverse: Annotated[bool, typer.Option("--reverse", help="Answer (?, RELATION, ENTITY) instead.")] = False,
    as_json: Json = False,
) -> None:
    """List an entity's types, patterns and facts, seen and inferred."""
    opened = kgemb.EntityStore.open(store)
    found = opened.complete(entity, k, relation=relation, reverse=reverse)
    if not found:
        print(f'The store has no type, pattern or fact of that kind for "{plain(entity)}".', file=sys.stderr)
    if as_json:
        return print_json([completion._asdict() for completion in found])
    rows = []
    for kind, name, score, seen, other, reversed_ in found:
        said = (
            name if other is None else " ".join(["X", name, opened.label(other)][:: -1 if reversed_ else 1])
        )
        rows.append((kind, "seen" if seen else "inferred", "" if seen else f"{score:.3f}", said))
    print_rows(rows)
