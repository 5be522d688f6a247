from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zbook.errors import UsageError, ZbookError
from zbook.pipeline.book import Metadata
from zbook.pipeline.export.target import Target, check_writable, choose_target, output_paths

BOOK = Metadata("../AC/DC: Why?", None, "en")


@pytest.mark.parametrize(
    ("out", "format", "split", "path", "chosen"),
    [
        (None, None, False, "AC DC Why.m4b", "m4b"),
        (None, "mp3", False, "AC DC Why.mp3", "mp3"),
        (None, None, True, "AC DC Why", "m4b"),
        ("a.MP3", None, False, "a.MP3", "mp3"),
        ("Vol. 2", "mp3", False, "Vol. 2.mp3", "mp3"),
        ("shelf", None, False, "shelf/AC DC Why.m4b", "m4b"),
        ("shelf", "mp3", True, "shelf", "mp3"),
    ],
)
def test_choose_target(tmp_path, monkeypatch, out, format, split, path, chosen):
    monkeypatch.chdir(tmp_path)
    Path("shelf").mkdir()
    target = choose_target(out and Path(out), format, split, BOOK)
    assert target == Target(Path.cwd() / path, chosen, split)


@pytest.mark.parametrize(
    ("out", "format", "split"),
    [("a.mp3", "m4b", False), ("a.epub", None, False), ("a.mp3", None, True), ("a", "x", False)],
)
def test_contradictions(out, format, split):
    with pytest.raises(UsageError):
        choose_target(Path(out), format, split, BOOK)


@given(st.lists(st.text() | st.sampled_from(["", "..", "CON", "a/b", "語" * 300]), max_size=12))
def test_chapter_names_are_safe_ordered_and_unique(titles):
    paths = output_paths(Target(Path("out"), "mp3", True), "T", list(enumerate(titles, 995)))[:-1]
    assert paths == sorted(set(paths))
    for path in paths:
        assert (path.parent, path.suffix) == (Path("out"), ".mp3")
        assert len(path.name.encode()) < 255
        assert not set(path.name) & set('\\:*?"<>|\0\n')


def test_check_writable_leaves_nothing_behind(tmp_path):
    check_writable([tmp_path / "new" / "folder" / "a.m4b"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["file/a.m4b", "folder", "new/" + "a" * 300 + ".m4b"])
def test_check_writable_refuses(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(ZbookError, match="Cannot write"):
        check_writable([tmp_path / name])
