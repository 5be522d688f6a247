import io
import json
import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from zbook.audio import Mark
from zbook.pipeline.book import Break
from zbook.pipeline.master.settings import Gaps
from zbook.pipeline.master.stitch import ChosenTake, stitch
from zbook.pipeline.timing.alignment import near_sentence_ends, sentence_times
from zbook.pipeline.timing.subtitles import SUBTITLES, Cue, chapter_cues, write_subtitles

RATE = 8000
TEXT = "Dr. Lee paid $1,250. 1999 was dear.\n\n“Hermione came.”"
SPOKEN = (
    "Doctor Lee paid one thousand two hundred fifty dollars. nineteen ninety-nine was dear.\n\n"
    "“her-my-oh-nee came.”"
)
SENTENCES = ["Dr. Lee paid $1,250.", "1999 was dear.", "“Hermione came.”"]
STARTS = [0, 3.4, 5.6]
MARKS = tuple(map(Mark, [0, SPOKEN.index("nineteen"), SPOKEN.index("“")], STARTS, strict=True))


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """Three sentences, with a pause as long as theirs inside the first."""
    sound = 0.3 * np.sin(np.arange(7 * RATE) / 3)
    for start, end in [(0.7, 1.1), (3, 3.4), (5.2, 5.6), (6.6, 7)]:
        sound[round(start * RATE) : round(end * RATE)] = 0
    path = tmp_path_factory.mktemp("takes") / "take.flac"
    soundfile.write(path, sound, RATE)
    return path


@pytest.mark.parametrize("marks", [MARKS, MARKS[::2], ()], ids=["all", "some", "none"])
def test_written_sentences_get_the_times_of_spoken_ones(take, marks):
    times = sentence_times(ChosenTake(take, SPOKEN, marks, Break.CHUNK, TEXT), "en")
    assert [TEXT[each.start : each.end] for each in times] == SENTENCES
    assert [each.start_seconds for each in times] == pytest.approx(STARTS, abs=0.05)
    assert times[-1].end_seconds == 7


def test_cues_start_where_the_stitched_chapter_sounds(take):
    passages = [ChosenTake(take, SPOKEN, MARKS, Break.SCENE, TEXT)] * 2
    sound = np.abs(np.concatenate(list(stitch(passages, Gaps(), RATE))))
    cues = list(chapter_cues(passages, Gaps(), 2, "en"))
    assert [cue.text for cue in cues] == SENTENCES * 2
    for cue in cues:
        before, start, after = (round((2 * cue.start + lag) * RATE) for lag in (-0.2, -0.08, 0.1))
        assert sound[before:start].max() < 0.01 < sound[start:after].max()


PROSE = st.lists(st.sampled_from(["One", "two ", "3", ". ", "! ", "\n\n", "“", "好。", " "]))


@settings(max_examples=80)
@given(PROSE, PROSE, st.lists(st.builds(Mark, st.integers(0, 40), st.floats(0, 8)), max_size=4))
def test_every_word_is_in_one_cue_whatever_was_said(take, written, spoken, marks):
    text = "".join(["A", *written])
    passage = ChosenTake(take, "".join(spoken), tuple(sorted(marks, key=str)), Break.CHUNK, text)
    cues = list(chapter_cues([passage] * 2, Gaps(), 1, "en"))
    assert "".join("".join(cue.text for cue in cues).split()) == "".join(text.split()) * 2
    assert all(cue.start < cue.end for cue in cues)
    assert all(one.end <= other.start for one, other in pairwise(cues))


def test_only_words_near_an_end_are_kept():
    spoken = "a b c d e f. G h i j k"
    words = tuple(Mark(at, at) for at, letter in enumerate(spoken) if letter.isalpha())
    assert "".join(spoken[w.offset] for w in near_sentence_ends(words, spoken)) == "abefGhjk"


def test_webvtt_escapes_its_syntax():
    file = io.StringIO()
    write_subtitles(file, "vtt", [Cue(59.9996, 360000.5, "a <i> &\n\n--> b")])
    cue = "00:01:00.000 --> 100:00:00.500\na &lt;i&gt; &amp; --&gt; b"
    assert file.getvalue() == f"WEBVTT\n\n1\n{cue}\n\n"


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs ffprobe")
@pytest.mark.parametrize("kind", SUBTITLES)
def test_ffmpeg_reads_text_as_text(tmp_path, kind):
    texts = ["<i>a</i> &amp; <sigh>", "00:00:01,000 --> 00:00:02,000", "1984", "One\n\ntwo"]
    starts = [0.5, 36001, 359999.25, 360010]
    path = tmp_path / f"a.{kind}"
    with path.open("w", encoding="utf-8") as file:
        write_subtitles(file, kind, map(Cue, starts, np.add(starts, 2), texts, strict=True))
    probe = ["ffprobe", "-v", "error", "-show_packets", "-of", "json", path]
    packets = json.loads(subprocess.check_output(probe))["packets"]
    assert [float(packet["pts_time"]) for packet in packets] == starts
    drawn = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "ass", "-"])
    lines = [line for line in drawn.decode().splitlines() if line.startswith("Dialogue")]
    shown = [line.split(",", 9)[-1].replace("\u2060", "") for line in lines]
    assert shown == [" ".join(text.split()) for text in texts]


def test_srt_shows_what_stands_in_braces():
    file = io.StringIO()
    write_subtitles(file, "srt", [Cue(0, 1, r"{\an8} {aside}")])
    assert file.getvalue().splitlines()[2] == "\uff5b\\\u2060an8\uff5d \uff5baside\uff5d"
