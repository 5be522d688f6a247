"""Makes the HTTP requests to a speech server. No other module knows the key."""

import ipaddress
import json
import logging
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx2

from zbook.audio import Audio
from zbook.engines.server.failures import Failure, Overloaded, Overrun, Refusal, Unreachable
from zbook.engines.server.replies import LARGEST_BYTES, UnknownFormat, decode
from zbook.errors import UsageError, ZbookError

log = logging.getLogger(__name__)

KEY_VARIABLE = "ZBOOK_SERVER_KEY"
_CONNECT_SECONDS = 10.0
_SHOWN_CHARS = 300
_KEY_ADVICE = f"Put the server's key in {KEY_VARIABLE}."
_ADVICE = "Check --server, --voice, --server-model and --server-fields."


class Client:
    def __init__(self, address: str, path: str) -> None:
        self._address, self._key = address, _read_key()
        headers = {"Accept-Encoding": "identity", "Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        limits = httpx2.Limits(max_connections=None)
        try:
            self._url = httpx2.URL(address + path)
            is_local = _is_local(self._url.host)
            # With a transport of its own, a client takes no proxy from the environment.
            transport = httpx2.HTTPTransport(limits=limits) if is_local else None
            self._http = httpx2.Client(
                headers=headers, limits=limits, transport=transport, follow_redirects=False
            )
        except (httpx2.InvalidURL, ImportError, ValueError, OSError) as error:
            raise ZbookError(
                f"Cannot connect to {address} ({type(error).__name__}). Check the address, and "
                "the proxy and certificate settings in the environment."
            ) from None
        if self._key and self._url.scheme == "http" and not is_local:
            _warn_of_plain_http(address)

    def close(self) -> None:
        self._http.close()

    def post(self, fields: dict[str, Any], seconds: float) -> Audio:
        """Send a speech request, and return its audio. Raise Failure if the run may go on."""
        response, body = self._exchange(json.dumps(fields).encode(), seconds)
        if not response.is_success:
            raise self._refusal(response, body)
        try:
            return decode(body, response.headers)
        except UnknownFormat:
            kind = self._safe(response.headers.get("Content-Type", "no stated type"))
            raise ZbookError(
                f"The server at {self._address} sent neither WAV nor labelled PCM, but {kind}. "
                f"{_ADVICE}"
            ) from None

    def _exchange(self, content: bytes, seconds: float) -> tuple[httpx2.Response, bytes]:
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        deadline, body = time.monotonic() + seconds, bytearray()
        late = f"no whole reply in {seconds:.0f} s"
        try:
            with self._http.stream("POST", self._url, content=content, timeout=timeout) as response:
                for piece in response.iter_bytes():
                    body += piece
                    if len(body) > LARGEST_BYTES:
                        raise Overrun(f"a reply of over {LARGEST_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise Overrun(late)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise Unreachable(self._safe(str(error)) or "no connection") from None
        except httpx2.TimeoutException:
            raise Overrun(late) from None
        except httpx2.RequestError:
            raise Failure("the reply broke off") from None
        return response, bytes(body)

    def _refusal(self, response: httpx2.Response, body: bytes) -> Exception:
        status = response.status_code
        reason = ": ".join(filter(None, (f"status {status}", self._safe(_explanation(body)))))
        if status in (408, 429) or response.is_server_error:
            kind = Overloaded if status in (429, 503) else Failure
            return kind(reason, _retry_after(response.headers))
        if 300 <= status < 400:
            target = self._safe(response.headers.get("Location", "another address"))
            return ZbookError(
                f"The server at {self._address} redirects to {target}, and zbook follows no "
                "redirect. Give the final address with --server."
            )
        if status in (400, 413, 422):
            return Refusal(reason)
        return refused(self._address, reason, _KEY_ADVICE if status in (401, 403) else _ADVICE)

    def _safe(self, text: str) -> str:
        """Shorten a server's message to one line, without the API key or terminal control codes."""
        if key := self._key:
            for spelling in (json.dumps(key)[1:-1], quote(key), quote(key, safe=""), key):
                text = text.replace(spelling, "[key]")
        shown = "".join(c if c.isprintable() else " " for c in text[:_SHOWN_CHARS])
        return " ".join(shown.split()).rstrip(".") + ("…" if len(text) > _SHOWN_CHARS else "")


def refused(address: str, reason: str, advice: str = _ADVICE) -> ZbookError:
    return ZbookError(f"The server at {address} refused a request ({reason}). {advice}")


def _read_key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{KEY_VARIABLE} must be one line of plain ASCII. Set it again.")
    return key


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    # Servers print 0.0.0.0 as their address, and connecting to it reaches this machine.
    return address.is_loopback or address.is_unspecified


@cache
def _warn_of_plain_http(address: str) -> None:
    log.warning("%s goes to %s unencrypted. Use https if you can.", KEY_VARIABLE, address)


def _explanation(body: bytes) -> str:
    try:
        return _message(json.loads(body))
    except ValueError, RecursionError:
        return body.decode(errors="replace")


def _message(value: Any) -> str:
    """Extract the error message from a response in FastAPI's or OpenAI's JSON format."""
    match value:
        case {"loc": [*_, field], "msg": message}:
            return f"{field}: {message}"
        case {"detail": inner} | {"message": inner} | {"error": inner}:
            return _message(inner)
        case list():
            return "; ".join(map(_message, value))
    return value if isinstance(value, str) else json.dumps(value)


def _retry_after(headers: httpx2.Headers) -> float:
    for name, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1.0)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time())
    return 0.0
