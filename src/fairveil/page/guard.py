"""Stands before every route: who may ask, and what a browser may do with the answer."""

from __future__ import annotations

import os
import secrets
import sys

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairveil.page.worker import unexpected

_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
# A report is one file with its style inside, and has no script.
REPORT_POLICY = f"{_NOTHING}; style-src 'unsafe-inline'"
_HEADERS = {
    "Content-Security-Policy": (
        f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """The token goes in each address and in no cookie, which other local ports would be sent."""

    def __init__(self, inner: ASGIApp, token: str, port: int) -> None:
        self._inner, self._token = inner, token.encode()
        self._hosts = {f"{host}:{port}".removesuffix(":80") for host in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started, headers = True, MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if why := self._refusal(Request(scope)):
            refusal = PlainTextResponse(why, 403, {"Connection": "close"})
            return await refusal(scope, receive, with_headers)
        try:
            await self._inner(scope, receive, with_headers)
        except Exception as error:
            sys.stderr.write((told := unexpected(error)) + "\n")
            if os.environ.get("FAIRVEIL_DEBUG"):
                sys.excepthook(*sys.exc_info())
            if not started:
                await PlainTextResponse(told, 500)(scope, receive, with_headers)
        return None

    def _refusal(self, request: Request) -> str | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return "This page answers only at 127.0.0.1."
        # A browser names the origin of whatever changes something.
        reads = origin is None and request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and not reads:
            return "This request came from another site."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole address that fairveil printed when it started."
        return None
