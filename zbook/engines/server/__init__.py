"""This package speaks through OpenAI-style servers and the official ZONOS2 server."""
