"""A job keeps each option until it is given again."""

import shutil
from pathlib import Path

import pytest
from mutagen.flac import FLAC

import zbook
from zbook import engines

AMY, JOHN = "piper:en_US-amy-medium", "piper:en_US-john-medium"


@pytest.fixture(autouse=True)
def _tones(engine, story):
    pass


@pytest.fixture
def render(cli_json):
    """Render the story, and return its result."""
    return lambda *options: cli_json("render", "story.txt", *options)[0]


def relative(path):
    return str(Path(path).relative_to(Path.cwd()))


def said(engine):
    """Return what was spoken since the last call."""
    text = " ".join(request.text for request in engine.requests)
    engine.requests.clear()
    return text


@pytest.mark.parametrize(
    "option",
    [
        ("--voice", JOHN),
        ("--dialogue-voice", JOHN),
        ("--lexicon", "names.txt"),
        ("--author", "Anon"),
        ("--seed", "7"),
        ("--speed", "1.5"),
        ("--paragraph-gap-ms", "50"),
        ("--max-seconds", "3.0"),
        ("--keep", "all"),
        ("--no-check",),
    ],
    ids=lambda option: option[0],
)
def test_an_option_that_is_left_out_is_kept_and_named_in_one_line(cli, engine, story, option):
    story.write_text(f'{story.read_text()}\n\n"Good night," said Ann.')
    Path("names.txt").write_text("Ann = Anna")
    cli("render", story, "-o", "out.wav", *option)
    before = Path("out.wav").read_bytes()
    said(engine)
    (line,) = [line for line in cli("render", story).stderr.splitlines() if "Kept" in line]
    assert " ".join(option) in line and "--output out.wav" in line
    assert not said(engine)
    assert Path("out.wav").read_bytes() == before
    assert not list(Path().glob("*.m4b"))


def test_a_shelf_keeps_each_books_options(cli, engine, story):
    Path("shelf").mkdir()
    story.rename("shelf/story.txt")
    Path("shelf/other.txt").write_text("Ann rowed across the bay.")
    Path("names.txt").write_text("Ann = Anna")
    options = "--lexicon", "names.txt", "--author", "Anon", "--voice", JOHN, "--format", "wav"
    cli("render", "shelf", "-o", "library", *options)
    before = {path: path.read_bytes() for path in Path().rglob("*.wav")}
    said(engine)
    for output in ("-o", "library"), ():
        assert "keep earlier options: 2" in cli("render", "shelf", *output).stderr
        assert {path: path.read_bytes() for path in Path().rglob("*.wav")} == before
    assert not said(engine) and not list(Path().rglob("*.m4b"))


def test_the_output_is_kept_from_another_folder(cli_json, render, story, monkeypatch):
    first = render("--format", "wav")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli_json("render", story)[0]["output"] == first["output"]


def test_an_option_that_is_given_again_changes_alone(render):
    render("-o", "out.flac", "--author", "Anon", "--title", "First")
    render("--title", "Second")
    assert (FLAC("out.flac")["title"], FLAC("out.flac")["artist"]) == (["Second"], ["Anon"])


def test_reset_starts_from_the_defaults(render, engine):
    render("-o", "out.wav", "--voice", JOHN, "--title", "First")
    said(engine)
    assert relative(render("--reset")["output"]) == "story.m4b"
    assert "john" not in engine.requests[0].voice.name
    assert Path("out.wav").exists()
    assert relative(render()["output"]) == "story.m4b"


@pytest.mark.parametrize("name", ["lexicon", "--lexicon", "seed,lexicon"])
def test_one_option_is_taken_back(render, engine, name):
    Path("names.txt").write_text("Ann = Anna")
    render("-o", "out.flac", "--lexicon", "names.txt", "--author", "Anon")
    said(engine)
    render("--forget", name)
    assert "Ann went" in said(engine)
    assert FLAC("out.flac")["artist"] == ["Anon"]


def test_a_misspelt_option_to_forget_is_refused(cli):
    refusal = cli("render", "story.txt", "--forget", "lexikon", status=2).stderr
    assert "Did you mean lexicon?" in refusal


def test_a_default_value_replaces_a_kept_one(render):
    plain = render("-o", "out.wav")["audio_seconds"]
    assert render("--speed", "2", "--seed", "3")["audio_seconds"] < plain
    assert render("--speed", "1", "--seed", "0")["audio_seconds"] == plain


def test_a_lexicon_is_read_afresh_and_its_copy_serves_when_it_is_gone(render, engine, story):
    Path("names.txt").write_text("Ann = Anna")
    render("-o", "out.wav", "--lexicon", "names.txt")
    Path("names.txt").write_text("Ann = Annie\nZed = Zedekiah")
    render()
    assert "Annie went" in said(engine)
    Path("names.txt").unlink()
    assert render()["rendered"] == 0
    story.write_text(f"{story.read_text()}\n\nZed went home.")
    render()
    assert "Zedekiah went" in said(engine)


def test_a_lexicon_that_is_named_again_must_exist(cli, render):
    Path("names.txt").write_text("Ann = Anna")
    render("-o", "out.wav", "--lexicon", "names.txt")
    Path("names.txt").unlink()
    assert "names.txt" in cli("render", "story.txt", "--lexicon", "names.txt", status=1).stderr


def test_a_script_is_read_afresh_and_its_copy_serves_when_it_is_gone(cli, cli_json, engine):
    cli("plan", "story.txt", "--script", "script.md")
    cli("render", "script.md", "-o", "out.wav")
    Path("script.md").write_text(Path("script.md").read_text().replace("Bob", "Robert"))
    cli("render", "script.md")
    assert "Robert went" in said(engine)
    Path("script.md").unlink()
    assert cli_json("render", "script.md")[0]["rendered"] == 0
    cli("render", "script.md", "--voice", JOHN)
    assert "Robert went" in said(engine)


@pytest.mark.parametrize("option", ["--voice", "--dialogue-voice"])
def test_a_cloned_voice_is_kept_after_its_file_is_gone(
    render, engine, story, tiny_model, golden, option
):
    story.write_text('"Good night," said Ann.')
    shutil.copy(golden / "alice.zonos", "alice.zonos")
    render("-o", "out.wav", option, "alice.zonos", "--model-dir", tiny_model, "--no-listen")
    voices = {request.voice for request in engine.requests}
    assert render()["rendered"] == 0
    Path("alice.zonos").unlink()
    said(engine)
    render("--seed", "1")
    assert {request.voice for request in engine.requests} == voices


def test_a_kept_model_folder_is_not_given_to_another_engine(
    render, engine, tiny_model, golden, monkeypatch
):
    opened = []
    monkeypatch.setattr(
        engines, "open_engine", lambda name, o: opened.append((name, o.model_dir)) or engine
    )
    shutil.copy(golden / "alice.zonos", "alice.zonos")
    render("-o", "out.wav", "--voice", "alice.zonos", "--model-dir", tiny_model, "--no-listen")
    render("--voice", "kokoro:af_heart")
    render("--seed", "1")
    render("--voice", "alice.zonos", "--seed", "2")
    assert set(opened) == {("zonos2", str(tiny_model)), ("kokoro", None)}


@pytest.mark.parametrize(
    ("steps", "files"),
    [
        (["--format flac"], "out.flac"),
        (["--format FLAC", ""], "out.flac"),
        (["--format flac", "--forget format"], "out.m4b"),
        (["-o new.flac", ""], "new.flac"),
        (["-o new"], "new.wav"),
        (["--split", ""], "out/*.wav"),
        (["--split", "--format flac"], "out/*.flac"),
        (["--split", "-o one.flac", ""], "one.flac"),
        (["--split", "--no-split", ""], "out/story.wav"),
        (["--split", "--forget split"], "out/story.wav"),
        (["--format mp3 --bitrate 64", "--format flac"], "out.flac"),
        (["--format mp3 --bitrate 64", "--forget format"], "out.m4b"),
        (["--loudness -20", "--preset acx", ""], "out/*.mp3"),
        (["--preset acx", "--format flac"], "out/story.flac"),
        (["--preset acx", "-o one.wav"], "one.wav"),
        (["--preset acx", "--no-split"], "out/story.m4b"),
        (["--preset acx", "--forget preset"], "out/story.m4b"),
        (["--forget output"], "story.wav"),
        (["--chapters 1", ""], "out.wav"),
        (["--chapters 1 --split", ""], "out.wav"),
    ],
    ids=str,
)
def test_a_kept_output_follows_its_form(cli, render, steps, files):
    render("-o", "out.wav")
    for options in steps:
        result = render(*options.split())
    assert Path(relative(result["files"][0])).full_match(files)
    assert Path("out.wav").exists()
    assert zbook.status()[0].state == "done"


def test_chapters_select_for_one_command_and_never_shrink_a_file(cli, cli_json, render):
    whole = render("-o", "out.wav")
    before = Path("out.wav").read_bytes()
    assert relative(render("--chapters", "2")["output"]) == "out (chapters 2).wav"
    refusal = cli("render", "story.txt", "--chapters", "1", "-o", "out.wav", status=1).stderr
    assert "--force" in refusal
    assert Path("out.wav").read_bytes() == before
    assert render("--chapters", "1", "-o", "out.wav", "--force")["chunks"] < whole["chunks"]
    assert cli_json("export", "-o", "all.wav")[0]["chunks"] == whole["chunks"]
    assert render()["chunks"] == whole["chunks"]
    assert Path("out.wav").read_bytes() == before


def test_export_writes_every_chapter_that_has_been_spoken(cli_json, render):
    chunks = sum(render("--chapters", n, "--format", "wav")["chunks"] for n in "12")
    assert cli_json("export", "-o", "all.wav")[0]["chunks"] == chunks


def test_chunk_numbers_count_through_the_whole_book(render):
    first = len(zbook.plan("story.txt").chapters[0].chunks)
    render("--chapters", "2", "--format", "wav")
    assert zbook.review(everything=True)[0].chunk == first + 1


def test_plan_and_a_sample_use_kept_options_and_keep_none(cli, cli_json, render):
    Path("names.txt").write_text("Ann = Anna")
    render("-o", "out.wav", "--lexicon", "names.txt")
    before = Path("out.wav").read_bytes()
    assert "Anna went" in cli("plan", "story.txt", "--json").stdout
    assert "Anna went" not in cli("plan", "story.txt", "--json", "--reset").stdout
    assert relative(render("--sample", "--voice", AMY)["output"]) == "story (sample).wav"
    assert render()["rendered"] == 0
    assert Path("out.wav").read_bytes() == before
