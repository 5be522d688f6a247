import io
import socket
import time

import mutagen
import pytest
from starlette.testclient import TestClient

import zbook
from zbook.web import server
from zbook.web.app import create_app

TOKEN = "a-token-of-some-length"
STORY = "".join(
    f"Chapter {n}\n\nThe boat left the quay on day {n}, and nobody in the town saw it go.\n\n"
    for n in range(1, 13)
)


def wait_for(http, condition):
    deadline = time.monotonic() + 90
    while not condition(job := http.get("/api/jobs").json()[0]):
        assert time.monotonic() < deadline and not job["error"], job
        time.sleep(0.03)
    return job


def upload(http, text, name="tale.txt"):
    return http.post("/api/uploads", params={"name": name}, content=text)


@pytest.fixture
def http():
    with TestClient(create_app(), "http://localhost:8765") as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:8765", "Origin": "http://[::1]:8765"}, 200),
        ({"Host": "books.example:8765"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://books.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
    ids=str,
)
def test_only_this_machines_own_page_gets_through(headers, status):
    client = TestClient(create_app(), "http://localhost:8765")
    assert client.get("/health", headers=headers).status_code == status


def test_a_token_comes_as_a_bearer_or_through_the_printed_address():
    client = TestClient(create_app(token=TOKEN), "http://studio.example")
    assert client.get("/health").json()["error"]["type"] == "authentication_error"
    assert client.get("/health", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
    assert client.get("/", params={"token": "wröng"}).status_code == 401
    assert client.get("/", params={"token": TOKEN}).url == "http://studio.example/"
    assert client.get("/health").is_success


def test_an_address_that_is_not_loopback_gets_a_token(monkeypatch, caplog):
    apps = []
    monkeypatch.setattr(server, "is_loopback", lambda host: False)
    monkeypatch.setattr(server.uvicorn.Server, "run", lambda self, _: apps.append(self.config.app))
    with caplog.at_level("INFO"):
        server.serve("127.0.0.1", 0, zbook.EngineOptions())
    client, printed = TestClient(apps[0], "http://localhost"), caplog.messages[0].split("=")[1]
    assert client.get("/health").status_code == 401
    assert client.get("/health", headers={"Authorization": f"Bearer {printed}"}).is_success


def test_bodies_have_limits(http):
    assert http.post("/v1/audio/speech", content=b" " * 1_000_001).status_code == 413
    unstated = (b" " * 10**6 for _ in range(51))
    assert http.post("/api/voices?name=a&consent=true", content=unstated).status_code == 413


def test_no_request_names_a_file(http, golden, zbook_home, tmp_path):
    voice = str(golden / "alice.zonos")
    book = upload(http, STORY, "../../<b>Tale.txt").json()["upload"]
    assert [p.name for p in zbook_home.glob("books/*/source/*")] == ["bTale.txt"]
    for route in "plan", "sample", "render":
        answer = http.post(f"/api/uploads/{book}/{route}", json={"voice": voice})
        assert "There is no voice" in answer.json()["error"]["message"]
    (tmp_path / "a.txt").write_text(STORY)
    zbook.plan(tmp_path / "a.txt", script=tmp_path / "a.md")
    script = (tmp_path / "a.md").read_text().replace("Chapter 2", f"Chapter 2 {{voice: {voice}}}")
    assert "There is no voice" in upload(http, script, "a.md").text
    assert upload(http, b"", "a.epub").json()["error"]["message"].startswith("a.epub is empty")
    assert http.post("/api/jobs/tale/resume").status_code == 404


def test_the_plans_length_includes_its_gaps(http, tmp_path):
    (tmp_path / "tale.txt").write_text(STORY)
    chunks = [c for chapter in zbook.plan(tmp_path / "tale.txt").chapters for c in chapter.chunks]
    shown = http.post(f"/api/uploads/{upload(http, STORY).json()['upload']}/plan", json={}).json()
    assert shown["seconds"] > sum(chunk.seconds for chunk in chunks) + 12


def test_advice_names_no_flag(http):
    def refusal(route, language):
        answer = http.post(route, json={"input": "Hello.", "language": language})
        return answer.json()["error"]["message"]

    render = f"/api/uploads/{upload(http, STORY).json()['upload']}/render"
    assert refusal(render, "??").startswith("The language must be a code")
    for route in render, "/v1/audio/speech":
        assert "Choose a voice, or change the language" in refusal(route, "zh")


def test_enrol_with_consent_and_remove(golden, tiny_model):
    app = create_app(zbook.EngineOptions(model_dir=str(tiny_model)))
    clip = (golden / "clip_24k.wav").read_bytes()
    with TestClient(app, "http://localhost") as http:

        def enrol(**query):
            return http.post("/api/voices", params=query, content=clip).status_code

        assert [enrol(name="Bea"), enrol(name="../Bea", consent=True)] == [400, 400]
        assert [enrol(name="Bea B", consent=True), enrol(name="bea b", consent=True)] == [201, 400]
        assert http.get("/voices").json()["voices"][-1]["name"] == "Bea B"
        assert http.delete("/api/voices/Bea B").status_code == 204
        assert not any(voice["enrolled"] for voice in http.get("/voices").json()["voices"])


def test_a_stop_a_correction_and_a_killed_server_lose_nothing(served, zbook_home):
    first = served()
    book = upload(first.http, STORY).json()["upload"]
    job = first.http.post(f"/api/uploads/{book}/render", json={"format": "flac"}).json()["job"]
    route = f"/api/jobs/{job}"
    wait_for(first.http, lambda now: now["done"])
    first.http.post(f"{route}/stop")
    stopped = wait_for(first.http, lambda now: now["state"] == "unfinished")
    kept = {path: path.stat().st_mtime_ns for path in zbook_home.glob("takes/*/*.flac")}
    assert 0 < stopped["done"] < stopped["chunks"]
    assert first.http.post(f"{route}/resume").status_code == 202
    assert first.http.post(f"{route}/chunks/2/retake", json={"text": "It sank."}).is_success
    first.process.kill()

    second = served()
    http = second.http
    (file,) = wait_for(http, lambda now: now["state"] == "done")["files"]
    assert http.get(f"{route}/chunks/2").json()["text"] == "It sank."
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert len(mutagen.File(io.BytesIO(http.get(file["url"]).content))["chapter011"]) == 1
    assert not list(zbook_home.glob("waiting/*"))

    with socket.create_connection(("127.0.0.1", http.base_url.port)) as slow:
        slow.sendall(
            b"POST /api/uploads?name=a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        )
        http.get("/health")
        second.process.terminate()
        second.process.wait(30)
    assert "Traceback" not in second.log.read_text()
