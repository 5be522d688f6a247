"""Free running, through the scheduler that renders use."""

import itertools
import shutil
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest

from zbook.engines import open_engine
from zbook.engines.interface import Request, Saved, Take
from zbook.engines.options import EngineOptions, Sampling
from zbook.engines.zonos2 import scheduler, speaking
from zbook.engines.zonos2.batch import Batch, Step
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.placement import Lanes
from zbook.engines.zonos2.prompt import Conditioning, build_prompt
from zbook.engines.zonos2.scheduler import Scheduler
from zbook.engines.zonos2.sequence import Sequence
from zbook.errors import ZbookError
from zbook.voices.profile import Profile, read_voice
from zbook.voices.voice import Voice

GREEDY = Sampling(temperature=0)
PLENTY = 10**12


def run(model, sequences, sampling, slots, cache_bytes=None):
    """Return the batch's size after each step. By default, all share one lane."""
    batch, waiting = model.new_batch(sampling), iter(sequences)
    finished, sizes, cost = [], [], model.backend.lanes(model.config, 0, None).cost
    cache_bytes = cache_bytes or cost.bytes_for([10_000])
    for done in Scheduler(batch, Lanes(cost, cache_bytes, slots)).run(lambda: next(waiting, None)):
        finished += done
        sizes.append(len(batch.slots))
        if len(batch.slots) > 1:
            assert cost.bytes_for([slot.position for slot in batch.slots]) <= cache_bytes
    assert sorted(map(id, finished)) == sorted(map(id, sequences))
    return sizes


def golden_sequence(model, golden, case, alice):
    prompt = build_prompt(model.config, str(golden[f"{case}_text"]), Conditioning())
    steps = int(golden[f"{case}_max_steps"])
    return Sequence(model.config, prompt, alice, seed=0, expected_steps=steps, max_steps=steps)


@pytest.mark.parametrize("slots", [1, 2], ids=["alone", "ragged and refilled"])
def test_greedy_goldens(tier, alice, slots):
    model, golden = tier.model(), tier.golden("greedy")
    cases = ["eos", "cap", "eos"][: slots + 1]
    sequences = [golden_sequence(model, golden, case, alice) for case in cases]
    run(model, sequences, GREEDY, slots)
    for case, sequence in zip(cases, sequences, strict=True):
        assert np.array_equal(sequence.codes, golden[f"{case}_rows"])
        assert np.array_equal(sequence.frames(), golden[f"{case}_frames"])
        assert sequence.eos_frame == (golden["eos_eos_frame"] if case == "eos" else None)
    waveform = np.concatenate([np.array(w) for w in model.codec.windows(sequences[0].frames())])
    assert np.abs(waveform - golden["eos_waveform"]).max() < 1e-4


def sampled_sequences(config, alice, count, text="Words. ", expected_steps=30):
    return [
        Sequence(
            config,
            build_prompt(config, text + "and " * (seed % 3), Conditioning()),
            np.roll(alice, seed),
            seed=seed,
            expected_steps=expected_steps,
            max_steps=30,
        )
        for seed in range(count)
    ]


@pytest.mark.parametrize("path", ["float32", "cpu"])
def test_a_seed_gives_the_same_codes_among_any_neighbours(int4, alice, path):
    model = int4.model(path)
    alone, together = (sampled_sequences(model.config, alice, 5) for _ in range(2))
    run(model, alone, Sampling(), slots=1)
    assert max(run(model, together[::-1], Sampling(), slots=3)) == 3
    for first, second in zip(alone, together, strict=True):
        assert np.array_equal(first.codes, second.codes)
    assert len({sequence.codes.tobytes() for sequence in alone}) == 5


@pytest.mark.parametrize("path", ["float32", "cpu"])
def test_chunks_that_outgrow_the_memory_wait_and_lose_nothing(int4, alice, path, monkeypatch):
    monkeypatch.setattr(scheduler, "_FEWEST_STEPS_LEFT", 1)
    model = int4.model(path)
    roomy, tight = (sampled_sequences(model.config, alice, 3, "x" * 220, 1) for _ in range(2))
    run(model, roomy, Sampling(), slots=3)
    budget = model.backend.lanes(model.config, 0, None).cost.bytes_for([256] * 3)
    assert max(run(model, tight, Sampling(), 3, budget)) == 3
    assert sum(sequence.length > 257 for sequence in tight) >= 2
    for first, second in zip(roomy, tight, strict=True):
        assert np.array_equal(first.codes, second.codes)


def speak(tiny_model, voice, texts, **options):
    engine = open_engine("zonos2", EngineOptions(model_dir=str(tiny_model), **options))
    requests = (Request(str(n), text, voice, n, 1.0) for n, text in enumerate(texts))
    events = engine.speak(lambda: next(requests, None))
    return [event for event in events if isinstance(event, Take)]


def test_every_request_gets_one_take(tiny_model, golden):
    takes = speak(tiny_model, read_voice(golden / "alice.zonos"), ["Hello."] * 12, batch=4)
    assert sorted(int(take.request.key) for take in takes) == list(range(12))
    assert all(take.audio.rate == 44100 and len(take.audio.samples) % 512 == 0 for take in takes)


def test_a_take_at_its_step_limit_has_not_ended(tiny_model, golden, int4):
    text, voice = str(int4.golden("greedy")["cap_text"]), read_voice(golden / "alice.zonos")
    (take,) = speak(tiny_model, voice, [text], sampling=GREEDY, max_new_tokens=20, exact=True)
    assert not take.ended
    assert len(take.audio.samples) == 12 * 512


def test_text_beyond_the_context_and_a_voice_of_another_size_are_refused(tiny_model, golden):
    with pytest.raises(ZbookError, match="more than ZONOS2 reads"):
        speak(tiny_model, read_voice(golden / "alice.zonos"), ["x" * 7000])
    with pytest.raises(ZbookError, match="holds 8 numbers"):
        speak(tiny_model, Voice("zonos2", "a", Profile(np.ones(8, "f")).to_bytes()), ["x"])


def test_a_retry_after_the_last_take_is_spoken(tiny_model, golden):
    engine = open_engine("zonos2", EngineOptions(model_dir=str(tiny_model), max_new_tokens=12))
    voice, takes = read_voice(golden / "alice.zonos"), []
    waiting = [Request("first", "Hello there.", voice, 2, 1.0)]
    for event in engine.speak(lambda: waiting.pop() if waiting else None):
        if isinstance(event, Take):
            takes.append(event)
            if len(takes) == 1:
                waiting.append(Request("retry", "Hello there.", voice, 1, 1.0))
    assert len(takes[0].audio.samples) > 0
    assert [take.request.key for take in takes] == ["first", "retry"]


@pytest.mark.parametrize("path", ["float32", "cpu"])
def test_a_row_that_overflows_gives_no_frames_and_spares_its_neighbours(int4, alice, path):
    model = int4.model(path)
    clean, mixed = (sampled_sequences(model.config, alice, 2) for _ in range(2))
    mixed[1].speaker = np.full_like(alice, np.nan)
    run(model, clean, Sampling(), slots=2)
    run(model, mixed, Sampling(), slots=2)
    assert mixed[1].overflowed and len(mixed[1].frames()) == 0
    assert np.array_equal(mixed[0].codes, clean[0].codes)

    long, spoilt, short = (
        sampled_sequences(model.config, alice, 1, "x" * size)[0] for size in (90, 60, 1)
    )
    long.ignores_end, spoilt.speaker = True, mixed[1].speaker
    run(model, [long, spoilt, short], Sampling(), slots=2)
    assert spoilt.overflowed and not short.overflowed


def test_a_batch_that_shrank_grows_again_when_there_is_room(int4, alice):
    model = int4.model()
    batch, waiting = model.new_batch(Sampling()), iter(sampled_sequences(model.config, alice, 2))
    lanes = Lanes(model.backend.lanes(model.config, 0, None).cost, PLENTY, 4)
    planner = Scheduler(batch, lanes)
    list(itertools.islice(planner.run(lambda: next(waiting, None)), 4))
    assert planner.shrink() and lanes.capacity(50) == 1
    planner.grow(PLENTY)
    assert lanes.capacity(50) == 4


@pytest.mark.skipif(not shutil.which("g++"), reason="MLX compiles for a CPU with g++")
def test_the_fused_kernels_that_a_gpu_uses_give_the_goldens(int4, alice):
    model, golden = int4.model(), int4.golden("greedy")
    sequences = [golden_sequence(model, golden, case, alice) for case in ("eos", "cap")]
    mx.enable_compile()
    try:
        run(model, sequences, GREEDY, slots=2)
        waveform = np.concatenate([np.array(w) for w in model.codec.windows(sequences[0].frames())])
    finally:
        mx.disable_compile()
    assert np.array_equal(sequences[1].codes, golden["cap_rows"])
    assert np.abs(waveform - golden["eos_waveform"]).max() < 1e-4


@pytest.mark.parametrize("failing", [(Batch, "prefill"), (Step, "record"), (Codec, "latent")])
def test_running_out_of_memory_changes_no_take(tiny_model, golden, monkeypatch, caplog, failing):
    voice, texts = read_voice(golden / "alice.zonos"), [f"Text {'x' * n}." for n in range(8)]
    expected = speak(tiny_model, voice, texts, batch=4, max_new_tokens=24)
    calls, original = itertools.count(1), getattr(*failing)

    def fail_once(*arguments):
        if next(calls) == 3:
            raise RuntimeError("[METAL] Command buffer execution failed: Insufficient Memory")
        return original(*arguments)

    monkeypatch.setattr(*failing, fail_once)
    takes = speak(tiny_model, voice, texts, batch=4, max_new_tokens=24)
    assert "smaller batch" in caplog.text
    assert sorted((t.request.key, t.audio.samples.tobytes()) for t in takes) == sorted(
        (t.request.key, t.audio.samples.tobytes()) for t in expected
    )


def test_no_room_for_one_chunk_is_a_clear_error(tiny_model, golden, monkeypatch):
    def fail(step):
        raise MemoryError

    monkeypatch.setattr(Step, "record", fail)
    with pytest.raises(ZbookError, match="even for one chunk"):
        speak(tiny_model, read_voice(golden / "alice.zonos"), ["One.", "Two.", "Three."])


@pytest.mark.parametrize("case", ["eos", "cap"])
def test_greedy_goldens_hold_when_stopped_and_resumed(tier, alice, case):
    model, golden = tier.model(), tier.golden("greedy")
    rows = golden[f"{case}_rows"]
    stops = [1, len(rows) // 2, len(rows) - 4]
    stopped = [golden_sequence(model, golden, case, alice) for _ in stops]
    resumed = [golden_sequence(model, golden, case, alice) for _ in stops]
    for before, after, stop in zip(stopped, resumed, stops, strict=True):
        before.last_step = stop
        run(model, [before], GREEDY, slots=1)
        after.restore(before.save())
        assert after.steps == stop
    run(model, resumed, GREEDY, slots=3)
    assert all(np.array_equal(sequence.codes, rows) for sequence in resumed)


def test_every_saved_state_goes_on_to_the_same_take(tiny_model, golden, monkeypatch):
    monkeypatch.setattr(speaking, "SECONDS_BETWEEN_SAVES", 0)
    engine = open_engine("zonos2", EngineOptions(model_dir=str(tiny_model), max_new_tokens=14))
    request = Request("key", "Hello there.", read_voice(golden / "alice.zonos"), 2, 1.0)

    def events(*requests):
        waiting = iter(requests)
        return list(engine.speak(lambda: next(waiting, None)))

    first = events(request)
    (take,) = [event for event in first if isinstance(event, Take)]
    states = [event.work["key"] for event in first if isinstance(event, Saved) and event.work]
    assert len(set(states)) > 10
    again = events(*(replace(request, key=str(n), saved=s) for n, s in enumerate(states)))
    takes = [event.audio.samples for event in again if isinstance(event, Take)]
    assert len(takes) == len(states)
    assert all(np.array_equal(samples, take.audio.samples) for samples in takes)


@pytest.mark.parametrize("period", [1, 37, 170, None])
def test_a_loop_is_stopped_early(config, period):
    random = np.random.default_rng(0)
    codes = random.integers(0, 1024, (2000, 9))
    if period:
        codes[600:, 0] = np.resize(codes[600 : 600 + period, 0], 1400)
        codes[600::29, 0] = random.integers(0, 1024, len(codes[600::29]))
    prompt = build_prompt(config, "Hi", Conditioning())
    sequence = Sequence(config, prompt, None, seed=0, expected_steps=1, max_steps=2000)
    sequence.restore(codes.astype("<i2").tobytes())
    assert sequence.is_finished and sequence.eos_frame is None
    assert 600 + 3 * 86 < sequence.steps < 600 + 7 * 86 if period else sequence.steps == 2000
