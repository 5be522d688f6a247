"""Speech servers as engines: OpenAI-style ones, and the official ZONOS2 server."""

from zbook.engines.options import EngineOptions
from zbook.engines.server.engine import OpenAiServer, Server, Zonos2Server


def open_engine(name: str, options: EngineOptions) -> Server:
    return Zonos2Server(options) if name == "zonos2-server" else OpenAiServer(options)
