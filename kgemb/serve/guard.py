"""Who may read the store: holders of the token, by an allowed host name, from an allowed origin."""

import re
from collections.abc import Sequence
from secrets import compare_digest
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.security import APIKeyQuery, HTTPAuthorizationCredentials, HTTPBearer
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgemb.errors import KgembError

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HOST = r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])"


class Unauthorized(HTTPException):
    def __init__(self) -> None:
        advice = 'This server needs its token, as "Authorization: Bearer TOKEN" or "?token=TOKEN".'
        super().__init__(401, advice, {"WWW-Authenticate": "Bearer"})


async def _is_authorized(
    request: Request,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    in_query: Annotated[str | None, Depends(APIKeyQuery(name="token", auto_error=False))],
) -> bool:
    token, given = request.app.state.token, bearer.credentials if bearer else in_query or ""
    return token is None or compare_digest(given.encode(), token.encode())


Authorized = Annotated[bool, Depends(_is_authorized)]


async def require_token(authorized: Authorized) -> None:
    if not authorized:
        raise Unauthorized


def protect(app: FastAPI, token: str | None, origins: Sequence[str], hosts: Sequence[str]) -> None:
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise KgembError("A token is one or more ASCII characters, with no space.")
    origins = [origin.lower().removesuffix("/") for origin in origins]
    for origin in origins:
        if not re.fullmatch(rf"\*|https?://{_HOST}(:\d+)?", origin):
            raise KgembError(
                f'"{origin}" is not an origin. Write one as http://127.0.0.1:3333, with no path.'
            )
    for host in hosts:
        if not re.fullmatch(rf"\*|(\*\.)?{_HOST}", host.lower()):
            raise KgembError(f'"{host}" is not a host name. Write one as kb.example.org, with no port.')
    app.state.token = token
    app.add_middleware(
        CORSMiddleware,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
        allow_private_network=True,
    )
    app.add_middleware(_BrowserRules, origins=origins)
    # A page whose own name is made to point here would count as the same origin, and pass CORS.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[*LOOPBACK, *hosts], www_redirect=False)


class _BrowserRules:
    """Headers by which these pages load nothing from outside, and other pages cannot embed a response."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app = app
        policy = f"default-src 'self'; base-uri 'none'; frame-ancestors 'self' {' '.join(origins)}".strip()
        self._headers = [
            (b"content-security-policy", policy.encode()),
            (b"cross-origin-resource-policy", b"same-origin"),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"no-referrer"),
            (b"cache-control", b"no-store"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *self._headers]
            await send(message)

        await self._app(scope, receive, send_with_rules)
