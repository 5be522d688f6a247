import json
import threading
from functools import partial

import pytest
from click.testing import CliRunner

import zbook
from zbook.cli import main
from zbook.jobs import cleanup
from zbook.jobs.store.workspace import open_workspace
from zbook.storage import atomic_write

render = partial(zbook.render, language="en")
NORTH = "The north road was long and it ran beside the river for most of the day."
SOUTH = "The south road was short but it climbed over the hill behind the mill."


@pytest.fixture
def takes(zbook_home):
    return lambda: set(zbook_home.glob("takes/*/*.flac"))


def kinds(spaces):
    return {(space.job, space.kind, space.freed) for space in spaces}


def test_only_what_can_be_rebuilt_is_freed_until_more_is_asked_for(
    engine, book, takes, zbook_home, tmp_path
):
    assert zbook.clean() == [] and not zbook_home.exists()
    render(book)
    book.write_text(book.read_text().replace("cat", "dog"))
    (result,) = render(book)
    (zbook_home / "scratch" / ("ab" * 8)).write_text(str(tmp_path))
    (tmp_path / f".zbook-{'ab' * 8}.part").write_text("half a book")
    before = {path: path.stat().st_size for path in takes()}

    foreseen = zbook.clean(dry_run=True)
    assert takes() == set(before) and (tmp_path / f".zbook-{'ab' * 8}.part").exists()
    assert zbook.clean() == foreseen
    assert takes() == set(before)
    assert zbook.Space(None, "scratch", 11, freed=True) in foreseen
    assert (result.job, "chapters", True) in kinds(foreseen)
    zbook.clean(old_takes=True)
    (earlier,) = before.keys() - takes()
    assert zbook.Space(result.job, "old takes", before[earlier], freed=False) in foreseen
    assert kinds(zbook.clean()) == {(result.job, "takes", False)}
    assert render(book)[0].rendered == 0


def test_failed_attempts_halves_and_corrections_stay(engine, write_book, takes):
    engine.faults = {"day. The south": [1.0, 1.0], "day. The west": [1.0, 1.0]}
    render(write_book("roads", f"{NORTH} {SOUTH}", "The cat stayed home."))
    zbook.retake([4], text=f"{NORTH} {SOUTH}".replace("south", "west").replace("north", "east"))
    zbook.retake([1])
    zbook.retake([1], take=1)
    before = takes()
    zbook.clean()
    assert takes() == before and len(before) == 14
    zbook.clean(old_takes=True)
    assert len(takes()) == 13
    assert zbook.resume("roads")[0].rendered == 0


def test_the_takes_of_an_earlier_voice_stay_and_serve_again(engine, book, takes):
    render(book)
    (result,) = render(book, chapters="2", seed=2**70)
    assert (result.job, "old takes", False) in kinds(zbook.clean())
    assert len(takes()) == 8
    assert render(book, seed=0)[0].rendered == 0
    zbook.clean(old_takes=True)
    assert len(takes()) == 6


def test_a_job_without_its_takes_still_counts_as_done(engine, write_book, takes, tmp_path):
    (tmp_path / "shelf").mkdir()
    book, _ = write_book("shelf/a", NORTH), write_book("shelf/b", SOUTH)
    first, second = render("shelf", output="lib")
    zbook.clean(free_takes=str(book))
    assert len(takes()) == 2 and [job.state for job in zbook.status()] == ["done"] * 2
    assert [result.written for result in render("shelf") + render(book)] == [False] * 3
    assert not render("shelf", options={"batch": 2})[0].written
    with pytest.raises(zbook.ZbookError, match="were freed"):
        zbook.export(first.job, output="a.mp3")
    first.output.unlink()
    assert [r.rendered for r in render("shelf")] == [0, 0] and zbook.resume() == []
    assert zbook.resume(first.job, force=True)[0].rendered == 1
    assert zbook.retake([2], first.job)[0].written and second.output.exists()


def test_an_unfinished_job_keeps_its_takes(engine, book, takes):
    render(book)[0].output.unlink()
    with pytest.raises(zbook.ZbookError, match="not finished"):
        zbook.clean(free_takes=str(book))
    assert len(takes()) == 6


def test_the_start_of_an_id_removes_nothing_without_a_yes(engine, write_book, takes):
    (result,) = render(write_book("dune-messiah", NORTH))
    run = CliRunner().invoke(main, ["clean", "--remove", "dune"], input="y\n")
    assert run.exit_code == 2 and result.job in run.stderr
    assert len(takes()) == 2
    zbook.clean("dune", confirm=lambda job: job == result.job)
    assert (takes(), zbook.status()) == (set(), [])


@pytest.mark.parametrize("old_takes", [False, True])
def test_an_emptied_database_costs_no_take(engine, book, takes, zbook_home, old_takes):
    render(book)
    (zbook_home / "zbook.db").write_bytes(b"")
    assert (None, "old takes", False) in kinds(zbook.clean(old_takes=old_takes))
    assert len(takes()) == 6


def test_files_that_zbook_did_not_write_stay_and_stop_nothing(engine, book, zbook_home, tmp_path):
    (result,) = render(book)
    (theirs := tmp_path / "notes.txt").write_text("mine")
    foreign = {
        "scratch/.DS_Store": b"\0\0\0\1Bud1\0",
        "scratch/notes.txt": bytes(tmp_path),
        f"scratch/{'a' * 16}": b"my own words",
        "takes/ab/abacus.flac": b"music",
        f"chapters/{result.job}/tea-packets": b"a list",
        "voices/._alice.zonos": b"\0\5",
        "whisper/mine/notes.txt": b"mine",
    }
    for name, content in foreign.items():
        (zbook_home / name).parent.mkdir(parents=True, exist_ok=True)
        (zbook_home / name).write_bytes(content)
    assert render(book, seed=1)[0].written and zbook.review() == []
    assert not any(voice.path for voice in zbook.list_voices())
    zbook.clean(result.job, old_takes=True, models=True)
    assert all((zbook_home / name).exists() for name in foreign) and theirs.exists()


def test_models_are_shown_and_freed_on_request(zbook_home):
    for folder in "whisper/tiny-int8", "synthetic/int4/dac_44khz":
        (zbook_home / folder).mkdir(parents=True)
        (zbook_home / folder / "model.bin").write_bytes(bytes(100))
    kept = [zbook.Space(None, kind, 100, freed=False) for kind in ("whisper", "synthetic")]
    assert zbook.clean() == kept
    assert all(space.freed for space in zbook.clean(models=True))
    assert zbook.clean() == []


def test_saved_work_stays_only_if_its_words_do(engine, book):
    (result,) = render(book)
    with open_workspace() as workspace:
        needed = workspace.jobs.chunks(workspace.jobs.load(result.job))[0].content
        workspace.takes.save_unfinished([("a", needed, b"codes"), ("b", "other", b"codes")])
        zbook.clean(old_takes=True)
        assert [workspace.takes.unfinished(key) for key in "ab"] == [b"codes", b""]


def test_a_removed_job_leaves_its_book_its_pace_and_what_others_share(engine, write_book, takes):
    (kept,) = render(write_book("kept", NORTH))
    (gone,) = render(write_book("gone", NORTH, f"{SOUTH} {NORTH}"))
    pace = zbook.tune("piper:en_US-ljspeech-medium")
    result = CliRunner().invoke(main, ["clean", "--remove", "gone.txt", "--json"])
    spaces = [zbook.Space(**space) for space in json.loads(result.stdout)]
    assert {(kept.job, "takes", False), (gone.job, "takes", True)} <= kinds(spaces)
    assert [job.job for job in zbook.status()] == [kept.job]
    assert len(takes()) == 2 and gone.output.exists()
    assert zbook.tune("piper:en_US-ljspeech-medium") == pace and pace.source == "learned"
    assert zbook.resume(kept.job)[0].rendered == 0


def test_a_wrong_name_removes_nothing(engine, book):
    render(book)
    with pytest.raises(zbook.ZbookError, match="no job"):
        zbook.clean(["tale.txt", "other"])
    assert len(zbook.status()) == 1


def test_a_running_job_loses_nothing(engine, book, zbook_home, takes, tmp_path):
    unrecorded = zbook_home / "takes" / "ab" / f"{'ab' * 16}.flac"

    def meddle():
        unrecorded.parent.mkdir(exist_ok=True)
        unrecorded.write_text("its row comes next")
        with atomic_write(tmp_path / "other") as scratch:
            scratch.write_text("under way")
            assert not any(space.freed for space in zbook.clean(old_takes=True))

    engine.after_take = meddle
    render(book)
    assert len(engine.requests) == 6 and len(takes()) == 7
    zbook.clean(old_takes=True)
    assert len(takes()) == 6


def test_a_running_job_cannot_be_removed(engine, book):
    def meddle():
        engine.after_take = None
        with pytest.raises(zbook.ZbookError, match="Another zbook"):
            zbook.clean("tale.txt")

    engine.after_take = meddle
    render(book)
    assert engine.after_take is None


def test_a_render_does_not_count_on_takes_that_are_being_freed(engine, book, takes, monkeypatch):
    render(book)
    render(book, seed=1)
    delete, rendering = (
        cleanup._delete_files,
        threading.Thread(target=partial(render, book, seed=0)),
    )

    def delete_late(files):
        rendering.start()
        rendering.join(timeout=0.3)
        delete(files)

    monkeypatch.setattr(cleanup, "_delete_files", delete_late)
    zbook.clean(old_takes=True)
    rendering.join()
    assert len(takes()) == 12 and zbook.status()[0].state == "done"
