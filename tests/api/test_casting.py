from functools import partial

import mutagen
import pytest

import zbook
from zbook.engines.table import SPECS

render = partial(zbook.render, language="en")
ANN, BOB, CY, DEE = (f"piper:en_US-{name}-medium" for name in ("ann", "bob", "cy", "dee"))


@pytest.fixture
def script(write_book, tmp_path):
    book = write_book(
        "tale",
        "The door opened. “Who is there at this hour?” she asked of the dark.",
        "A letter lay on the mat, and this is what it said.",
        "“It is only the wind,” he said at last.",
    )
    zbook.plan(book, language="en", script=(path := tmp_path / "tale.md"))
    text = path.read_text()
    path.write_text(text.replace("# Chapter 2\n", f"# Chapter 2 {{voice: {CY}}}\n"))
    return path


def voices_of(requests):
    return {f"piper:{request.voice.name}" for request in requests}


def test_recasting_one_voice_speaks_only_its_chunks(engine, script):
    cast = {"voice": ANN, "dialogue_voice": BOB}
    (first,) = render(script, **cast)
    assert voices_of(engine.attempts("Who is there") + engine.attempts("the wind")) == {BOB}
    assert voices_of(engine.attempts("she asked")) == {ANN}
    assert voices_of(engine.attempts("letter")) == {CY}
    assert len(mutagen.File(first.output).chapters) == 3
    for role in cast:
        before = [r.text for r in engine.requests if voices_of([r]) == {cast[role]}]
        spoken, cast[role] = len(engine.requests), f"{DEE}_{role}"
        (again,) = render(script, **cast)
        assert sorted(request.text for request in engine.requests[spoken:]) == sorted(before)
        assert again.chunks == first.chunks


def test_a_cast_survives_a_stop_a_retake_and_a_clean(engine, script):
    def stop():
        raise KeyboardInterrupt

    engine.after_take = stop
    with pytest.raises(zbook.Interrupted):
        render(script, voice=ANN, dialogue_voice=BOB)
    engine.after_take = None
    script.unlink()
    zbook.resume()
    (line,) = [c.chunk for c in zbook.review(everything=True) if "the wind" in c.text]
    zbook.retake([line], text="It is only the rain.")
    assert voices_of(engine.attempts("the rain")) == {BOB}
    assert not [space for space in zbook.clean() if space.kind == "takes" and space.freed]
    assert zbook.export(output="a.wav")[0].flagged == 0


def test_a_pause_in_a_script_is_heard(engine, script):
    (plain,) = render(script, gaps={"paragraph_ms": 0})
    script.write_text(script.read_text().replace(", and this", ".\n\n{pause: 9s}\n\nThis"))
    (paused,) = render(script, gaps={"paragraph_ms": 0})
    assert paused.audio_seconds == pytest.approx(plain.audio_seconds + 9, abs=1)


def test_a_script_with_edits_is_not_replaced(script):
    with pytest.raises(zbook.ZbookError, match="your edits"):
        zbook.plan(script.with_suffix(".txt"), language="en", script=script)
    assert CY in script.read_text()


def test_planning_keeps_to_what_an_engine_declares(engine, write_book):
    book = write_book("long", " ".join(["The boat left the quay at noon that day."] * 40))
    (chapter,) = zbook.plan(book, voice="maya2:Ahana", language="en", max_seconds=600).chapters
    assert 20 < max(chunk.seconds for chunk in chapter.chunks) <= SPECS["maya2"].max_seconds
    with pytest.raises(zbook.UsageError, match="does not speak 'de', only en"):
        zbook.render(book, voice="kitten:Bella", language="de")


def test_a_sample_is_half_a_minute_of_the_story_and_makes_no_job(engine, write_book):
    lines = [f"Then number {n} walked down to the river and back." for n in range(60)]
    lines[30] = "“Is anyone coming with me today?” asked the boy."
    book = write_book("tale", "A short preface.", "\n\n".join(lines), "\n\n".join(lines[:25]))
    (result,) = render(book, sample=True, voice=ANN, dialogue_voice=BOB)
    assert result.output.name == "tale (sample).m4b"
    assert result.audio_seconds == pytest.approx(30, abs=7)
    assert voices_of(engine.requests) == {ANN, BOB}
    assert zbook.status() == engine.attempts("preface") == []


def test_voices_are_listed_with_their_learned_pace(engine, write_book):
    engine.chars_per_second = 12
    render(write_book("a", "The boat left the quay at noon, and nobody saw it go. " * 4))
    first, *others = zbook.list_voices()
    assert (first.engine, first.language, first.paces) == ("piper", "en", {"en": 12})
    assert not any(voice.paces for voice in others)


def test_engines_and_sample_rates_share_a_book(write_book, tiny_model, golden):
    book = write_book("a", "“Come in, all of you,” said Ann to them.")
    options = zbook.EngineOptions(model_dir=str(tiny_model), max_new_tokens=30)
    voice = golden / "alice.zonos"
    output = book.with_suffix(".flac")
    (result,) = render(book, dialogue_voice=voice, options=options, check=False, output=output)
    assert (result.rendered, mutagen.File(output).info.sample_rate) == (3, 44100)


def test_a_hopeless_voice_does_not_stop_the_cast_of_the_next_book(engine, write_book):
    prose = " ".join(f"The boat left quay {n} at noon that day." for n in range(120))
    calls = [
        f"“Go north by road {n}, and do not stop until you see the sea, or the hills behind it!”"
        for n in range(14)
    ]
    engine.faults["north"] = ["silent"] * 1000
    books = [
        write_book("bad", "A cart stood by.", *calls),
        write_book("good", f"“Come in!” {prose}"),
    ]
    with pytest.raises(zbook.Unfinished, match="Stopped early on bad") as failure:
        render(books, dialogue_voice="kitten:Bella")
    assert [result.output.name for result in failure.value.results] == ["good.m4b"]
    assert not engine.attempts("cart")


def test_a_sample_runs_on_through_short_chapters(engine, write_book):
    book = write_book("poems", *(f"The boat left quay {n} at noon." for n in range(10, 30)))
    (result,) = render(book, sample=True)
    assert result.audio_seconds > 20
    with pytest.raises(zbook.UsageError, match="max-seconds"):
        render(book, sample=True, max_seconds=9999)


@pytest.mark.parametrize(("kind", "kbps"), [({"format": "mp3"}, 32), ({"preset": "acx"}, 320)])
def test_a_sample_has_the_bit_rate_of_the_book(engine, script, kind, kbps):
    (result,) = render(script, sample=True, bitrate=kbps, **kind)
    assert mutagen.File(result.output).info.bitrate == pytest.approx(1000 * kbps, rel=0.02)


@pytest.fixture
def opened(engine, monkeypatch):
    """The options that each engine was opened with."""
    opened = {}
    monkeypatch.setattr(
        zbook.engines, "open_engine", lambda name, options: opened.update({name: options}) or engine
    )
    return opened


def test_a_voice_of_other_chapters_keeps_its_model_dir(opened, script, tiny_model, golden):
    script.with_name("cy.zonos").write_bytes((golden / "alice.zonos").read_bytes())
    script.write_text(script.read_text().replace(CY, "cy.zonos"))
    options = zbook.EngineOptions(model_dir=str(tiny_model))
    render(script, voice="kokoro:af_heart", chapters="1", options=options)
    assert opened["kokoro"].model_dir is None


def test_a_dialogue_voice_with_no_line_keeps_its_model_dir(
    opened, write_book, tiny_model, golden, caplog
):
    render(
        write_book("quiet", "Nobody spoke all day."),
        voice="kokoro:af_heart",
        dialogue_voice=golden / "alice.zonos",
        options=zbook.EngineOptions(model_dir=str(tiny_model)),
    )
    assert opened["kokoro"].model_dir is None
    assert "No quoted speech" in caplog.text


def test_a_script_written_elsewhere_still_finds_its_voice_files(engine, script, golden):
    (voice := script.with_name("cy.zonos")).write_bytes((golden / "alice.zonos").read_bytes())
    script.write_text(script.read_text().replace(CY, voice.name))
    zbook.plan(script, script=(copy := script.parent / "elsewhere" / "tale.md"))
    assert zbook.plan(copy).chapters[1].chunks[0].voice == str(voice)
