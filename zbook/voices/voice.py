from dataclasses import dataclass, field

PROFILE_ENGINE = "zonos2"
"""The engine that speaks a `.zonos` file, an enrolled voice or a bare clip."""


@dataclass(frozen=True)
class Voice:
    """Holds all that an engine needs to know about a voice, so that a job can keep it."""

    engine: str
    name: str
    profile: bytes = field(default=b"", repr=False)
    """The bytes of a `.zonos` file or a clip. Empty for a voice that its engine knows by name."""
    language: str = "en"
    """The language that it is to speak."""
