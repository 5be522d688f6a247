from collections.abc import AsyncIterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request


async def _scratch_folder() -> AsyncIterator[Path]:
    with TemporaryDirectory(prefix="zbook-") as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch_folder)]
"""A route gets a folder that is deleted once the request is answered."""


async def _saved_body(request: Request, folder: Scratch) -> Path:
    with (folder / "body").open("wb") as file:
        async for block in request.stream():
            file.write(block)
    return folder / "body"


SavedBody = Annotated[Path, Depends(_saved_body)]
"""A route gets the request's body as a file, so that no upload is held in memory."""
