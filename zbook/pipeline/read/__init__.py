"""Reads a file into a Book. Start at read_book.py; readers.py lists the input formats."""
