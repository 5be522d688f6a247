"""Defines the engines' settings, as plain values that a job can store."""

import json
import math
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from zbook.errors import UsageError

TIERS = ("bf16", "int8", "int4")


def check_range(
    name: str, value: float | None, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Raise unless an option's value is None or a finite number from `low` to `high`."""
    if value is None:
        return
    is_number = isinstance(value, int) or (isinstance(value, float) and not whole)
    if is_number and low <= value <= high and value != math.inf:
        return
    kind = "a whole number" if whole else "a number"
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise UsageError(f"--{name.replace('_', '-')} must be {kind} {span}, not {value!r}.")


def _base_address(text: str) -> str:
    """Check and normalize the `--server` URL. No error repeats it, as it may hold a secret."""
    text = text.strip()
    if re.search("[@?#]", text):
        raise UsageError(
            "--server must have no user name, password or query, since jobs store it. "
            "Put a key in ZBOOK_SERVER_KEY."
        )
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        (url.hostname or "").encode("idna")
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in text or not text.isprintable():
        raise UsageError("--server must be an address such as http://localhost:8880.")
    path = url.path.rstrip("/").removesuffix("/tts/generate").removesuffix("/audio/speech")
    return f"{url.scheme}://{url.netloc.lower()}{path.removesuffix('/v1')}"


def _json_fields(text: str) -> str | None:
    """Check and normalize the `--server-fields` JSON, so that spacing and order make no new job."""
    try:
        fields = json.loads(text)
        spelling = json.dumps(fields, sort_keys=True, allow_nan=False)
    except ValueError, RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise UsageError("""--server-fields must be a JSON object, such as '{"speed": 1.1}'.""")
    if fields.keys() & {"input", "text"}:
        raise UsageError("--server-fields cannot set input or text, which carry the book's words.")
    return spelling if fields else None


@dataclass(frozen=True)
class Sampling:
    """Sets how ZONOS2 picks each token. The defaults are its makers'. Temperature 0 is greedy."""

    temperature: float = 1.15
    top_k: int = 106
    top_p: float = 0.0
    min_p: float = 0.18
    repetition_penalty: float = 1.2
    repetition_window: int = 50
    repetition_codebooks: int = 8
    """How many codebooks are penalised, from the first. -1 is all of them."""

    def __post_init__(self) -> None:
        check_range("temperature", self.temperature, 0, 100)
        check_range("top_k", self.top_k, 0, whole=True)
        check_range("top_p", self.top_p, 0, 1)
        check_range("min_p", self.min_p, 0)
        check_range("repetition_penalty", self.repetition_penalty, 1, 100)
        check_range("repetition_window", self.repetition_window, 0, 10_000, whole=True)
        check_range("repetition_codebooks", self.repetition_codebooks, -1, whole=True)


@dataclass(frozen=True)
class EngineOptions:
    quant: str | None = None
    """The precision of the weights, one of TIERS. None chooses by memory."""
    model_dir: str | None = None
    batch: int | None = None
    """How many chunks are spoken at once. None chooses by free memory."""
    speaking_rate: int | None = None
    expressive: bool = False
    clean_background: bool = False
    sampling: Sampling = Sampling()
    max_new_tokens: int | None = None
    """None derives the step limit from each request's expected length."""
    exact: bool = False
    server: str | None = None
    """The base address of a speech server."""
    server_model: str | None = None
    server_fields: str | None = None
    """A JSON object, whose fields are added to each request."""

    def __post_init__(self) -> None:
        if self.quant is not None and self.quant not in TIERS:
            raise UsageError(f"--quant must be one of {', '.join(TIERS)}, not {self.quant!r}.")
        check_range("batch", self.batch, 1, 1024, whole=True)
        check_range("speaking_rate", self.speaking_rate, 0, 7, whole=True)
        check_range("max_new_tokens", self.max_new_tokens, 1, whole=True)
        if self.server is not None:
            object.__setattr__(self, "server", _base_address(self.server))
        if self.server_fields is not None:
            object.__setattr__(self, "server_fields", _json_fields(self.server_fields))
        if self.server_model is not None and not self.server_model.strip():
            raise UsageError("--server-model must be the server's name for a model.")
        if self.server is None and (self.server_model or self.server_fields):
            raise UsageError("--server-model and --server-fields need --server.")
