from dataclasses import dataclass, field

PROFILE_ENGINE = "zonos2"
"""The engine that speaks a `.zonos` file, an enrolled voice or a bare clip."""


@dataclass(frozen=True)
class Voice:
    """All that an engine needs to know about a voice, so a job can keep it."""

    engine: str
    name: str
    profile: bytes = field(default=b"", repr=False)
    """Such as a `.zonos` file or a clip. Empty for a voice that its engine knows by name."""
    language: str = "en"
    """That it is to speak."""
