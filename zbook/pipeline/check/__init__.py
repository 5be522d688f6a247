"""Judges one take, by its signal and by listening back with Whisper. See docs/checks.md."""
