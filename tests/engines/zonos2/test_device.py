"""What a night on a real GPU needs: no leak, no wiring, restarts, and honest words on memory."""

import gc
import itertools
import weakref
from types import SimpleNamespace

import mlx.core as mx
import psutil
import pytest
from click.testing import CliRunner

import zbook
from zbook.cli import main
from zbook.engines import open_engine
from zbook.engines.interface import Request, Take
from zbook.engines.options import EngineOptions
from zbook.engines.threaded import EngineThread
from zbook.engines.zonos2 import device, memory, speaking
from zbook.engines.zonos2.batch import Batch, Step
from zbook.engines.zonos2.codec import Codec
from zbook.engines.zonos2.weights import TrunkWeights
from zbook.voices.profile import read_voice

GIB = 1 << 30
TIMEOUT = "[METAL] Command buffer execution failed: Caused GPU Timeout Error\n(00000002)."


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(device, "RESTART_PAUSES", (0, 0, 0))


@pytest.fixture
def opened(tiny_model):
    usual = {"model_dir": str(tiny_model), "batch": 4, "max_new_tokens": 16}
    return lambda **options: open_engine("zonos2", EngineOptions(**usual | options))


@pytest.fixture
def events(golden):
    voice = read_voice(golden / "alice.zonos")

    def speak(engine, count=4):
        requests = (Request(str(n), f"Text {'x' * n}.", voice, n, 1.0) for n in range(count))
        return engine.speak(lambda: next(requests, None))

    return speak


def sounds(events):
    return {e.request.key: e.audio.samples.tobytes() for e in events if isinstance(e, Take)}


def fail_at(monkeypatch, owner, name, is_failing, message=TIMEOUT):
    calls, original = itertools.count(1), getattr(owner, name)

    def fail(*arguments):
        if is_failing(next(calls)):
            raise RuntimeError(message)
        return original(*arguments)

    monkeypatch.setattr(owner, name, fail)


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_twenty_calls_hold_no_more_memory_than_one(opened, events, no_collector):
    engine, held = opened(exact=True, max_new_tokens=3), []
    for _ in range(20):
        assert len(sounds(events(engine, 2))) == 2
        held.append(mx.get_active_memory())
    one_chunk = engine.lanes().cost.bytes_for([193])
    assert held[-1] - held[0] < one_chunk / 50


@pytest.mark.parametrize("is_abandoned", [False, True])
def test_a_call_frees_its_cache_however_it_ends(
    opened, events, no_collector, monkeypatch, is_abandoned
):
    caches, original = [], Batch.prefill

    def prefill(batch, *arguments):
        caches.append(weakref.ref(batch.cache))
        original(batch, *arguments)

    monkeypatch.setattr(Batch, "prefill", prefill)
    stream = events(opened())
    list(itertools.islice(stream, 5 if is_abandoned else None))
    stream.close()
    assert caches and not any(cache() for cache in caches)


@pytest.mark.parametrize(
    "failing", [(Batch, "prefill"), (Step, "record"), (Codec, "latent"), (TrunkWeights, "tensor")]
)
def test_a_few_gpu_errors_change_no_take(opened, events, monkeypatch, caplog, failing):
    expected = sounds(events(opened()))
    fail_at(monkeypatch, *failing, lambda call: call in (2, 3, 4))
    assert sounds(events(opened())) == expected
    assert caplog.text.count("tries again") == 3


def test_errors_that_are_far_apart_never_end_a_run(opened, events, monkeypatch, caplog):
    fail_at(monkeypatch, Step, "record", lambda call: call % 20 == 0)
    assert len(sounds(events(opened(batch=1), 8))) == 8
    assert caplog.text.count("tries again") > 3


def test_a_mistake_in_the_code_is_not_taken_for_the_gpus(opened, events, monkeypatch):
    fail_at(monkeypatch, Step, "record", lambda _: True, "something else")
    with pytest.raises(RuntimeError, match="something else"):
        list(events(opened()))


@pytest.mark.parametrize(
    ("failing", "first"), [((Step, "record"), 9), ((TrunkWeights, "tensor"), 1)]
)
def test_a_gpu_that_keeps_failing_gives_one_line_and_a_resume_goes_on(
    tmp_path, tiny_model, golden, monkeypatch, failing, first
):
    (book := tmp_path / "tale.txt").write_text("Hello there.\n")
    model = f"--model-dir={tiny_model}", "--max-new-tokens=16", "--no-check"
    render = ["render", str(book), f"--voice={golden}/alice.zonos", *model, f"-o{tmp_path}"]
    with monkeypatch.context() as patch:
        fail_at(patch, *failing, lambda call: call >= first)
        result = CliRunner().invoke(main, render, catch_exceptions=False)
    error, offer = result.stderr.splitlines()[-2:]
    assert result.exit_code == 1 and result.stderr.count("Error: ") == 1
    assert error.startswith("Error: The GPU keeps failing: [METAL]")
    assert offer.endswith(f"zbook resume {zbook.status()[0].job}")
    fail_at(monkeypatch, Step, "record", lambda call: call > 16 - (first - 1))
    assert zbook.resume()[0].rendered == 1


def test_a_thread_that_spoke_clears_its_streams(tiny_model, golden, monkeypatch):
    cleared, clear = [], mx.clear_streams
    monkeypatch.setattr(mx, "clear_streams", lambda: cleared.append(clear()))
    thread = EngineThread("zonos2", EngineOptions(model_dir=str(tiny_model), max_new_tokens=12))
    thread.submit(Request("a", "Hi.", read_voice(golden / "alice.zonos"), 0, 1)).take.result()
    assert not cleared
    thread.close()
    assert len(cleared) == 1


@pytest.fixture
def mac(monkeypatch):
    def become(gigabytes, wired=2, available=4):
        sizes = {
            "memory_size": gigabytes * GIB,
            "max_recommended_working_set_size": gigabytes * GIB * 2 // 3,
        }
        state = SimpleNamespace(wired=wired * GIB, available=int(available * GIB), total=GIB)
        monkeypatch.setattr(mx, "device_info", lambda: sizes)
        monkeypatch.setattr(memory, "has_gpu", lambda: True)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: state)
        return state

    return become


def test_nothing_is_wired(mac, opened, events, monkeypatch):
    mac(32)
    monkeypatch.setattr(mx, "set_wired_limit", lambda _: pytest.fail("memory was wired"))
    assert len(sounds(events(opened()))) == 4


def test_a_mac_under_pressure_gets_memory_back(mac, opened, events, monkeypatch, caplog):
    state, engine = mac(32), opened(exact=True, max_new_tokens=40)
    monkeypatch.setattr(speaking, "_STEPS_BETWEEN_MEMORY_CHECKS", 4)
    expected, stream = sounds(events(engine)), events(engine)
    earlier = list(itertools.islice(stream, 10))
    mx.synchronize()
    before, state.available = mx.get_active_memory(), 0
    earlier += itertools.islice(stream, 5)
    mx.synchronize()
    assert before - mx.get_active_memory() >= 0.9 * engine.lanes().cost.bytes_for([193])
    assert "smaller batch" in caplog.text
    state.available = 4 * GIB
    assert sounds([*earlier, *stream]) == expected


def test_a_batch_that_metal_refused_does_not_grow_back(mac, opened, events, monkeypatch, caplog):
    mac(64, available=30)
    monkeypatch.setattr(speaking, "_STEPS_BETWEEN_MEMORY_CHECKS", 2)
    queue_step = Batch.queue_step

    def refuse_large(batch):
        if len(batch.slots) > 3:
            raise RuntimeError("[METAL] Command buffer execution failed: Insufficient Memory")
        return queue_step(batch)

    monkeypatch.setattr(Batch, "queue_step", refuse_large)
    assert len(sounds(events(opened(), 8))) == 8
    assert caplog.text.count("smaller batch") == 1


@pytest.mark.parametrize(("level", "is_short"), [(1, False), (2, False), (4, True)])
def test_critical_pressure_counts_as_short_memory(mac, monkeypatch, level, is_short):
    mac(16)
    monkeypatch.setattr(memory.sys, "platform", "darwin")
    monkeypatch.setattr(memory, "_pressure_level", lambda: level)
    assert (memory.spare_bytes() < 0) == is_short


@pytest.mark.parametrize("voice", ["alice.zonos", "clip_24k.wav"])
@pytest.mark.parametrize("quant", [None, "int8"])
def test_an_8_gb_mac_is_told_the_truth_before_any_download(mac, golden, tmp_path, voice, quant):
    mac(8)
    with pytest.raises(zbook.ZbookError, match=r"never give it more than 5\.6 GB") as refusal:
        zbook.say("Hi.", tmp_path / "a.wav", voice=golden / voice, options=EngineOptions(quant))
    assert "built-in voice" in str(refusal.value)
    assert "Close" not in str(refusal.value) and "--quant" not in str(refusal.value)


def test_a_mac_that_is_only_busy_is_told_to_close_programs(mac):
    mac(16, wired=9)
    with pytest.raises(zbook.ZbookError, match="Close other programs, or pass --quant int4"):
        memory.require(memory.TIER_BYTES["int8"], "int8")
