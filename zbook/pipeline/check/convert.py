"""Converts OpenAI's Whisper checkpoints for faster-whisper, without torch."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from zbook import hub
from zbook.storage import atomic_write, home

_COPIED = ["tokenizer.json", "preprocessor_config.json"]
_FILES = ["config.json", "generation_config.json", "model.safetensors", *_COPIED]
_WEIGHTS = "model.bin"


def whisper_folder(size: str) -> Path:
    """Return the folder of a model such as "base", downloading and converting it on first use."""
    folder = home() / "whisper" / f"{size}-int8"
    if (folder / _WEIGHTS).exists():
        return folder
    source = hub.download(f"openai/whisper-{size}", _FILES)
    with tempfile.TemporaryDirectory() as converted:
        _convert(source, converted)
        files = [*(source / name for name in _COPIED), *Path(converted).iterdir()]
        # The weights come last, so a folder that has them has everything.
        for file in sorted(files, key=lambda file: file.name == _WEIGHTS):
            with atomic_write(folder / file.name) as scratch:
                shutil.copyfile(file, scratch)
    return folder


def _convert(source: Path, folder: str) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file

    config = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    _WhisperWeights(load_file(source / "model.safetensors")).fill(spec)
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", config["vocab_size"]))
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(folder)


def _vocabulary(path: Path, size: int) -> list[str]:
    tokenizer = json.loads(path.read_bytes())
    ids = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    # Some tokenizers leave out the timestamps, which end the vocabulary in steps of 20 ms.
    return tokens + [f"<|{step / 50:.2f}|>" for step in range(size - len(tokens))]


class _WhisperWeights:
    def __init__(self, tensors: dict[str, Any]) -> None:
        self._tensors = {name.removeprefix("model."): value for name, value in tensors.items()}

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        spec.decoder.embeddings.weight = self._tensors["decoder.embed_tokens.weight"]
        spec.decoder.projection.weight = self._tensors["decoder.embed_tokens.weight"]
        for side in ("encoder", "decoder"):
            stack = getattr(spec, side)
            stack.position_encodings.encodings = self._tensors[f"{side}.embed_positions.weight"]
            self._norm(stack.layer_norm, f"{side}.layer_norm")
            for index, layer in enumerate(stack.layer):
                name = f"{side}.layers.{index}"
                self._attention(layer.self_attention, f"{name}.self_attn", ["q k v", "out"])
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", ["q", "k v", "out"])
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
                self._linear(layer.ffn.linear_0, f"{name}.fc1")
                self._linear(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, spec: Any, name: str, fused: list[str]) -> None:
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, fused, strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in parts.split()))

    def _linear(self, spec: Any, *names: str) -> None:
        weights = [self._tensors[f"{name}.weight"] for name in names]
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate(
            [
                self._tensors.get(f"{name}.bias", np.zeros(len(weight), weight.dtype))
                for name, weight in zip(names, weights, strict=True)
            ]
        )

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
