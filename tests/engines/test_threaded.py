from contextlib import closing
from threading import Event

import pytest

from zbook import engines
from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions
from zbook.engines.threaded import EngineThread
from zbook.errors import ZbookError
from zbook.voices.builtin import builtin_voice

VOICE = builtin_voice("en")


def request(key):
    return Request(key, f"Words {key}.", VOICE, 1, 0.1)


@pytest.fixture
def thread(engine):
    with closing(EngineThread("tones", EngineOptions())) as thread:
        yield thread


@pytest.fixture
def loading(engine, monkeypatch):
    """The engine opens once this is set, and can open only once."""
    loaded, only = Event(), [engine]
    monkeypatch.setattr(engines, "open_engine", lambda *_: loaded.wait(30) and only.pop())
    return loaded


def test_requests_share_one_engine_and_its_batch(thread, engine, loading):
    tickets = [thread.submit(request(key)) for key in "abcdea"]
    assert not thread.is_idle
    loading.set()
    assert "".join(ticket.take.result(30).request.key for ticket in tickets) == "abcdea"
    assert [each.key for each in engine.requests] == list("abcde")
    assert len(engine.batches[0]) == engine.batch
    assert thread.is_idle
    assert thread.submit(request("f")).take.result(30).request.key == "f"


def test_a_request_for_other_weights_fails_alone(thread, engine):
    wrong = thread.submit(request("a"), "other weights")
    right = thread.submit(request("b"), engine.identity(VOICE))
    with pytest.raises(ZbookError, match="weights"):
        wrong.take.result(30)
    assert right.take.result(30).request.key == "b"
    assert [each.key for each in engine.requests] == ["b"]


def test_a_failure_reaches_all_who_wait_and_the_engine_goes_on(thread, engine, loading):
    engine.after_take = lambda: 1 / 0
    tickets = [thread.submit(request(key)) for key in "abcde"]
    loading.set()
    failed = [ticket for ticket in tickets if ticket.take.exception(30)]
    assert len(failed) == 4
    assert all(ticket.admitted.wait(30) for ticket in failed)
    engine.after_take = None
    assert thread.submit(failed[0].request).take.result(30).request == failed[0].request
