import json
import shutil
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from operator import attrgetter
from threading import Thread
from unittest.mock import ANY

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines import open_engine
from zbook.engines.options import EngineOptions
from zbook.engines.zonos2 import engine as zonos2
from zbook.engines.zonos2.arithmetic import compare_arithmetic
from zbook.engines.zonos2.backends import choose_backend, plain
from zbook.engines.zonos2.sampler import Sampler
from zbook.voices.profile import read_voice

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the CPU kernels run on Linux")


def outcomes(report):
    return {check["name"]: check["ok"] for check in report["checks"]}


@pytest.fixture
def private(tmp_path, tiny_model, golden):
    folder = tmp_path / "Dr. O'Secret, Secret"
    shutil.copytree(tiny_model, folder / "secret model")
    voice = shutil.copy(golden / "alice.zonos", folder / "secret.zonos")
    return "--voice", voice, "--model-dir", folder / "secret model", "--batch", 3


def test_a_random_checkpoint_computes_well_and_speaks_badly(cli, private):
    printed = cli("doctor", *private, "--max-new-tokens", 40, "--json", status=1).stdout
    report = json.loads(printed)
    assert outcomes(report) == {"arithmetic": True, "speech": False, "memory": True, "speed": ANY}
    assert "ten-hour book" in report["checks"][3]["detail"]
    assert report["versions"]["mlx"] == mx.__version__
    assert "secret" not in printed.lower()


def test_a_failure_is_reported_without_its_paths(cli, private, monkeypatch):
    def fail(*_):
        raise OSError(f"Cannot read {private[3]}/a.safetensors: it has gone.")

    monkeypatch.setattr(zonos2, "Model", fail)
    monkeypatch.setattr("zbook.engines.zonos2.arithmetic.Trunk", lambda *_, **__: fail())
    printed = cli("doctor", *private[2:], status=1).stdout
    assert printed.count("FAILED  OSError: Cannot read …: it has gone.") == 3
    assert "FAILED  A full batch could not be run" in printed
    assert "secret" not in printed.lower()


def test_a_damaged_model_is_a_report_too(cli, private):
    (private[3] / "zonos2-int4.safetensors").write_text("cut short")
    printed = cli("doctor", *private, status=1).stdout
    assert "FAILED  … is missing, cut short or damaged." in printed
    assert "secret" not in printed.lower()


def test_a_servers_refusal_is_reported_without_its_words(cli):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(400)
            self.end_headers()
            self.wfile.write(b'{"detail": "No voice secret. Try secret_two."}')

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        printed = cli("doctor", "--server", address, "--voice", "secret", status=1).stdout
        server.shutdown()
    assert "400" in printed and "secret" not in printed and address not in printed


def test_too_little_memory_is_a_report_too(cli_json, golden, monkeypatch):
    monkeypatch.setenv("ZBOOK_MEMORY_GB", "4")
    report = cli_json("doctor", "--voice", golden / "alice.zonos", status=1)
    assert not any(outcomes(report).values())
    assert "needs 7.5 GB" in report["checks"][2]["detail"]


def test_the_built_in_voice_passes_and_is_listened_to(cli_json):
    report = cli_json("doctor")
    assert outcomes(report) == {"arithmetic": True, "speech": True, "memory": True, "speed": ANY}
    assert "just before dawn" in report["checks"][1]["detail"]


@pytest.fixture
def faults(tiny_model, golden):
    def compare():
        engine = open_engine("zonos2", EngineOptions(model_dir=str(tiny_model)))
        found = compare_arithmetic(engine, read_voice(golden / "alice.zonos"), "Hello there.")
        return {(each.where, each.what) for each in found if not each.is_allowed}

    return compare


def spoil(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: change(original(*a, **k), *a))


def always_first_block(span, *_):
    span.table[:, -1] = 0
    return span


@linux_only
@pytest.mark.parametrize(
    ("place", "change", "expected"),
    [
        ("products.CpuFeedForward.__call__", lambda y, *_: y * 1.1, ("batch of 2", "layers")),
        ("cache._BlockSpan.attend", lambda y, *_: y * 1.05, ("prompt", "layers")),
        ("cache.BlockCache._span", always_first_block, ("", "attention")),
        ("convolution.CpuConvolution.__call__", lambda y, *_: y * 1.01, ("", "codec")),
        ("CpuBackend.softmax", lambda y, *_: y * 1.2, ("prompt", "layers")),
    ],
)
def test_a_mistake_in_a_cpu_kernel_is_found(faults, monkeypatch, place, change, expected):
    from zbook.engines.zonos2.backends import cpu

    owner, _, name = place.rpartition(".")
    spoil(monkeypatch, attrgetter(owner)(cpu), name, change)
    assert expected in faults()


@linux_only
def test_a_mistake_in_the_fast_sampler_is_found(faults, monkeypatch):
    spoil(monkeypatch, Sampler, "weights", lambda y, *_: y**2 if isinstance(y, np.ndarray) else y)
    assert ("", "sampler") in faults()


def test_a_mistake_in_one_row_of_a_large_gpu_batch_is_found(faults, monkeypatch):
    choose_backend(exact=True)
    monkeypatch.setattr(zonos2, "choose_backend", lambda *_: plain.PlainBackend(mx.bfloat16))
    assert not faults()

    def drop_last_row(y, _, x, experts, is_sorted):
        if is_sorted and x.dtype == mx.bfloat16:
            y[-1] = 0
        return y

    spoil(monkeypatch, plain, "_gathered_product", drop_last_row)
    found = faults()
    assert ("batch of 64", "worst row") in found
    assert not [where for where, _ in found if where == "batch of 2"]
