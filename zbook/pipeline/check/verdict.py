"""Holds the result of checking a take."""

from dataclasses import dataclass

from zbook.audio import Mark

UNFOLLOWED = "not understood"
"""The fault of a take that holds about the right amount of speech, of which little matches.

In one take it means garbled speech. In nearly all takes, it means that Whisper cannot follow.
"""


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    """What is wrong, in a few words for people. None if the take passed."""
    damage: float = 0
    """About the share of the text that a listener loses, from 0 to 1. It ranks failed takes."""
    heard: str | None = None
    words: tuple[Mark, ...] = ()
    """The start of each word of the spoken text that was recognised."""


NO_AUDIO = Verdict("no audio", damage=1)
