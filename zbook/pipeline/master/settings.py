"""The settings of a book's sound, which change without speaking anything again."""

from dataclasses import dataclass

from zbook.pipeline.book import Break


@dataclass(frozen=True)
class Gaps:
    """The silence put between trimmed takes."""

    chunk_ms: int = 300
    paragraph_ms: int = 700
    scene_ms: int = 1700
    chapter_ms: int = 2500
    head_ms: int = 0
    """The least silence before a chapter's first sound."""

    @property
    def lead_in_ms(self) -> int:
        """Part of the chapter gap comes first, as players fade in or land late after a skip."""
        return max(min(self.chapter_ms // 5, 500), self.head_ms)

    @property
    def lead_out_ms(self) -> int:
        return max(self.chapter_ms - self.lead_in_ms, 0)

    def after(self, kind: Break) -> int:
        return {
            Break.CHUNK: self.chunk_ms,
            Break.PARAGRAPH: self.paragraph_ms,
            Break.HEADING: (self.paragraph_ms + self.scene_ms) // 2,
            Break.SCENE: self.scene_ms,
            Break.CHAPTER: self.chapter_ms,
        }[kind]


@dataclass(frozen=True)
class Mastering:
    loudness: float = -18
    """In LUFS."""
    speed: float = 1
    """Of speech and pauses alike, from 0.5 to 2. The pitch stays."""
    by_rms: bool = False
    """As ACX asks: `loudness` is the whole chapter's RMS in dBFS, and pauses hold room tone."""
    headroom_db: float = 0
    """Lowers the limit on peaks, for an encoder that raises them more than usual."""
