"""Finds when each sentence is heard, and writes subtitles."""
