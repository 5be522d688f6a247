import json
import os
import subprocess
import sys

import pytest

import zbook
from zbook.cli.display import print_json

TITLE = "Zoë и 海"
WITHOUT_UTF8 = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.fixture
def book(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "книга.md"
    path.write_text(f"---\ntitle: {TITLE}\nlanguage: en\n---\n\n# {TITLE}\n\n“Go home.”", "utf-8")
    return path


def run(environment, *arguments):
    command = [sys.executable, "-m", "zbook", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=False)


def test_json_is_readable(cli, book):
    assert TITLE in cli("plan", book, "--json").stdout


def test_json_holds_a_file_name_that_is_not_utf8(capsys):
    print_json(["é", os.fsdecode(b"\xe9")])
    assert json.loads(capsys.readouterr().out) == ["é", "\udce9"]


@pytest.mark.parametrize(
    "environment",
    [{"PYTHONIOENCODING": "ascii"}, {"PYTHONIOENCODING": "latin-1"}, {"LC_ALL": "C"}, WITHOUT_UTF8],
    ids=str,
)
def test_any_terminal_gets_its_answer(book, environment, engine):
    zbook.render(book, output="plain.wav")
    for arguments in ["plan", book, "--text"], ["status"]:
        done = run(environment, *arguments)
        assert (done.returncode, b"Zo" in done.stdout) == (0, True), done.stderr
    assert json.loads(run(environment, "plan", book, "--json").stdout)["title"] == TITLE


@pytest.mark.skipif(sys.platform == "darwin", reason="a Mac's file names are always UTF-8")
def test_a_title_that_cannot_name_a_file_gets_one_line(book):
    done = run(WITHOUT_UTF8, "render", book)
    assert done.returncode == 1
    assert b"Traceback" not in done.stderr
    assert b"UTF-8 locale" in done.stderr
