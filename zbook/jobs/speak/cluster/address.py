"""Decides which addresses may carry a book. A Dask port runs any code that it is sent."""

from urllib.parse import urlsplit

from zbook.errors import UsageError
from zbook.machine import is_loopback

_DASK_PORT = 8786


def full_address(given: str) -> str:
    """Return the address with scheme and port, or refuse one that is neither TLS nor local."""
    text = given.strip()
    try:
        parts = urlsplit(text if "://" in text else f"tcp://{text}")
        port = parts.port or _DASK_PORT
    except ValueError:
        parts = urlsplit("")
    has_more = parts.path.strip("/") or parts.query or "@" in parts.netloc
    if parts.scheme not in ("tcp", "tls") or not parts.hostname or has_more:
        raise UsageError(f"--cluster takes an address like tls://studio.local:8786, not {given!r}.")
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    address = f"{parts.scheme}://{host}:{port}"
    if not is_private(address):
        raise UsageError(
            f"{address} is not loopback, so it needs TLS: a Dask port runs any code that it is "
            "sent, and carries the book and the voice. Use tls://, as docs/cluster.md describes."
        )
    return address


def is_private(address: str) -> bool:
    parts = urlsplit(address)
    return parts.scheme == "tls" or is_loopback(parts.hostname or "")
