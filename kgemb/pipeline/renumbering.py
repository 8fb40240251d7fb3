"""Drop or merge entities. Every part that refers to a row is written anew, so that nothing stays."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from kgemb.corpus import Entity
from kgemb.entity_store.counts import MAX_COLUMNS, Counts, row_blocks, values_at
from kgemb.entity_store.entities import Entities
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.index import renumbered_index
from kgemb.entity_store.languages import layer, with_layer
from kgemb.entity_store.names import CARRIED, KINDS
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import slots_of
from kgemb.entity_store.words import WordCounts
from kgemb.features.cooccurrence import tally
from kgemb.features.tokens import string_keys
from kgemb.pipeline import catalogue
from kgemb.pipeline.facts import in_blocks, renumbered_facts, with_fact_rows
from kgemb.pipeline.workspace import Workspace

# Counts that a merge passes on, and those that come from the entity's own record.
_EVIDENCE, _OWN = ("words", "pages", "patterns", "mined"), ("profiles", "types", "hints")
_COMMON = 200


def renumbered(store: EntityStore, target: np.ndarray, work: Workspace) -> EntityStore:
    """`target` holds each row itself to keep it, another row to merge into, or -1 to drop it."""
    work.expect(len(store), 0)
    everyone = np.arange(len(store))
    kept, merged = np.flatnonzero(target == everyone), np.flatnonzero((target >= 0) & (target != everyone))
    # New rows: `own` for what goes with the entity itself, `heir` for evidence, which a merge passes on.
    own = np.full(len(store), -1, np.int32)
    own[kept] = np.arange(len(kept))
    heir = np.where(target >= 0, own[target], -1).astype(np.int32)
    gathers = tally(heir[heir >= 0], everyone[heir >= 0], (len(kept), len(store)))
    table = Entities.of(store.entities.table.take(kept))
    changes: dict[str, Any] = {"entities.table": table.table, "entities.by_id": table.by_id}
    for name in ("entities.popularity", "syntax.bias"):
        changes[name] = values_at(store.array(name), kept)
    for name in ("entities.links", "entities.uses"):
        changes[name] = gathers @ values_at(store.array(name), everyone)
    changes |= _counts(store, kept, merged, heir, work.folder)
    for name in (*store.spaces, "graph_basis"):
        changes[f"vectors.{name}"] = store.space(name).selected(kept)
    basis = store.space("graph_basis").filled_rows()
    changes["graph.shares"] = store.array("graph.shares")[changes["vectors.graph_basis"].has(own[basis])]
    changes |= _names(store, own, heir) | _spellings(store, own, kept)
    for name in store.spaces:
        if (index := store.parts.get(f"index.{name}")) is not None:
            changes[f"index.{name}"] = renumbered_index(
                index, store.space(name), own, work.settings.seed, work.settings.threads
            )
    result = store.changed(changes | dict.fromkeys(["relations.facts", "counts.facts", "counts.roles"]))
    for lang in store.facts.get("languages", ()):
        titles = layer(store, f"{lang}/titles")
        # No record holds a foreign title, so here a merge passes the names on too.
        moved = _names(titles, heir, heir) | _spellings(titles, heir, kept)
        moved["entities.links"] = changes["entities.links"]
        result = with_layer(result, f"{lang}/titles", titles.changed(moved))
    result = with_fact_rows(result, renumbered_facts(in_blocks(stored_facts(store)), heir), work.folder)
    if len(merged):
        record = store.entities.record
        result = catalogue.with_entities(
            result, [_joined(record(target[row]), record(row)) for row in merged.tolist()]
        )
    return _forgetting(result, [store.entities.record(row) for row in np.flatnonzero(target < 0).tolist()])


def _counts(
    store: EntityStore, kept: np.ndarray, merged: np.ndarray, heir: np.ndarray, spill: Path
) -> dict[str, Counts]:
    counts = {name: Counts.stacked(store.counts(name).blocks(kept), spill) for name in (*_EVIDENCE, *_OWN)}
    for name in _EVIDENCE:
        cells = store.counts(name).take(merged).tocoo()
        counts[name] = counts[name].plus(
            _moved(heir[merged][cells.row], cells.col, cells.data, len(kept)), spill
        )
    graph = store.counts("graph")

    def neighbors(rows: np.ndarray, new_rows: np.ndarray, size: int) -> sparse.csr_array:
        cells = graph.take(rows).tocoo()
        others = np.where(heir[cells.col] == heir[rows][cells.row], -1, heir[cells.col])
        return _moved(new_rows[cells.row], others, cells.data, size)

    runs = (kept[block] for block in row_blocks([graph], kept))
    counts["graph"] = Counts.stacked(
        (neighbors(rows, np.arange(len(rows)), len(rows)) for rows in runs), spill
    )
    counts["graph"] = counts["graph"].plus(neighbors(merged, heir[merged], len(kept)), spill)
    return {f"counts.{name}": some for name, some in counts.items()}


def _forgetting(store: EntityStore, dropped: list[Entity]) -> EntityStore:
    """Erase the types and words that only the dropped records had."""
    types, words = store.lexicon("types"), store.lexicon("words")
    unused = np.setdiff1d(np.arange(types.size), store.counts("types").take(np.arange(len(store))).indices)
    own = (
        catalogue.table_words(dropped).total.keys() - WordCounts.background(store.facts["lang"]).total.keys()
    )
    keys = string_keys(sorted(own))
    private = words.find(keys[store.lexicon("terms").find(keys) < 0])
    private = private[(private >= 0) & (values_at(store.array("words.total"), private) < _COMMON)]
    for name in ("words", "pages", "profiles", "mined"):
        for block in store.counts(name).blocks(np.arange(len(store))) if len(private) else ():
            private = np.setdiff1d(private, block.indices[np.isin(block.indices, private)])
    return store.changed({"lexicon.types": types.erased(unused), "lexicon.words": words.erased(private)})


def _moved(rows: np.ndarray, columns: np.ndarray, data: np.ndarray, size: int) -> sparse.csr_array:
    kept = (rows >= 0) & (columns >= 0)
    return tally(rows[kept], columns[kept], (size, MAX_COLUMNS), data[kept])


def _names(store: EntityStore, own: np.ndarray, heir: np.ndarray) -> dict[str, Any]:
    lexicon = store.lexicon("names")
    cells = store.counts("names").take(np.arange(lexicon.size)).tocoo()
    entity, kind = np.divmod(cells.col, KINDS)
    matrix = _moved(
        cells.row,
        np.where(kind <= CARRIED, heir[entity], own[entity]) * KINDS + kind,
        cells.data,
        lexicon.size,
    )
    used = np.flatnonzero(np.diff(matrix.indptr))
    arrays = {name: values_at(store.array(name), used) for name in ("names.mentions", "names.occurrences")}
    arrays["names.lengths"] = store.array("names.lengths", np.uint8)[used]
    return arrays | {"lexicon.names": lexicon.selected(used), "counts.names": Counts.of(matrix[used])}


def _spellings(store: EntityStore, own: np.ndarray, kept: np.ndarray) -> dict[str, Any]:
    owners, lexicon = store.array("spellings.entity", np.int32), store.lexicon("terms")
    owners = np.where(owners >= 0, own[owners], -1).astype(np.int32)
    number = np.where(owners >= 0, np.cumsum(owners >= 0) - 1, -1).astype(np.int32)
    cells = store.counts("terms").take(np.arange(lexicon.size)).tocoo()
    postings = _moved(cells.row, number[cells.col], cells.data, lexicon.size)
    used = np.flatnonzero(np.diff(postings.indptr))
    return {
        "spellings.tokens": store.spellings.selected(np.flatnonzero(owners >= 0)),
        "spellings.entity": owners[owners >= 0],
        "entities.title": slots_of(number, slots_of(store.array("entities.title", np.int32), kept)).astype(
            np.int32
        ),
        "lexicon.terms": lexicon.selected(used),
        "counts.terms": Counts.of(postings[used]),
    }


def _joined(kept: Entity, duplicate: Entity) -> Entity:
    aliases = dict.fromkeys([*kept.aliases, duplicate.name or duplicate.id, *duplicate.aliases])
    types = dict.fromkeys([*kept.types, *duplicate.types])
    return msgspec.structs.replace(
        catalogue.updated(duplicate, kept), aliases=list(aliases), types=list(types)
    )
