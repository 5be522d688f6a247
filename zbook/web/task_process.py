"""One function of the API in a process of its own, which stops when its parent lets go or dies."""

import inspect
import json
import logging
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from threading import Thread, Timer
from typing import Any

from zbook.engines.options import EngineOptions
from zbook.errors import ZbookError
from zbook.jobs.store.locks import is_running

_PATIENCE_SECONDS = 10


class Child:
    def __init__(
        self, function: str, arguments: dict[str, Any], options: EngineOptions, job: str = ""
    ) -> None:
        # In a session of its own, so that a Ctrl-C reaches it only through the parent.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._lifeline, self._answer = self._process.stdin, self._process.stdout
        self._lifeline.write(pickle.dumps((function, arguments, options, job)))
        self._lifeline.flush()

    def stop(self) -> None:
        """Does not wait."""
        self._lifeline.close()

    def wait(self, on_speaking: Callable[[], None] = lambda: None) -> str | None:
        """Gives what went wrong. By `on_speaking`, all that was asked for is saved in the job."""
        with self._answer:
            if (answer := self._answer.readline()) == b"\n":
                on_speaking()
                answer = self._answer.read()
        status = self._process.wait()
        self.stop()
        with suppress(ValueError):
            return json.loads(answer)
        return f"zbook ended abruptly, with status {status}. Finished chunks are kept."


def _stop_when_let_go() -> None:
    sys.stdin.buffer.read()
    # Native code may keep the signal waiting. Nothing finished is lost by a harder end.
    Timer(_PATIENCE_SECONDS, os._exit, [1]).start()
    os.kill(os.getpid(), signal.SIGTERM)


def _outwait_earlier_child(job: str) -> None:
    """That of a parent which was killed may still be stopping."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while job and is_running(job) and time.monotonic() < deadline:
        time.sleep(0.1)


def _main() -> None:
    # Whatever a library prints must not be taken for the answer.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.basicConfig(format="%(message)s")
    name, arguments, options, job = pickle.load(sys.stdin.buffer)
    failure = None
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        Thread(target=_stop_when_let_go, daemon=True).start()
        function = getattr(import_module("zbook"), name)
        announce = cache(lambda: print(file=answer, flush=True))
        offered = {"options": options, "progress": lambda _: announce()}
        wanted = offered.keys() & inspect.signature(function).parameters.keys()
        _outwait_earlier_child(job)
        function(**arguments, **{name: offered[name] for name in wanted})
    except ZbookError as error:
        failure = error.without_flags
    except OSError as error:
        failure = str(error)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        logging.exception("%s failed", name)
        failure = f"zbook failed ({type(error).__name__}: {error}). Please report that."
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError), answer:
        json.dump(failure, answer)
    os._exit(0)  # Python would wait for Whisper, which cannot be interrupted.


if __name__ == "__main__":
    _main()
