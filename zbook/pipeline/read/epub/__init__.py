"""Reads EPUB. Start at reader.py."""
