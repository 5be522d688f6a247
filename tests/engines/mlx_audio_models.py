"""Tiny models with random weights, saved as mlx-audio loads them. They speak noise."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS

KITTEN_CONTEXT = 128
KITTEN = {
    "model_type": "kitten_tts",
    "hidden_dim": 8,
    "max_conv_dim": 8,
    "max_dur": 4,
    "n_layer": 1,
    "n_mels": 80,
    "n_token": 178,
    "style_dim": 128,
    "text_encoder_kernel_size": 3,
    "asr_res_dim": 4,
    "decoder_out_dim": 8,
    "plbert": {
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "hidden_size": 8,
        "intermediate_size": 8,
        "embedding_size": 8,
        "max_position_embeddings": KITTEN_CONTEXT,
    },
    "istftnet": {
        "resblock_kernel_sizes": [3],
        "resblock_dilation_sizes": [[1, 3, 5]],
        "upsample_rates": [10, 6],
        "upsample_kernel_sizes": [20, 12],
        "upsample_initial_channel": 8,
        "gen_istft_n_fft": 20,
        "gen_istft_hop_size": 5,
    },
    "voice_aliases": {"Bella": "expr-voice-2-f", "Leo": "expr-voice-5-m"},
}
_BLOCK = {"hidden_dim": 16, "ffn_dim": 16, "num_heads": 2, "num_layers": 1}
_LAYERS = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
_LANGUAGE_MODEL = {**_LAYERS, "num_attention_heads": 2, "num_key_value_heads": 2, "vocab_size": 128}
VOXCPM2 = {
    "architecture": "voxcpm2",
    "lm_config": {
        **_LANGUAGE_MODEL,
        "use_mup": False,
        "rope_long_factor": [1.0] * 4,
        "rope_short_factor": [1.0] * 4,
    },
    "encoder_config": _BLOCK,
    "dit_config": _BLOCK,
    "audio_vae_config": {"encoder_dim": 1, "latent_dim": 8, "decoder_dim": 64, "depthwise": False},
    "feat_dim": 8,
    "scalar_quantization_latent_dim": 8,
    "residual_lm_num_layers": 1,
}
MAYA2 = {
    "model_type": "maya2",
    "backbone_config": {**_LANGUAGE_MODEL, "head_dim": 8},
    "depth_config": {**_LAYERS, "num_attention_heads": 2, "embedding_rank": 4},
    "num_codebooks": 2,
    "codebook_size": 80,
    "speaker_anchor_enabled": False,
    "codec_filename": "codec/mimi.safetensors",
}


def need_extra():
    for package in ("mlx_audio", "phonemizer", "espeakng_loader"):
        pytest.importorskip(package, reason="needs the extra mlx-audio")


def random_weights(model, scale=0.2):
    from mlx.utils import tree_flatten

    random = np.random.default_rng(0)
    weights = {}
    for name, value in tree_flatten(model.parameters()):
        # These scale or divide, so near zero they would give silence or NaN.
        is_gain = any(part in name for part in ("alpha", "norm.weight", "cluster_usage"))
        weights[name] = random.normal(is_gain, 0.01 if is_gain else scale, value.shape)
    return weights


def save_weights(path, weights):
    from safetensors.numpy import save_file

    path.parent.mkdir(exist_ok=True)
    save_file({name: np.array(w, np.float32, order="C") for name, w in weights.items()}, path)


def save_model(folder, config, weights):
    save_weights(folder / "model.safetensors", weights)
    (folder / "config.json").write_text(json.dumps(config))
    return EngineOptions(model_dir=str(folder))


def save_tokenizer(folder, special=()):
    """One token for each letter."""
    from tokenizers import Tokenizer, models

    vocabulary = {token: n for n, token in enumerate(["?", *map(chr, range(64, 127)), " "])}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token="?"))
    tokenizer.add_special_tokens(list(special))
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast"}')


def make_kitten(folder):
    from mlx_audio.tts.models.kitten_tts import Model, ModelConfig

    random = np.random.default_rng(1)
    voices = {name: random.normal(0, 0.1, (8, 256)) for name in KITTEN["voice_aliases"].values()}
    np.savez(folder / "voices.npz", **voices)
    return save_model(folder, KITTEN, random_weights(Model(ModelConfig.from_dict(KITTEN)), 0.05))


def make_voxcpm2(folder, stops=True):
    """It stops as early as the library lets it, after 0.64 s, or never."""
    from mlx_audio.tts.models.voxcpm2 import Model, ModelConfig

    weights = random_weights(Model(ModelConfig.from_dict(VOXCPM2)))
    weights["stop_proj.weight"][:] = 0
    weights["stop_proj.bias"][:] = 1
    weights["stop_head.weight"][:] = [[not stops], [stops]]
    save_tokenizer(folder)
    return save_model(folder, VOXCPM2, weights)


def make_maya2(folder, stops=True):
    """It stops after about a second, or never. Needs the codec that `maya2_setup` shrinks."""
    from mlx_audio.codec.models.mimi import mimi
    from mlx_audio.tts.models.maya2 import Model, ModelConfig
    from mlx_audio.tts.models.maya2.config import LANGUAGES

    weights = random_weights(Model(ModelConfig.from_dict(MAYA2)), 0.05)
    # Inputs near 1 keep the hidden state near 1, so the last row of the head sets the stop's odds.
    weights["backbone.lm.model.embed_tokens.weight"] += 1
    weights["audio_in.table.weight"] += 1
    weights["backbone.cb0_head.weight"][-1] = 0.1 if stops else -1
    save_tokenizer(folder / "backbone", ["<|audio|>", *(f"<|lang:{code}|>" for code in LANGUAGES)])
    codec = random_weights(mimi.Mimi(mimi.mimi_202407(32)))
    save_weights(folder / MAYA2["codec_filename"], dict(map(_as_published, codec.items())))
    return save_model(folder, MAYA2, weights)


def _as_published(item):
    """Mimi's file has PyTorch's names and axes."""
    name, value = item
    if name.endswith(".convtr.weight"):
        value = value.transpose((0, 2, 1) if value.shape[2] == 1 else (2, 0, 1))
    elif value.ndim == 3:
        value = value.swapaxes(1, 2)
    name = name.replace(".block.1.", ".block.3.").replace(".block.0.", ".block.1.")
    return name.replace(".gating.", "."), value


def write_clip(path, pitch=220, seconds=1.5, rate=22050):
    soundfile.write(path, 0.3 * np.sin(np.arange(seconds * rate) * 2 * np.pi * pitch / rate), rate)
    return str(path)


@pytest.fixture(scope="session")
def kitten_setup(tmp_path_factory):
    need_extra()
    return make_kitten(tmp_path_factory.mktemp("tiny")), SPECS["kitten"].voice("kitten", "Bella")


@pytest.fixture(scope="session")
def voxcpm2_setup(tmp_path_factory):
    need_extra()
    folder = tmp_path_factory.mktemp("tiny")
    return make_voxcpm2(folder), SPECS["voxcpm2"].voice("voxcpm2", write_clip(folder / "clip.wav"))


@pytest.fixture(scope="session")
def maya2_setup(tmp_path_factory):
    """The size of Maya2's codec is fixed in the library, so this shrinks it there."""
    need_extra()
    from mlx_audio.codec.models.mimi import mimi

    full = mimi.mimi_202407(2)
    tiny = replace(
        full,
        seanet=replace(full.seanet, dimension=16, nfilters=2),
        transformer=replace(
            full.transformer, d_model=16, num_heads=2, num_layers=1, dim_feedforward=16
        ),
        quantizer_bins=MAYA2["codebook_size"],
        quantizer_dim=8,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mimi, "mimi_202407", lambda codebooks: tiny)
        yield make_maya2(tmp_path_factory.mktemp("tiny")), SPECS["maya2"].voice("maya2", "Ahana")
