"""The application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from zbook.engines.options import EngineOptions
from zbook.web import actions, jobs, speech, uploads, voices
from zbook.web.errors import answer_failures
from zbook.web.guard import Guard
from zbook.web.tasks import TaskRunner

_STATIC = Path(__file__).with_name("static")


def create_app(options: EngineOptions | None = None, token: str | None = None) -> FastAPI:
    # FastAPI's own pages about the API would fetch their scripts from outside.
    app = FastAPI(openapi_url=None, lifespan=_running)
    app.state.options = options or EngineOptions()
    app.add_middleware(Guard, token=token)
    answer_failures(app)
    for module in speech, voices, uploads, jobs, actions:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))

    @app.get("/")
    async def page() -> FileResponse:
        return FileResponse(_STATIC / "index.html")

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    def free_memory() -> None:
        # Work that was left waiting starts before the speech routes have loaded anything.
        getattr(app.state, "free_memory", lambda: None)()

    with closing(TaskRunner(app.state.options, free_memory)) as app.state.runner:
        yield
