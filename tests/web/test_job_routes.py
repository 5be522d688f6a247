"""The routes that read jobs, on jobs that were made outside the server."""

import io
from functools import partial
from urllib.parse import quote, unquote

import pytest
import soundfile
from fastapi.testclient import TestClient
from PIL import Image

import zbook
from zbook.jobs.revise import body_of, corrected, save_text
from zbook.jobs.speak.checks import listener_for
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.check.verdict import Verdict
from zbook.web.app import create_app

render = partial(zbook.render, language="en", format="wav")
TEXT = "The 😀 apple fell in 1812. It rolled <b>far</b> away."


@pytest.fixture
def http():
    with TestClient(create_app(), base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture
def book(engine, tmp_path):
    path = tmp_path / "tale.txt"
    path.write_text(f"Chapter 1\n\n{TEXT}\n\nChapter 2\n\nThe boat left at noon.\n", "utf-8")
    return path


def test_a_flagged_book_from_its_shelf_to_its_takes(http, engine, book):
    assert http.get("/api/jobs").json() == []
    engine.faults = {"boat": ["silent"] * 4}
    (result,) = render(book)
    url, (listed,) = f"/api/jobs/{result.job}", http.get("/api/jobs").json()
    assert [listed[key] for key in ("state", "chunks", "done", "flagged")] == ["done", 4, 4, 1]
    job = http.get(url).json()
    assert job.items() >= listed.items()
    assert [(c["number"], c["chunks"], c["done"]) for c in job["chapters"]] == [
        (1, 2, 2),
        (2, 2, 2),
    ]
    heading, flagged = http.get(f"{url}/chapters/2").json()["chunks"]
    start = pytest.approx(job["chapters"][0]["seconds"] + heading["seconds"], abs=0.1)
    assert job["flags"] == [{"chunk": 4, "chapter": 2, "fault": flagged["fault"], "seconds": start}]

    zbook.retake([4])
    chunk = http.get(f"{url}/chunks/4").json()
    assert [take["fault"] for take in chunk["takes"]] == [flagged["fault"]] * 4 + [None]
    assert (chunk["state"], chunk["take"], chunk["heard"], chunk["words"]) == ("done", 5, None, [])
    assert flagged["audio"] != chunk["audio"] == chunk["takes"][4]["audio"]
    flac = http.get(chunk["audio"]).content
    assert soundfile.info(io.BytesIO(flac)).duration == pytest.approx(chunk["seconds"], abs=0.01)
    part = http.get(chunk["audio"], headers={"Range": "bytes=4-9"})
    assert (part.status_code, part.content) == (206, flac[4:10])


def test_sentences_words_and_a_correction_that_is_not_spoken_yet(http, book):
    (result,) = render(book)
    url, heard = f"/api/jobs/{result.job}/chunks/2", "The apple fell in eighteen twelve."
    with open_workspace() as workspace:
        stored = workspace.jobs.chunk(job := workspace.jobs.load(result.job), 2)
        take = workspace.takes.get(stored.choice.take)
        workspace.takes.record_verdict(take, listener_for("en").name, Verdict("cut", 0.5, heard))
        chunk = http.get(url).json()
        save_text(workspace, *corrected(job, body_of(workspace, job), stored, "New words."), job)
    first, second = chunk["sentences"]
    assert chunk["text"][first["start"] : first["end"]] == "The 😀 apple fell in 1812."
    assert first["seconds"] < second["seconds"] < chunk["seconds"]
    assert (chunk["heard"], chunk["takes"][0]["fault"]) == (heard, "cut")
    assert [run["heard"] for run in chunk["words"]] == [chunk["text"][: second["start"]], ""]
    chunk = http.get(url).json()
    assert (chunk["state"], chunk["audio"], chunk["sentences"]) == ("pending", None, [])
    assert http.get(f"/api/jobs/{result.job}").json()["files"] == []


def test_downloads_are_the_files_that_the_job_wrote(http, book, tmp_path):
    (result,) = render(book, split=True, tags={"title": 'Ça "va";\r\nX: <i>日本'})
    files = http.get("/api/jobs").json()[0]["files"]
    assert [file["name"] for file in files] == [path.name for path in result.files]
    for file, path in zip(files, result.files, strict=True):
        answer = http.get(file["url"])
        assert (answer.content, file["bytes"]) == (path.read_bytes(), path.stat().st_size)
        kind, name = answer.headers["content-disposition"].split("; filename*=utf-8''")
        assert (kind, unquote(name), name.isascii()) == ("attachment", path.name, True)
    result.files[0].write_text("private")
    assert http.get(files[0]["url"]).status_code == 404
    result.files[0].unlink()
    result.files[0].symlink_to(book)
    assert len(http.get("/api/jobs").json()[0]["files"]) == len(files) - 1


def test_only_a_whole_id_names_a_job(http, book):
    (result,) = render(book)
    url = f"/api/jobs/{result.job}"
    other_take = http.get(f"{url}/chunks/1").json()["audio"].replace("chunks/1", "chunks/2")
    names = result.job[:-1], book.name, quote(str(book), safe=""), "%00"
    parts = "", "/cover", "/chapters/1", "/chunks/1", "/files/0"
    wrong = [f"/api/jobs/{name}{part}" for name in names for part in parts]
    wrong += [
        f"{url}/{kind}/{n}" for kind in ("chapters", "chunks", "files") for n in (-1, 9, 9**30)
    ]
    for path in [*wrong, other_take, f"{url}/cover"]:
        answer = http.get(path)
        assert (answer.status_code, "error" in answer.json()) == (404, True), path


def test_a_cover_is_a_new_small_picture_or_none(http, book, tmp_path):
    Image.new("RGB", (1000, 2000), "teal").save(tmp_path / "cover.png")
    (result,) = render(book, tags={"cover": tmp_path / "cover.png"})
    url = f"/api/jobs/{result.job}"
    picture = Image.open(io.BytesIO(http.get(f"{url}/cover").content))
    assert (picture.format, picture.size) == ("JPEG", (240, 480))
    assert http.get(url).json()["has_cover"]
    with open_workspace() as workspace:
        workspace.connection.execute("UPDATE jobs SET cover = ?", [b"<svg><script/></svg>"])
    assert http.get(f"{url}/cover").status_code == 404
    assert not http.get(url).json()["has_cover"]


def test_a_long_chapter_comes_in_parts(http, book, monkeypatch):
    monkeypatch.setattr("zbook.api.proof._CHUNKS_A_PART", 1)
    url = f"/api/jobs/{render(book)[0].job}/chapters/2"
    for query, part, chunk in ("", 1, 3), ("?part=2", 2, 4), ("?chunk=4", 2, 4):
        shown = http.get(url + query).json()
        assert (shown["part"], shown["parts"]) == (part, 2)
        assert [each["chunk"] for each in shown["chunks"]] == [chunk]
    assert http.get(f"{url}?part=3").status_code == 404
