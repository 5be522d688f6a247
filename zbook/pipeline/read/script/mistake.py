"""Defines the error that names a mistake in a script by its line."""


class Mistake(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")


def quoted(text: str) -> str:
    short = " ".join(text[:200].split())
    return f"`{short[:40]}…`" if len(short) > 40 else f"`{short}`"
