from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zbook.audio import Audio, Mark
from zbook.errors import ZbookError
from zbook.pipeline.book import Break
from zbook.pipeline.master.settings import Gaps
from zbook.pipeline.master.stitch import measure, stitch, timeline, trim

RATE = 22050
GAPS = Gaps(chunk_ms=200, paragraph_ms=600, scene_ms=1400, chapter_ms=2000)
MARGINS = 0.1


def pauses(spans):
    return [start - end for (_, end), (start, _) in pairwise(spans)]


def test_each_break_gets_its_gap_whatever_the_takes_rates_and_edges(tone, passage, sounds):
    rates = [22050, 44100, 16000, 24000, 22050]
    passages = [
        passage(np.pad(tone(0.3, rate), rate // (1 + index)), rate, break_after=kind)
        for index, (rate, kind) in enumerate(zip(rates, Break, strict=True))
    ]
    samples = np.concatenate(list(stitch(passages, GAPS, RATE)))
    spans = sounds(samples, RATE)
    assert pauses(spans) == pytest.approx(np.add([0.2, 0.6, 1.0, 1.4], MARGINS), abs=0.025)
    assert spans[0][0] + len(samples) / RATE - spans[-1][1] == pytest.approx(2 + MARGINS, abs=0.025)
    rate, most = measure(passages, GAPS)
    assert rate == 44100
    assert most >= len(samples) / RATE


def test_paragraph_marks_get_the_gap_and_sentence_marks_do_not(tone, passage, sounds):
    marks = (Mark(0, 0), Mark(5, 0.6), Mark(11, 1.2))
    take = passage(np.tile(np.pad(tone(0.3), 3308), 3), spoken="One. Two.\n\nThree.", marks=marks)
    samples = np.concatenate(list(stitch([take], GAPS, RATE)))
    assert pauses(sounds(samples, RATE)) == pytest.approx([0.3, 0.6 + MARGINS], abs=0.025)


def test_trim_keeps_a_soft_first_consonant(tone):
    hiss = np.random.default_rng(0).normal(0, 0.3 / 100, RATE // 5).astype(np.float32)
    word = np.concatenate([hiss, tone(0.3)])
    trimmed = trim(Audio(np.pad(word, RATE), RATE))
    assert word.tobytes() in trimmed.samples.tobytes()
    assert trimmed.seconds < 0.65


@given(st.integers(0, 3000), st.integers(0, 3000), st.integers(0, 3000), st.floats(-0.25, 0.25))
def test_trimmed_sound_starts_and_ends_at_zero(before, length, after, offset):
    noise = np.random.default_rng(length).uniform(-0.5, 0.5, length).astype(np.float32)
    samples = trim(Audio(np.pad(noise, (before, after)) + np.float32(offset), RATE)).samples
    if length > 1:
        assert len(samples) >= length
        assert samples[0] == samples[-1] == 0


def test_silence_trims_to_nothing():
    assert trim(Audio(np.zeros(RATE, np.float32), RATE)).seconds == 0


def test_a_truncated_take_is_an_error_and_not_a_shorter_book(tone, passage):
    take = passage(tone(3))
    take.take.write_bytes(take.take.read_bytes()[:9000])
    with pytest.raises(ZbookError, match="damaged"):
        list(stitch([take], GAPS, RATE))


@pytest.fixture
def three_words(tone, passage):
    """Words at 0.5, 1.1 and 1.8 s, each 0.4 s long, and a paragraph break before the last."""

    def make(marks, second_pause=0.3):
        quiet = [np.zeros(round(seconds * RATE)) for seconds in (0.5, 0.2, second_pause)]
        samples = np.concatenate([part for pause in quiet for part in (pause, tone(0.4))])
        take = passage(samples, spoken="First, second.\n\n“Third.”", marks=marks)
        return replace(take, marks_are_heard=True)

    return make


@pytest.mark.parametrize("last", [Mark(17, 1.5), Mark(17, 1.8), Mark(17, 2.1), Mark(16, 1.4), None])
def test_rough_or_missing_word_times_find_the_real_pause(three_words, sounds, last):
    take = three_words((Mark(0, 0.5), Mark(7, 1.1), *([last] if last else [])))
    spans = sounds(np.concatenate(list(stitch([take], GAPS, RATE))), RATE)
    assert pauses(spans) == pytest.approx([0.2, 0.6 + MARGINS], abs=0.025)
    assert [end - start for start, end in spans] == pytest.approx([0.4] * 3, abs=0.005)
    if last:
        [placed] = timeline([take], GAPS)
        assert placed.at(last.seconds) >= spans[2][0] - 0.015


@pytest.mark.parametrize("marks", [(), (Mark(0, 0.5), Mark(7, 1.1), Mark(17, 1.56))])
def test_a_take_with_no_pause_at_the_break_stays_whole(three_words, sounds, marks):
    samples = np.concatenate(list(stitch([three_words(marks, second_pause=0.06)], GAPS, RATE)))
    assert pauses(sounds(samples, RATE)) == pytest.approx([0.2, 0.06], abs=0.005)


def test_the_timeline_follows_trimming_and_inner_gaps(three_words, passage, sounds):
    take = three_words((Mark(17, 1.8),))
    passages = [take, passage(np.zeros(RATE)), take]
    spans = sounds(np.concatenate(list(stitch(passages, GAPS, RATE))), RATE)
    first, silent, last = timeline(passages, GAPS)
    starts = [placed.at(seconds) for placed in (first, last) for seconds in (0, 1.1, 1.8)]
    assert starts == pytest.approx([start for start, _ in spans], abs=0.012)
    assert (last.start, last.end) == pytest.approx((spans[3][0], spans[5][1]), abs=0.012)
    assert first.at(99) == first.end < silent.start == silent.end < last.start


def test_a_constant_offset_is_removed(tone, passage):
    samples = np.concatenate(list(stitch([passage(np.pad(tone(1), RATE) + 0.2)], GAPS, RATE)))
    assert abs(samples.mean()) < 0.001


@pytest.mark.parametrize(("chapter_ms", "tail"), [(2500, 1.5), (0, 0)])
def test_head_sets_the_least_lead_in(tone, passage, sounds, chapter_ms, tail):
    passages, gaps = [passage(tone(1))], Gaps(chapter_ms=chapter_ms, head_ms=1000)
    samples = np.concatenate(list(stitch(passages, gaps, RATE)))
    assert sounds(samples, RATE) == [pytest.approx((1, 2), abs=0.005)]
    assert 2 + tail == len(samples) / RATE <= measure(passages, gaps)[1]
