"""Each has a scheduler of its own, since it leaves its workers in no state for another."""

import re
import signal
import socketserver
from contextlib import closing
from threading import Thread

import pytest
from rig import TONES, Rig, until

from zbook.errors import ZbookError
from zbook.jobs.speak.cluster import connection


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path)) as rig:
        yield rig


def test_a_chunk_that_kills_every_restarted_worker_stops_the_command(rig, chunked_book):
    rig.scheduler()
    rig.worker("ann", options=["--nanny"], deadly="three")
    command = rig.zbook("render", *chunked_book(6), *TONES)
    command.ends(1)
    assert "Error: Workers keep dying" in command.messages


def test_a_second_command_does_not_evict_a_model_that_is_loading(rig, chunked_book):
    rig.scheduler()
    ann = rig.worker("ann", options=["--no-nanny", "--nthreads", 2], loading=True)
    first = rig.zbook("render", *chunked_book(2), *TONES)
    until(lambda: ann.diary("opened"), lambda: first.messages)
    second = rig.zbook("render", *chunked_book(1, "Gong"))
    assert second.ends()["rendered"] == 1
    ann.set(loading="")
    assert first.ends()["rendered"] == 2
    assert ann.diary("opened") == ["kokoro", "piper"]


def test_a_resume_takes_over_the_chunks_that_a_worker_still_holds(rig, chunked_book):
    rig.scheduler()
    ann = rig.worker("ann", options=["--no-nanny", "--nthreads", 8], quota=0)
    command = rig.zbook("render", *chunked_book(3), *TONES)
    until(lambda: ann.diary("held"), lambda: command.messages)
    command.popen.send_signal(signal.SIGINT)
    command.ends(130)
    command = rig.zbook("resume")
    command.says("ann .* speaks with")
    ann.set(pause=0.3, quota="")
    assert command.ends()["rendered"] == 3
    assert len(ann.diary("spoke")) < 6


def test_the_port_of_a_dashboard_or_a_worker_is_refused(rig, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 1)
    scheduler, ann = rig.scheduler(), rig.worker("ann")
    ann.says("Registered to")
    dashboard = re.search(r"dashboard at:.*:(\d+)", scheduler.messages)[1]
    worker = re.search(r"Start worker at:.*:(\d+)", ann.messages)[1]
    for port in dashboard, worker:
        with pytest.raises(ZbookError, match=r"Cannot reach a Dask scheduler .*something else"):
            connection.Connection(f"tcp://127.0.0.1:{port}")


def test_a_port_that_answers_with_anything_else_is_refused():
    class Chatter(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"\x10" + bytes(7) + b"abcdefghijklmnop")
            while self.request.recv(1024):
                pass

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Chatter) as server:
        server.daemon_threads, server.block_on_close = True, False
        Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(ZbookError, match="something else is at that port"):
            connection.Connection(f"tcp://127.0.0.1:{server.server_address[1]}")
