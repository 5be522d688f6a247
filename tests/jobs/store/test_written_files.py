"""A job knows the settings and the state of each file that it wrote."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mutagen.flac import FLAC

import zbook
from zbook.cli import main
from zbook.jobs.write import export as publish


def states(job=None):
    (status,) = zbook.status(job)
    return status.state, {file.path.name: file.state for file in status.files}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*") if path.is_file()}


def retag(path):
    tags = FLAC(path)
    tags["genre"] = "Mine"
    tags.save()


def stop():
    raise KeyboardInterrupt


@pytest.fixture
def shelf(engine, book, write_book):
    Path("shelf").mkdir()
    for each in book, write_book("sea", "Nobody had seen land for forty days."):
        each.move_into("shelf")
    return zbook.render("shelf", output="library", format="flac")


@pytest.mark.parametrize("output", ["out.flac", "other.flac"])
def test_a_file_keeps_the_settings_that_it_was_written_with(engine, book, output):
    (plain,) = zbook.render(book, output="out.flac")
    (fast,) = zbook.export(output=output, tags={"title": "X"}, speed=1.5)
    for step in lambda: zbook.retake([2]), lambda: zbook.render(book, seed=0), zbook.resume:
        before = Path(output).read_bytes()
        step()
        assert FLAC(output)["title"] == ["X"]
        assert FLAC(output).info.length == pytest.approx(fast.audio_seconds, abs=0.3)
    assert Path(output).read_bytes() == before and fast.audio_seconds < plain.audio_seconds - 1
    assert set(states()[1].values()) == {"current"}


def test_a_render_overrules_only_the_setting_that_it_is_given(engine, book):
    (plain,) = zbook.render(book, output="out.flac")
    zbook.export(output="out.flac", tags={"title": "X"}, speed=1.5)
    assert zbook.render(book, speed=1)[0].audio_seconds == plain.audio_seconds
    assert FLAC("out.flac")["title"] == ["X"]


def test_a_stopped_retake_is_not_forgotten_after_an_export(engine, book, monkeypatch):
    zbook.render(book, output="out.wav")
    before = Path("out.wav").read_bytes()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "_take", lambda request: stop())
        zbook.retake([2])
    with pytest.raises(zbook.ZbookError, match="zbook resume"):
        zbook.export(output="other.wav")
    zbook.export(output="other.wav", partial=True)
    assert states()[0] == "unfinished" and states()[1]["out.wav"] == "stale"
    assert zbook.resume()[0].rendered == 1
    assert states()[0] == "done" and Path("out.wav").read_bytes() != before


def test_an_unwritten_retake_is_not_forgotten_after_an_export(engine, book, monkeypatch):
    def fail(*_):
        raise zbook.ZbookError("The drive is gone.")

    zbook.render(book, output="out.wav")
    with monkeypatch.context() as patch, pytest.raises(zbook.ZbookError):
        patch.setattr(publish, "export_book", fail)
        zbook.retake([2])
    zbook.export(output="other.wav")
    assert states() == ("unfinished", {"out.wav": "stale", "other.wav": "current"})
    assert zbook.resume()[0].rendered == 0
    assert Path("out.wav").read_bytes() == Path("other.wav").read_bytes()
    assert states()[0] == "done"


def test_resume_writes_a_missing_audiobook_but_no_removed_export(engine, book):
    zbook.render(book, output="out.wav")
    zbook.export(output="other.wav")
    assert zbook.resume() == []
    Path("other.wav").unlink()
    assert states() == ("done", {"out.wav": "current", "other.wav": "missing"})
    Path("out.wav").unlink()
    assert states()[0] == "unfinished"
    assert zbook.resume()[0].rendered == 0
    assert states() == ("done", {"out.wav": "current", "other.wav": "missing"})


def test_a_missing_chapter_file_is_written_again(engine, book):
    (result,) = zbook.render(book, output="out", format="wav", split=True)
    result.files[1].unlink()
    assert states() == ("unfinished", {"out": "missing"})
    zbook.resume()
    assert result.files[1].exists()


def test_another_voice_leaves_the_earlier_files_alone(engine, book):
    zbook.render(book, output="first.wav")
    zbook.export(output="other.wav")
    before = Path("first.wav").read_bytes()
    zbook.render(book, output="second.wav", voice="piper:en_US-john-medium")
    zbook.retake([2])
    assert Path("first.wav").read_bytes() == Path("other.wav").read_bytes() == before
    assert states() == (
        "done",
        {"second.wav": "current", "first.wav": "stale", "other.wav": "stale"},
    )


def test_a_shelf_that_is_run_again_writes_nothing(shelf):
    before = stamps("library")
    again = zbook.render("shelf", output="library", format="flac")
    assert [result.written for result in again] == [False, False]
    assert stamps("library") == before


def test_a_shelf_leaves_retagged_files_alone_with_status_0(shelf):
    retag(shelf[0].output)
    before = stamps("library")
    done = CliRunner().invoke(main, ["render", "shelf", "-o", "library"])
    assert done.exit_code == 0 and "Another program has changed it" in done.stderr
    assert stamps("library") == before
    assert states(shelf[0].job) == ("done", {shelf[0].output.name: "edited"})


def test_a_retagged_file_is_replaced_only_by_force(engine, book):
    zbook.render(book, output="out.flac")
    retag("out.flac")
    with pytest.raises(zbook.ZbookError, match="--force"):
        zbook.retake([2])
    assert "genre" in FLAC("out.flac") and states()[0] == "done"
    zbook.retake([2], force=True)
    assert states() == ("done", {"out.flac": "current"})


@pytest.mark.parametrize("by_export", [False, True])
def test_two_formats_in_one_folder_each_keep_their_playlist(engine, book, by_export):
    zbook.render(book, output="out", format="wav", split=True)
    if by_export:
        zbook.export(output="out", format="flac", split=True)
    else:
        zbook.render(book, format="flac")
    zbook.retake([2])
    listed = {
        path.name: [Path(line).suffix for line in path.read_text().splitlines() if line[0] != "#"]
        for path in Path("out").glob("*.m3u8")
    }
    assert sorted(listed.values()) == [[".flac"] * 3, [".wav"] * 3], listed


@pytest.mark.parametrize("has_job", [False, True])
def test_plan_works_with_a_read_only_home(engine, book, zbook_home, has_job):
    zbook_home.mkdir()
    privately = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount --bind -o ro "$ZBOOK_HOME" "$ZBOOK_HOME"'
    if not shutil.which("unshare") or subprocess.call([*privately, mount]):
        pytest.skip("needs a file system of its own")
    if has_job:
        zbook.render(book, output="out.wav")
        zbook.pronounce("apple", "quince")
    script = f'{mount} && ! touch "$ZBOOK_HOME/trial" && "$0" -m zbook plan tale.txt --json'
    done = subprocess.run([*privately, script, sys.executable], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ("quince" in done.stdout) == has_job
