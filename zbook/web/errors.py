"""Answers every failure with an error in the shape that OpenAI's API uses."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from zbook.api.proof import NotFound
from zbook.errors import ZbookError
from zbook.storage import home

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def without_upload_folders(message: str) -> str:
    """Shorten the paths of uploaded books and their audiobooks in a message to file names."""
    start, *rest = message.split(f"{home() / 'books'}/")
    return start + "".join(each.partition("/")[2].removeprefix("source/") for each in rest)


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None, param: str | None = None
) -> Response:
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    error = {"message": without_upload_folders(message), "type": kind, "param": param, "code": None}
    # Escaped to ASCII, as a message may quote text that has no UTF-8 form.
    return Response(json.dumps({"error": error}), status, headers, "application/json")


def answer_failures(app: FastAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        NotFound: lambda _, error: error_response(404, error.without_flags),
        ZbookError: lambda _, error: error_response(400, error.without_flags),
        HTTPException: lambda _, e: error_response(e.status_code, e.detail, e.headers),
        RequestValidationError: lambda _, error: _invalid(error.errors()[0]),
        ClientDisconnect: lambda _, error: error_response(400, "The request was cut short."),
        OSError: lambda _, error: error_response(500, str(error.strerror or error)),
        sqlite3.Error: lambda _, error: error_response(500, f"The database failed: {error}."),
    }
    for kind, handler in handlers.items():
        app.add_exception_handler(kind, handler)


def _invalid(fault: dict[str, Any]) -> Response:
    param = ".".join(part for part in fault["loc"][1:] if isinstance(part, str)) or None
    return error_response(400, f"{param or 'The request'}: {fault['msg']}.", param=param)
