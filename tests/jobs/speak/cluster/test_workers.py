"""One scheduler and two one-thread workers without TLS, shared by all these tests."""

import shutil
import signal
from contextlib import closing

import pytest
from rig import TONES, Rig, until

import zbook


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with closing(Rig(tmp_path_factory.mktemp("cluster"))) as rig:
        rig.scheduler()
        yield rig


@pytest.fixture(scope="module")
def running(rig, tiny_model, tmp_path_factory):
    altered = shutil.copytree(tiny_model, tmp_path_factory.mktemp("altered") / "model")
    weights = altered / "zonos2-int4.safetensors"
    data = weights.read_bytes()
    weights.write_bytes(data[:-1_000_000] + bytes(1_000_000))
    pair = rig.worker("ann"), rig.worker("bob", {"ZBOOK_MODEL_DIR": str(altered)})
    for worker in pair:
        worker.says("Registered to")
    return pair


@pytest.fixture
def pair(running):
    for worker in running:
        worker.set(spoke="", held="", opened="", batch="", quota="", pause="", trouble="")
    return running


def test_a_job_moves_here_and_back_and_ctrl_c_waits_for_nobody(rig, pair, chunked_book):
    book = *chunked_book(12), *TONES
    for worker in pair:
        worker.set(quota=2)
    command = rig.zbook("render", *book)
    until(lambda: sum(job.done for job in zbook.status()) == 4, lambda: command.messages)
    command.popen.send_signal(signal.SIGINT)
    command.ends(130)
    offer = f"zbook resume {zbook.status()[0].job} --cluster {rig.address}\n"
    assert command.messages.endswith(offer)
    there = [text for worker in pair for text in worker.diary("spoke")]

    local = rig.zbook("resume", local=True)
    local.set(quota=4)
    until(lambda: local.diary("held"), lambda: local.messages)
    local.kill()
    stored = there + local.diary("spoke")

    command = rig.zbook("resume")
    for worker in pair:
        worker.set(quota="")
    assert command.ends()["rendered"] == 4
    assert not command.diary("opened")
    assert len(set(stored)) == 8
    assert not set(there) & {text for worker in pair for text in worker.diary("spoke")[2:]}


def test_a_fast_worker_takes_more(rig, pair, chunked_book):
    ann, bob = pair
    ann.set(pause=0.5, quota=0)
    bob.set(quota=0)
    command = rig.zbook("render", *chunked_book(40, "Gong"), *TONES)
    until(lambda: ann.diary("held") and bob.diary("held"), lambda: command.messages)
    for worker in pair:
        worker.set(quota="")
    command.ends()
    slow, fast = ([text for text in w.diary("spoke") if "Gong" in text] for w in pair)
    assert len(fast) > 2 * len(slow) > 0
    assert len(set(fast + slow)) == len(fast + slow) == 40


def test_unfit_workers_are_refused_by_name_and_another_finishes(rig, pair, chunked_book):
    ann, bob = pair
    ann.set(quota=0)
    bob.set(trouble="The fan has stopped.")
    unfit = (
        rig.worker("old", version="0.0.1"),
        rig.worker("flat", flat="0.2.0+0123abcd"),
        rig.worker("bare", uninstalled=True),
    )
    command = rig.zbook("render", *chunked_book(8, "Horn"), *TONES)
    command.says(r"old .* refused. It has zbook 0\.0\.1")
    command.says(r"flat .* refused. It has zbook 0\.2\.0\+0123abcd, and this is")
    command.says("bare .* refused. It lacks this zbook")
    command.says("bob .* refused. The fan has stopped.")
    ann.set(quota="")
    assert command.ends()["rendered"] == len(set(ann.diary("spoke"))) == 8
    for worker in unfit:
        worker.kill()
        assert not worker.diary("opened")


def test_a_failure_on_every_worker_stops_the_command(rig, pair, chunked_book):
    for worker in pair:
        worker.set(trouble="The fan has stopped.")
    command = rig.zbook("render", *chunked_book(8, "Drum"), *TONES)
    command.ends(1)
    assert "Error: Every worker that tried a chunk has failed. The fan has" in command.messages


def test_zonos2_loads_once_fills_its_batch_and_needs_the_same_weights(
    rig, pair, chunked_book, golden, tiny_model
):
    ann, bob = pair
    voice = "--voice", golden / "alice.zonos", "--model-dir", tiny_model
    quick = "--max-new-tokens", 24, "--no-check", "--batch", 4
    command = rig.zbook("render", *chunked_book(12), *voice, *quick)
    assert command.ends()["rendered"] == 12
    command.says("bob .* refused. It has other weights")
    assert ann.diary("opened") == ["zonos2"]
    assert max(map(int, ann.diary("batch"))) >= 4
    assert not bob.diary("batch")
    assert not command.diary("batch")


def test_workers_listen_to_the_built_in_voice_and_the_command_does_not(rig, pair, chunked_book):
    command = rig.zbook("render", *chunked_book(2), "--listen")
    assert command.ends()["rendered"] == 2
    assert len({text for worker in pair for text in worker.diary("heard")}) == 2
    assert not command.diary("heard")
    assert not command.diary("batch")
