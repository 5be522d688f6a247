"""Spells out numbers, abbreviations and the user's pronunciations. Start at speller.py."""
