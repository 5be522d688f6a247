"""When each sentence is heard, and subtitles."""
