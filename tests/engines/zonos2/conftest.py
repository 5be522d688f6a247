import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines.zonos2.backends import choose_backend
from zbook.engines.zonos2.backends.plain import PlainBackend
from zbook.engines.zonos2.checkpoint import open_checkpoint
from zbook.engines.zonos2.model import Model
from zbook.voices.profile import Profile


def make_backend(name, tier="int4"):
    if name == "cpu":
        if sys.platform != "linux" or mx.default_device().type != mx.cpu:
            pytest.skip("the CPU kernels run on Linux without a GPU")
        return choose_backend(False, tier)
    exact = choose_backend(exact=True)
    return exact if name == "float32" else PlainBackend(mx.bfloat16)


@cache
def load_model(folder, backend):
    checkpoint = open_checkpoint(folder)
    return Model(checkpoint, make_backend(backend, checkpoint.tier))


@dataclass
class Tier:
    name: str
    folder: Path
    goldens: Path

    def model(self, backend="float32"):
        return load_model(self.folder, backend)

    def golden(self, kind):
        return np.load(self.goldens / f"{kind}_{self.name}.npz")


@pytest.fixture(scope="session")
def int4(tiny_model, golden):
    return Tier("int4", tiny_model, golden)


@pytest.fixture(scope="session", params=["int4", "int8", "bf16"])
def tier(request, int4):
    if request.param == "int4":
        return int4
    data = request.getfixturevalue("shared") / "zonos2"
    return Tier(request.param, data / "tiny" / request.param, data / "golden")


@pytest.fixture(scope="session", params=["float32", "cpu"])
def backend(request):
    return make_backend(request.param)


@pytest.fixture(scope="session")
def cpu():
    return make_backend("cpu")


@pytest.fixture(scope="session")
def config(tiny_model):
    return open_checkpoint(tiny_model).config


@pytest.fixture(scope="session")
def alice(golden):
    return Profile.from_bytes((golden / "alice.zonos").read_bytes()).lda
