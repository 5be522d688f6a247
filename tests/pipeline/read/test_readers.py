import sys
from types import SimpleNamespace

import pytest

from zbook.errors import ZbookError
from zbook.pipeline.read import readers
from zbook.pipeline.read.blocks import Source, TextBlock
from zbook.pipeline.read.read_book import read_book
from zbook.pipeline.read.readers import Reader, choose_reader

ZIP = b"PK\x03\x04"


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [
        ("a.epub", b"<html>", "EPUB"),
        ("a.zip", ZIP, "EPUB"),
        ("a.md", ZIP, "EPUB"),
        ("a.md", b"<html>", "Markdown"),
        ("a.txt", b"<html>", "HTML"),
        ("a", b"<!DOCTYPE html>", "HTML"),
        ("a.HTM", b"Words.", "HTML"),
        ("a.story", b"Words.", "text"),
    ],
)
def test_a_reader_is_chosen_by_suffix_and_first_bytes(tmp_path, name, content, format):
    (tmp_path / name).write_bytes(content)
    assert choose_reader(tmp_path / name).name == format


@pytest.mark.parametrize(
    ("name", "content", "suffix", "is_text"),
    [
        ("a.docx", ZIP, ".docx", False),
        ("a.pdf", b"%PDF-1.7", ".pdf", False),
        ("a.epub", b"%PDF-1.7", ".pdf", False),
        ("a.rtf", rb"{\rtf1", ".rtf", True),
        ("a.fb2", b"<?xml version='1.0'?>", ".fb2", True),
    ],
)
def test_one_module_and_one_row_add_a_refused_format(
    tmp_path, monkeypatch, name, content, suffix, is_text
):
    (book := tmp_path / name).write_bytes(content)
    with pytest.raises(ZbookError, match=f"is {suffix[1:].upper()}, which zbook does not read"):
        read_book(book, "en")

    module = SimpleNamespace(read=lambda path, keep: Source([TextBlock("Ann went home.")]))
    monkeypatch.setitem(sys.modules, "zbook.pipeline.read.new", module)
    row = Reader("new", (suffix,), "new", is_text=is_text)
    monkeypatch.setattr(readers, "READERS", (*readers.READERS, row))
    assert read_book(book, "en").chapters[0].paragraphs[0].text == "Ann went home."
