"""Every process of a cluster is killed in turn, over TLS."""

import shutil
import signal
from contextlib import closing
from pathlib import Path

import pytest
from rig import TONES, Rig, certify, until

import zbook


def done():
    return sum(job.done for job in zbook.status())


def takes(home):
    return {path: path.stat().st_mtime_ns for path in home.glob("takes/*/*.flac")}


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_no_kill_loses_a_take_and_the_book_ends_whole(tmp_path, zbook_home, chunked_book):
    book = *chunked_book(40), *TONES
    with closing(Rig(tmp_path, tls=True)) as rig:
        scheduler = rig.scheduler()
        command = rig.zbook("render", *book)
        command.says(f"Waiting for a worker.*dask worker {rig.address}")
        ann, bob = rig.worker("ann", quota=3), rig.worker("bob", quota=3)
        until(lambda: done() == 6 and ann.diary("held"), lambda: command.messages)

        ann.kill()
        command.says("ann .* has left")
        bob.set(quota=12)
        until(lambda: done() == 15, lambda: command.messages)
        assert ann.diary("held")[0] in bob.diary("spoke")

        kept = takes(zbook_home)
        scheduler.kill()
        command.ends(1)
        assert f"scheduler at {rig.address} has gone" in command.messages
        assert "zbook resume" in command.messages
        bob.kill()

        rig.scheduler()
        cy = rig.worker("cy", quota=4)
        command = rig.zbook("resume")
        until(lambda: done() == 19 and cy.diary("held"), lambda: command.messages)
        cy.kill()
        command.says("(?s)cy .* has left.*Waiting for a worker")
        dee = rig.worker("dee", quota=4)
        until(lambda: done() == 23 and dee.diary("held"), lambda: command.messages)
        kept = takes(zbook_home) | kept
        command.kill()
        command.ends(-signal.SIGKILL)

        stranger = rig.zbook("resume", environment=certify(tmp_path / "stranger"))
        stranger.ends(1)
        assert "certificate" in stranger.messages
        assert done() == 23

        command = rig.zbook("resume")
        command.says("Preparing the worker dee")
        dee.set(quota="")
        result = command.ends()
        assert (result["chunks"], result["reused"], result["rendered"]) == (40, 23, 17)
        assert kept.items() <= takes(zbook_home).items()
        stored = ann.diary("spoke") + bob.diary("spoke") + cy.diary("spoke")
        stored += dee.diary("spoke")[:4]
        assert len(set(stored)) == 23
        assert not set(stored) & set(dee.diary("spoke")[4:])

        fresh = {"ZBOOK_HOME": str(tmp_path / "fresh")}
        unbroken = tmp_path / "unbroken.wav"
        rig.zbook("render", *book, "-o", unbroken, local=True, environment=fresh).ends()
        assert Path(result["output"]).read_bytes() == unbroken.read_bytes()
