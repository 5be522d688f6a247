"""Reads plain text. Start at reader.py."""
