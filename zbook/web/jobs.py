from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from zbook.api import proof
from zbook.jobs.review import ChunkProof
from zbook.jobs.store.summary import Summary

Json = dict[str, Any]

router = APIRouter(prefix="/api/jobs")


@router.get("")
def list_jobs(request: Request) -> Response:
    return JSONResponse(request.app.state.runner.view([*map(_job, proof.summaries())]))


@router.get("/{job}")
def show_job(request: Request, job: str) -> Response:
    try:
        (summary,), contents = proof.summaries(job), proof.contents(job)
    except proof.NotFound:
        if not (planned := _viewed(request, job, [])):
            raise
        return JSONResponse({"language": None, **planned, "chapters": [], "flags": []})
    chapters, flags = [*map(vars, contents.chapters)], [*map(vars, contents.flags)]
    details = {"language": summary.language, "chapters": chapters, "flags": flags}
    return JSONResponse(_viewed(request, job, [_job(summary)]) | details)


@router.get("/{job}/cover")
def show_cover(job: str) -> Response:
    return Response(proof.cover(job), media_type="image/jpeg")


@router.get("/{job}/chapters/{number}")
def show_chapter(job: str, number: int, part: int = 1, chunk: int | None = None) -> Response:
    chapter = proof.proof_part(job, number, part, chunk)
    return JSONResponse(vars(chapter) | {"chunks": [_chunk(job, each) for each in chapter.chunks]})


@router.get("/{job}/chunks/{chunk}")
def show_chunk(job: str, chunk: int) -> Response:
    detail = proof.proof_chunk(job, chunk)
    takes = [vars(take) | {"audio": _take_url(job, chunk, take.audio)} for take in detail.takes]
    return JSONResponse(_chunk(job, detail) | {"words": [*map(vars, detail.words)], "takes": takes})


@router.get("/{job}/chunks/{chunk}/takes/{name}")
def play_take(job: str, chunk: int, name: str) -> Response:
    return FileResponse(proof.take_file(job, chunk, name), media_type="audio/flac")


@router.get("/{job}/files/{index}")
def download(job: str, index: int) -> Response:
    path = proof.written_file(job, index)
    # The same address gives a new file after a retake.
    headers = {"Cache-Control": "no-store", "Content-Type": "application/octet-stream"}
    return FileResponse(path, headers=headers, filename=path.name)


def _viewed(request: Request, job: str, jobs: list[Json]) -> Json:
    return next((each for each in request.app.state.runner.view(jobs) if each["job"] == job), {})


def _job(summary: Summary) -> Json:
    files = [
        {"name": file.path.name, "bytes": file.bytes, "url": f"/api/jobs/{summary.job}/files/{n}"}
        for n, file in enumerate(summary.files)
    ]
    return {k: v for k, v in vars(summary).items() if k != "language"} | {"files": files}


def _chunk(job: str, chunk: ChunkProof) -> Json:
    return vars(chunk) | {
        "seconds": round(chunk.seconds, 3),
        "audio": chunk.audio and _take_url(job, chunk.chunk, chunk.audio),
        "sentences": [
            {"start": each.start, "end": each.end, "seconds": round(each.start_seconds, 3)}
            for each in chunk.sentences
        ],
    }


def _take_url(job: str, chunk: int, take: Path) -> str:
    return f"/api/jobs/{job}/chunks/{chunk}/takes/{take.name}"
