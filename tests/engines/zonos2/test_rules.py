"""The prompt, the sampler and the stopping rule against the official ones."""

import json

import numpy as np

from zbook.engines.options import Sampling
from zbook.engines.zonos2.prompt import Conditioning, build_prompt
from zbook.engines.zonos2.sampler import Sampler
from zbook.engines.zonos2.sequence import Sequence


def cases(golden, name):
    return json.loads((golden / f"{name}.json").read_bytes())["cases"]


def test_prompts(golden, config):
    for case in cases(golden, "prompts"):
        conditioning = Conditioning(
            case["has_speaker"],
            case["clean_speaker_background"],
            case["accurate_mode"],
            case["speaking_rate_bucket"],
            case["quality_buckets"],
        )
        assert build_prompt(config, case["text"], conditioning).tolist() == case["rows"]


def history_of(backend, rows, window):
    return backend.xp.array(np.pad(rows, ((window, 0), (0, 0)), constant_values=1025)[-window:].T)


def test_sampler_probabilities(golden, config, backend):
    archive = np.load(golden / "sampler.npz")
    logits = backend.xp.array(archive["logits"])
    for name, settings in cases(golden, "sampler").items():
        rows = archive["history"][: settings.pop("history_rows")]
        sampler = Sampler(config, Sampling(**settings), backend)
        history = history_of(backend, rows, sampler.window)
        penalised = sampler.penalise(logits, history)
        if name == "defaults":
            assert np.abs(np.array(penalised) - archive["penalised_logits"]).max() < 1e-5
        if name == "greedy":
            weights = np.eye(1026)[np.array(sampler(logits, history, backend.xp.zeros(9)))]
        else:
            weights = np.array(sampler.weights(penalised))
        assert np.array_equal(weights > 0, archive[name] > 0), name
        assert np.abs(weights / weights.sum(-1, keepdims=True) - archive[name]).max() < 1e-5, name


def test_draws_follow_the_probabilities(golden, config, backend):
    archive, count = np.load(golden / "sampler.npz"), 400
    sampler = Sampler(config, Sampling(), backend)
    draws = np.linspace(0, np.nextafter(np.float32(1), 0), count, dtype=np.float32)
    codes = sampler(
        backend.xp.tile(backend.xp.array(archive["logits"]), (count, 1, 1)),
        backend.xp.tile(history_of(backend, archive["history"], sampler.window), (count, 1, 1)),
        backend.xp.array(draws[:, None].repeat(9, axis=1)),
    )
    shares = np.stack([np.bincount(book, minlength=1026) for book in np.array(codes).T]) / count
    assert not shares[archive["defaults"] == 0].any()
    assert np.abs(shares - archive["defaults"]).max() < 2 / count


def test_stopping_and_undelaying(golden, config):
    prompt = build_prompt(config, "Hi", Conditioning())
    for case in cases(golden, "eos"):
        sequence = Sequence(
            config, prompt, None, seed=0, expected_steps=1, max_steps=case["max_steps"]
        )
        while not sequence.is_finished:
            sequence.append(case["stream"][sequence.steps])
        assert sequence.steps == case["steps_taken"]
        assert sequence.eos_frame == case["eos_frame"]
        assert sequence.frames().tolist() == case["frames"]
