"""A home in each released version of the schema, with its real takes."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import mutagen
import pytest

import zbook

DATA = Path(__file__).parent.parent / "data"


@pytest.fixture(params=sorted(home.name for home in DATA.glob("home-v?")))
def earlier_home(request, zbook_home, tmp_path, tiny_model):
    shutil.copytree(DATA / request.param, zbook_home)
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


def test_their_corrections_know_their_words(earlier_home, zbook_home):
    zbook.status()
    with closing(sqlite3.connect(zbook_home / "zbook.db")) as database:
        assert ("Bob came.", "Cy came.") in database.execute("SELECT written, text FROM edits")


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
