"""Runs one function of the API in a process that stops when its standard input is closed.

That happens when the server asks it to stop, and also when the server dies.
"""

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
from dataclasses import replace
from functools import cache
from threading import Thread, Timer
from typing import Any

import zbook
from zbook.engines import open_engine
from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.engines.zonos2.identity import is_same_identity
from zbook.errors import ZbookError
from zbook.jobs.progress import OnProgress
from zbook.jobs.store.locks import is_running
from zbook.jobs.store.workspace import open_workspace

_STOP_SECONDS = 10


class TaskProcess:
    def __init__(
        self, function: str, arguments: dict[str, Any], options: EngineOptions, job: str = ""
    ) -> None:
        # It gets a session of its own, so that a Ctrl-C reaches it only through the server.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin, self._answer = self._process.stdin, self._process.stdout
        self._stdin.write(pickle.dumps((function, arguments, options, job)))
        self._stdin.flush()

    def stop(self) -> None:
        """Ask the process to stop, without waiting for it."""
        self._stdin.close()

    def wait(self, on_speaking: Callable[[], None] = lambda: None) -> str | None:
        """Wait for the process to end, and return its error message, or None if it succeeded."""
        with self._answer:
            if (answer := self._answer.readline()) == b"\n":
                on_speaking()
                answer = self._answer.read()
        status = self._process.wait()
        self.stop()
        with suppress(ValueError):
            return json.loads(answer)
        return f"zbook ended abruptly, with status {status}. Finished chunks are kept."


def _stop_when_stdin_closes() -> None:
    sys.stdin.buffer.read()
    # Native code may keep the signal waiting. Nothing finished is lost by a harder end.
    Timer(_STOP_SECONDS, os._exit, [1]).start()
    os.kill(os.getpid(), signal.SIGTERM)


def _wait_until_unlocked(job: str) -> None:
    """Wait for the process of a killed server to release the job."""
    deadline = time.monotonic() + _STOP_SECONDS
    while job and is_running(job) and time.monotonic() < deadline:
        time.sleep(0.1)


def _call(
    name: str, arguments: dict[str, Any], options: EngineOptions, progress: OnProgress
) -> None:
    function = getattr(zbook, name)
    if name == "enroll":
        function(**arguments, options=options)
    elif name == "render":
        function(**arguments, options=options, progress=progress)
    else:  # An existing job keeps every option that changes its sound.
        folder = options.model_dir if _holds_model_of(arguments["job"], options.model_dir) else None
        function(**arguments, batch=options.batch, model_dir=folder, progress=progress)


def _holds_model_of(job_id: str, folder: str | None) -> bool:
    """Return whether `folder` holds the same ZONOS2 weights that a job was started with."""
    with suppress(ZbookError), open_workspace() as workspace:
        for cast in workspace.job(job_id).cast.values():
            if folder and SPECS[cast.voice.engine].claims_model_dir:
                engine = open_engine(cast.voice.engine, replace(cast.options, model_dir=folder))
                return is_same_identity(cast.identity, engine.identity(cast.voice))
    return False


def _main() -> None:
    # Whatever a library prints must not be taken for the answer.
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    logging.basicConfig(format="%(message)s")
    name, arguments, options, job = pickle.load(sys.stdin.buffer)
    failure = None
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        Thread(target=_stop_when_stdin_closes, daemon=True).start()
        announce = cache(lambda: print(file=answer, flush=True))
        _wait_until_unlocked(job)
        _call(name, arguments, options, lambda _: announce())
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
