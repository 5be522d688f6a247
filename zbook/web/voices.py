from typing import Any

from fastapi import APIRouter, Request

from zbook.api.voices import VoiceInfo, list_voices, remove_voice, require_plain_name
from zbook.errors import UsageError, ZbookError
from zbook.web.bodies import SavedBody

router = APIRouter()


@router.get("/voices")
def voices() -> dict[str, list[dict[str, Any]]]:
    return {"voices": [_shown(voice) for voice in list_voices()]}


@router.post("/api/voices", status_code=201)
def enroll(request: Request, name: str, clip: SavedBody, consent: bool = False) -> dict[str, Any]:
    if not consent:
        raise UsageError("Confirm that the speaker has agreed to have their voice cloned.")
    name = require_plain_name(name)
    clip = clip.rename(clip.with_name(f"{name}.clip"))
    try:
        request.app.state.runner.call("enroll", clip=str(clip))
    except ZbookError as error:
        raise ZbookError(error.without_flags.replace(str(clip), "The clip")) from error
    return _shown(VoiceInfo(name, "zonos2", clip))


@router.delete("/api/voices/{name}", status_code=204)
def remove(name: str) -> None:
    remove_voice(name)


def _shown(voice: VoiceInfo) -> dict[str, Any]:
    fields = {name: value for name, value in vars(voice).items() if name != "path"}
    return fields | {"enrolled": voice.path is not None}
