"""Limits the size and the nesting of a book. Real books stay far below these limits."""

LARGEST_TEXT_MB = 50
LARGEST_UNPACKED_MB = 4000
MOST_ENTRIES = 50_000
DEEPEST_MARKUP = 2000
DEEPEST_MARKDOWN = 40


class OverLimit(Exception):
    """The book is over a limit, which the message names in a clause such as "it holds over…"."""


def check_text_size(size: int) -> None:
    if size > LARGEST_TEXT_MB * 10**6:
        raise OverLimit(f"its text and markup come to over {LARGEST_TEXT_MB} MB")
