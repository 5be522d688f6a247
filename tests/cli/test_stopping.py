"""Real processes, real signals and the built-in voice."""

import runpy
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zbook

SMALL_CHUNKS = ("--max-seconds", "1.5", "--language", "en")
KILLS = Path(__file__).parents[2] / "benchmarks" / "kills.py"
SLOW_LISTENER = """
import signal, time
from zbook.cli import main
from zbook.pipeline.check.listener import Listener

def judge(*_):
    print("Listening", flush=True)  # On standard error, a line of progress could cut into it.
    time.sleep(600)

Listener.prepare, Listener.judge = lambda _: None, judge
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def stop_part_way(story, signal_number):
    command = [sys.executable, "-m", "zbook", "render", story, *SMALL_CHUNKS]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and sum(job.done for job in zbook.status()) < 3:
            time.sleep(0.005)
        process.send_signal(signal_number)
        messages = process.communicate(timeout=60)[1]
    return process.returncode, messages


def test_a_killed_render_resumes_to_the_same_book(
    cli_json, story, chapters_of, zbook_home, tmp_path, monkeypatch
):
    assert stop_part_way(story, signal.SIGKILL)[0] == -signal.SIGKILL
    (status,) = cli_json("status")
    assert status["state"] == "unfinished"
    assert 3 <= status["done"] < status["chunks"]
    assert not (tmp_path / "story.m4b").exists()
    takes = {path: path.stat().st_mtime_ns for path in zbook_home.glob("takes/*/*.flac")}

    (resumed,) = cli_json("resume")
    assert resumed["reused"] >= status["done"]
    assert resumed["rendered"] + resumed["reused"] == resumed["chunks"] == status["chunks"]
    assert sum(path.stat().st_mtime_ns == when for path, when in takes.items()) >= status["done"]

    monkeypatch.setenv("ZBOOK_HOME", str(tmp_path / "fresh"))
    (unbroken,) = cli_json("render", story, "-o", "unbroken.m4b", *SMALL_CHUNKS)
    assert unbroken["reused"] == 0
    assert len(chapters_of(unbroken["output"])) == 2
    assert chapters_of(resumed["output"]) == chapters_of(unbroken["output"])


def test_a_stopped_render_prints_its_resume_command(cli_json, story):
    status, messages = stop_part_way(story, signal.SIGTERM)
    assert status == 130
    assert messages.endswith(f"zbook resume {cli_json('status')[0]['job']}\n")
    assert "\r" not in messages


def test_ctrl_c_does_not_wait_for_the_listener_and_frees_the_job(cli, cli_json, story):
    command = [sys.executable, "-c", SLOW_LISTENER, "render", story, "--listen", *SMALL_CHUNKS]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "Listening\n"
            assert "Another zbook" in cli("render", story, *SMALL_CHUNKS, status=1).stderr
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()
        (status,) = cli_json("status")
        assert process.stderr.read().endswith(f"zbook resume {status['job']}\n")
    assert status["state"] == "unfinished"


def test_kills_at_random_moments_lose_nothing():
    torment = runpy.run_path(str(KILLS))["torment"]
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(torment, engine, 3, seed=1) for engine in ("piper", "zonos2")]
    assert [run.result()[0]["kills"] for run in runs] == [3, 3]
