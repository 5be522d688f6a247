import asyncio
import logging
import re
import ssl
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from distributed import Client, Security, rpc
from distributed.versions import VersionMismatchWarning

from zbook.errors import UsageError, ZbookError

log = logging.getLogger(__name__)

LOST = (OSError, CancelledError)
"""What Dask raises when its scheduler has gone."""

_CONNECT_SECONDS = 10
# This is source text, since a worker exits on a task that names a module which it lacks.
# zbook 0.2.0 has no `jobs.speak`, and answers from its own place.
_VERSION = """__import__('importlib').import_module(
    'zbook.jobs.speak.cluster.remote'
    if __import__('importlib.util').util.find_spec('zbook.jobs.speak')
    else 'zbook.jobs.cluster.remote'
).version()"""


def security_for(address: str) -> Security | None:
    """Return the TLS settings from Dask's configuration. Both sides must show a certificate."""
    if not address.startswith("tls://"):
        return None
    security: Any = Security(require_encryption=True)
    if not (security.tls_ca_file and security.tls_client_cert):
        raise UsageError(
            "A tls:// cluster needs certificates. Set ca-file, client.cert and client.key under "
            "distributed.comm.tls in Dask's settings, as docs/cluster.md describes."
        )
    try:
        security.get_connection_args("client")
    except (OSError, ssl.SSLError) as error:
        raise ZbookError(
            f"Cannot load the certificates {security.tls_ca_file} and {security.tls_client_cert}, "
            f"or the key {security.tls_client_key}: {error.strerror or error}."
        ) from error
    return security


def _require_scheduler(address: str, security: Security | None) -> None:
    """Raise unless a Dask scheduler answers at `address`. Other ports hang or crash a client."""

    async def kind() -> str:
        settings = (security or Security()).get_connection_args("client")
        async with rpc(address, connection_args=settings, timeout=_CONNECT_SECONDS) as other:
            return (await asyncio.wait_for(other.identity(), _CONNECT_SECONDS + 2))["type"]

    # The caller's thread may have an event loop, and Ctrl-C must not wait for this one.
    aside = ThreadPoolExecutor(1)
    answer = aside.submit(asyncio.run, kind())
    aside.shutdown(wait=False)
    error = answer.exception()
    if isinstance(error, OSError | RuntimeError) and not isinstance(error, TimeoutError):
        raise error
    if error or answer.result() != "Scheduler":
        raise OSError("something else is at that port")


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        # zbook words these failures itself, and Dask would add a traceback to each.
        for name in "distributed", "distributed.client", "tornado.application":
            logging.getLogger(name).setLevel(logging.CRITICAL)
        warnings.simplefilter("ignore", VersionMismatchWarning)
        security = security_for(address)
        try:
            _require_scheduler(address, security)
            self.client = Client(
                address,
                security=security,
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
                direct_to_workers=False,
                name="zbook",
            )
        except (OSError, RuntimeError) as error:
            cause = re.sub(r"^in <.*?>: (\w+Error: )?", "", str(error.__cause__ or error))
            raise ZbookError(
                f"Cannot reach a Dask scheduler at {address} ({cause}). Start `dask scheduler` "
                "there, and check that both sides use TLS with the same certificates, or neither."
            ) from error
        loop: Any = self.client.loop
        self._loop = loop.asyncio_loop
        # Dask leaves an exception behind when a task is withdrawn while its result is fetched.
        self._loop.set_exception_handler(lambda _, about: log.debug("In Dask: %s", about))

    def workers(self) -> dict[str, dict[str, Any]]:
        """Return the workers that Dask counts as alive, by address."""
        try:
            if self.client.status == "running":
                asked = self.client.sync(
                    self.client.scheduler.identity, n_workers=-1, callback_timeout=60
                )
                return dict(asked["workers"])
        except (*LOST, AttributeError) as error:
            raise self.lost() from error
        raise self.lost()

    def start(self, function: Callable[..., Any], arguments: tuple, **placing: Any) -> Future[Any]:
        """Start a task and fetch its result. Cancelling the future withdraws the task."""
        return self._in_background(
            lambda: self.client.submit(function, *arguments, pure=False, **placing)
        )

    def version_on(self, worker: str | None) -> Future[str]:
        """Ask a Dask worker, or the scheduler if `worker` is None, for its zbook version."""

        async def ask() -> str:
            if worker is None:
                return await self.client.run_on_scheduler(eval, _VERSION)
            return (await self.client.run(eval, _VERSION, workers=[worker]))[worker]

        return self._in_background(ask)

    def _in_background(self, begin: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """Run on Dask's own thread, so that a worker which dies with a result blocks nothing."""

        async def finish() -> Any:
            return await begin()

        if self.client.status != "running":
            raise self.lost()
        return asyncio.run_coroutine_threadsafe(finish(), self._loop)

    def lost(self) -> ZbookError:
        return ZbookError(
            f"The Dask scheduler at {self.address} has gone. Start it again and resume with "
            "--cluster, or resume on this machine."
        )

    def close(self) -> None:
        try:
            self.client.close(timeout=2)
        except LOST:
            log.debug("The scheduler did not answer the goodbye.")
