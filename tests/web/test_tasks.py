"""The order of background work. Its processes are stood in for, so each step is certain."""

import json
import time
from queue import Queue

import pytest
from starlette.testclient import TestClient

import zbook
from zbook.jobs.store.workspace import open_workspace
from zbook.web import task_process, tasks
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

    monkeypatch.setattr(tasks, "TaskProcess", start)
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


def test_a_task_that_an_earlier_version_stored_is_taken_up(children, zbook_home):
    stored = {"job": "0a1b", "title": "Tale", "function": "render", "arguments": {}}
    (path := zbook_home / "waiting" / "1.json").parent.mkdir(parents=True)
    path.write_text(json.dumps(stored | {"name": "1.json", "is_long": True, "takes_over": False}))
    with TestClient(create_app(), "http://localhost") as http:
        (child := children()).events.put(None)
        assert child.function == "render"
        assert at_rest(http, "/api/jobs/0a1b")["title"] == "Tale"
    assert not path.exists()


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("resume", {}), ("retake", {"chunks": [1]}), ("pronounce", {"written": "Hi", "spoken": "Ho"})],
)
def test_the_servers_batch_and_model_dir_reach_a_job(
    function, arguments, golden, tiny_model, tmp_path
):
    (tmp_path / "tale.txt").write_text("Hi.")
    (link := tmp_path / "model").symlink_to(tiny_model)
    (result,) = zbook.render(
        tmp_path / "tale.txt",
        voice=golden / "alice.zonos",
        language="en",
        output=tmp_path / "tale.wav",
        check=False,
        options={"model_dir": link, "max_new_tokens": 30},
    )
    link.unlink()
    options = zbook.EngineOptions(batch=3, model_dir=str(tiny_model))
    process = task_process.TaskProcess(function, arguments | {"job": result.job}, options)
    assert process.wait() is None
    with open_workspace() as workspace:
        used = workspace.job(result.job).cast[None].options
    assert (used.batch, used.model_dir) == (3, str(tiny_model))


@pytest.mark.parametrize("voice", ["piper:en_US-ljspeech-medium", "kokoro:af_heart"])
@pytest.mark.parametrize(("function", "arguments"), [("resume", {}), ("retake", {"chunks": [1]})])
def test_the_servers_model_dir_is_not_for_other_engines(
    engine, voice, function, arguments, tmp_path
):
    (tmp_path / "tale.txt").write_text(STORY)
    (result,) = zbook.render(tmp_path / "tale.txt", voice=voice, output=tmp_path / "tale.wav")
    options = zbook.EngineOptions(model_dir=str(tmp_path))
    task_process._call(function, arguments | {"job": result.job}, options, lambda _: None)
    with open_workspace() as workspace:
        job = workspace.job(result.job)
    assert (job.narrator.options.model_dir, job.choices.get("model_dir")) == (None, None)


def test_a_job_keeps_its_own_model_if_the_server_has_another(golden, tiny_model, tmp_path):
    (tmp_path / "tale.txt").write_text("Hi.")
    (result,) = zbook.render(
        tmp_path / "tale.txt",
        voice=golden / "alice.zonos",
        language="en",
        output=tmp_path / "tale.wav",
        check=False,
        options={"model_dir": tiny_model, "max_new_tokens": 30},
    )
    options = zbook.EngineOptions(model_dir=str(tmp_path))
    task_process._call("retake", {"chunks": [1], "job": result.job}, options, lambda _: None)
    with open_workspace() as workspace:
        assert workspace.job(result.job).narrator.options.model_dir == str(tiny_model)
