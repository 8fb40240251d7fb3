"""Drop or merge entities. Every part that refers to a row is written anew, so that nothing stays."""

from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from kgemb.corpus import Entity
from kgemb.entity_store.counts import MAX_COLUMNS, Counts, values_at
from kgemb.entity_store.entities import Entities
from kgemb.entity_store.facts import stored_facts
from kgemb.entity_store.languages import layer, with_layer
from kgemb.entity_store.names import CARRIED, KINDS
from kgemb.entity_store.store import EntityStore
from kgemb.entity_store.vectors import slots_of
from kgemb.entity_store.words import WordCounts
from kgemb.features.cooccurrence import tally
from kgemb.features.tokens import string_keys
from kgemb.pipeline import catalogue
from kgemb.pipeline.combining import with_index
from kgemb.pipeline.settings import Settings

_COUNTS = ("words", "pages", "patterns", "mined", "profiles", "types", "hints")
_COMMON = 200


def renumbered(store: EntityStore, target: np.ndarray, settings: Settings) -> EntityStore:
    """`target` holds each row itself to keep it, another row to merge into, or -1 to drop it."""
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
    for name in _COUNTS:
        counts = store.counts(name)
        changes[f"counts.{name}"] = Counts.of(counts.take(kept))
        if name in ("words", "pages", "patterns", "mined") and len(merged):
            cells = counts.take(merged).tocoo()
            passed = tally(heir[merged][cells.row], cells.col, (len(kept), MAX_COLUMNS), cells.data)
            changes[f"counts.{name}"] = changes[f"counts.{name}"].plus(passed)
    graph = store.counts("graph").take(everyone).tocoo()
    apart = heir[graph.row] != heir[graph.col]
    changes["counts.graph"] = Counts.of(
        _moved(heir[graph.row][apart], heir[graph.col][apart], graph.data[apart], len(kept))
    )
    for name in (*store.spaces, "graph_basis"):
        changes[f"vectors.{name}"] = store.space(name).selected(kept)
    basis = store.space("graph_basis").filled_rows()
    changes["graph.shares"] = store.array("graph.shares")[changes["vectors.graph_basis"].has(own[basis])]
    changes |= _names(store, own, heir) | _spellings(store, own, kept)
    facts = stored_facts(store).copy()
    facts[:, ::2] = heir[facts[:, ::2]]
    result = store.changed(changes | dict.fromkeys(["relations.facts", "counts.facts", "counts.roles"]))
    for lang in store.facts.get("languages", ()):
        titles = layer(store, f"{lang}/titles")
        # No record holds a foreign title, so here a merge passes the names on too.
        moved = _names(titles, heir, heir) | _spellings(titles, heir, kept)
        moved["entities.links"] = changes["entities.links"]
        result = with_layer(result, f"{lang}/titles", titles.changed(moved))
    result = catalogue.with_fact_rows(result, facts[(facts[:, ::2] >= 0).all(axis=1)])
    if len(merged):
        record = store.entities.record
        result = catalogue.with_entities(
            result, [_joined(record(target[row]), record(row)) for row in merged.tolist()]
        )
    return with_index(
        _forgetting(result, [store.entities.record(row) for row in np.flatnonzero(target < 0).tolist()]),
        settings.seed,
    )


def _forgetting(store: EntityStore, dropped: list[Entity]) -> EntityStore:
    """Erase the types and words that only the dropped records had."""
    types, words = store.lexicon("types"), store.lexicon("words")
    unused = np.setdiff1d(np.arange(types.size), store.counts("types").take(np.arange(len(store))).indices)
    own = (
        catalogue.table_words(dropped).total.keys() - WordCounts.background(store.facts["lang"]).total.keys()
    )
    keys = string_keys(sorted(own))
    private = words.find(keys[store.lexicon("terms").find(keys) < 0])
    for name in ("words", "pages", "profiles", "mined"):
        counts = store.counts(name)
        private = private[~(np.isin(private, counts.indices) | np.isin(private, counts.patch_indices))]
    private = private[(private >= 0) & (values_at(store.array("words.total"), private) < _COMMON)]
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
