"""Answer reconciliation queries with the linker: a query is a mention, and its properties its context."""

from collections import defaultdict
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from kgemb.corpus import Document, Entity
from kgemb.corpus.values import as_text
from kgemb.entity_store.lookup import most_linked
from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.linker.results import Candidate
from kgemb.pipeline.columns import name_in_context
from kgemb.serve.batching import Batcher, Options
from kgemb.serve.messages import MAX_K, MAX_NAME_CHARS

# A client takes a match without review, so it must be surer than an ordinary link.
MATCH_PROBABILITY = 0.9
MAX_TYPES = 10
MAX_VALUES = 50

Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value] * (value is not None)),
]


class Reference(BaseModel):
    id: str
    name: str | None = None


class Property(BaseModel):
    pid: str
    v: OneOrMore[str | bool | int | float | Reference]


class Query(BaseModel):
    query: str = ""
    type: OneOrMore[str] = []
    type_strict: Literal["any", "should", "all"] | None = None
    limit: int = Field(5, ge=1, le=MAX_K)
    properties: OneOrMore[Property] = []

    @property
    def types(self) -> set[str]:
        return set(filter(None, self.type))


def match(store: EntityStore, batcher: Batcher, queries: dict[str, Query]) -> dict[str, list[dict[str, Any]]]:
    """The candidates for each query, best first."""
    types = {entity_type for query in queries.values() for entity_type in query.types}
    if len(types) > MAX_TYPES:
        raise KgembError(f"A batch of queries may name {MAX_TYPES} types at most.")
    documents = {key: _as_document(store, query) for key, query in queries.items()}
    # For each query and candidate entity, how it fared under each of the query's types.
    found: dict[str, dict[str, list[Candidate]]] = {key: defaultdict(list) for key in queries}
    bare_ids = _bare_ids(store, [query.query for query in queries.values()])
    for entity_type in [None, *sorted(types)]:
        keys = [
            key
            for key, query in queries.items()
            if entity_type in query.types or not (entity_type or query.types)
        ]
        members = None if entity_type is None else store.entities.with_type(entity_type)
        if not keys or (members is not None and not len(members)):
            continue
        linked = batcher.submit(Options(store, entity_type, explain=True), [documents[key] for key in keys])
        for key, links in zip(keys, linked.result(), strict=True):
            candidates, typed = links[0].candidates if links else [], queries[key].query
            if typed in bare_ids and (members is None or store.row(typed) in members):
                candidates = [Candidate(typed, 1.0, 0.0)]
            for candidate in candidates:
                found[key][candidate.entity].append(candidate)
    ranked = {key: _ranked(query, found[key]) for key, query in queries.items()}
    described = _described(store, list({c.entity for candidates in ranked.values() for c, _ in candidates}))
    return {
        key: [described[candidate.entity] | _judged(candidate, matched) for candidate, matched in candidates]
        for key, candidates in ranked.items()
    }


def _bare_ids(store: EntityStore, typed: list[str]) -> set[str]:
    """Those that can only be meant as ids. One that is also a name may have namesakes."""
    named = zip(typed, most_linked(store, typed), strict=True)
    return {text for text, entity in named if entity is None and text in store}


def _as_document(store: EntityStore, query: Query) -> Document:
    values = [value for item in query.properties for value in item.v]
    if len(values) > MAX_VALUES:
        raise KgembError(f"A query may have {MAX_VALUES} property values at most.")
    # One cell of prose in a column of names should not fail its whole batch.
    name = query.query if len(query.query) <= MAX_NAME_CHARS else ""
    return name_in_context(name, [_as_context(store, value) for value in values])


def _as_context(store: EntityStore, value: object) -> str | Entity:
    if isinstance(value, Reference):
        return store.entity(value.id) if value.id in store else value.name or ""
    return as_text(value)


def _ranked(query: Query, found: dict[str, list[Candidate]]) -> list[tuple[Candidate, bool]]:
    """The best candidates, each with whether it is a match."""
    needed = len(query.types) if query.type_strict == "all" else 1
    best = [max(rivals, key=lambda c: c.probability) for rivals in found.values() if len(rivals) >= needed]
    best.sort(key=lambda candidate: -candidate.probability)
    sure = [candidate for candidate in best if candidate.probability >= MATCH_PROBABILITY]
    return [(candidate, sure == [candidate]) for candidate in best[: query.limit]]


def _described(store: EntityStore, ids: list[str]) -> dict[str, dict[str, Any]]:
    table = store.entities.table.select(["id", "name", "description", "types"])
    return {
        id: {"id": id, "name": name, "description": description, "type": named(types)}
        for id, name, description, types in zip(
            *table.take(store.entities.rows(ids)).to_pydict().values(), strict=True
        )
    }


def _judged(candidate: Candidate, matched: bool) -> dict[str, Any]:
    signals = candidate.explanation.signals if candidate.explanation else {}
    return {
        "score": round(100 * candidate.probability, 2),
        "match": matched,
        "features": [{"id": signal, "value": value} for signal, value in signals.items()],
    }


def named(labels: list[str]) -> list[dict[str, str]]:
    """Types or properties as the protocol writes them. Here a label is both the id and the name."""
    return [{"id": label, "name": label} for label in labels]
