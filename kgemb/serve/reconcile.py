"""The Reconciliation Service API 0.2, by which OpenRefine matches a column against the store."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from pydantic import TypeAdapter, ValidationError

from kgemb.entity_store.store import EntityStore
from kgemb.serve import browse, matching
from kgemb.serve.guard import Authorized, Unauthorized, require_token
from kgemb.serve.matching import named
from kgemb.serve.messages import MAX_BATCH, MAX_K, MAX_NAME_CHARS
from kgemb.serve.state import EntityId, Store, templates

router = APIRouter(prefix="/reconcile")
_PRIVATE = [Depends(require_token)]
_QUERIES = TypeAdapter(dict[str, matching.Query])
_PAGE = 10

Prefix = Annotated[str, Query(max_length=MAX_NAME_CHARS, description="What has been typed so far.")]
Cursor = Annotated[int, Query(ge=0, le=MAX_K, description="How many suggestions to skip.")]
_ABOUT_QUERIES: dict[str, Any] = {
    "description": "A batch of queries, as JSON.",
    "examples": ['{"q0": {"query": "Portland", "properties": [{"pid": "context", "v": "Maine"}]}}'],
}


@router.get("")
def manifest(
    request: Request,
    store: Store,
    authorized: Authorized,
    queries: Annotated[str | None, Query(**_ABOUT_QUERIES)] = None,
) -> dict[str, Any]:
    """The service manifest, or with `queries` their candidates."""
    if queries is None:
        return _manifest(request, store, authorized)
    if not authorized:
        raise Unauthorized
    return reconcile(request, store, queries)


@router.post("", dependencies=_PRIVATE)
def reconcile(
    request: Request, store: Store, queries: Annotated[str, Form(**_ABOUT_QUERIES)]
) -> dict[str, Any]:
    """The candidates for each query of a batch."""
    try:
        batch = _QUERIES.validate_json(queries)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    if len(batch) > MAX_BATCH:
        raise HTTPException(413, f"A batch may hold {MAX_BATCH} queries at most.")
    results = matching.match(store, request.app.state.batcher, batch)
    return {key: {"result": result} for key, result in results.items()}


def _manifest(request: Request, store: EntityStore, authorized: bool) -> dict[str, Any]:
    """Anyone may read it, so it tells of the store only with the token."""
    root, token = str(request.base_url), request.query_params.get("token")
    # A client that was given the token in the service's address can only pass it on in addresses.
    key = f"?{urlencode({'token': token})}" if token and authorized else ""
    suggest = {
        kind: {"service_url": f"{root}reconcile", "service_path": f"/suggest/{kind}{key}"}
        for kind in ("entity", "type", "property")
    }
    described = {
        "versions": ["0.2"],
        "name": f"kgemb: {request.app.state.live.name}" if authorized else "kgemb",
        "identifierSpace": f"{root}#entity=",
        "schemaSpace": "http://www.w3.org/2002/07/owl#Thing",
        "documentation": f"{root}docs",
        "defaultTypes": named(browse.types_by_frequency(store)[:_PAGE] if authorized else []),
        "batchSize": MAX_BATCH,
        "view": {"url": f"{root}{key}#entity={{{{id}}}}"},
        "preview": {
            "url": f"{root}reconcile/preview{key}{'&' if key else '?'}id={{{{id}}}}",
            "width": 400,
            "height": 140,
        },
        "suggest": suggest,
    }
    if request.app.state.token:
        described["authentication"] = {"type": "apiKey", "name": "token", "in": "query"}
    return described


@router.get("/suggest/entity", dependencies=_PRIVATE)
def suggest_entity(store: Store, prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """Entities whose names begin like this."""
    entities = map(store.entity, browse.suggest_entities(store, prefix, cursor + _PAGE)[cursor:])
    return {
        "result": [
            {"id": e.id, "name": e.name, "description": e.description, "notable": named(e.types[:3])}
            for e in entities
        ]
    }


@router.get("/suggest/type", dependencies=_PRIVATE)
def suggest_type(store: Store, prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """Types whose names hold this, the commonest first."""
    return _suggestions(browse.types_by_frequency(store), prefix, cursor)


@router.get("/suggest/property", dependencies=_PRIVATE)
def suggest_property(store: Store, prefix: Prefix = "", cursor: Cursor = 0) -> dict[str, Any]:
    """The store's relations, and "context" for any other column."""
    return _suggestions(list(dict.fromkeys(["context", *store.relations])), prefix, cursor)


def _suggestions(labels: list[str], prefix: str, cursor: int) -> dict[str, Any]:
    return {"result": named(browse.suggest_labels(labels, prefix)[cursor : cursor + _PAGE])}


@router.get("/preview", dependencies=_PRIVATE, response_class=HTMLResponse)
def preview(store: Store, id: EntityId) -> str:
    """A small page about an entity, for a frame."""
    return templates.get_template("preview.html").render(entity=store.entity(id))
