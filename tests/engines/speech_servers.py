"""Local servers that answer as the real speech servers do, and fail as they are told to."""

import base64
import io
import json
import re
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from tones import RATE, babble

from zbook.audio import Audio, resample, sound_file
from zbook.engines.options import EngineOptions
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

XVECTOR = np.linspace(-1, 1, 2048, dtype=np.float32)
ZONOS_VOICE = Voice("zonos2-server", "alice", Profile(XVECTOR[:1024], XVECTOR).to_bytes())
CHARS_PER_SECOND = 15


@dataclass(frozen=True)
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    chunked: bool = False
    dropped: bool = False
    """The connection closes halfway through the body."""


def error(status, detail, **headers):
    return Reply(json.dumps({"detail": detail}).encode(), status, headers)


def speech(text, rate, seed=0):
    return resample(Audio(babble(len(text) / CHARS_PER_SECOND, seed), RATE), rate).samples


def wav(text, rate, seed=0, stated_size=None):
    file = sound_file(speech(text, rate, seed), rate, "WAV", "PCM_16")
    if stated_size is None:
        return file
    size = struct.pack("<I", stated_size)
    return file[:4] + size + file[8:40] + size + file[44:]


def voxcpmane2(fields):
    if fields["voice"] != "anna":
        return error(404, f"Voice '{fields['voice']}' not found")
    return Reply(wav(fields["input"], 48000, fields["seed"]))


def kokoro_fastapi(fields):
    if fields["model"] not in ("kokoro", "tts-1", "tts-1-hd"):
        return error(400, {"error": "invalid_model", "message": "Unsupported model"})
    return Reply(wav(fields["input"], 24000, stated_size=0xFFFFFFFF), chunked=True)


def mlx_audio(fields):
    if fields.get("response_format") != "wav":
        return Reply(b"ID3" + bytes(100), headers={"Content-Type": "audio/mp3"}, chunked=True)
    files = [wav(part, 24000) for part in re.split(r"(?<=\. )", fields["input"])]
    return Reply(b"".join(files), chunked=True, dropped=fields["voice"] != "anna")


def maya2(fields):
    if len(fields["input"]) > 4000 or fields.get("speed", 1) != 1:
        return error(422, [{"loc": ["body", "speed"], "msg": "must be 1"}])
    return Reply(wav(fields["input"], 24000, stated_size=0), chunked=True)


def zonos2(fields):
    if "text" in fields:
        file = base64.b64decode(fields["speaker_embedding_base64"], validate=True)
        if np.load(io.BytesIO(file)).shape != (2048,):
            return error(400, "Bad speaker embedding")
    samples = speech(fields.get("text") or fields["input"], 44100, fields["seed"])
    headers = {"X-Audio-Sample-Rate": "44100", "X-Audio-Channels": "1", "X-Audio-Format": "float32"}
    frames = fields.get("max_tokens", 6144) - 8
    return Reply(samples[: frames * 512].astype("<f4").tobytes(), headers=headers, chunked=True)


FAULTS = {
    "429": lambda good: error(429, "Busy"),
    "408": lambda good: error(408, "Too slow"),
    "500": lambda good: error(500, "Generation failed"),
    "empty": lambda good: replace(good, body=b""),
    "header only": lambda good: Reply(wav("text", 24000, stated_size=0xFFFFFFFF)[:44]),
    "short of its length": lambda good: replace(good, chunked=False, dropped=True),
    "dropped stream": lambda good: replace(good, chunked=True, dropped=True),
    "short of its header": lambda good: Reply(wav("some words", 24000)[:8044]),
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, fields))
        path = "/tts/generate" if "text" in fields else "/v1/audio/speech"
        reply = self.server.answer(fields) if self.path == path else error(404, "Not Found")
        with suppress(ConnectionError):
            self._send(reply)

    def _send(self, reply):
        self.send_response(reply.status)
        length = {"Content-Length": len(reply.body)}
        framing = {"Transfer-Encoding": "chunked"} if reply.chunked else length
        for name, value in {**reply.headers, **framing, "Connection": "close"}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        body = reply.body[: len(reply.body) // 8 * 4] if reply.dropped else reply.body
        if reply.chunked:
            # An odd size, so that pieces end within a sample.
            pieces = [body[at : at + 65_537] for at in range(0, len(body), 65_537)]
            pieces += [] if reply.dropped else [b""]
            body = b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class SpeechServer(ThreadingHTTPServer):
    """`answer` makes a Reply of a request's fields."""

    request_queue_size = 64

    def __init__(self, answer, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *args):
        self.stop()


@pytest.fixture
def server_setup():
    with SpeechServer(lambda fields: Reply(wav(fields["input"], 24000, fields["seed"]))) as server:
        yield EngineOptions(server=server.url), Voice("server", "anna")


@pytest.fixture
def zonos2_server_setup():
    with SpeechServer(zonos2) as server:
        yield EngineOptions(server=server.url), ZONOS_VOICE
