"""Writes finished files. Chapters are encoded one by one, then joined as they are."""
