import base64
import io
import logging
import random
import threading
import time
from dataclasses import replace
from email.utils import formatdate

import numpy as np
import pytest
import soundfile
import speech_servers as servers
from speech_servers import FAULTS, XVECTOR, ZONOS_VOICE, Reply, SpeechServer, error, wav

import zbook
from zbook.engines import open_engine
from zbook.engines.interface import Progress, Request, Take
from zbook.engines.options import EngineOptions, Sampling
from zbook.engines.server import client, engine, replies, retries
from zbook.engines.server.failures import Failure
from zbook.engines.table import SPECS
from zbook.errors import UsageError, ZbookError
from zbook.voices.profile import Profile
from zbook.voices.voice import Voice

ANNA = Voice("server", "anna")
TEXT = "One paragraph.\n\nAnd another one."
ONE_LINE = "One paragraph. And another one."
KEY = "sk-very/secret"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(retries, "LONGEST_WAIT_SECONDS", 0.001)
    monkeypatch.delenv("ZBOOK_SERVER_KEY", raising=False)


def events(server, texts=(TEXT,), voice=ANNA, **options):
    requests = (Request(t, t, voice, 2**40 + 7, len(t) / 15) for t in texts)
    speaker = open_engine(voice.engine, EngineOptions(server=server.url, **options))
    return speaker.speak(lambda: next(requests, None))


def takes(*args, **options):
    return [event for event in events(*args, **options) if isinstance(event, Take)]


def scripted(*first):
    """These replies, and then good ones."""
    left = list(first)
    return SpeechServer(lambda fields: left.pop(0) if left else servers.voxcpmane2(fields))


def is_whole(take):
    chars = len(" ".join(take.request.text.split()))
    return take.ended and take.audio.seconds == pytest.approx(chars / 15, abs=0.01)


@pytest.mark.parametrize(
    ("answer", "rate", "chars"),
    [
        (servers.voxcpmane2, 48000, 31),
        (servers.kokoro_fastapi, 24000, 31),
        (servers.mlx_audio, 24000, 31),
        (servers.maya2, 24000, 31),
        (servers.zonos2, 44100, 31),
    ],
)
def test_each_kind_of_server_is_read_to_the_end(answer, rate, chars):
    with SpeechServer(answer) as server:
        (take,) = takes(server)
    assert (take.audio.rate, len(server.requests)) == (rate, 1)
    assert take.audio.seconds == pytest.approx(chars / 15, abs=0.001)


def test_the_zonos2_server_gets_the_xvector_seed_and_options():
    options = {"sampling": Sampling(top_k=5), "speaking_rate": 0, "expressive": True}
    with SpeechServer(servers.zonos2) as server:
        (take,) = takes(server, voice=ZONOS_VOICE, **options)
        (cut,) = takes(server, voice=ZONOS_VOICE, max_new_tokens=60)
    sent = server.requests[0][2]
    assert (
        np.load(io.BytesIO(base64.b64decode(sent["speaker_embedding_base64"]))) == XVECTOR
    ).all()
    assert (sent["seed"], sent["topk"], sent["speaking_rate_bucket"]) == (7, 5, 0)
    assert sent["speaking_rate_enabled"] and not sent["accurate_mode"]
    assert sent["text"] == ONE_LINE
    assert not sent["text_normalization"] and "language" not in sent
    assert (take.audio.samples == servers.speech(ONE_LINE, 44100, 7)).all()
    assert take.ended and not cut.ended


def test_a_profile_without_an_xvector_is_refused_before_any_request():
    speaker = open_engine("zonos2-server", EngineOptions(server="localhost"))
    with pytest.raises(ZbookError, match="alice has no x-vector"):
        speaker.identity(replace(ZONOS_VOICE, profile=Profile(XVECTOR).to_bytes()))


@pytest.mark.parametrize("name", ["zonos2", "zonos2-server"])
def test_zonos2_speaks_hindi_and_not_marathi(name):
    assert {"hi", "mr"} & set(SPECS[name].languages(ZONOS_VOICE)) == {"hi"}


def test_users_fields_add_replace_and_remove():
    fields = '{"speed": 1.1, "seed": null, "response_format": "WAV", "style": null}'
    with SpeechServer(servers.kokoro_fastapi) as server:
        takes(server, server_model="kokoro", server_fields=fields)
    ours = {"model": "kokoro", "voice": "anna", "input": ONE_LINE}
    assert server.requests[0][2] == {**ours, "speed": 1.1, "response_format": "WAV", "style": None}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_asked_for_again(fault):
    with scripted(FAULTS[fault](Reply(wav(TEXT, 24000, stated_size=0)))) as server:
        (take,) = takes(server)
    assert is_whole(take) and len(server.requests) == 2


def test_no_prefix_of_a_wav_is_accepted():
    file = wav("a", 8000)
    for length in range(len(file)):
        with pytest.raises(Failure):
            replies.decode(file[:length], {})


def test_tags_are_not_samples_and_samples_past_the_stated_size_are_kept():
    length = len(servers.speech(TEXT, 8000))
    for file in (wav(TEXT, 8000) + b"LIST\4\0\0\0INFO", wav(TEXT, 8000, stated_size=100)):
        assert len(replies.decode(file, {}).samples) == length


def test_a_stereo_float_wav_becomes_mono():
    file = io.BytesIO()
    soundfile.write(file, np.tile([0.5, 0.0], (99, 1)), 8000, "FLOAT", format="WAV")
    assert replies.decode(file.getvalue(), {}).samples.tolist() == [0.25] * 99


def test_retry_after_is_honoured():
    with scripted(error(503, "Busy", Retry_After="0.2")) as server:
        start = time.monotonic()
        assert is_whole(*takes(server)) and time.monotonic() - start >= 0.2
    tomorrow = formatdate(time.time() + 86_400, usegmt=True)
    with (
        scripted(error(429, "Quota", Retry_After=tomorrow)) as server,
        pytest.raises(ZbookError, match="a wait of 1440 minutes"),
    ):
        takes(server)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(404, "No voice anna"), "status 404: No voice anna"),
        (error(400, {"error": "invalid_model", "message": "Bad\nmodel"}), "400: Bad model"),
        (error(422, [{"loc": ["body", "speed"], "msg": "must be 1"}]), "speed: must be 1"),
        (Reply(b'{"error": {"message": "Who?"}}', 401), r"Who\?.*ZBOOK_SERVER_KEY"),
        (Reply(b"<html>", headers={"Content-Type": "text/html"}), "neither WAV.*text/html"),
    ],
)
def test_a_refusal_stops_at_once_with_its_reason(reply, message):
    with SpeechServer(lambda _: reply) as server, pytest.raises(ZbookError, match=message):
        takes(server)
    assert len(server.requests) == 1 + (reply.status in (400, 422))


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("status", [400, 413, 500, 503])
def test_a_chunk_that_always_fails_leaves_the_others_alone(batch, status):
    def answer(fields):
        return error(status, "No") if "bad" in fields["input"] else servers.maya2(fields)

    texts = ["bad 1", "good 1", *(f"bad {n}" for n in range(2, 7 if batch == 1 else 3)), "good 2"]
    with SpeechServer(answer) as server:
        spoken = {t.request.text: t.audio.seconds > 0 for t in takes(server, texts, batch=batch)}
    assert spoken == {text: "good" in text for text in texts}


def test_an_outage_that_outlasts_a_chunks_tries_costs_it_no_attempt():
    with scripted(*[error(503, "Restarting")] * (retries.TRIES + 10)) as server:
        assert is_whole(*takes(server))


@pytest.mark.parametrize(("status", "tries"), [(500, 6), (503, 6), (400, 1)])
def test_a_text_is_tried_as_often_as_the_policy_says(status, tries):
    def answer(fields):
        return error(status, "No") if fields["input"] == ONE_LINE else servers.maya2(fields)

    with SpeechServer(answer) as server:
        (take,) = takes(server)
    assert not take.audio.seconds
    assert [fields["input"] for *_, fields in server.requests].count(ONE_LINE) == tries


def test_a_second_voice_that_the_server_lacks_stops_the_run():
    def answer(fields):
        return servers.maya2(fields) if fields["voice"] == "anna" else error(400, "No such voice")

    requests = (Request(name, TEXT, Voice("server", name), 1, 2) for name in ("anna", "bobb"))
    with SpeechServer(answer) as server, pytest.raises(ZbookError, match="No such voice"):
        speaker = open_engine("server", EngineOptions(server=server.url))
        list(speaker.speak(lambda: next(requests, None)))


@pytest.mark.parametrize("fault", ["429", "500", "empty"])
def test_a_server_that_fails_everything_ends_the_run_and_costs_no_attempt(fault):
    with (
        SpeechServer(lambda fields: FAULTS[fault](Reply())) as server,
        pytest.raises(ZbookError, match="fails every request"),
    ):
        for event in events(server):
            assert not isinstance(event, Take)


def test_a_server_that_is_slow_to_say_busy_is_given_up_on():
    chance = random.Random(1)

    def answer(fields):
        time.sleep(chance.uniform(0.02, 0.04))
        return error(503 if len(server.requests) < 2000 else 404, "Busy")

    with SpeechServer(answer) as server, pytest.raises(ZbookError, match="fails every request"):
        takes(server, "abcdefgh", batch=8)


def test_a_large_batch_that_is_turned_away_once_goes_on():
    with scripted(*[error(429, "Busy", Retry_After="0.5")] * 30) as server:
        assert len(takes(server, [f"Chunk {n}." for n in range(30)], batch=30)) == 30


def test_a_full_server_is_waited_for():
    room = threading.Semaphore(2)

    def answer(fields):
        if not room.acquire(blocking=False):
            return error(429, "Busy")
        time.sleep(0.1)
        room.release()
        return servers.maya2(fields)

    texts = [f"Chunk {n}." for n in range(5)]
    with SpeechServer(answer) as server:
        assert [is_whole(take) for take in takes(server, texts, batch=3)] == [True] * 5
    assert len(server.requests) > 5


def test_a_silent_server_neither_blocks_the_caller_nor_gets_more_requests(monkeypatch):
    monkeypatch.setattr(engine, "_EVENT_SECONDS", 0.01)
    release = threading.Event()
    with SpeechServer(lambda fields: release.wait(30) and Reply()) as server:
        stream = events(server, "abcdef", batch=2)
        while len(server.requests) < 2:
            assert next(stream) == Progress({"a": 0, "b": 0})
        stream.close()
        release.set()
        time.sleep(0.05)
    assert len(server.requests) == 2


def test_replies_are_limited_in_time_and_size(monkeypatch):
    monkeypatch.setattr(client, "LARGEST_BYTES", 1 << 16)
    with SpeechServer(servers.maya2) as server:
        assert takes(server)[0].audio.seconds == 0
    monkeypatch.setattr(engine, "_START_SECONDS", 0.02)
    monkeypatch.setattr(engine, "_WORK_PER_SECOND", 0)
    with (
        SpeechServer(lambda fields: time.sleep(0.3) or Reply()) as server,
        pytest.raises(ZbookError, match="no whole reply"),
    ):
        takes(server)


def test_the_key_is_sent_and_never_shown(monkeypatch, caplog):
    monkeypatch.setenv("ZBOOK_SERVER_KEY", f"{KEY}\n")
    caplog.set_level(logging.DEBUG)
    echoes = error(500, f"Bad {KEY} at ?key=sk-very%2Fsecret"), error(401, "x" * 295 + KEY)
    with scripted(*echoes) as server, pytest.raises(ZbookError) as caught:
        takes(server)
    assert server.requests[0][1]["Authorization"] == f"Bearer {KEY}"
    assert "Bad [key]" in caplog.text and "sk-" not in caplog.text + str(caught.value)
    monkeypatch.setenv("ZBOOK_SERVER_KEY", f"{KEY}\nmore")
    with pytest.raises(UsageError, match=r"^ZBOOK_SERVER_KEY must be one line[\w .]*$"):
        takes(server)


def test_neither_a_redirect_nor_a_proxy_gets_a_request(monkeypatch):
    with scripted() as other, scripted(error(307, "", Location=other.url)) as server:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ZbookError, match="follows no redirect"):
            takes(server)
    assert not other.requests


def test_a_key_over_plain_http_to_another_machine_is_warned_of(monkeypatch, caplog):
    monkeypatch.setenv("ZBOOK_SERVER_KEY", KEY)
    monkeypatch.setenv("no_proxy", "*")
    with scripted() as server:
        takes(server)
        assert "unencrypted" not in caplog.text
        monkeypatch.setattr(client, "_is_local", lambda host: False)
        takes(server)
    assert "unencrypted" in caplog.text


def test_identity_covers_what_changes_the_sound(monkeypatch):
    def identity(voice=ANNA, server="localhost:1", **options):
        return open_engine(voice.engine, EngineOptions(server=server, **options)).identity(voice)

    first = identity()
    others = [
        identity(server="localhost:2"),
        identity(server_model="kokoro"),
        identity(server_fields='{"speed": 2}'),
        identity(Voice("server", "bo")),
        identity(ZONOS_VOICE),
        identity(ZONOS_VOICE, max_new_tokens=99),
        identity(replace(ZONOS_VOICE, profile=Profile(XVECTOR, -XVECTOR).to_bytes())),
    ]
    assert len({first, *others}) == 8
    monkeypatch.setenv("ZBOOK_SERVER_KEY", KEY)
    assert identity(batch=4, server_fields="{ }") == first


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/ ", "/v1/audio/speech", "/tts/generate"])
def test_an_address_is_forgiven_its_ending(end):
    assert EngineOptions(server=f"LocalHost:8880{end}").server == "http://localhost:8880"
    assert EngineOptions(server=f"https://[::1]/Tts{end}").server == "https://[::1]/Tts"


@pytest.mark.parametrize(
    "options",
    [
        *({"server": s} for s in ("http://me:secret@localhost", "localhost?key=secret", "")),
        *({"server": s} for s in ("ftp://localhost", "localhost:secret", "http://[::1", "a..b")),
        *({"server_fields": f} for f in ("[]", "{speed: 1}", '{"a": NaN}', '{"input": ""}')),
        {"server_model": " "},
        {"server": None, "server_model": "kokoro"},
    ],
)
def test_bad_options_are_refused_without_being_repeated(options):
    with pytest.raises(UsageError, match="--server") as caught:
        EngineOptions(**{"server": "localhost", **options})
    assert "secret" not in str(caught.value)


def render(tmp_path, server):
    book = tmp_path / "book.md"
    chapters = (f"# Part {c}\n\nThe {c} went down to the river alone.\n" for c in "abcdefgh")
    book.write_text("\n".join(chapters))
    options = EngineOptions(server=server.url)
    output = tmp_path / "book.flac"
    return zbook.render(book, voice="anna", output=output, options=options, listen=False)[0]


def take_lengths(home):
    files = [p for p in home.rglob("*") if p.suffix in (".flac", ".wav")]
    return sorted(soundfile.info(path).frames for path in files)


def test_a_book_is_whole_although_half_of_the_replies_fail(tmp_path, zbook_home, monkeypatch):
    chance, sent = random.Random(1), {}

    def answer(fields):
        good = servers.voxcpmane2(fields)
        sent[fields["input"]] = (len(good.body) - 44) // 2
        return chance.choice(list(FAULTS.values()))(good) if chance.random() < 0.5 else good

    monkeypatch.setenv("ZBOOK_SERVER_KEY", KEY)
    with SpeechServer(answer) as server:
        result = render(tmp_path, server)
    assert result.flagged == 0 and len(server.requests) > 1.5 * result.chunks
    assert take_lengths(zbook_home) == sorted(sent.values())
    assert not any(KEY.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


def test_a_text_that_always_fails_is_named_and_the_rest_is_spoken(tmp_path):
    def answer(fields):
        return error(500, "No") if "The c " in fields["input"] else servers.voxcpmane2(fields)

    with SpeechServer(answer) as server, pytest.raises(zbook.Unfinished, match="no audio: “The c "):
        render(tmp_path, server)
    (job,) = zbook.status()
    assert (job.state, job.done) == ("unfinished", job.chunks - 1)


def test_stopping_the_server_leaves_a_job_that_resumes(tmp_path):
    def answer(fields):
        if len(first.requests) == 4:
            first.stop()
        return servers.voxcpmane2(fields)

    with SpeechServer(answer) as first, pytest.raises(ZbookError, match="cannot be reached"):
        render(tmp_path, first)
    with SpeechServer(servers.voxcpmane2, first.server_port) as second:
        (result,) = zbook.resume()
    assert (result.reused, result.flagged) == (4, 0) and result.output.exists()
    assert len(second.requests) == result.chunks - 4
