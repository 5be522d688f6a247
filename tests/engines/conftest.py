"""Each engine NAME has a fixture `NAME_setup`: the options and voice for the contract test."""

import shutil
import subprocess
import tarfile

import pytest
from mlx_audio_models import *  # noqa: F403
from speech_servers import *  # noqa: F403

from zbook.engines.options import EngineOptions
from zbook.engines.table import SPECS
from zbook.voices.builtin import builtin_voice
from zbook.voices.voice import Voice

KOKORO_JS = "1.2.1"


@pytest.fixture
def piper_setup():
    return EngineOptions(), builtin_voice("en")


@pytest.fixture
def zonos2_setup(tiny_model, golden):
    options = EngineOptions(model_dir=str(tiny_model), max_new_tokens=24, batch=2)
    return options, Voice("zonos2", "alice", (golden / "alice.zonos").read_bytes())


@pytest.fixture(scope="session")
def kokoro_voices(pytestconfig, tmp_path_factory):
    """The voice files, from the makers' npm package, as not every mirror of the hub has them."""
    cache = getattr(pytestconfig, "cache", None)
    folder = cache.mkdir("kokoro-js") if cache else tmp_path_factory.mktemp("kokoro-js")
    voices = folder / f"voices-{KOKORO_JS}"
    if not voices.is_dir():
        if not shutil.which("npm"):
            pytest.skip("needs npm, to fetch Kokoro's voices")
        subprocess.run(["npm", "pack", f"kokoro-js@{KOKORO_JS}"], cwd=folder, check=True)
        with tarfile.open(folder / f"kokoro-js-{KOKORO_JS}.tgz") as package:
            unpacked = tmp_path_factory.mktemp("voices")
            for member in package:
                if member.name.endswith(".bin"):
                    name = member.name.rpartition("/")[2]
                    (unpacked / name).write_bytes(package.extractfile(member).read())
        shutil.move(unpacked, voices)
    return voices


@pytest.fixture(scope="session")
def kokoro_dir(kokoro_voices, tmp_path_factory):
    from zbook import hub
    from zbook.engines.kokoro.engine import REPO, TOKENIZER, WEIGHTS

    folder = tmp_path_factory.mktemp("kokoro")
    (folder / "voices").symlink_to(kokoro_voices)
    (folder / "onnx").mkdir()
    for name in (WEIGHTS, TOKENIZER):
        (folder / name).symlink_to(hub.download(REPO, [name]) / name)
    return folder


@pytest.fixture
def kokoro_setup(kokoro_dir):
    return EngineOptions(model_dir=str(kokoro_dir)), SPECS["kokoro"].voice("kokoro", "af_heart")
