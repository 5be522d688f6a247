import json
import shutil
from dataclasses import asdict

import pytest

from zbook.engines import open_engine
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2 import layout
from zbook.engines.zonos2.bench import run_bench, synthetic
from zbook.engines.zonos2.checkpoint import open_checkpoint
from zbook.engines.zonos2.config import CodecConfig, Quantization, TrunkConfig, from_json
from zbook.errors import UsageError, ZbookError


def read_json(path):
    return json.loads(path.read_bytes())


@pytest.fixture
def copy(tiny_model, tmp_path):
    return shutil.copytree(tiny_model, tmp_path / "model")


@pytest.mark.parametrize("name", ["bf16", "int8", "int4", "dac", "speaker_encoder"])
def test_the_synthetic_checkpoint_has_the_published_tensors(shared, name):
    manifests = shared / "zonos2" / "manifest"
    if name == "dac":
        ours = layout.codec_layout(synthetic.CODEC)
        config = read_json(manifests / "configs/dac_44khz/config.json")
        assert from_json(CodecConfig, config) == synthetic.CODEC
    elif name == "speaker_encoder":
        ours = layout.speaker_layout(synthetic.SPEAKER)
    else:
        ours = layout.trunk_layout(synthetic.TRUNK, synthetic.QUANTIZATIONS[name])
        config = read_json(manifests / "configs" / name / "config.json")
        assert TrunkConfig.from_json(config) == synthetic.TRUNK
    assert {key: list(stored.shape) for key, stored in ours.items()} == {
        key: tensor["shape"]
        for key, tensor in read_json(manifests / f"{name}.json")["tensors"].items()
        if not key.startswith("encoder.") and ".in_proj." not in key
    }


def test_other_forms_of_the_config_files():
    params = asdict(synthetic.TRUNK) | {"n_heads": None, "ffn_dim_multiplier": 1.5}
    counts = dict(zip(params["quality_features"], params.pop("quality_bucket_counts"), strict=True))
    params |= {"multiple_of": 256, "quality_buckets": {k: ["x"] * n for k, n in counts.items()}}
    del params["intermediate_size"]
    assert TrunkConfig.from_json(params) == synthetic.TRUNK
    older = {"bits": 8, "group_size": 64, "expert_bits": 4}
    assert Quantization.from_json(older) == Quantization(64, 8, 4, 4)


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("zonos2-int4.safetensors", None, "holds 0 .safetensors"),
        ("zonos2-int4.safetensors", lambda b: b[:-1000], "cut short"),
        ("dac_44khz/model.safetensors", lambda b: b"", "cut short"),
        ("speaker_encoder/model.safetensors", None, "missing"),
        ("quant_config.json", None, "does not fit its config"),
        ("config.json", None, "Cannot read"),
        ("config.json", lambda b: b[:50], "damaged"),
        ("config.json", lambda b: b"[]", "damaged"),
        ("config.json", lambda b: b.replace(b'"head_dim"', b'"x"'), "lacks the setting"),
        ("config.json", lambda b: b.replace(b'"n_layers": 7', b'"n_layers": 8'), "does not fit"),
        ("config.json", lambda b: b.replace(b'"n_layers": 7', b'"n_layers": "7"'), "wrong value"),
    ],
)
def test_a_damaged_checkpoint_is_named(copy, file, damage, cause):
    if damage:
        (copy / file).write_bytes(damage((copy / file).read_bytes()))
    else:
        (copy / file).unlink()
    with pytest.raises(ZbookError, match=cause):
        open_checkpoint(copy)


def test_the_fingerprint_follows_the_weights_and_not_the_folder(tiny_model, copy):
    (copy / "._zonos2-int4.safetensors").write_bytes(b"left by macOS")
    assert open_checkpoint(copy).fingerprint == open_checkpoint(tiny_model).fingerprint
    trunk = copy / "zonos2-int4.safetensors"
    trunk.write_bytes(trunk.read_bytes()[:-100_000] + bytes(100_000))
    assert open_checkpoint(copy).fingerprint != open_checkpoint(tiny_model).fingerprint


def test_the_folder_decides_the_tier(tier):
    assert tier.name in open_engine("zonos2", EngineOptions(model_dir=str(tier.folder))).description
    other = "int8" if tier.name != "int8" else "int4"
    with pytest.raises(UsageError, match=f"holds the {tier.name} tier"):
        open_engine("zonos2", EngineOptions(quant=other, model_dir=str(tier.folder)))


def test_too_little_memory_is_refused_before_any_download(monkeypatch):
    monkeypatch.setenv("ZBOOK_MEMORY_GB", "9")
    with pytest.raises(ZbookError, match=r"int8 needs .* --quant int4"):
        open_engine("zonos2", EngineOptions(quant="int8"))


def test_bench_reports_on_a_random_checkpoint(tiny_model, tmp_path, cpu):
    tiny = open_checkpoint(tiny_model)
    synthetic.write_checkpoint(tmp_path, tiny.config, tiny.quantization, tiny.codec, tiny.speaker)
    report = run_bench(EngineOptions(model_dir=str(tmp_path), batch=16), synthetic=False)
    assert report["batch"] == 16
    assert report["experts_used_per_layer"] > 0.7 * report["experts"]
    parts = report["prompt_rtf"] + report["decode_rtf"] + report["codec_rtf"]
    assert report["rtf"] == pytest.approx(parts, abs=1e-3)
    assert min(report["floor_rtf"], report["peak_gb"], report["graph_nodes_per_step"]) > 0
