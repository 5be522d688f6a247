"""Answers the requests that upload a book, plan it, sample it and start its job."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from zbook.api.plan import plan
from zbook.api.voices import listed_voice
from zbook.web.bodies import SavedBody, Scratch
from zbook.web.upload_store import Upload

router = APIRouter(prefix="/api/uploads")


class NewBookBody(BaseModel):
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
            # The page has a control for each, so an empty one means the default and not the job's.
            "forget": ["voice", "dialogue_voice", "language"],
        }


@router.post("", status_code=201)
def add(name: str, body: SavedBody) -> dict[str, str]:
    return {"upload": Upload.add(name, body).folder.name}


@router.post("/{upload}/plan")
def show_plan(upload: str, body: NewBookBody) -> dict[str, Any]:
    with Upload.find(upload).reading() as book:
        planned = plan(book, **body.for_planning())
    chapters = [
        {"number": c.number, "title": c.title, "seconds": c.seconds, "chunks": len(c.chunks)}
        for c in planned.chapters
    ]
    return {
        **{name: getattr(planned.metadata, name) for name in ("title", "author", "language")},
        "seconds": sum(chapter.seconds for chapter in planned.chapters),
        "chapters": chapters,
        "skipped": planned.skipped,
    }


@router.post("/{upload}/sample")
def sample(request: Request, upload: str, body: NewBookBody, folder: Scratch) -> Response:
    output = folder / "sample.mp3"
    arguments = {"output": str(output), "sample": True, **body.for_planning()}
    request.app.state.runner.call("render", books=str(Upload.find(upload).book), **arguments)
    return Response(output.read_bytes(), media_type="audio/mpeg")


@router.post("/{upload}/render", status_code=202)
def render(request: Request, upload: str, body: NewBookBody) -> dict[str, str]:
    found = Upload.find(upload)
    arguments = {"output": str(found.folder), "format": body.format, **body.for_planning()}
    if arguments["voice"] is None:
        found.require_default_voice(body.language or None, request.app.state.options)
    runner, job = request.app.state.runner, found.job
    runner.start(job, "render", title=found.book.stem, books=str(found.book), **arguments)
    return {"job": job}
