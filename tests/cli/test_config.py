"""The user's own defaults, in `config.toml`."""

from pathlib import Path

import pytest

from zbook import engines

AMY, JOHN = "piper:en_US-amy-medium", "piper:en_US-john-medium"


@pytest.fixture
def config(zbook_home, engine, story):
    def write(text, encoding="utf-8"):
        zbook_home.mkdir(exist_ok=True)
        (zbook_home / "config.toml").write_bytes(text.encode(encoding))

    return write


@pytest.fixture
def voice(cli, engine):
    """Render a book, and return the name of the voice that spoke, if any did."""

    def render(*arguments):
        engine.requests.clear()
        cli("render", *arguments)
        return next((f"piper:{request.voice.name}" for request in engine.requests), None)

    return render


def test_the_command_overrules_the_job_and_the_job_the_file(config, voice):
    config(f'voice = "{JOHN}"\nformat = "wav"')
    assert voice("story.txt") == JOHN
    config(f'voice = "{AMY}"\nformat = "flac"\nseed = 4')
    assert voice("story.txt") is None
    assert [path.name for path in Path().glob("story.*") if path.suffix != ".txt"] == ["story.wav"]
    assert voice("story.txt", "--voice", AMY) == AMY


@pytest.mark.parametrize("back", [["--reset"], ["--forget", "voice"]])
def test_an_option_that_is_taken_back_comes_from_the_file(config, voice, back):
    config(f'format = "wav"\n[voices]\nen = "{AMY}"')
    assert voice("story.txt", "--voice", JOHN) == JOHN
    assert voice("story.txt", *back) == AMY
    assert voice("story.txt") is None


def test_each_language_has_its_voice(config, voice):
    german = "piper:de_DE-thorsten-low"
    config(f'format = "wav"\nvoice = "{JOHN}"\n[voices]\nde = "{german}"\nen-GB = "{AMY}"')
    for language, expected in ("de-AT", german), ("en-GB", AMY), ("en", JOHN):
        Path(f"{language}.txt").write_text(f"{language} " * 3)
        assert voice(f"{language}.txt", "--language", language) == expected


def test_paths_start_at_the_files_folder_and_the_output_is_a_folder(
    config, cli, engine, zbook_home
):
    config('lexicon = "names.txt"\noutput = "../audio"\nformat = "wav"')
    (zbook_home / "names.txt").write_text("Ann = Anna")
    cli("render", "story.txt")
    assert engine.attempts("Anna went") and Path("audio/story.wav").exists()
    Path("other.txt").write_text("The boat left at noon.")
    cli("render", "other.txt", "--split")
    assert list(Path("audio/other").glob("*.wav"))


@pytest.mark.parametrize("text", ['format = "mp3"\nbitrate = 96', 'preset = "acx"', "split = true"])
def test_a_named_file_overrules_the_defaults_that_do_not_fit_it(config, cli, text):
    config(text)
    cli("render", "story.txt", "-o", "out.wav")
    assert Path("out.wav").is_file()


@pytest.mark.parametrize("given", [None, "kokoro-model"])
def test_the_model_folder_is_for_zonos2_unless_the_command_names_one(
    config, cli, engine, monkeypatch, tiny_model, given
):
    opened = set()
    monkeypatch.setattr(engines, "open_engine", lambda _, o: opened.add(o.model_dir) or engine)
    config(f'model-dir = "{tiny_model}"\nformat = "wav"')
    options = ["--model-dir", given] if given else []
    cli("render", "story.txt", "--voice", "kokoro:af_heart", *options)
    assert opened == {given and str(Path(given).absolute())}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_file_is_read_as_editors_save_it(config, cli_json, encoding, newline):
    config(f'# Mine{newline}author = "Émile Zola"{newline}', encoding)
    assert cli_json("plan", "story.txt")["author"] == "Émile Zola"


@pytest.mark.parametrize(
    "text", ["", "\n", "# Nothing yet", "chars-per-sec = 9", "chars_per_second = 9", "Seed = 1"]
)
def test_an_empty_file_and_each_spelling_of_a_name_are_accepted(config, cli, text):
    config(text)
    cli("plan", "story.txt")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("voice = alice", 'voice = "alice"'),
        ("voice = “alice”", 'voice = "alice"'),
        ("voice: alice", 'voice = "alice"'),
        ("seed =\N{NO-BREAK SPACE}1", "no-break space"),
        ('voise = "alice"', "Did you mean voice?"),
        ('speed = "fast"', "a number"),
        ("speed = 9", "0.5"),
        ("speed = nan", "0.5"),
        ("seed = 1.5", "a whole number"),
        ('split = "yes"', "true or false"),
        ("no-check = true", "check = false"),
        ('format = "ogg3"', "ogg3"),
        ('quant = "int5"', "int5"),
        ('keep = "nootes"', "nootes"),
        ('title = "Mine"', "same"),
        ('chapters = "1-3"', "not an option"),
        ('output = "book.m4b"', "folder"),
        ('lexicon = "gone.txt"', "gone.txt"),
        ('lexicon = ""', "empty"),
        ('voice = ""', "empty"),
        ("[defaults]\nseed = 1", "[voices]"),
        ('[voice]\nen = "alice"', "[voices]"),
        ('voices = "alice"', "[voices]"),
        ("server-fields = {speed = 1}", "JSON"),
        ("AUTHOR = 'Anon'", "line 2"),
    ],
)
def test_a_mistake_is_named_by_its_line(config, cli, text, advice):
    config(f'# voice = "alice"\nauthor = "A voice = speed"\n{text}\n')
    line = cli("render", "story.txt", status=1).stderr.splitlines()[-1]
    assert "config.toml, line 3: " in line and advice in line


@pytest.mark.parametrize(
    ("text", "advice"),
    [("speed = 1.2", "above [voices]"), ("de = 3", "text in quotes"), ('klingon = "a"', "klingon")],
)
def test_a_mistake_among_the_voices_is_named_by_its_line(config, cli, text, advice):
    config(f'speed = 1.1\n[voices]\nen = "{JOHN}"\n{text}\n')
    refusal = cli("plan", "story.txt", status=1).stderr
    assert "config.toml, line 4: " in refusal and advice in refusal


@pytest.mark.parametrize("text", ['\nvoice = "alise"', '[voices]\nen = "alise"'])
def test_a_voice_that_is_not_found_is_named_by_its_line(config, cli, text):
    config(text)
    refusal = cli("render", "story.txt", status=1).stderr
    assert "config.toml, line 2: " in refusal and "alise" in refusal
    cli("render", "story.txt", "--voice", JOHN, "-o", "out.wav")
