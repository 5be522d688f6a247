"""What happens when takes fail, alone and in numbers."""

import itertools
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

import zbook
from zbook import engines
from zbook.audio import Audio
from zbook.engines.interface import Progress, Saved, Take
from zbook.jobs.speak import checks, machines
from zbook.pipeline.check.verdict import UNFOLLOWED, Verdict

render = partial(zbook.render, language="en")
EXAMPLE = next((Path(__file__).parents[3] / "examples").glob("*.epub"))
NORTH = "The north road was long and it ran beside the river for most of the day."
SOUTH = "The south road was short but it climbed over the hill behind the mill."


def long_chunks(count):
    return [f"Road {chr(97 + n)}. {NORTH} {SOUTH} {NORTH} End {chr(97 + n)}." for n in range(count)]


class ScriptedListener:
    name = "scripted"

    def __init__(self, fault):
        self.fault, self.texts = fault, []

    def prepare(self):
        pass

    def judge(self, audio, spoken):
        self.texts.append(spoken)
        fault = self.fault(spoken)
        return Verdict(fault, 0.5 if fault else 0, heard="mumble")


@pytest.fixture
def listener(engine, monkeypatch):
    engine.can_skip_words = True
    scripted = ScriptedListener(lambda spoken: None)
    monkeypatch.setattr(checks, "listener_for", lambda language: scripted)
    return scripted


def test_a_chunk_that_fails_twice_is_spoken_in_halves(engine, write_book):
    engine.faults["day. The south"] = [1.0, 1.0]
    book = write_book("roads", f"{NORTH} {SOUTH}")
    (result,) = render(book)
    assert [r.text for r in engine.attempts("road")] == [f"{NORTH} {SOUTH}"] * 2 + [NORTH, SOUTH]
    assert result.flagged == 0
    chunk = zbook.review(everything=True)[1]
    assert (len(chunk.takes), chunk.take) == (3, 3)
    assert soundfile.info(chunk.takes[2]).duration == pytest.approx(len(NORTH + SOUTH) / 15, 0.08)
    assert render(book)[0].rendered == 0


def test_a_half_that_never_passes_flags_its_chunk(engine, write_book):
    engine.faults["south"] = [1.0] * 6
    (result,) = render(write_book("roads", f"{NORTH} {SOUTH}"))
    (flagged,) = result.flagged_chunks
    assert (flagged.chunk, flagged.chapter, flagged.take) == (2, 1, 3)
    assert 2 < flagged.seconds < 3


def test_many_failures_halve_the_later_chunks(engine, write_book):
    engine.faults = {f"Road {letter}.": [1.0] for letter in "abcd"}
    (result,) = render(write_book("roads", *long_chunks(16)))
    assert "later chunks were halved" in result.notes[0] and not result.flagged
    assert [len(request.text) < 170 for request in engine.attempts("End p")] == [True]
    assert render(write_book("roads", *long_chunks(16)))[0].rendered == 0


def test_a_run_in_which_nothing_passes_stops_early_with_a_cause(engine, write_book):
    engine.chars_per_second = 60
    with pytest.raises(zbook.Unfinished, match=r"Stopped early.*too short.*pace"):
        render(write_book("roads", *long_chunks(26)))
    assert not engine.attempts("End z")


def test_what_the_listener_fails_is_spoken_again_and_reviewed(engine, listener, book):
    listener.fault = lambda spoken: "words missing" if "boat" in spoken else None
    (result,) = render(book)
    assert len(engine.attempts("boat")) == 4
    assert result.flagged_chunks == zbook.review()
    assert [(chunk.fault, chunk.heard) for chunk in zbook.review()] == [("words missing", "mumble")]
    heard = len(listener.texts)
    render(book)
    assert len(listener.texts) == heard


def test_unheard_takes_are_listened_to_and_not_spoken_again(engine, listener, book):
    render(book, listen=False)
    assert not listener.texts
    assert render(book, forget=["listen"])[0].rendered == 0
    assert len(listener.texts) == 6


def test_a_listener_that_cannot_follow_fails_no_book(engine, listener, write_book):
    listener.fault = lambda spoken: UNFOLLOWED
    book = write_book("roads", *long_chunks(16))
    for result in (*render(book), *render(book)):
        assert result.flagged == 0
        assert len(result.notes) == 1 and "cannot follow" in result.notes[0]


def test_a_language_beyond_whisper_gets_the_signal_checks_alone(engine, listener, book):
    (result,) = zbook.render(book, language="te", voice="piper:te_IN-any-medium")
    assert "too weak" in result.notes[0] and not listener.texts


def test_saved_work_comes_back_with_its_request(engine, book):
    def save_and_stop(next_request):
        request = next_request()
        yield Saved({request.key: b"so far"})
        raise KeyboardInterrupt

    engine.speak = save_and_stop
    with pytest.raises(zbook.Interrupted):
        render(book)
    del engine.speak
    zbook.resume()
    assert [request.saved for request in engine.requests] == [b"so far"] + [b""] * 5


def test_a_take_with_a_flipped_bit_is_spoken_again(engine, book):
    render(book)
    (path,) = zbook.review(everything=True)[3].takes
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert render(book)[0].rendered == 1


class Spoiler:
    """The real built-in voice, with one attempt in five spoilt as ZONOS2 spoils them."""

    can_skip_words = True

    def __init__(self, engine):
        self._engine, self.spoilt, self._count = engine, [], 0

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def speak(self, next_request):
        for event in self._engine.speak(next_request):
            yield event if isinstance(event, Progress) else self._spoil(event)

    def _spoil(self, take: Take):
        self._count += 1
        if self._count % 5 != 2:
            return take
        samples, rate = take.audio.samples, take.audio.rate
        starts = [round(mark.seconds * rate) for mark in take.marks] + [len(samples)]
        first, last = max(itertools.pairwise(starts), key=lambda s: s[1] - s[0])
        ways = [
            np.r_[samples[:first], samples[last:]],
            np.r_[samples[:last], samples[first:]],
            samples[: -2 * rate],
        ]
        self.spoilt.append(ways[len(self.spoilt) % 3] if len(starts) > 2 else samples * 0)
        return replace(take, audio=Audio(self.spoilt[-1], rate), marks=())


def test_no_spoilt_take_of_real_speech_reaches_the_book(monkeypatch, tmp_path):
    spoiler = Spoiler(engines.open_engine("piper", zbook.EngineOptions()))
    monkeypatch.setattr(engines, "open_engine", lambda name, options: spoiler)
    (result,) = zbook.render(EXAMPLE, output=tmp_path / "a.m4b", max_seconds=15)
    assert result.flagged == 0
    assert sum(samples.any() for samples in spoiler.spoilt) >= 3
    for chunk in zbook.review(everything=True):
        used = soundfile.read(chunk.takes[chunk.take - 1])[0]
        for spoilt in spoiler.spoilt:
            if len(spoilt) <= len(used):
                assert not np.allclose(used[: len(spoilt)], spoilt, atol=1e-3)
                assert not np.allclose(used[len(used) - len(spoilt) :], spoilt, atol=1e-3)


def test_the_silent_edges_of_halves_do_not_become_dead_air(engine, write_book):
    speak = engine._take

    def with_a_silent_tail(request):
        take = speak(request)
        return replace(take, audio=Audio(np.pad(take.audio.samples, (0, 80_000)), take.audio.rate))

    engine._take, engine.faults["day. The south"] = with_a_silent_tail, [1.0, 1.0]
    assert render(write_book("roads", f"{NORTH} {SOUTH}"))[0].flagged == 0
    joined = zbook.review(everything=True)[1].takes[-1]
    assert soundfile.info(joined).duration < len(NORTH + SOUTH) / 15 + 1


def test_a_failed_retake_keeps_a_joined_take_and_says_so(engine, write_book):
    engine.faults["day. The south"] = [1.0, 1.0]
    render(write_book("roads", f"{NORTH} {SOUTH}"))
    engine.faults = {"road": ["silent"] * 10}
    (result,) = zbook.retake([2])
    assert result.flagged == 0 and "keeps an earlier one" in result.notes[0]
    assert zbook.review(everything=True)[1].take == 3


def test_an_accepted_take_that_was_lost_is_checked_again(engine, book):
    render(book)
    zbook.retake([4], accept=True)
    zbook.review(everything=True)[3].takes[0].unlink()
    engine.faults["boat"] = [0.3]
    render(book)
    assert zbook.review(everything=True)[3].take == 2


def test_a_foreign_preface_does_not_leave_the_book_unheard(engine, listener, write_book):
    def fault(spoken):
        is_preface = any(f"{word} {n}." in spoken for word in ("Road", "End") for n in "abcdefgh")
        return UNFOLLOWED if is_preface else "words missing" if "End z" in spoken else None

    listener.fault = fault
    (result,) = render(write_book("roads", *long_chunks(26)))
    assert result.flagged_chunks[-1].chapter == 26


def test_a_hopeless_book_does_not_stop_the_next(engine, write_book):
    engine.faults["north"] = ["silent"] * 1000
    with pytest.raises(zbook.Unfinished, match="Stopped early on roads") as failure:
        render([write_book("roads", *long_chunks(20)), write_book("good", SOUTH)])
    assert [result.output.name for result in failure.value.results] == ["good.m4b"]


def test_a_resume_goes_on_with_the_halves_that_were_under_way(engine, write_book):
    def stop_in_a_late_chunk():
        if engine.attempts("End n"):
            raise KeyboardInterrupt

    engine.faults = {f"Road {letter}.": [1.0] for letter in "abcd"}
    engine.after_take = stop_in_a_late_chunk
    with pytest.raises(zbook.Interrupted):
        render(write_book("roads", *long_chunks(16)))
    engine.after_take = None
    assert "halved" in zbook.resume()[0].notes[0]
    assert all(len(request.text) < 170 for request in engine.attempts("End n"))


def test_a_failure_of_whisper_is_one_line(engine, listener, book):
    def fail(spoken):
        raise MemoryError

    listener.fault = fail
    with pytest.raises(zbook.Unfinished, match="Whisper failed: out of memory"):
        render(book)


def test_retakes_that_are_found_late_join_the_last_batch(engine, listener, write_book, monkeypatch):
    def wait_for_all(queue, verdict):
        queue._threads.submit(lambda: None).result()

    # The late verdicts arrive together, so the test does not depend on how threads take turns.
    monkeypatch.setattr(machines, "takes_at_once", lambda: 1)
    monkeypatch.setattr(machines._LocalListenQueue, "wait", wait_for_all)
    engine.batch = engine.capacity = 4
    has_paused, speak, calls = threading.Event(), engine.speak, []

    def note_call(next_request):
        calls.append(len(engine.requests))
        yield from speak(next_request)
        has_paused.set()

    def fail_once(spoken):
        assert has_paused.wait(30)
        return "missing words" if "Bad" in spoken and listener.texts.count(spoken) == 1 else None

    engine.speak, listener.fault = note_call, fail_once
    good = [f"Good {letter}." for letter in "abcdefghijklmn"]
    (result,) = render(write_book("late", "Bad one.", "Bad two.", *good))
    assert result.flagged == 0 and len(engine.attempts("Bad")) == 4
    later = [request.text for request in engine.requests[calls[1] :]]
    assert len(calls) <= 3 and {"Bad one.", "Bad two."} < set(later[:4])


def test_several_takes_are_listened_to_at_once(engine, listener, write_book, monkeypatch):
    monkeypatch.setattr(machines, "takes_at_once", lambda: 2)
    together = threading.Barrier(2, timeout=30)

    def wait_for_another(spoken):
        together.wait()

    listener.fault = wait_for_another
    (result,) = render(write_book("pair", "The only line."))
    assert (result.flagged, len(listener.texts)) == (0, 2)
