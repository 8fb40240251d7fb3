"""Put the service together, as an ASGI application."""

from collections.abc import Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from kgemb.errors import KgembError
from kgemb.serve import api, guard, reconcile
from kgemb.serve.batching import Batcher
from kgemb.serve.live import LiveStore
from kgemb.serve.messages import MAX_BODY_BYTES, Problem
from kgemb.serve.state import templates

_STATIC = Path(__file__).parent / "static"
_SHOWN_PROBLEMS = 3
_REFUSALS = {
    400: "The body is unreadable, or the Host is not allowed.",
    401: "The token is missing or wrong.",
    404: "No such entity.",
    413: "The body or batch is too large.",
    422: "The request is invalid or over a limit.",
}
_public = APIRouter()


def create_app(
    store: str | PathLike[str],
    *,
    token: str | None = None,
    origins: Sequence[str] = (),
    hosts: Sequence[str] = (),
    neural: bool = False,
) -> FastAPI:
    """`origins` may read the store from a browser. `hosts` are the server's names, besides the loopback's.

    With `neural`, the store's networks re-rank in every request that links.
    """
    app = FastAPI(
        title="kgemb",
        summary="Link text to the entities of a store, and ask about them. Offsets count code points.",
        version=version("kgemb"),
        # The stock pages load scripts from a CDN, and telemetry could carry users' text away.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MAX_BODY_BYTES,
        responses={code: {"description": why, "model": Problem} for code, why in _REFUSALS.items()},
        exception_handlers={KgembError: _refuse, RequestValidationError: _refuse_invalid},
    )
    guard.protect(app, token, origins, hosts)
    app.state.live, app.state.batcher = LiveStore(Path(store)), Batcher(neural)
    app.include_router(api.router, dependencies=[Depends(guard.require_token)] if token else [])
    app.include_router(reconcile.router)
    app.include_router(_public)
    app.mount("/static", StaticFiles(directory=_STATIC))
    return app


async def _refuse(_: Request, error: KgembError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 422)


async def _refuse_invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer repeats the input, which may be huge or impossible to encode."""
    problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()[:_SHOWN_PROBLEMS])
    return await _refuse(request, KgembError(" ".join(problems).removeprefix(": ")))


@_public.get("/health")
async def health() -> dict[str, str]:
    """Whether the server is up. It needs no token."""
    return {"status": "ok"}


@_public.get("/", include_in_schema=False)
async def explorer() -> FileResponse:
    return FileResponse(_STATIC / "index.html")


@_public.get("/docs", include_in_schema=False)
def docs(request: Request) -> HTMLResponse:
    return HTMLResponse(templates.get_template("docs.html").render(api=request.app.openapi()))
