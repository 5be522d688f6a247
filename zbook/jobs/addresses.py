"""Compute the addresses of takes. They are stored data, so none of this may change."""

import hashlib
import json


def digest_of(*parts: str | int) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def content_key(spoken: str, identity: str, seed: int) -> str:
    """Hash a chunk's text, voice and seed into the key that all its takes are stored under."""
    return digest_of(spoken, identity, seed)


def take_key(content: str, attempt: int) -> str:
    return digest_of(content, attempt)


def seed_for(key: str) -> int:
    return int(key[:8], 16) >> 1
