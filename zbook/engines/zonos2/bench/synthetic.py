"""Make a checkpoint of the published size and layout with random weights, for timing."""

import json
import logging
import math
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np

from zbook import storage
from zbook.engines.zonos2 import layout, memory
from zbook.engines.zonos2.checkpoint import CODEC_FOLDER, PART_FILE, SPEAKER_FOLDER
from zbook.engines.zonos2.config import CodecConfig, Quantization, SpeakerConfig, TrunkConfig
from zbook.engines.zonos2.layout import Stored
from zbook.errors import ZbookError

log = logging.getLogger(__name__)

TRUNK = TrunkConfig(
    n_layers=28,
    dim=2048,
    head_dim=128,
    n_heads=16,
    n_kv_heads=4,
    intermediate_size=3072,
    norm_eps=1e-5,
    rope_theta=10000.0,
    max_seqlen=6144,
    n_codebooks=9,
    codebook_size=1024,
    eoa_id=1024,
    audio_pad_id=1025,
    text_vocab=519,
    loss_softcap=15.0,
    speaker_embedding_dim=2048,
    speaker_lda_dim=1024,
    speaker_background_token_enabled=True,
    accurate_mode_token_enabled=True,
    speaking_rate_num_buckets=8,
    quality_features=[
        "lufs",
        "estimated_snr",
        "max_pause",
        "estimated_bandlimit_hz",
        "leading_silence_s",
        "trailing_silence_s",
    ],
    quality_bucket_counts=[12, 12, 12, 8, 8, 8],
    moe_n_experts=16,
    moe_router_topk=1,
    special_topk_layers={"26": 2},
    moe_router_dim=128,
    moe_start_from_layer=3,
    moe_end_from_layer=1,
)
QUANTIZATIONS = {"bf16": None, "int8": Quantization(64, 8, 8, 8), "int4": Quantization(64, 8, 4, 8)}
CODEC = CodecConfig(9, 1024, 8, 1024, 1536, [8, 8, 4, 2], 44100)
SPEAKER = SpeakerConfig(
    128, 2048, [512, 512, 512, 512, 1536], [5, 3, 3, 3, 1], [1, 2, 3, 4, 1], 128, 8, 128
)

# Layers that write to the residual stream are kept quiet. Each row's own codes then decide its
# route, and a batch spreads over the experts as it does in a trained model.
_QUIET = ("wo.", "w_out.", "down_w", "experts.w2", "embedders.9.", ".conv2.weight")
_ONES = ("norm.weight", "rmsnorm_eda.weight", ".temp", ".alpha")
_ZEROS = (".bias", "balancing_biases", "states_scale")


def synthetic_checkpoint(tier: str) -> Path:
    """Return the folder of a ZONOS2 model with random weights, for benchmarks. Build it once."""
    folder = storage.home() / "synthetic" / tier
    if not (folder / "config.json").exists():
        memory.require(memory.TIER_BYTES[tier], tier)
        folder.mkdir(parents=True, exist_ok=True)
        gigabytes = memory.TIER_BYTES[tier] / memory.GB
        if shutil.disk_usage(folder).free < memory.TIER_BYTES[tier]:
            raise ZbookError(f"The random checkpoint needs {gigabytes:.0f} GB free in {folder}.")
        log.info("Building a random checkpoint of %.0f GB in %s, once.", gigabytes, folder)
        write_checkpoint(folder, TRUNK, QUANTIZATIONS[tier], CODEC, SPEAKER)
    return folder


def write_checkpoint(
    folder: Path,
    config: TrunkConfig,
    quantization: Quantization | None,
    codec: CodecConfig,
    speaker: SpeakerConfig,
) -> None:
    """Write a ZONOS2 model with random weights. Its speech only ever ends at the step limit."""
    trunk = _random_tensors(layout.trunk_layout(config, quantization), mx.bfloat16)
    for head in ("lm_head.scales", "lm_head.biases", "multi_output.weight"):
        if head in trunk:
            trunk[head][config.eoa_id :: config.audio_vocab] = 0
    _save(folder / "zonos2-random.safetensors", trunk)
    for name, part, tensors in (
        (CODEC_FOLDER, codec, _random_tensors(layout.codec_layout(codec), mx.float32)),
        (SPEAKER_FOLDER, speaker, _random_tensors(layout.speaker_layout(speaker), mx.bfloat16)),
    ):
        _save(folder / name / PART_FILE, tensors)
        _save_config(folder / name / "config.json", part)
    if quantization:
        _save_config(folder / "quant_config.json", quantization)
    # Last, as it marks the folder as whole.
    _save_config(folder / "config.json", config)


def _random_tensors(stored: dict[str, Stored], dtype: mx.Dtype) -> dict[str, mx.array]:
    random, tensors = np.random.default_rng(0), {}
    for name, (shape, bits, is_packed) in stored.items():
        if is_packed:
            tensors[name] = mx.array(random.integers(0, 2**32, shape, np.uint32))
        else:
            tensors[name] = mx.array(_random_values(random, name, shape, bits)).astype(dtype)
        mx.eval(tensors[name])
    return tensors


def _random_values(
    random: np.random.Generator, name: str, shape: tuple[int, ...], bits: int | None
) -> np.ndarray:
    gain = 0.05 if any(part in name for part in _QUIET) else 2.0
    if bits:
        span = gain * math.sqrt(12 / (64 * shape[-1]))
        return np.full(shape, span / (2**bits - 1) if name.endswith("scales") else -span / 2, "f")
    if name.endswith(_ONES + _ZEROS):
        return np.full(shape, name.endswith(_ONES), "f")
    is_convolution = len(shape) == 3 and not name.startswith("layers.")
    inputs = math.prod(shape[1:]) * 4 if is_convolution else shape[-1]
    values = random.random(shape, np.float32)
    values -= 0.5
    values *= gain * math.sqrt(12 / inputs)
    if "mlp" in name:
        # GELU's outputs have a positive mean, which rows that sum to zero ignore.
        values -= values.mean(axis=1, keepdims=True)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
    return values


def _save(path: Path, tensors: dict[str, mx.array]) -> None:
    with storage.atomic_write(path) as scratch, scratch.open("wb") as file:
        mx.save_safetensors(file, tensors)


def _save_config(path: Path, config: Any) -> None:
    with storage.atomic_write(path) as scratch:
        scratch.write_text(json.dumps(asdict(config), indent=1))
