"""Store how fast each voice speaks each language, as set by the user or learned from takes."""

import hashlib
import sqlite3
from dataclasses import dataclass

from zbook.engines.options import EngineOptions
from zbook.voices import pace
from zbook.voices.voice import Voice

# Shorter takes, such as headings, are mostly the silence at their edges.
_SHORTEST_SAMPLE_SECONDS = 5
_ENOUGH_SECONDS = 10


@dataclass(frozen=True)
class Pace:
    chars_per_second: float
    source: str
    """It is one of set, learned and default."""
    seconds: float = 0
    """It was learned from so much speech."""


def pace_key(voice: Voice, language: str, options: EngineOptions) -> str:
    """Return the key of a voice's pace. A cloned voice goes by its content, not its name."""
    if not voice.profile:
        return f"{voice.engine}:{voice.name} {pace.pace_language(language)}"
    who = hashlib.sha256(voice.profile).hexdigest()[:16]
    manner = f"{options.speaking_rate} {options.expressive}"
    return f"{voice.engine}:{who} {pace.pace_language(language)} {manner}"


def default_pace(language: str) -> Pace:
    return Pace(pace.chars_per_second(language), "default")


class Paces:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def known(self, key: str) -> Pace | None:
        query = "SELECT chars_per_second FROM set_paces WHERE pace = ?"
        if chosen := self._connection.execute(query, [key]).fetchone():
            return Pace(chosen[0], "set")
        query = "SELECT total(chars), total(seconds) FROM pace_samples WHERE pace = ?"
        chars, seconds = self._connection.execute(query, [key]).fetchone()
        if seconds < _ENOUGH_SECONDS or not 1 <= chars / seconds <= 100:
            return None
        return Pace(round(chars / seconds, 1), "learned", round(seconds, 1))

    def by_language(self, voices: list[Voice]) -> list[dict[str, float]]:
        """Return each voice's known paces by language, for speech with the default options."""
        query = "SELECT pace FROM pace_samples UNION SELECT pace FROM set_paces"
        keys = {key for (key,) in self._connection.execute(query)}
        languages = sorted({key.split(" ")[1] for key in keys})
        return [
            {
                language: known.chars_per_second
                for language in languages
                if (key := pace_key(voice, language, EngineOptions())) in keys
                if (known := self.known(key))
            }
            for voice in voices
        ]

    def learn(self, key: str, take: str, chars: int, seconds: float) -> None:
        if seconds >= _SHORTEST_SAMPLE_SECONDS:
            self._connection.execute(
                "INSERT OR IGNORE INTO pace_samples VALUES (?, ?, ?, ?)",
                [key, take, chars, seconds],
            )

    def samples(self, key: str) -> list[tuple[str, int, float]]:
        query = "SELECT take, chars, seconds FROM pace_samples WHERE pace = ?"
        return self._connection.execute(query, [key]).fetchall()

    def set(self, key: str, chars_per_second: float) -> None:
        query = "INSERT OR REPLACE INTO set_paces VALUES (?, ?)"
        self._connection.execute(query, [key, chars_per_second])

    def forget(self, key: str) -> None:
        self._connection.execute("DELETE FROM set_paces WHERE pace = ?", [key])
        self._connection.execute("DELETE FROM pace_samples WHERE pace = ?", [key])
