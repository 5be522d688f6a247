"""List the names and shapes of the tensors in a published checkpoint.

zbook calls a trunk tensor by its name in the quantised tiers; `bf16_name` gives the other.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from zbook.engines.zonos2.config import CodecConfig, Quantization, SpeakerConfig, TrunkConfig

Shape = tuple[int, ...]

UNIT_DILATIONS = (1, 3, 9)
CODEC_KERNEL = 7

_BF16_NAMES = [
    (r"^embed\.", "multi_embedder."),
    (r"^speaker_lda\.", "speaker_lda_projection."),
    (r"^speaker_proj\.", "speaker_projection."),
    (r"^lm_head\.", "multi_output."),
    (r"\.attn(_norm)?\.", r".attention\1."),
    (r"\.(ffn|moe)\.", ".feed_forward."),
    (r"\.mlp_(\d)", r".router_mlp.\1"),
    (r"\.states_scale", ".router_states_scale"),
]


class Stored(NamedTuple):
    shape: Shape
    bits: int | None = None
    """This is set for the three parts of a quantised matrix."""
    is_packed: bool = False
    """If so, it holds 32-bit words, while all other tensors are floating point."""


def bf16_name(name: str) -> str:
    for pattern, replacement in _BF16_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


def quantized_names(matrix: str) -> tuple[str, str, str]:
    """Return the names of the three tensors of a quantized matrix: weights, scales and biases."""
    if ".experts." in matrix:
        return f"{matrix}_q", f"{matrix}_scales", f"{matrix}_biases"
    return f"{matrix}.weight", f"{matrix}.scales", f"{matrix}.biases"


def trunk_layout(config: TrunkConfig, quantization: Quantization | None) -> dict[str, Stored]:
    layout = {name: Stored(shape) for name, shape in _small_tensors(config)}
    experts, width, dim = config.moe_n_experts, config.intermediate_size, config.dim
    expert_bases = [f"layers.{layer}.moe.experts" for layer in config.moe_layers]
    if quantization is None:
        for name, (rows, columns) in _matrices(config):
            is_pair = name.endswith(("wkv", "w_in"))
            shape = (2, rows // 2, columns) if is_pair else (rows, columns)
            layout[f"{name}.weight"] = Stored(shape)
        for base in expert_bases:
            layout[f"{base}.w13"] = Stored((experts, 2 * width, dim))
            layout[f"{base}.w2"] = Stored((experts, dim, width))
        return {bf16_name(name): stored for name, stored in layout.items()}

    packed: list[tuple[str, Shape, int]] = [(*m, quantization.bits) for m in _matrices(config)]
    for base in expert_bases:
        packed += [
            (f"{base}.gate_w", (experts, width, dim), quantization.expert_gate_up_bits),
            (f"{base}.up_w", (experts, width, dim), quantization.expert_gate_up_bits),
            (f"{base}.down_w", (experts, dim, width), quantization.expert_down_bits),
        ]
    for name, (*leading, columns), bits in packed:
        words, scales, offsets = quantized_names(name)
        layout[words] = Stored((*leading, columns * bits // 32), bits, is_packed=True)
        layout[scales] = layout[offsets] = Stored(
            (*leading, columns // quantization.group_size), bits
        )
    return layout


def _matrices(config: TrunkConfig) -> Iterator[tuple[str, tuple[int, int]]]:
    dim, queries = config.dim, config.n_heads * config.head_dim
    yield "lm_head", (config.n_codebooks * config.audio_vocab, dim)
    for layer in range(config.n_layers):
        yield f"layers.{layer}.attn.wq", (queries, dim)
        yield f"layers.{layer}.attn.wkv", (2 * config.n_kv_heads * config.head_dim, dim)
        yield f"layers.{layer}.attn.wo", (dim, queries)
        yield f"layers.{layer}.attn.gater", (config.n_heads, dim)
        if layer not in config.moe_layers:
            yield f"layers.{layer}.ffn.w_in", (2 * config.intermediate_size, dim)
            yield f"layers.{layer}.ffn.w_out", (dim, config.intermediate_size)


def _small_tensors(config: TrunkConfig) -> Iterator[tuple[str, Shape]]:
    dim, router_dim = config.dim, config.moe_router_dim
    for column in range(config.n_codebooks):
        yield f"embed.embedders.{column}.weight", (config.audio_vocab, dim)
    yield f"embed.embedders.{config.n_codebooks}.weight", (config.text_vocab + 1, dim)
    yield from _biased("speaker_lda", config.speaker_lda_dim, config.speaker_embedding_dim)
    yield from _biased("speaker_proj", dim, config.speaker_lda_dim)
    yield "out_norm.weight", (dim,)
    for layer in range(config.n_layers):
        yield f"layers.{layer}.attn_norm.weight", (dim,)
        yield f"layers.{layer}.ffn_norm.weight", (dim,)
        yield f"layers.{layer}.attn.temp", (1, config.n_heads, 1)
    for layer in config.moe_layers:
        router = f"layers.{layer}.moe.router"
        yield from _biased(f"{router}.down_proj", router_dim, dim)
        yield from _biased(f"{router}.mlp_0", router_dim, router_dim)
        yield from _biased(f"{router}.mlp_2", router_dim, router_dim)
        yield f"{router}.mlp_4.weight", (config.moe_n_experts, router_dim)
        yield f"{router}.rmsnorm_eda.weight", (router_dim,)
        yield f"{router}.balancing_biases", (config.moe_n_experts,)
        if layer != config.moe_layers[0]:
            yield f"{router}.states_scale", (router_dim,)


def codec_layout(config: CodecConfig) -> dict[str, Stored]:
    """Return how each tensor of the audio codec's decoder is stored in a checkpoint, by name."""
    shapes: dict[str, Shape] = {}
    for book in range(config.n_codebooks):
        quantizer = f"quantizer.quantizers.{book}"
        shapes[f"{quantizer}.codebook.weight"] = (config.codebook_size, config.codebook_dim)
        shapes.update(_biased(f"{quantizer}.out_proj", config.hidden_size, config.codebook_dim, 1))
    channels = config.decoder_hidden_size
    shapes.update(_biased("decoder.conv1", channels, config.hidden_size, CODEC_KERNEL))
    for index, stride in enumerate(config.upsampling_ratios):
        block = f"decoder.block.{index}"
        shapes[f"{block}.snake1.alpha"] = (1, channels, 1)
        shapes[f"{block}.conv_t1.weight"] = (channels, channels // 2, 2 * stride)
        channels //= 2
        shapes[f"{block}.conv_t1.bias"] = (channels,)
        for unit in range(1, len(UNIT_DILATIONS) + 1):
            for part, kernel in ((1, CODEC_KERNEL), (2, 1)):
                base = f"{block}.res_unit{unit}"
                shapes[f"{base}.snake{part}.alpha"] = (1, channels, 1)
                shapes.update(_biased(f"{base}.conv{part}", channels, channels, kernel))
    shapes["decoder.snake1.alpha"] = (1, channels, 1)
    shapes.update(_biased("decoder.conv2", 1, channels, CODEC_KERNEL))
    return {name: Stored(shape) for name, shape in shapes.items()}


def speaker_layout(config: SpeakerConfig) -> dict[str, Stored]:
    first, *middle, joined = config.enc_channels
    kernels, attention = config.enc_kernel_sizes, config.enc_attention_channels
    convolutions = {
        "blocks.0.conv": (first, config.mel_dim, kernels[0]),
        "mfa.conv": (joined, sum(middle), kernels[-1]),
        "asp.tdnn.conv": (attention, 3 * joined, 1),
        "asp.conv": (joined, attention, 1),
        "fc": (config.enc_dim, 2 * joined, 1),
    }
    for index, channels in enumerate(middle, start=1):
        block, group = f"blocks.{index}", channels // config.enc_res2net_scale
        convolutions[f"{block}.tdnn1.conv"] = (channels, config.enc_channels[index - 1], 1)
        convolutions[f"{block}.tdnn2.conv"] = (channels, channels, 1)
        convolutions[f"{block}.se_block.conv1"] = (config.enc_se_channels, channels, 1)
        convolutions[f"{block}.se_block.conv2"] = (channels, config.enc_se_channels, 1)
        for n in range(config.enc_res2net_scale - 1):
            convolutions[f"{block}.res2net_block.blocks.{n}.conv"] = (group, group, kernels[index])
    return {
        name: Stored(shape)
        for base, weight in convolutions.items()
        for name, shape in _biased(base, *weight)
    }


def _biased(name: str, *shape: int) -> Iterator[tuple[str, Shape]]:
    yield f"{name}.weight", shape
    yield f"{name}.bias", shape[:1]
