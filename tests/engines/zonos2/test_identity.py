"""What decides a take's address, and what the model is given for it."""

from dataclasses import fields

import numpy as np
import pytest

import zbook
from zbook.engines import open_engine
from zbook.engines.interface import Request
from zbook.engines.options import EngineOptions, Sampling
from zbook.engines.zonos2 import engine as zonos2
from zbook.voices.profile import read_voice

START = (
    "zonos2 6727eb0e1d39fa1c b581c6dc2d29aa88 EngineOptions(quant=None, model_dir=None, batch=None"
)
USUAL = (
    f"{START}, speaking_rate=None, expressive=False, clean_background=False, sampling=Sampling("
    "temperature=1.15, top_k=106, top_p=0.0, min_p=0.18, repetition_penalty=1.2, "
    "repetition_window=50, repetition_codebooks=8), max_new_tokens=None, exact=False)"
)
CHANGED = (
    f"{START}, speaking_rate=3, expressive=True, clean_background=True, sampling=Sampling("
    "temperature=1.0, top_k=5, top_p=0.9, min_p=1e-05, repetition_penalty=2.0, "
    "repetition_window=7, repetition_codebooks=-1), max_new_tokens=24, exact=True)"
)


@pytest.fixture
def voice(golden):
    return read_voice(golden / "alice.zonos")


@pytest.mark.parametrize("number", [float, int, np.float64])
def test_identities_are_those_of_stored_takes(tiny_model, voice, number):
    sampling = Sampling(number(1), 5, 0.9, 1e-5, number(2), 7, -1)
    changed = EngineOptions("int4", str(tiny_model), 2, 3, True, True, sampling, 24, True)
    assert open_engine("zonos2", changed).identity(voice) == CHANGED
    assert open_engine("zonos2", EngineOptions(model_dir=str(tiny_model))).identity(voice) == USUAL


def test_every_setting_of_the_model_is_in_the_identity():
    names = {field.name for field in fields(EngineOptions) + fields(Sampling)}
    assert {name for name in names if f"{name}=" not in USUAL} == {
        "server",
        "server_model",
        "server_fields",
    }


def test_a_job_that_stored_a_whole_number_is_not_spoken_again(
    tiny_model, golden, tmp_path, zbook_home, monkeypatch
):
    (book := tmp_path / "tale.txt").write_text("Chapter 1\n\nHello.\n\nChapter 2\n\nGoodbye.\n")
    options = EngineOptions(model_dir=str(tiny_model), sampling=Sampling(1), max_new_tokens=16)
    common = {"voice": golden / "alice.zonos", "options": options, "check": False}
    with monkeypatch.context() as patch:
        current = zonos2.identity_of
        patch.setattr(zonos2, "identity_of", lambda *a: current(*a).replace("=1.0,", "=1,"))
        assert zbook.render(book, output=tmp_path, **common)[0].rendered == 4
    assert zbook.render(book, output=tmp_path, **common)[0].rendered == 0
    next(zbook_home.glob("takes/*/*.flac")).unlink()
    assert zbook.resume(str(book))[0].rendered == 1


def test_the_model_gets_no_line_break_or_run_of_spaces(tiny_model, voice):
    engine = open_engine("zonos2", EngineOptions(model_dir=str(tiny_model)))
    typed, plain = (
        engine.sequence(Request("", text, voice, 0, 1)).prompt
        for text in (" He left.\n\n“Go,”\r\nshe\t\u00a0said.\u2028", "He left. “Go,” she said.")
    )
    assert np.array_equal(typed, plain)
