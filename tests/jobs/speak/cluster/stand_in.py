"""zbook with tones in place of Kokoro, and with a diary of what its engines do.

It runs as the command, or as `dask worker --preload`. Files in $STAND_IN's folder steer it.
"""

import os
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

from zbook import engines
from zbook.audio import Audio
from zbook.engines.interface import Take
from zbook.errors import ZbookError
from zbook.pipeline.check.listener import Listener

sys.path.append(str(Path(__file__).parents[3]))
from tones import RATE, ToneEngine, babble

ME = Path(os.environ["STAND_IN"])
open_real_engine, judge = engines.open_engine, Listener.judge


def note(kind, line):
    with ME.with_suffix(f".{kind}").open("a") as diary:
        diary.write(f"{line}\n")


def setting(kind, default=""):
    path = ME.with_suffix(f".{kind}")
    return path.read_text() if path.exists() else default


class Tones(ToneEngine):
    def speak(self, next_request):
        while request := next_request():
            time.sleep(float(setting("pause") or 0))
            while setting("spoke").count("\n") >= int(setting("quota") or 10**6):
                note("held", request.text)
                time.sleep(0.05)
            if setting("deadly") and setting("deadly") in request.text:
                os.kill(os.getpid(), signal.SIGKILL)
            if trouble := setting("trouble"):
                raise ZbookError(trouble)
            note("spoke", request.text)
            yield Take(request, Audio(babble(request.seconds, request.seed), RATE))


def open_engine(name, options):
    note("opened", name)
    while name == "kokoro" and setting("loading"):
        time.sleep(0.05)
    if name == "kokoro":
        return Tones()
    engine = open_real_engine(name, options)
    speak = engine.speak

    def speak_counting(next_request):
        under_way = set()

        def admit():
            if request := next_request():
                under_way.add(request.key)
                note("batch", len(under_way))
            return request

        for event in speak(admit):
            if isinstance(event, Take):
                under_way.remove(event.request.key)
            yield event

    engine.speak = speak_counting
    return engine


def judge_noting(listener, audio, spoken):
    note("heard", spoken)
    return judge(listener, audio, spoken)


def dask_setup(worker):
    engines.open_engine, Listener.judge = open_engine, judge_noting
    if version := setting("version"):
        from zbook.jobs.speak.cluster import remote

        remote.code_version = lambda: version
    if setting("flat"):  # As 0.2.0 lays its modules out.
        sys.modules["zbook.jobs.speak"] = None
        sys.modules["zbook.jobs.cluster.remote"] = SimpleNamespace(version=lambda: setting("flat"))
    if setting("uninstalled"):
        sys.modules.update({name: None for name in sys.modules if name.startswith("zbook")})


if __name__ == "__main__":
    from zbook.cli import main

    engines.open_engine = open_engine
    Listener.prepare = Listener.judge = lambda *_: note("heard", "Whisper was wanted")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main()
