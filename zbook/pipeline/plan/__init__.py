"""Cutting a book into the chunks that an engine speaks."""
