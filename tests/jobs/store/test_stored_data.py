"""A home in each released version of the schema, with its real takes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mutagen
import pytest

import zbook
from zbook.jobs.store.workspace import open_workspace

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(params=sorted(home.name for home in DATA.glob("home-v?")))
def earlier_home(request, zbook_home, tmp_path, tiny_model):
    shutil.copytree(DATA / request.param, zbook_home)
    if (work := zbook_home / "work").exists():
        shutil.copytree(work, tmp_path, dirs_exist_ok=True)
    script = (zbook_home / "zbook.sql").read_text()
    with closing(sqlite3.connect(zbook_home / "zbook.db")) as database:
        database.executescript(
            script.replace("{work}", str(tmp_path)).replace("{model}", str(tiny_model))
        )
    return request.param


def test_jobs_takes_and_voices_open_whole(earlier_home, tmp_path):
    assert [(job.title, job.done, job.chunks) for job in zbook.status()] == [
        ("cloned", 1, 1),
        ("tale", 4, 4),
        *([] if earlier_home == "home-v1" else [("cast", 4, 4)]),
    ]
    assert zbook.review("tale", everything=True)[3].text == "Cy came."
    assert "alice" in [voice.name for voice in zbook.list_voices()]
    assert not any(space.freed for space in zbook.clean(dry_run=True))
    for job, name in ("tale", "tale.mp3"), ("cloned", "cloned.m4b"):
        (result,) = zbook.resume(job)
        assert (result.output, result.rendered) == (tmp_path / name, 0)


@pytest.mark.parametrize("earlier_home", ["home-v5"], indirect=True)
def test_voices_pauses_tags_and_credits_of_a_job_open_whole(earlier_home):
    (result,) = zbook.resume("cast")
    assert (result.chunks, result.rendered, len(result.acx)) == (4, 0, 3)
    assert result.audio_seconds == pytest.approx(11.95, abs=0.2)
    tags = mutagen.File(result.output / "001 One.mp3").tags
    assert str(tags["TCOM"]) == "alice, en_US-ljspeech-medium"
    assert "Tales" in tags.pprint() and tags.getall("APIC")


def test_their_corrections_know_their_words(earlier_home):
    (correction,) = zbook.corrections("tale")
    assert (correction.written, correction.replacement, correction.chunk) == ("Bob", "Cy", 4)


CORRECTED = pytest.mark.parametrize(
    "earlier_home", ["home-v1-corrected", "home-v5-corrected"], indirect=True
)


def chunks_of(job):
    return [
        (c.text, c.take and c.takes[c.take - 1].name) for c in zbook.review(job, everything=True)
    ]


@pytest.fixture
def jobs(earlier_home, zbook_home):
    """What the release itself said of each job, by the name of its book."""
    expected = json.loads((zbook_home / "expected.json").read_text())["jobs"]
    return {job["id"].partition("-")[0]: job for job in expected}


@CORRECTED
def test_corrected_jobs_resume_with_the_takes_that_they_had(jobs, engine):
    stopped = jobs.pop("stopped", None)
    for job in jobs.values():
        had = [(chunk["text"], chunk["take"]) for chunk in job["chunks"]]
        assert chunks_of(job["id"]) == had
        zbook.clean(old_takes=True)
        assert zbook.resume(job["id"])[0].written
        assert chunks_of(job["id"]) == had
    assert engine.requests == []
    if stopped:
        assert zbook.status(stopped["id"])[0].done == len(stopped["chunks"]) - 1
        assert zbook.resume()[0].rendered == 1 and "once" in engine.requests[0].text


@CORRECTED
@pytest.mark.parametrize("has_moved", [False, True])
def test_a_bare_render_keeps_all_that_such_a_job_had(
    jobs, earlier_home, engine, tmp_path, has_moved
):
    jobs.pop("stopped", None)
    (tmp_path / "names.txt").unlink()
    for name, job in jobs.items():
        book = tmp_path / Path(job["book"]).name
        if has_moved and name != "parts":
            book = book.rename(book.with_stem(f"moved-{name}"))
        (result,) = zbook.render(book)
        assert result.job == job["id"]
        now, had = chunks_of(result.job), [(c["text"], c["take"]) for c in job["chunks"]]
        # 0.1.0 spoke this chunk's correction without the lexicon, which it now gets.
        is_mended = name == "mill" and earlier_home == "home-v1-corrected"
        assert [text for text, take in set(had) - set(now)] == [had[1][0]] * is_mended
    assert engine.requests == engine.attempts("Shivawn found")
    assert all(each.used for each in zbook.corrections(jobs["parts"]["id"]))
    assert len(zbook.corrections(jobs["parts"]["id"])) == 2


@pytest.mark.parametrize("earlier_home", ["home-v5-corrected"], indirect=True)
def test_tags_gaps_and_corrections_of_such_a_job_are_its_own(jobs, engine, tmp_path):
    (result,) = zbook.render(tmp_path / Path(jobs["mill"]["book"]).name, seed=1)
    assert mutagen.File(result.output).tags["©ART"] == ["Ann Reed"]
    assert engine.attempts("Neev")
    assert [c.replacement for c in zbook.corrections("alice")] == ["Alice crossly"] * 3
    zbook.undo([1, 3], "alice")
    assert sum("crossly" in text for text, _ in chunks_of("alice")) == 1
    assert [c.replacement for c in zbook.corrections("recut")] == ["the new"]


@CORRECTED
def test_a_joined_take_learns_its_halves(jobs, engine):
    zbook.resume(job := jobs["mill"]["id"])
    with open_workspace() as workspace:
        take = workspace.takes.get(workspace.jobs.chunk(workspace.job(job), 10).choice.take)
        assert [workspace.takes.get(half.take).attempt for half in take.halves] == [0, 0]


def test_a_new_job_reuses_their_takes(earlier_home, tmp_path, tiny_model):
    (tmp_path / "a.txt").write_text("Chapter 1\n\nAnn left.\n\nChapter 2\n\nBob came.\n")
    (tmp_path / "b.txt").write_text("Hi.\n")
    options = zbook.EngineOptions(model_dir=str(tiny_model), max_new_tokens=24)
    common = {"language": "en", "output": tmp_path}
    results = [
        *zbook.render(tmp_path / "a.txt", **common),
        *zbook.render(tmp_path / "b.txt", voice="alice", options=options, check=False, **common),
    ]
    assert [result.rendered for result in results] == [0, 0]
