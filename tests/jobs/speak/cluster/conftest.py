import pytest


@pytest.fixture
def chunked_book(tmp_path):
    """The arguments that render a book of so many different chunks to a lossless file."""

    def write(chunks, word="Bell"):
        lines = (f"{word} {n} rang out over the water." for n in range(chunks))
        path = tmp_path / f"{word}.txt"
        path.write_text("\n\n".join(lines))
        return path, "--language", "en", "--max-seconds", 3, "-o", path.with_suffix(".wav")

    return write
