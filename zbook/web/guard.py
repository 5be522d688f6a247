"""Refuses requests from other sites, without the token, or with too large a body."""

from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from zbook.machine import is_loopback
from zbook.web.errors import error_response

_COOKIE = "zbook_token"
_MOST_MEGABYTES = {"/api/uploads": 200, "/api/voices": 50}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    """Middleware that requires the access token, or with none set, a loopback Host header."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request, megabytes = Request(scope), _MOST_MEGABYTES.get(scope["path"], 1)
        answer = _refuse_other_sites(request) or self._admit(request)
        if int(request.headers.get("content-length", 0)) > megabytes * 10**6:
            answer = answer or error_response(413, _too_large(megabytes))
        return await (answer or self._app)(scope, _limited(receive, megabytes), send_with_headers)

    def _admit(self, request: Request) -> Response | None:
        if self._token is None:
            # Another site can point its name at this machine, but the Host header still shows it.
            if is_loopback(_host_name(request)):
                return None
            return error_response(403, "Open this server as localhost or 127.0.0.1.")
        if request.scope["path"] == "/" and self._is_token(request.query_params.get("token", "")):
            redirect = RedirectResponse("/", 303)
            redirect.set_cookie(_COOKIE, self._token, httponly=True, samesite="lax")
            return redirect
        bearer = request.headers.get("authorization", "").partition(" ")[2]
        if self._is_token(bearer) or self._is_token(request.cookies.get(_COOKIE, "")):
            return None
        message = "This server needs its token. Open the address that `zbook serve` printed."
        return error_response(401, message, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), (self._token or "").encode())


def _refuse_other_sites(request: Request) -> Response | None:
    """Return an error response for a cross-site request, unless it is a link to zbook's page."""
    origin, host = request.headers.get("origin"), request.headers.get("host")
    is_page = (request.method, request.scope["path"]) == ("GET", "/")
    is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if origin not in (None, f"http://{host}", f"https://{host}") or (is_foreign and not is_page):
        return error_response(403, "Requests from other web sites are refused.")
    return None


def _host_name(request: Request) -> str:
    try:
        return urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _limited(receive: Receive, megabytes: int) -> Receive:
    """Wrap an ASGI `receive` to raise a 413 error once a request's body exceeds `megabytes`."""
    left = megabytes * 10**6

    async def counting() -> Message:
        nonlocal left
        message = await receive()
        left -= len(message.get("body", b""))
        if left < 0:
            raise HTTPException(413, _too_large(megabytes))
        return message

    return counting


def _too_large(megabytes: int) -> str:
    return f"That is over the limit of {megabytes} MB."
