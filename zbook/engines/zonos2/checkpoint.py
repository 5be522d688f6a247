"""Find a tier's folder and check that it is whole, without reading its weights."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from zbook import hub
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2 import layout, memory
from zbook.engines.zonos2.config import (
    CodecConfig,
    Quantization,
    SpeakerConfig,
    TrunkConfig,
    from_json,
)
from zbook.errors import UsageError, ZbookError

REPO = "shraey/zonos2-mlx"
CODEC_FOLDER = "dac_44khz"
SPEAKER_FOLDER = "speaker_encoder"
PART_FILE = "model.safetensors"
_ADVICE = f"--model-dir takes one tier's folder of {REPO}, such as int4/; fetch it again."
_SAMPLES, _SAMPLE_BYTES = 256, 4096


@dataclass(frozen=True)
class Checkpoint:
    config: TrunkConfig
    quantization: Quantization | None
    codec: CodecConfig
    speaker: SpeakerConfig
    trunk_file: Path
    codec_file: Path
    speaker_file: Path

    @property
    def tier(self) -> str:
        return f"int{self.quantization.expert_gate_up_bits}" if self.quantization else "bf16"

    @property
    def weight_bytes(self) -> int:
        return self.trunk_file.stat().st_size + self.codec_file.stat().st_size

    @cached_property
    def fingerprint(self) -> str:
        """Return a digest of the checkpoint. It samples the files, as they hold gigabytes."""
        digest = hashlib.sha256(repr((self.config, self.quantization, self.codec)).encode())
        for path in (self.trunk_file, self.codec_file):
            size = path.stat().st_size
            with path.open("rb") as file:
                for sample in range(_SAMPLES):
                    digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, size * sample // _SAMPLES))
        return digest.hexdigest()[:16]


def settle_tier(options: EngineOptions) -> EngineOptions:
    if options.quant or options.model_dir:
        return options
    return replace(options, quant=memory.default_tier())


def require_memory_for_tier(options: EngineOptions) -> None:
    """Raise if the chosen size of ZONOS2 would not fit in memory, before it is downloaded."""
    if options.model_dir is None:
        tier = str(settle_tier(options).quant)
        memory.require(memory.TIER_BYTES[tier], tier)


def find_checkpoint(options: EngineOptions) -> Checkpoint:
    if options.model_dir is None:
        tier = str(settle_tier(options).quant)
        patterns = [f"{tier}/*.safetensors", f"{tier}/*config.json"]
        return open_checkpoint(hub.download(REPO, patterns) / tier)
    checkpoint = open_checkpoint(Path(options.model_dir).expanduser())
    if options.quant not in (None, checkpoint.tier):
        raise UsageError(
            f"{options.model_dir} holds the {checkpoint.tier} tier, not {options.quant}. "
            "Leave out --quant: the folder decides the tier."
        )
    return checkpoint


def open_checkpoint(folder: Path) -> Checkpoint:
    # macOS leaves "._name" files beside the real ones on drives that are not its own.
    trunks = [path for path in folder.glob("*.safetensors") if not path.name.startswith(".")]
    if len(trunks) != 1:
        found = f"holds {len(trunks)} .safetensors files" if folder.is_dir() else "is not a folder"
        raise ZbookError(f"{folder} {found}. {_ADVICE}")
    quant_file = folder / "quant_config.json"
    codec, speaker = folder / CODEC_FOLDER, folder / SPEAKER_FOLDER
    found_parts = Checkpoint(
        config=_read_config(folder / "config.json", TrunkConfig.from_json),
        quantization=(
            _read_config(quant_file, Quantization.from_json) if quant_file.exists() else None
        ),
        codec=_read_config(codec / "config.json", partial(from_json, CodecConfig)),
        speaker=_read_config(speaker / "config.json", partial(from_json, SpeakerConfig)),
        trunk_file=trunks[0],
        codec_file=codec / PART_FILE,
        speaker_file=speaker / PART_FILE,
    )
    _check_files(found_parts)
    return found_parts


def _read_config[T](path: Path, parse: Callable[[dict[str, Any]], T]) -> T:
    try:
        return parse(json.loads(path.read_bytes()))
    except OSError as error:
        raise ZbookError(f"Cannot read {path}: {error.strerror}. {_ADVICE}") from error
    except KeyError as error:
        raise ZbookError(f"{path} lacks the setting {error}. {_ADVICE}") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise ZbookError(f"{path} is damaged. {_ADVICE}") from error


def _check_files(checkpoint: Checkpoint) -> None:
    try:
        expected = {
            checkpoint.trunk_file: layout.trunk_layout(checkpoint.config, checkpoint.quantization),
            checkpoint.codec_file: layout.codec_layout(checkpoint.codec),
            checkpoint.speaker_file: layout.speaker_layout(checkpoint.speaker),
        }
    except (TypeError, ValueError, IndexError, ZeroDivisionError) as error:
        folder = checkpoint.trunk_file.parent
        raise ZbookError(f"A config file in {folder} holds a wrong value. {_ADVICE}") from error
    for path, tensors in expected.items():
        try:
            with safe_open(path, "numpy") as file:
                names = file.keys()
                shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
        except (OSError, SafetensorError) as error:
            raise ZbookError(f"{path} is missing, cut short or damaged. {_ADVICE}") from error
        for name, stored in tensors.items():
            if shapes.get(name) != stored.shape:
                found = f"has the shape {shapes[name]}" if name in shapes else "is missing"
                raise ZbookError(f"{path} does not fit its config: {name} {found}. {_ADVICE}")
