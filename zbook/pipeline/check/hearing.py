"""Transcribes one take, and then again in short pieces wherever it seems wrong."""

from collections.abc import Callable

from zbook.audio import Audio, Mark, resample
from zbook.pipeline.check.compare import EXTRA_SOUND, Comparison, Finding
from zbook.pipeline.check.levels import PER_SECOND, cut_at_pauses, levels, next_pause, voiced
from zbook.pipeline.check.verdict import UNFOLLOWED, Verdict
from zbook.pipeline.check.whisper import RATE, WINDOW_SECONDS
from zbook.pipeline.check.words import Heard, timed_words, words_of
from zbook.voices.pace import primary_language

Hear = Callable[[Audio, float, float, int], list[Heard]]

_LATER_LOOK_SECONDS = (12, 4)
_LATER_LOOK_BEAMS = 3
_NEARBY_SECONDS = 1.5
_FEWEST_LETTERS = 16
# Kanji against kana, and Thai, differ in letters even where the sound is the same.
_LENIENCY = {"ja": 2.0, "th": 2.0}


class Hearing:
    def __init__(self, hear: Hear, audio: Audio, spoken: str, language: str) -> None:
        self._hear, self._language = hear, language
        self._audio = resample(audio, RATE)
        self._levels = levels(self._audio)
        self._text = words_of(spoken, language)
        self._letters = sum(len(word.sound) for word in self._text)
        self._leniency = _LENIENCY.get(primary_language(language), 1.0)
        self._pieces = {
            piece: hear(self._audio, *piece, 1)
            for piece in cut_at_pauses(self._levels, 0, self._audio.seconds, WINDOW_SECONDS)
        }

    def verdict(self) -> Verdict:
        comparison = self._compare()
        found = self._findings(comparison)
        for longest in _LATER_LOOK_SECONDS:
            if not found:
                break
            suspected = found
            self._hear_again(suspected, longest)
            comparison = self._compare()
            found = [
                finding
                for finding in self._findings(comparison)
                if any(_is_near(finding, other.start, other.end) for other in suspected)
            ]
        heard = "".join(word.text for word in self._heard).strip()
        if not found:
            return Verdict(None, 0, heard, self._marks(comparison))
        worst = max(found, key=lambda finding: (finding.fault != EXTRA_SOUND, finding.letters))
        damage = min(1, sum(finding.letters for finding in found) / self._letters)
        if worst.fault == UNFOLLOWED:
            damage = 1
        return Verdict(worst.fault, damage, heard, self._marks(comparison))

    @property
    def _heard(self) -> list[Heard]:
        return [word for piece in sorted(self._pieces) for word in self._pieces[piece]]

    def _compare(self) -> Comparison:
        return Comparison(
            self._text, timed_words(self._heard, self._language), voiced(self._levels)
        )

    def _findings(self, comparison: Comparison) -> list[Finding]:
        # With no sentence around them, Whisper mishears a word or two beyond recognition.
        if len(self._text) <= 2 or self._letters < _FEWEST_LETTERS:
            return []
        if comparison.is_unfollowed(self._leniency):
            return [Finding(UNFOLLOWED, self._letters, 0, self._audio.seconds)]
        return comparison.findings(self._leniency)

    def _hear_again(self, suspected: list[Finding], longest: float) -> None:
        """Transcribe the audio near suspected faults in shorter pieces, to rule out mishearing."""
        for window in list(self._pieces):
            if any(_is_near(finding, *window) for finding in suspected):
                del self._pieces[window]
                # Even a short window is cut, or this look would be the last one again.
                size = min(longest, max(1.5, 0.75 * (window[1] - window[0])))
                for piece in cut_at_pauses(self._levels, *window, size):
                    self._pieces[piece] = self._hear_to_the_end(*piece)

    def _hear_to_the_end(self, start: float, end: float) -> list[Heard]:
        """Transcribe `start` to `end`, then any speech left over, as Whisper may stop early."""
        heard = self._hear(self._audio, start, end, _LATER_LOOK_BEAMS)
        rest = next_pause(self._levels, heard[-1].seconds, end) if heard else None
        if rest is None:
            return heard
        return heard + self._hear(self._audio, rest, end, _LATER_LOOK_BEAMS)

    def _marks(self, comparison: Comparison) -> tuple[Mark, ...]:
        """Return when each word's sound starts. Whisper's times include the pause before it."""
        speech = voiced(self._levels)
        marks: dict[int, int] = {}
        for word, heard in comparison.matches:
            frame = round(heard.seconds * PER_SECOND)
            ahead = speech[frame:]
            marks.setdefault(word.offset, (frame + int(ahead.argmax() if len(ahead) else 0)))
        return tuple(Mark(offset, frame / PER_SECOND) for offset, frame in marks.items())


def _is_near(finding: Finding, start: float, end: float) -> bool:
    return finding.start - _NEARBY_SECONDS <= end and start <= finding.end + _NEARBY_SECONDS
