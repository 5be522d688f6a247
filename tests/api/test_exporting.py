import io
import re
from functools import partial

import mutagen
import pytest
from PIL import Image

import zbook
from zbook.pipeline.export import acx, edition

render = partial(zbook.render, language="en")


@pytest.fixture
def engine(engine):
    engine.gives_marks = True
    return engine


def names(paths):
    return [path.name for path in paths]


def test_split_has_a_playlist_and_a_selection_has_its_own(engine, book):
    (whole,) = render(book, output="out", split=True, format="opus")
    (some,) = render(book, output="out", split=True, format="opus", chapters="2-3")
    lines = whole.files[-1].read_text().splitlines()
    assert lines[0] == "#EXTM3U"
    assert lines[2::2] == names(whole.files[:-1]) == [f"00{n} Chapter {n}.opus" for n in (1, 2, 3)]
    assert some.files[-1].name == "tale (chapters 2-3).m3u8"


def test_a_book_too_long_for_one_file_becomes_volumes(engine, write_book, monkeypatch, tmp_path):
    monkeypatch.setattr(edition, "longest_seconds", lambda encoding: 30)
    book = write_book("saga", *(f"Then number {n} came home again." for n in range(5)))
    (result,) = render(book, output="saga.m4b", subtitles="srt")
    volumes = [path for path in result.files if path.suffix == ".m4b"]
    assert result.output == tmp_path / "saga"
    assert names(volumes) == [f"00{n} saga, part {n} of 2.m4b" for n in (1, 2)]
    assert "2 volumes" in result.notes[0]
    opened = list(map(mutagen.File, volumes))
    assert [c.title for file in opened for c in file.chapters] == [
        f"Chapter {n}" for n in range(1, 6)
    ]
    assert [file.tags["©alb"] for file in opened] == [["saga"]] * 2
    assert "number 4" in volumes[1].with_suffix(".srt").read_text()


def test_volumes_and_a_single_file_replace_each_other(engine, book, monkeypatch, tmp_path):
    def written():
        return {path for path in (tmp_path / "out").rglob("*") if path.is_file()}

    render(book, output="out/a.m4b", subtitles="vtt")
    with monkeypatch.context() as patch:
        patch.setattr(edition, "longest_seconds", lambda encoding: 20)
        (volumes,) = zbook.export(output="out/a.m4b")
    assert (written(), len(volumes.files)) == (set(volumes.files), 5)
    zbook.export(output="out/a.m4b")
    assert sorted(names(written())) == ["a.m4b", "a.vtt"]


def test_a_correction_leaves_a_chunk_with_the_same_words(engine, write_book):
    render(write_book("a", "Then he left.", "She stayed.", "Then he left."))
    zbook.retake([2], text="Then he ran.")
    texts = [chunk.text for chunk in zbook.review(everything=True)]
    assert texts[1::2] == ["Then he ran.", "She stayed.", "Then he left."]


def test_a_chapter_too_long_for_one_file_is_cut_between_chunks(engine, write_book, monkeypatch):
    monkeypatch.setattr(edition, "longest_seconds", lambda encoding: 14)
    text = " ".join(f"Then number {n} came home." for n in range(10))
    (result,) = render(write_book("a", text, "End."), max_seconds=3, split=True, subtitles="vtt")
    audio = [path for path in result.files if path.suffix == ".m4b"]
    assert audio == sorted(audio)
    assert len(audio) > 2
    assert all(mutagen.File(path).info.length <= 14 for path in audio)
    assert [mutagen.File(p).tags["trkn"][0][0] for p in audio] == list(range(1, len(audio) + 1))
    cues = "".join(path.with_suffix(".vtt").read_text() for path in audio)
    assert re.findall(r"number (\d)", cues) == list("0123456789")


def test_tags_given_to_render_last_and_those_given_to_export_do_not(engine, book, tmp_path):
    Image.new("RGB", (40, 60)).save(tmp_path / "cover.png")
    tags = {"title": "A/B", "narrator": "Nora", "series": "Tales", "cover": "cover.png"}
    assert render(book, tags=tags)[0].output.name == "A B.m4b"
    (tmp_path / "cover.png").unlink()
    zbook.export(output="once.mp3", tags={"narrator": "Ned", "date": "1999-12"})
    zbook.export(output="again.mp3")
    once, again = (mutagen.File(tmp_path / f"{name}.mp3") for name in ("once", "again"))
    assert [str(file["TCOM"]) for file in (once, again)] == ["Ned", "Nora"]
    assert str(again["TALB"]) == "A/B"
    assert Image.open(io.BytesIO(again.tags.getall("APIC")[0].data)).size == (40, 60)


@pytest.mark.parametrize(
    "option",
    [
        {"speed": 0},
        {"loudness": float("nan")},
        {"bitrate": 65, "format": "mp3"},
        {"bitrate": 64, "format": "flac"},
        {"subtitles": "ass"},
        {"preset": "acx", "format": "m4b"},
        {"preset": "acx", "bitrate": 64},
        {"tags": {"date": "1999-13"}},
        {"tags": {"title": " "}},
        {"tags": {"colour": "red"}},
        {"tags": {"cover": "tale.txt"}},
    ],
    ids=str,
)
def test_bad_options_are_refused_before_speaking(engine, book, option):
    with pytest.raises(zbook.ZbookError):
        render(book, **option)
    assert not engine.requests


def test_speed_is_kept_by_the_job_and_shortens_the_book(engine, book):
    (fast,) = render(book, speed=1.25)
    assert zbook.export(output="a.flac")[0].audio_seconds == pytest.approx(fast.audio_seconds, 0.03)
    (usual,) = zbook.export(output="b.flac", speed=1)
    assert usual.audio_seconds == pytest.approx(fast.audio_seconds * 1.25, 0.03)


def test_partial_gives_the_finished_chapters_of_a_running_job(engine, book, tmp_path):
    exported = []

    def export_meanwhile():
        if engine.attempts("boat") and not exported:
            exported.extend(zbook.export(output="so-far.m4b", partial=True))
            assert zbook.status()[0].state == "running"
        elif not engine.attempts("apple"):
            with pytest.raises(zbook.ZbookError, match="No chapter is finished"):
                zbook.export(output="so-far.m4b", partial=True)

    engine.batch, engine.after_take = 1, export_meanwhile
    assert render(book)[0].chunks == 6
    assert exported[0].notes == ["Not spoken yet, and so left out: chapter 3."]
    assert len(mutagen.File(tmp_path / "so-far.m4b").chapters) == 2


def test_subtitles_follow_when_their_audio_is_written_again(engine, book, tmp_path):
    render(book, output="a.m4b")
    zbook.export(output="a.m4b", subtitles="srt")
    zbook.retake([2], text="The pear fell.")
    assert "The pear fell." in (tmp_path / "a.srt").read_text()
    (tmp_path / "a.srt").write_text("my own")
    zbook.retake([2])
    assert (tmp_path / "a.srt").read_text() == "my own"


def test_export_reports_its_progress(engine, book):
    render(book)
    reports = []
    zbook.export(output="a.mp3", progress=reports.append)
    assert (reports[-1].stage, reports[-1].done) == ("encoded", reports[-1].total)


def test_acx_speaks_its_credits_once_and_other_formats_leave_them_out(engine, book):
    render(book, tags={"author": "Ann Author"})
    (result,) = zbook.export(output="acx", preset="acx")
    assert (result.chunks, result.rendered) == (8, 2)
    assert "Written by Ann Author" in engine.requests[-1].text
    audio = [report.file for report in result.acx]
    assert names(audio[::4]) == ["000 Opening credits.mp3", "004 Closing credits.mp3"]
    assert [report.faults for report in result.acx] == [[]] * 5
    assert zbook.export(output="acx", preset="acx")[0].rendered == 0
    assert zbook.export(output="plain.mp3")[0].chunks == 6
    assert acx.check_file(result.output.parent / "plain.mp3").faults[-2:] == ["rate", "bit rate"]


def test_an_acx_export_leaves_the_other_files_current(engine, book):
    render(book)
    zbook.export(output="acx", preset="acx")
    (job,) = zbook.status()
    assert (job.state, [file.state for file in job.files]) == ("done", ["current", "current"])


def test_acx_in_a_render(engine, book):
    (result,) = render(book, preset="acx", speed=1.5)
    assert [str(report)[:4] for report in result.acx] == ["pass"] * 5
    assert [r.figures["head"] for r in result.acx] == pytest.approx([1] * 5, abs=0.1)


def test_a_language_given_to_export_changes_only_the_tag(engine, write_book):
    render(write_book("a", "Dr. Lee paid Mrs. Ray. She left."))
    (result,) = zbook.export(output="out", preset="acx", subtitles="srt", tags={"language": "de"})
    assert str(mutagen.File(result.files[0])["TLAN"]) in ("deu", "ger")
    assert engine.attempts("a synthetic voice")
    cues = "".join(path.read_text() for path in result.files if path.suffix == ".srt")
    assert "\nDr. Lee paid Mrs. Ray.\n" in cues


def test_none_leaves_a_tag_or_a_gap_as_it_is(engine, book):
    (first,) = render(book, tags={"author": "Ann"})
    (again,) = zbook.export(output="b.m4b", tags={"author": None}, gaps={"chapter_ms": None})
    assert mutagen.File(again.output).tags["©ART"] == ["Ann"]
    assert again.audio_seconds == first.audio_seconds


def test_the_closing_credits_of_a_selection_sort_after_the_other_chapters(engine, book):
    (result,) = render(book, output="out", preset="acx", chapters="1")
    assert names(result.files) == [
        "000 Opening credits.mp3",
        "001 Chapter 1.mp3",
        "999 Closing credits.mp3",
        "tale (chapters 1-1).m3u8",
    ]


def test_a_retake_has_the_jobs_own_credits_after_an_export_with_others(engine, book):
    render(book, preset="acx", subtitles="srt")
    zbook.export(output="other", preset="acx", tags={"title": "Different"})
    (result,) = zbook.retake([2])
    assert "\ntale." in result.files[0].with_suffix(".srt").read_text()
    assert result.rendered == 1
    zbook.export(output="other", preset="acx", tags={"narrator": "Bob"})
    assert zbook.pronounce("tale", "tally")[0].rendered == 2


def test_credits_follow_the_lexicon(engine, book, tmp_path):
    (lexicon := tmp_path / "names.txt").write_text("Siobhan = Shivawn\n")
    render(book, lexicon=lexicon, tags={"author": "Siobhan Kelly"})
    zbook.export(output="acx", preset="acx")
    assert len(engine.attempts("Written by Shivawn Kelly")) == 2


@pytest.fixture
def ending_with(book, tmp_path):
    """The book's script, with this line at the end of its first chapter."""

    def write(line):
        zbook.plan(book, language="en", script=(path := tmp_path / "tale.md"), force=True)
        path.write_text(path.read_text().replace("# Chapter 2", f"{line}\n\n# Chapter 2"))
        return path

    return write


@pytest.mark.parametrize("pause", ["500ms", "8s"])
def test_acx_overrules_a_pause_at_the_end_of_a_chapter(engine, ending_with, pause):
    (result,) = render(ending_with(f"{{pause: {pause}}}"), preset="acx")
    assert [report.faults for report in result.acx] == [[]] * 5


def test_a_pause_as_long_as_the_chapter_gap_is_not_taken_for_it(engine, ending_with):
    before, after = (render(ending_with(line), format="wav")[0] for line in ("", "{pause: 2.5s}"))
    assert after.audio_seconds - before.audio_seconds == pytest.approx(0.5, abs=0.01)


def test_an_output_that_ends_in_a_slash_is_a_folder(engine, book, tmp_path):
    assert render(book, output="new/")[0].output == tmp_path / "new" / "tale.m4b"


def test_a_cover_in_16_bits_of_grey_keeps_its_shade(engine, book, tmp_path):
    Image.new("I;16", (40, 40), 100 * 256).save(cover := tmp_path / "grey.png")
    (result,) = render(book, tags={"cover": cover})
    shown = Image.open(io.BytesIO(mutagen.File(result.output).tags["covr"][0]))
    assert shown.getpixel((20, 20)) == pytest.approx((100, 100, 100), abs=2)


def test_a_refused_pronunciation_leaves_the_credits_spoken(engine, book):
    render(book, preset="acx")
    with pytest.raises(zbook.UsageError, match="No chunk"):
        zbook.pronounce("zebra", "zeebra")
    assert [(job.done, job.chunks) for job in zbook.status()] == [(8, 8)]
