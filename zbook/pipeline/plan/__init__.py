"""Cuts a book into the chunks that an engine speaks. Start at planning.py."""
