"""The JSON API: link, and ask about entities."""

import asyncio
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request

from kgemb.corpus import Document, as_document
from kgemb.entity_store.store import COMBINED, EntityStore
from kgemb.errors import KgembError
from kgemb.linker.results import Links, as_record
from kgemb.serve import browse, messages
from kgemb.serve.batching import Options
from kgemb.serve.messages import MAX_K, MAX_NAME_CHARS
from kgemb.serve.state import EntityId, Store

router = APIRouter()

K = Annotated[int, Query(ge=1, le=MAX_K, description="How many to return.")]
Type = Annotated[str | None, Query(max_length=MAX_NAME_CHARS, description="Only entities of this type.")]
MinConfidence = Annotated[float, Query(ge=0, le=1, description="A link less sure than this becomes NIL.")]
Space = Annotated[str, Query(max_length=MAX_NAME_CHARS, description="One of the spaces that /info lists.")]


@router.post("/link", response_model=messages.LinkedText, response_model_exclude_unset=True)
async def link(
    request: Request,
    store: Store,
    text: messages.Text,
    type: Type = None,
    min_confidence: MinConfidence = 0.0,
    explain: Annotated[bool, Query(description="List the k best candidates, with their signals.")] = False,
    k: K = 10,
) -> Any:
    """Link one document: its given spans, or else those found."""
    return (await _linked(request, Options(store, type, min_confidence, explain), [text], k))[0]


@router.post("/link/batch", response_model=messages.LinkedBatch, response_model_exclude_unset=True)
async def link_batch(
    request: Request,
    store: Store,
    batch: messages.Batch,
    type: Type = None,
    min_confidence: MinConfidence = 0.0,
) -> Any:
    """Link several documents, and return them in order."""
    return {"documents": await _linked(request, Options(store, type, min_confidence), batch.documents, 0)}


async def _linked(request: Request, options: Options, texts: list[messages.Text], k: int) -> list[Any]:
    documents = [_as_document(number, text) for number, text in enumerate(texts, 1)]
    threads = _with_parent_texts(documents, texts)
    linked = await asyncio.wrap_future(request.app.state.batcher.submit(options, threads))
    return [_as_record(options, *pair, k) for pair in zip(documents, linked[: len(texts)], strict=True)]


def _with_parent_texts(documents: list[Document], texts: list[messages.Text]) -> list[Document]:
    """The documents, and after them each distinct `parent_text` as a document of its own."""
    parents, replies = dict[tuple[str | None, ...], Document](), []
    for document, text in zip(documents, texts, strict=True):
        if text.parent_text is not None:
            lang, focus = document.lang, document.focus
            new = Document(text.parent_text, id=f"\0{len(parents)}", lang=lang, focus=focus)
            parent = parents.setdefault((new.text, lang, focus), new)
            document = msgspec.structs.replace(document, parent=parent.id)
        replies.append(document)
    return [*replies, *parents.values()]


def _as_document(number: int, text: messages.Text) -> Document:
    try:
        # Spans may overlap, so the size of the body does not bound the text that they cover.
        if any(span.end - span.start > MAX_NAME_CHARS for span in text.mentions or ()):
            raise KgembError(f"a mention may have {MAX_NAME_CHARS} characters at most.")
        if text.parent is not None and text.parent_text is not None:
            raise KgembError("give `parent` or `parent_text`, not both.")
        return as_document(text.model_dump())
    except KgembError as error:
        raise KgembError(f"Document {number}: {error}") from error


def _as_record(options: Options, document: Document, links: Links, k: int) -> dict[str, Any]:
    record = as_record(document, links, options.explain)
    for mention in record["mentions"]:
        if options.explain:
            mention["ranking"] = msgspec.to_builtins(mention["ranking"][:k])
        for item in (mention, *mention.get("ranking", ())):
            item["name"] = browse.name_of(options.store, item["entity"])
    return record


@router.get("/entity", response_model=messages.Entity)
def entity(store: Store, id: EntityId) -> Any:
    """An entity's names, types and description."""
    return store.entity(id)


@router.get("/search", response_model=list[messages.Entity])
def search(
    store: Store,
    q: Annotated[str, Query(max_length=MAX_NAME_CHARS, description="A name, its beginning, or an id.")] = "",
    k: K = 10,
) -> Any:
    """Entities by name, allowing for misspelling. With no name, the most popular."""
    return [store.entity(found) for found in browse.suggest_entities(store, q, k)]


@router.get("/neighbors", response_model=list[messages.Neighbor])
def neighbors(store: Store, id: EntityId, k: K = 10, space: Space = COMBINED, type: Type = None) -> Any:
    """The entities nearest by cosine."""
    return [_scored(store, *neighbor) for neighbor in store.neighbors(id, k, space=space, type=type)]


@router.get("/map", response_model=list[messages.Point])
def neighborhood(store: Store, id: EntityId, k: K = 20, space: Space = COMBINED) -> Any:
    """The entity and then its neighbours, with coordinates in a plane. Empty if it has no neighbour."""
    if not (found := store.neighbors(id, k, space=space)):
        return []
    members = {id: 1.0} | dict(found)
    points = browse.flat_map(store, list(members), space).tolist()
    return [
        _scored(store, *pair) | {"x": x, "y": y} for pair, (x, y) in zip(members.items(), points, strict=True)
    ]


def _scored(store: EntityStore, entity: str, score: float) -> dict[str, Any]:
    return {"entity": entity, "name": browse.name_of(store, entity), "score": score}


@router.get("/complete", response_model=list[messages.Completion])
def complete(
    store: Store,
    id: EntityId,
    k: K = 10,
    relation: Annotated[
        str | None, Query(max_length=MAX_NAME_CHARS, description="Ask (id, relation, ?).")
    ] = None,
    reverse: Annotated[bool, Query(description="Ask (?, relation, id) instead.")] = False,
) -> Any:
    """An entity's types, patterns and facts, seen and inferred."""
    found = store.complete(id, k, relation=relation, reverse=reverse)
    return [item._asdict() | {"entity_name": browse.name_of(store, item.entity)} for item in found]


@router.get("/info", response_model=messages.Info)
def info(request: Request, store: Store) -> Any:
    """The store's name and size, and the spaces in which it has vectors."""
    spaces = [name for name in store.spaces if len(store.space(name).base)]
    return {"name": request.app.state.live.name, "entities": len(store), "spaces": spaces}
