"""Speech servers as engines: OpenAI-style ones, and the official ZONOS2 server."""
