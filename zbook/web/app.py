from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from zbook.engines.options import EngineOptions
from zbook.pipeline.export.formats.table import DEFAULT_FORMAT, FORMATS
from zbook.pipeline.read.readers import READERS
from zbook.web import actions, jobs, speech, uploads, voices
from zbook.web.errors import answer_failures
from zbook.web.guard import Guard

_STATIC = Path(__file__).with_name("static")


def create_app(options: EngineOptions | None = None, token: str | None = None) -> FastAPI:
    # FastAPI's own pages about the API would fetch their scripts from outside.
    app = FastAPI(openapi_url=None)
    app.state.options = options or EngineOptions()
    app.add_middleware(Guard, token=token)
    answer_failures(app)
    # The task runner that `actions` starts needs the speaker that `speech` starts.
    for module in speech, voices, uploads, jobs, actions:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/api/formats")
    async def formats() -> dict[str, object]:
        return {"input": [r.name for r in READERS], "output": [*FORMATS], "default": DEFAULT_FORMAT}

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app
