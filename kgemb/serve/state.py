"""What a route is given: the store, and the entity that was asked for."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from jinja2 import Environment, PackageLoader

from kgemb.entity_store.store import EntityStore
from kgemb.errors import KgembError
from kgemb.serve.messages import MAX_ID_CHARS

templates = Environment(loader=PackageLoader(__package__), autoescape=True)


async def _store(request: Request) -> EntityStore:  # A plain function would cost a trip to a thread.
    return request.app.state.live.current()


Store = Annotated[EntityStore, Depends(_store)]


def _entity(
    store: Store,
    # In the query, not the path, where clients and proxies rewrite ids such as "AC/DC" and "..".
    id: Annotated[str, Query(max_length=MAX_ID_CHARS, description="An id, or a name that one entity has.")],
) -> str:
    try:
        return store.entities.ids[store.row(id)]
    except KgembError as error:
        raise HTTPException(404, str(error)) from error


EntityId = Annotated[str, Depends(_entity)]
