import pytest


@pytest.fixture
def write_book(tmp_path):
    """A text file with one chapter, and so one chunk, for each sentence."""

    def write(name, *sentences):
        path = tmp_path / f"{name}.txt"
        path.write_text(
            "".join(f"Chapter {n}\n\n{text}\n\n" for n, text in enumerate(sentences, 1)),
            encoding="utf-8",
        )
        return path

    return write


@pytest.fixture
def book(write_book):
    return write_book(
        "tale", "The apple fell from the tree.", "The boat left at noon.", "The cat stayed home."
    )
