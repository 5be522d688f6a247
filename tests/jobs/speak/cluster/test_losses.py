"""Scripted roll calls, since real workers cannot be made to die in a given order."""

from concurrent.futures import Future

import pytest

from zbook.errors import ZbookError
from zbook.jobs.speak.cluster import remote, workers


class Roll:
    """Its workers never get ready."""

    address = "tcp://127.0.0.1:1"
    ports = ()

    def workers(self):
        return {f"tcp://127.0.0.1:{port}": {"name": port, "nthreads": 1} for port in self.ports}

    def version_on(self, worker):
        answer = Future()
        if worker is None:
            answer.set_result(remote.version())
        return answer


@pytest.fixture
def call_roll(monkeypatch):
    monkeypatch.setattr(workers, "_REFRESH_SECONDS", 0)
    group = workers.WorkerGroup(roll := Roll(), None)

    def call(*ports):
        roll.ports = ports
        group.poll(0)

    return call


def test_a_worker_that_is_loading_is_waited_for_while_another_keeps_dying(call_roll):
    for restarted in range(100, 130):
        call_roll(2, restarted)
    with pytest.raises(ZbookError, match="keep dying"):
        for restarted in range(200, 230):
            call_roll(restarted)


def test_many_workers_that_leave_together_are_waited_for(call_roll, caplog):
    caplog.set_level("INFO")
    call_roll(*range(100, 130))
    call_roll()
    assert "Waiting for a worker" in caplog.text
