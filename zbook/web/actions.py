"""What can be done to a job. Each is answered at once, and runs in the background."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field

from zbook.api.status import status

router = APIRouter(prefix="/api/jobs/{job}")


class Retake(BaseModel):
    text: str | None = Field(None, max_length=10_000)


class Accept(BaseModel):
    take: int | None = None


class Pronunciation(BaseModel):
    written: str = Field(max_length=200)
    spoken: str = Field(max_length=1000)


def _known_job(job: str) -> str:
    """By its whole id. The Python API would also take a path."""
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
def retake(request: Request, known: KnownJob, chunk: int, wish: Retake | None = None) -> None:
    # The page shows the whole text, so whoever shortens it there means to.
    change = {"chunks": [chunk], "text": wish and wish.text, "may_shorten": True}
    request.app.state.runner.start(known, "retake", job=known, **change)


@router.post("/chunks/{chunk}/accept", status_code=202)
def accept(request: Request, known: KnownJob, chunk: int, wish: Accept | None = None) -> None:
    choice = {"chunks": [chunk], "accept": True, "take": wish and wish.take}
    request.app.state.runner.start(known, "retake", job=known, **choice)


@router.post("/pronunciations", status_code=202)
def pronounce(request: Request, known: KnownJob, entry: Pronunciation) -> None:
    request.app.state.runner.start(known, "pronounce", job=known, **entry.model_dump())
