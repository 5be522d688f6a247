"""Real speech, stored without its marks as an engine that gives none would."""

import numpy as np
import pytest

import zbook
from zbook.audio import Audio, Mark
from zbook.jobs.chosen_takes import align_untimed, known_marks
from zbook.jobs.speak.checks import listener_for
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.check.verdict import UNFOLLOWED, Verdict

TEXT = "The boat left at noon. Nobody saw it again."
SECOND = TEXT.index("Nobody")


@pytest.fixture
def rendered(tmp_path):
    book = tmp_path / "tale.txt"
    book.write_text(TEXT)
    [result] = zbook.render(book, output=tmp_path / "tale.wav", language="en", listen=False)
    with open_workspace() as workspace:
        job = workspace.jobs.load(result.job)
        yield workspace, job, workspace.jobs.chunks(job)


def test_an_untimed_take_is_heard_once_and_its_chunk_is_left_alone(rendered, monkeypatch):
    workspace, job, chunks = rendered
    exact = workspace.takes.get(chunks[-1].choice.take)
    assert known_marks(workspace.takes, job, exact, TEXT) == (exact.marks, False)
    workspace.connection.execute("UPDATE takes SET marks = '[]'")
    take, done = workspace.takes.get(exact.key), []
    assert known_marks(workspace.takes, job, take, TEXT) == ((), False)
    done += align_untimed(workspace, job, chunks)
    marks, are_heard = known_marks(workspace.takes, job, take, TEXT)
    assert are_heard
    [second] = [mark.seconds for mark in marks if mark.offset == SECOND]
    assert second == pytest.approx(exact.marks[1].seconds, abs=0.6)
    assert done == chunks == workspace.jobs.chunks(job)
    monkeypatch.setattr(listener_for("en"), "judge", lambda *_: pytest.fail("heard again"))
    list(align_untimed(workspace, job, chunks))


def test_a_joined_take_has_the_words_of_the_halves_that_it_was_made_of(engine, rendered):
    workspace, job, _ = rendered
    store, checker = workspace.takes, listener_for("en").name

    def half(text, attempt, seconds, word):
        sound = np.pad(0.3 * np.sin(np.arange(seconds * 8000, dtype=np.float32)), 8000)
        take = store.add(job.content_of(text, None), attempt, Audio(sound, 8000), True, [])
        store.record_verdict(take, checker, Verdict(words=(Mark(0, 1), word)))
        return take

    half(TEXT[: SECOND - 1], 7, 3, Mark(4, 3))
    first, second = (
        half(TEXT[: SECOND - 1], 8, 2, Mark(4, 2)),
        half(TEXT[SECOND:], 8, 1, Mark(7, 1.5)),
    )
    joined = store.join(job.content_of(TEXT, None), [(0, 2, first), (SECOND, 1, second)])
    marks, are_heard = known_marks(store, job, joined, TEXT)
    assert are_heard
    assert [mark.offset for mark in marks] == [0, 4, SECOND, SECOND + 7]
    assert [mark.seconds for mark in marks] == pytest.approx([0.04, 1.04, 2.44, 2.94], abs=0.02)
    store.record_verdict(second, checker, Verdict(UNFOLLOWED, words=marks))
    assert known_marks(store, job, joined, TEXT) == (joined.marks, False)
