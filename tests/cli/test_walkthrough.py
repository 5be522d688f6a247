"""Run the commands of docs/walkthrough.md, as they stand on the page."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from click.testing import CliRunner

import zbook
from zbook.cli import main

ROOT = Path(__file__).parents[2]


def lines_of_the_page():
    page = (ROOT / "docs/walkthrough.md").read_text(encoding="utf-8")
    return "".join(re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)).splitlines()


def interrupted(render):
    """Wrap `render` so that Ctrl-C comes as soon as a whole book is under way."""

    def stop(now):
        if now.done:
            raise KeyboardInterrupt

    def wrapped(*books, progress, **options):
        return render(*books, progress=progress if options["sample"] else stop, **options)

    return wrapped


def expected_status(arguments):
    """Random weights speak noise, so `doctor` finds fault and the chunks are flagged."""
    if arguments[0] == "render" and "--sample" not in arguments:
        return 130
    if arguments[0] in ("render", "resume", "retake", "undo", "export"):
        return 3
    return 1 if arguments[0] == "doctor" else 0


def test_the_walkthrough_ends_in_a_corrected_audiobook(
    tmp_path, zbook_home, tiny_model, golden, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(zbook, "render", interrupted(zbook.render))
    # A book in which every take fails would otherwise be given up.
    monkeypatch.setattr("zbook.jobs.speak.checks._ENOUGH_TO_STOP", 1000)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy(golden / "clip_24k.wav", "clip.wav")
    zbook_home.mkdir()
    (zbook_home / "config.toml").write_text(
        f"model-dir = '{tiny_model}'\nmax-new-tokens = 16\nbatch = 16\n"
    )

    printed = {}
    for line in lines_of_the_page():
        program, *arguments = shlex.split(line, comments=True)
        if program != "zbook":
            subprocess.run(line, shell=True, check=True)
            continue
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == expected_status(arguments), f"{line}\n{result.output}"
        printed[" ".join(arguments)] = result.output

    assert "Nora kept the ferry" in printed["plan book.epub --text"]
    assert "Nor-uh kept the ferry" in printed["plan book.epub --lexicon lexicon.txt --text"]
    assert "alice" in printed["voices list"]
    assert "ten-hour book" in printed["doctor --voice alice"]
    assert "unfinished" in printed["status"]
    assert "Nora kept the ferry" in printed["review"]
    assert "autumn" in printed["corrections"] and "ores" in printed["corrections"]

    (job,) = zbook.status()
    assert (job.state, job.flagged) == ("done", job.chunks - 1)
    assert len(zbook.corrections()) == 1
    for name in "alice.zonos", "The Night Ferry (sample).m4b", "The Night Ferry.m4b", "ferry.mp3":
        assert Path(name).stat().st_size
    assert len(list(Path("chapters").glob("*.opus"))) == 3
