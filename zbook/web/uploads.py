"""A new book: its upload, its plan, a sample, and the start of its job."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from zbook.api.plan import plan
from zbook.api.voices import listed_voice
from zbook.web.bodies import SavedBody, Scratch
from zbook.web.upload_store import Upload

router = APIRouter(prefix="/api/uploads")


class Choices(BaseModel):
    voice: str | None = None
    dialogue_voice: str | None = None
    language: str | None = Field(None, max_length=40)
    keep: list[str] = Field([], max_length=20)
    format: str | None = Field(None, max_length=10)

    def for_planning(self) -> dict[str, Any]:
        return {
            "voice": listed_voice(self.voice or "default"),
            "dialogue_voice": listed_voice(self.dialogue_voice or "default"),
            "language": self.language or None,
            "keep": self.keep,
            # The page shows each of these, so one that it leaves open is not to be kept.
            "forget": ["voice", "dialogue_voice", "language"],
        }


@router.post("", status_code=201)
def add(name: str, body: SavedBody) -> dict[str, str]:
    return {"upload": Upload.add(name, body).id}


@router.post("/{upload}/plan")
def show_plan(upload: str, choices: Choices) -> dict[str, Any]:
    with Upload.find(upload).reading() as book:
        planned = plan(book, **choices.for_planning())
    chapters = [
        {
            "number": chapter.number,
            "title": chapter.title,
            "seconds": sum(chunk.seconds for chunk in chapter.chunks),
            "chunks": len(chapter.chunks),
        }
        for chapter in planned.chapters
    ]
    return {
        **{name: getattr(planned.metadata, name) for name in ("title", "author", "language")},
        "seconds": sum(c.seconds for chapter in planned.chapters for c in chapter.chunks),
        "chapters": chapters,
        "skipped": planned.skipped,
    }


@router.post("/{upload}/sample")
def sample(request: Request, upload: str, choices: Choices, folder: Scratch) -> Response:
    output = folder / "sample.mp3"
    arguments = {"output": str(output), "sample": True, **choices.for_planning()}
    request.app.state.runner.call("render", books=str(Upload.find(upload).book), **arguments)
    return Response(output.read_bytes(), media_type="audio/mpeg")


@router.post("/{upload}/render", status_code=202)
def render(request: Request, upload: str, choices: Choices) -> dict[str, str]:
    found = Upload.find(upload)
    arguments = {"output": str(found.folder), "format": choices.format, **choices.for_planning()}
    if arguments["voice"] is None:
        found.require_default_voice(choices.language or None, request.app.state.options)
    runner, job = request.app.state.runner, found.job
    runner.start(job, "render", title=found.book.stem, books=str(found.book), **arguments)
    return {"job": job}
