"""The order of background work. Its processes are stood in for, so each step is certain."""

import time
from queue import Queue

import pytest
from starlette.testclient import TestClient

import zbook
from zbook.web import tasks as runner
from zbook.web.app import create_app

STORY = "The boat left the quay at noon, and nobody in the town saw it go."
SPEAKING = object()


class Scripted:
    def __init__(self, function):
        self.function, self.events, self.is_stopped = function, Queue(), False

    def stop(self):
        self.is_stopped = True
        self.events.put(None)

    def wait(self, on_speaking):
        while (event := self.events.get()) is SPEAKING:
            on_speaking()
        return event


@pytest.fixture
def children(monkeypatch):
    started = Queue()

    def start(function, *_):
        started.put(child := Scripted(function))
        return child

    monkeypatch.setattr(runner, "Child", start)
    return lambda: started.get(timeout=10)


@pytest.fixture
def http(children):
    with TestClient(create_app(), "http://localhost") as client:
        yield client


@pytest.fixture
def rendering(http, children, engine, tmp_path):
    """The route of a job whose render is under way."""
    (tmp_path / "tale.txt").write_text(STORY)
    route = f"/api/jobs/{zbook.render(tmp_path / 'tale.txt', format='wav')[0].job}"
    http.post(f"{route}/resume")
    children().events.put(SPEAKING)
    return route


def at_rest(http, route):
    deadline = time.monotonic() + 10
    while (job := http.get(route).json())["state"] in ("queued", "running"):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return job


def start_book(http, text):
    upload = http.post("/api/uploads?name=new.txt", content=text).json()["upload"]
    return http.post(f"/api/uploads/{upload}/render", json={})


def test_a_refused_correction_does_not_end_the_render(http, children, rendering):
    http.post(f"{rendering}/pronunciations", json={"written": "zebra", "spoken": "zee"})
    children().events.put("No chunk has it.")
    assert children().function == "resume"
    assert http.get(rendering).json()["error"] == "No chunk has it."
    http.post(f"{rendering}/dismiss")
    assert http.get(rendering).json()["error"] is None


def test_stop_saves_each_correction_and_goes_no_further(http, children, rendering):
    for text in "It sank.", "It rose.":
        http.post(f"{rendering}/chunks/1/retake", json={"text": text})
    first = children()
    http.post(f"{rendering}/stop")
    assert not first.is_stopped
    first.events.put(SPEAKING)
    (second := children()).events.put(SPEAKING)
    at_rest(http, rendering)
    assert first.is_stopped and second.is_stopped


def test_a_book_that_never_became_a_job_can_be_resumed_or_removed(http, children, zbook_home):
    route = f"/api/jobs/{start_book(http, STORY).json()['job']}"
    children().events.put(f"{zbook_home}/books/0a1b/source/new.txt cannot be read.")
    assert at_rest(http, route)["error"] == "new.txt cannot be read."
    http.post(f"{route}/resume")
    assert children().function == "render"
    http.post(f"{route}/stop")
    assert at_rest(http, route)["state"] == "unfinished"
    http.post(f"{route}/dismiss")
    assert http.get("/api/jobs").json() == []


def test_a_book_with_no_voice_is_refused_before_it_waits(http):
    message = start_book(http, "船在中午离开了码头，镇上没有人看见它走。").json()["error"][
        "message"
    ]
    assert "no built-in voice" in message and "--" not in message
