"""Acts on jobs. Each request is answered at once, and its work runs in the background."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from pydantic import BaseModel, Field

from zbook.api.status import status
from zbook.web.tasks import TaskRunner


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(TaskRunner(app.state.options, app.state.speaker.free_memory)) as app.state.runner:
        yield


router = APIRouter(prefix="/api/jobs/{job}", lifespan=_lifespan)


class RetakeBody(BaseModel):
    text: str | None = Field(None, max_length=10_000)


class AcceptBody(BaseModel):
    take: int | None = None


class PronunciationBody(BaseModel):
    written: str = Field(max_length=200)
    spoken: str = Field(max_length=1000)


def _known_job(job: str) -> str:
    """Return `job` if it is the full id of an existing job, and raise a 404 error otherwise."""
    if job not in {each.job for each in status()}:
        raise HTTPException(404, "There is no such job.")
    return job


KnownJob = Annotated[str, Depends(_known_job)]


@router.post("/resume", status_code=202)
def resume(request: Request, job: str) -> None:
    request.app.state.runner.resume(job)


@router.post("/dismiss", status_code=204)
def dismiss(request: Request, job: str) -> None:
    request.app.state.runner.dismiss(job)


@router.post("/stop", status_code=202)
def stop(request: Request, job: str) -> None:
    request.app.state.runner.stop(job)


@router.post("/chunks/{chunk}/retake", status_code=202)
def retake(request: Request, known: KnownJob, chunk: int, body: RetakeBody | None = None) -> None:
    # The page shows the whole text, so whoever shortens it there means to.
    change = {"chunks": [chunk], "text": body and body.text, "may_shorten": True}
    request.app.state.runner.start(known, "retake", job=known, **change)


@router.post("/chunks/{chunk}/accept", status_code=202)
def accept(request: Request, known: KnownJob, chunk: int, body: AcceptBody | None = None) -> None:
    choice = {"chunks": [chunk], "accept": True, "take": body and body.take}
    request.app.state.runner.start(known, "retake", job=known, **choice)


@router.post("/pronunciations", status_code=202)
def pronounce(request: Request, known: KnownJob, body: PronunciationBody) -> None:
    request.app.state.runner.start(known, "pronounce", job=known, **body.model_dump())
