"""Read the sizes of the three networks from a checkpoint's config files."""

import math
from dataclasses import dataclass, fields
from typing import Any


def from_json[T](kind: type[T], values: dict[str, Any]) -> T:
    """Build the dataclass `kind` from a dict, ignoring extra keys. A missing key is a KeyError."""
    return kind(**{field.name: values[field.name] for field in fields(kind)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class TrunkConfig:
    n_layers: int
    dim: int
    head_dim: int
    n_heads: int
    n_kv_heads: int
    intermediate_size: int
    norm_eps: float
    rope_theta: float
    max_seqlen: int
    n_codebooks: int
    codebook_size: int
    eoa_id: int
    audio_pad_id: int
    text_vocab: int
    loss_softcap: float
    speaker_embedding_dim: int
    speaker_lda_dim: int
    speaker_background_token_enabled: bool
    accurate_mode_token_enabled: bool
    speaking_rate_num_buckets: int
    quality_features: list[str]
    quality_bucket_counts: list[int]
    moe_n_experts: int
    moe_router_topk: int
    special_topk_layers: dict[str, int] | None
    moe_router_dim: int
    moe_start_from_layer: int
    moe_end_from_layer: int

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> TrunkConfig:
        """Read the transformer's sizes from zbook's config or from Zyphra's `params.json`."""
        values = {"special_topk_layers": None, **values}
        values["n_heads"] = values.get("n_heads") or values["dim"] // values["head_dim"]
        if "intermediate_size" not in values:
            width, step = int(values["ffn_dim_multiplier"] * values["dim"]), values["multiple_of"]
            values["intermediate_size"] = math.ceil(width / step) * step
        if "quality_bucket_counts" not in values:
            labels = values["quality_buckets"]
            values["quality_bucket_counts"] = [len(labels[f]) for f in values["quality_features"]]
        return from_json(cls, values)

    @property
    def audio_vocab(self) -> int:
        return self.codebook_size + 2

    @property
    def moe_layers(self) -> range:
        if self.moe_n_experts <= 1:
            return range(0)
        return range(self.moe_start_from_layer, self.n_layers - self.moe_end_from_layer)

    def experts_per_position(self, layer: int) -> int:
        return (self.special_topk_layers or {}).get(str(layer), self.moe_router_topk)


@dataclass(frozen=True)
class Quantization:
    group_size: int
    bits: int
    expert_gate_up_bits: int
    expert_down_bits: int

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Quantization:
        expert_bits = values.get("expert_bits", values["bits"])
        defaults = {"expert_gate_up_bits": expert_bits, "expert_down_bits": expert_bits}
        return from_json(cls, defaults | values)


@dataclass(frozen=True)
class CodecConfig:
    n_codebooks: int
    codebook_size: int
    codebook_dim: int
    hidden_size: int
    decoder_hidden_size: int
    upsampling_ratios: list[int]
    sampling_rate: int

    @property
    def frame_samples(self) -> int:
        return math.prod(self.upsampling_ratios)

    @property
    def frame_rate(self) -> float:
        return self.sampling_rate / self.frame_samples


@dataclass(frozen=True)
class SpeakerConfig:
    mel_dim: int
    enc_dim: int
    enc_channels: list[int]
    enc_kernel_sizes: list[int]
    enc_dilations: list[int]
    enc_attention_channels: int
    enc_res2net_scale: int
    enc_se_channels: int
