"""Answers `POST /v1/audio/speech` in the way that OpenAI's clients expect."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Literal

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from pydantic import BaseModel, field_validator
from starlette.types import Receive, Scope, Send

from zbook.api.stream import MEDIA_TYPES, Busy, Speaker
from zbook.api.voices import listed_or_openai_voice
from zbook.errors import UsageError, ZbookError

log = logging.getLogger(__name__)

IDLE_SECONDS = 300
STALLED_SECONDS = 120
_RETRY_SECONDS = 5


class SpeechBody(BaseModel):
    input: str
    voice: str = "default"
    response_format: str = "mp3"
    speed: float = 1
    stream_format: Literal["audio"] = "audio"
    seed: int = 0
    language: str | None = None

    @field_validator("voice", mode="before")
    @classmethod
    def _unwrap(cls, voice: object) -> object:
        """Take the name out of `{"id": name}`, which is how OpenAI's clients send custom voices."""
        return voice.get("id") if isinstance(voice, dict) else voice


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    speaker = app.state.speaker = Speaker(app.state.options)
    managing = asyncio.create_task(_manage_models(speaker))
    try:
        yield
    finally:
        managing.cancel()


async def _manage_models(speaker: Speaker) -> None:
    try:
        await speaker.warm_up()
    except ZbookError as error:
        log.warning("%s", error)
    while True:
        await asyncio.sleep(IDLE_SECONDS / 10)
        await asyncio.to_thread(speaker.free_memory, IDLE_SECONDS)


router = APIRouter(lifespan=_lifespan)


@router.post("/v1/audio/speech")
def speak(speech: SpeechBody, request: Request) -> Response:
    blocks = request.app.state.speaker.stream(
        speech.input,
        voice=listed_or_openai_voice(speech.voice),
        language=speech.language,
        format=speech.response_format,
        speed=speech.speed,
        seed=speech.seed,
    )
    return _AudioStream(blocks, MEDIA_TYPES.get(speech.response_format, ""))


class _AudioStream(Response):
    """A streamed audio response that delays its status, so that an early error can be sent."""

    def __init__(self, blocks: AsyncGenerator[bytes], media_type: str) -> None:
        super().__init__()
        self._blocks = blocks
        self.raw_headers = [(b"content-type", media_type.encode())]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        sending = asyncio.create_task(self._send(send))
        leaving = asyncio.create_task(_disconnection(receive))
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            leaving.cancel()

    async def _send(self, send: Send) -> None:
        async with aclosing(self._blocks):
            block: bytes | None = await self._first_block()
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            # A body that is left unfinished makes the server break the connection off.
            try:
                while block is not None:
                    async with asyncio.timeout(STALLED_SECONDS):
                        await send({"type": "http.response.body", "body": block, "more_body": True})
                    block = await anext(self._blocks, None)
            except ZbookError as error:
                log.warning("Speech was broken off. %s", error)
            except TimeoutError:
                log.warning("Speech was broken off, as its client stopped reading.")
            else:
                await send({"type": "http.response.body"})

    async def _first_block(self) -> bytes:
        try:
            return await anext(self._blocks)
        except Busy as error:
            raise HTTPException(429, str(error), {"Retry-After": str(_RETRY_SECONDS)}) from error
        except UsageError:
            raise
        except ZbookError as error:
            raise HTTPException(500, error.without_flags) from error


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
