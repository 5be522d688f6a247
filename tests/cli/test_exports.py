import json

import mutagen
import pytest


@pytest.mark.parametrize("format", ["m4b", "mp3", "opus", "flac", "wav"])
def test_awkward_titles_stay_exact(cli, cli_json, shared, chapters_of, format, engine):
    book = shared / "cases" / "awkward-titles.epub"
    planned = cli_json("plan", book)
    (result,) = cli_json("render", book, "--format", format)
    titles = [title for title, _, _ in chapters_of(result["output"])]
    assert titles == [chapter["title"] for chapter in planned["chapters"]]
    assert repr(planned["title"])[1:-1] in repr(dict(mutagen.File(result["output"]).tags))


def test_export_options(cli, cli_json, story, tmp_path, engine):
    cli("render", story, "--language", "en", "--series", "Tales", "--series-part", "2")
    options = ["--bitrate", "96k", "--subtitles", "vtt", "--narrator", "Nora", "--language", "de"]
    cli("export", "-o", "a.mp3", "--speed", "1.1", "--loudness", "-20", *options)
    written = mutagen.File(tmp_path / "a.mp3")
    assert (written.info.bitrate, written["TCOM"]) == (pytest.approx(96_000, abs=99), "Nora")
    assert "Ann went home." in (tmp_path / "a.vtt").read_text()
    done = cli("export", "-o", "acx", "--preset", "acx", "--json")
    assert done.stderr.count("pass  ") == len(json.loads(done.stdout)[0]["acx"]) == 4
    cli("export", "-o", "a.mp3", "--bitrate", "lots", status=2)
