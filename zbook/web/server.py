import asyncio
import logging
import os
import re
import secrets
import socket

import uvicorn

from zbook.engines.options import EngineOptions
from zbook.errors import UsageError, ZbookError
from zbook.machine import is_loopback
from zbook.web.app import create_app

log = logging.getLogger(__name__)


def serve(host: str, port: int, options: EngineOptions) -> None:
    """Serve zbook's web interface and HTTP API until interrupted."""
    given = os.environ.get("ZBOOK_TOKEN", "").strip() or None
    if given and not re.fullmatch(r"[\w.~-]{16,200}", given, re.ASCII):
        raise UsageError("ZBOOK_TOKEN must be 16 to 200 letters, digits or any of . _ ~ -")
    with _listen(host, port) as listener:
        # Connections inherit it. Without it each answer waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address, port = listener.getsockname()[:2]
        is_private = is_loopback(address)
        token = given or (None if is_private else secrets.token_urlsafe(24))
        name = socket.gethostname() if address in ("0.0.0.0", "::") else address
        url = f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"
        query = f"?token={'$ZBOOK_TOKEN' if given else token}" if token else ""
        log.info("Serving %s%s", url, query)
        if not is_private:
            log.warning("This is plain HTTP. Others on the network can read it, the token too.")
        config = uvicorn.Config(
            create_app(options, token),
            log_level="error",
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=1,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_real_failure)
        uvicorn.Server(config).run([listener])


def _is_real_failure(record: logging.LogRecord) -> bool:
    """Tell whether to log a uvicorn record: True unless Ctrl-C merely cut a request short."""
    is_cut_short = record.exc_info and record.exc_info[0] is asyncio.CancelledError
    return not is_cut_short and "graceful shutdown" not in str(record.msg)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family, backlog=512)
    except (OSError, TypeError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ZbookError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
