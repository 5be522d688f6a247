"""Reads HTML, also for the EPUB and Markdown readers."""
