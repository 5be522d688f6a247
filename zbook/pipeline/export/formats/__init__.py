"""Holds the table of output formats, and a writer for each."""
