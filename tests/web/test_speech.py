import asyncio
import io
import json
import shutil
import subprocess
import sys
import threading
import time
import typing
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import av
import httpx2
import numpy as np
import openai
import pytest
import soundfile
import uvicorn
from fastapi import FastAPI
from openai.types.audio import speech_create_params

import zbook
from zbook.api.prepare.choices import Choices
from zbook.api.prepare.planner import Planner
from zbook.api.stream import MOST_CHARS, MOST_STREAMS
from zbook.api.voices import listed_voice
from zbook.errors import UsageError
from zbook.jobs.store.workspace import open_workspace
from zbook.pipeline.check.listener import Listener
from zbook.pipeline.check.verdict import Verdict
from zbook.pipeline.read.read_book import text_as_book
from zbook.voices.builtin import builtin_voice
from zbook.voices.catalogue import enrolled_path
from zbook.web import speech
from zbook.web.errors import answer_failures

ROUTE = "/v1/audio/speech"
LONG = " ".join(f"The ship left the harbour on day {day}, and nobody waved." for day in range(40))


def seconds_of(content):
    with av.open(io.BytesIO(content)) as file:
        return sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


async def heard(speaker, text, **choices):
    return b"".join([block async for block in speaker.stream(text, format="pcm", **choices)])


@pytest.fixture
def http(engine, monkeypatch):
    """The route in this process, where the engine can be told to fail."""
    monkeypatch.setattr("zbook.api.stream._has_default_voice", lambda: False)
    app = FastAPI()
    app.state.options = zbook.EngineOptions()
    answer_failures(app)
    app.include_router(speech.router)
    server = uvicorn.Server(uvicorn.Config(app, host="127.0.0.1", port=0, log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    wait_for(lambda: server.started)
    port = server.servers[0].sockets[0].getsockname()[1]
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as client:
        client.app = app
        yield client
    server.should_exit = True
    thread.join()


@pytest.fixture
def voice_for(http, engine):
    """Asks for speech with OpenAI's client, and gives the voice that the engine was handed."""
    client = openai.OpenAI(
        base_url=http.base_url.join("/v1"), api_key="none", max_retries=0, http_client=http
    )

    def ask(voice, **extra):
        engine.requests.clear()
        reply = client.audio.speech.create(
            model="tts-1", voice=voice, input="Hello there.", extra_body=extra
        )
        assert seconds_of(reply.content) > 0.3
        return engine.requests[0].voice

    return ask


@pytest.fixture
def gate(engine):
    """The engine stands still after a take until this is set."""
    opened = threading.Event()
    engine.after_take = lambda: opened.wait(30)
    yield opened
    opened.set()


def test_openais_client_and_a_render_get_speech_from_a_real_server(served, tmp_path):
    server = served()
    client = openai.OpenAI(
        base_url=f"{server.url}/v1", api_key="none", max_retries=0, http_client=server.http
    )

    def speak(**choices):
        asked = {"model": "any", "voice": "default", "input": "It was 9 o'clock."} | choices
        return client.audio.speech.create(**asked, instructions="Calmly.").content

    pcm = np.frombuffer(speak(response_format="pcm"), "<i2")
    seconds = len(pcm) / 24_000
    assert 0.8 < seconds < 2.5
    assert 20 * np.log10(pcm.std() / 2**15) == pytest.approx(-19, abs=3)
    starts = {"mp3": b"ID3", "opus": b"OggS", "aac": b"\xff\xf1", "flac": b"fLaC", "wav": b"RIFF"}
    for format, start in starts.items():
        content = speak(response_format=format)
        assert content.startswith(start)
        assert seconds_of(content) == pytest.approx(seconds, abs=0.12)
    assert speak(voice="alloy", response_format="pcm") == pcm.tobytes()

    (tmp_path / "story.txt").write_text("Ann went home.\n\nBob stayed by the river all night.")
    render = ["render", "story.txt", "--server", server.url, "-o", "story.wav", "--no-listen"]
    command = [sys.executable, "-m", "zbook", *render, "--json"]
    (book,) = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert book["flagged"] == 0
    assert 3 < soundfile.info(tmp_path / "story.wav").duration < 10


def test_openais_voices_speak_in_the_default_voice_of_the_language(voice_for):
    choices = typing.get_args(speech_create_params.Voice)
    names = [name for choice in choices for name in typing.get_args(choice)]
    assert {"alloy", "cedar"} < set(names)
    for name in names:
        assert voice_for(name).name == builtin_voice("en").name
    assert voice_for({"id": "nova"}, language="de").name == builtin_voice("de").name


def test_an_enrolled_voice_wins_over_openais_of_that_name(http, voice_for, golden, tiny_model):
    http.app.state.speaker = zbook.Speaker(zbook.EngineOptions(model_dir=str(tiny_model)))
    enrolled_path("nova").parent.mkdir(parents=True)
    shutil.copy(golden / "alice.zonos", enrolled_path("nova"))
    for voice in "nova", {"id": "nova"}:
        assert voice_for(voice).profile == (golden / "alice.zonos").read_bytes()
    assert voice_for("alloy").name == builtin_voice("en").name


def test_other_voices_are_refused_in_either_form(voice_for, golden):
    for voice, cause in [
        ("aloy", "There is no voice 'aloy'"),
        ({"id": "voice_1234"}, "There is no voice 'voice_1234'"),
        ({"id": str(golden / "alice.zonos")}, "There is no voice"),
        ({"name": "alloy"}, "voice: Input should be a valid string"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            voice_for(voice)


def test_openais_voices_mean_nothing_to_the_page_or_to_scripts():
    with pytest.raises(UsageError, match="no voice 'alloy'"):
        listed_voice("alloy")


def test_every_word_is_spoken_in_order_after_a_short_first_chunk(http, engine):
    content = http.post(ROUTE, json={"input": LONG, "response_format": "opus"}).content
    spoken = [request.text for request in engine.requests]
    with open_workspace() as workspace:
        planned = Planner(workspace).plan(text_as_book(LONG, "en"), Choices({}))
    assert " ".join(spoken) == " ".join(c.spoken for c in planned.plan.chapters[0].chunks)
    assert engine.requests[0].seconds <= 7
    expected = sum(request.seconds + 0.3 for request in engine.requests) - 0.3
    assert seconds_of(content) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("speed", [0.25, 1.5, 4])
def test_speed_changes_the_length(engine, speed):
    pcm = asyncio.run(heard(zbook.Speaker(), "The ship left the harbour at dawn.", speed=speed))
    assert len(pcm) / 48_000 * speed == pytest.approx(engine.requests[0].seconds, abs=0.05)


def test_bad_requests_are_refused_and_name_the_cause(http, golden):
    for field, value, cause in [
        ("voice", str(golden / "alice.zonos"), "no voice"),
        ("input", "a" * (MOST_CHARS + 1), "20,000"),
        ("input", " ... ", "nothing to say"),
        ("speed", 4.1, "speed"),
        ("response_format", "m4b", "format"),
        ("stream_format", "sse", "stream_format"),
        ("language", "sw", "no built-in voice"),
    ]:
        reply = http.post(ROUTE, json={"input": "Hello.", field: value})
        assert reply.status_code == 400
        assert cause in reply.json()["error"]["message"]


def test_a_bad_take_is_spoken_again_and_a_hopeless_one_is_an_error(http, engine):
    engine.faults = {"Twice": ["silent", "nan"], "Never": ["silent"] * 8}
    assert http.post(ROUTE, json={"input": "Twice it fails."}).status_code == 200
    assert len({request.seed for request in engine.requests}) == 3
    reply = http.post(ROUTE, json={"input": "Never again."})
    assert reply.status_code == 500
    assert "silent" in reply.json()["error"]["message"]
    with http.stream("POST", ROUTE, json={"input": f"{LONG[:600]}. Never again."}) as reply:
        assert reply.status_code == 200
        with pytest.raises(httpx2.RemoteProtocolError):
            reply.read()


def test_an_engine_that_can_skip_words_is_listened_to(engine, monkeypatch):
    verdicts = [Verdict("words missing"), Verdict()]
    monkeypatch.setattr(Listener, "judge", lambda *_: verdicts.pop(0))
    engine.can_skip_words = True
    assert asyncio.run(heard(zbook.Speaker(), "Hello there."))
    assert len(engine.requests) == 2


def test_fifty_requests_at_once_each_get_audio_or_a_429(http, gate):
    with ThreadPoolExecutor(50) as pool:
        http.post(ROUTE, json={"input": "Hold the engine."})
        asked = [pool.submit(http.post, ROUTE, json={"input": f"Day {n}."}) for n in range(50)]
        wait_for(lambda: sum(reply.done() for reply in asked) == 50 - MOST_STREAMS)
        gate.set()
    replies = [reply.result() for reply in asked]
    spoken = [reply for reply in replies if reply.status_code == 200]
    assert len(spoken) == MOST_STREAMS
    assert all(seconds_of(reply.content) > 0.3 for reply in spoken)
    refused = {(r.status_code, r.headers["Retry-After"]) for r in replies if r not in spoken}
    assert refused == {(429, "5")}


def test_a_client_that_leaves_before_any_audio_frees_its_place(http, engine, gate):
    speaker = http.app.state.speaker = zbook.Speaker(most_streams=1)
    http.post(ROUTE, json={"input": "Hold the engine."})
    with pytest.raises(httpx2.ReadTimeout):
        http.post(ROUTE, json={"input": "Gone."}, timeout=0.3)
    wait_for(lambda: speaker._free_places)
    gate.set()
    assert http.post(ROUTE, json={"input": "Next."}).status_code == 200
    assert not engine.attempts("Gone")


def test_a_reader_that_waits_holds_neither_the_engine_nor_much_sound(engine):
    async def wait_and_let_another_speak():
        speaker = zbook.Speaker()
        async with aclosing(speaker.stream(LONG)) as stream:
            await anext(stream)
            assert await heard(speaker, "Another text.")

    asyncio.run(wait_and_let_another_speak())
    assert len(engine.attempts("ship")) <= 3


def test_a_reader_that_has_stopped_is_cut_off(http, monkeypatch, caplog):
    monkeypatch.setattr(speech, "STALLED_SECONDS", 0.2)
    asked = {"input": LONG * 4, "response_format": "pcm"}
    with http.stream("POST", ROUTE, json=asked) as reply:
        wait_for(lambda: "stopped reading" in caplog.text)
        with pytest.raises(httpx2.RemoteProtocolError):
            reply.read()


def test_a_piper_stream_that_leaves_spoils_no_other():
    async def leave_and_speak():
        speaker = zbook.Speaker()
        alone = await heard(speaker, "Hello there.")
        async with aclosing(speaker.stream(LONG)) as stream:
            await anext(stream)
        assert await heard(speaker, "Hello there.") == alone

    asyncio.run(leave_and_speak())


def test_zonos2_streams_share_a_batch_and_one_that_leaves_frees_its_slot(
    tiny_model, golden, tmp_path, monkeypatch
):
    from zbook.engines.zonos2.batch import Batch
    from zbook.engines.zonos2.engine import Zonos2
    from zbook.voices.profile import Profile

    steps, opened, queue_step, sequence = [], weakref.WeakSet(), Batch.queue_step, Zonos2.sequence

    def watched_step(batch):
        steps.append([slot.sequence.text for slot in batch.slots])
        return queue_step(batch)

    def endless(engine, request):
        opened.add(engine)
        made = sequence(engine, request)
        made.text, made.ignores_end = request.text, True
        made.last_step = 24 if request.text == "Cy." else made.last_step
        return made

    monkeypatch.setattr(Batch, "queue_step", watched_step)
    monkeypatch.setattr(Zonos2, "sequence", endless)
    options = zbook.EngineOptions(model_dir=str(tiny_model), batch=2, max_new_tokens=100_000)
    speaker, alice = zbook.Speaker(options), golden / "alice.zonos"
    bea = tmp_path / "bea.zonos"
    zbook.enroll(golden / "clip_24k.wav", bea, options=zbook.EngineOptions(model_dir=tiny_model))
    assert (
        Profile.from_bytes(bea.read_bytes()).lda != Profile.from_bytes(alice.read_bytes()).lda
    ).any()

    async def three_callers():
        ann, bob = (
            asyncio.create_task(heard(speaker, text, voice=voice, check=False))
            for text, voice in [("Ann.", alice), ("Bob.", bea)]
        )
        await asyncio.to_thread(wait_for, lambda: steps and len(steps[-1]) == 2)
        ann.cancel()
        assert await heard(speaker, "Cy.", voice=alice, check=False)
        speaker.free_memory()
        assert len(opened) == 1
        assert not bob.done()
        bob.cancel()

    asyncio.run(three_callers())
    assert [set(step) for step in steps if "Cy." in step] == [{"Bob.", "Cy."}] * 24
    wait_for(lambda: speaker.free_memory() or not opened)
