import errno
import fcntl
import os

import pytest

from zbook.jobs.store.database import connect
from zbook.storage import atomic_write

F_FULLFSYNC = 51


@pytest.fixture
def syncs(monkeypatch):
    """Lists each sync by its kind and inode."""
    made = []
    monkeypatch.setattr(os, "fsync", lambda file: made.append(("plain", os.fstat(file).st_ino)))
    return made


def act_as_a_mac(monkeypatch, syncs, failure=None):
    def control(file, command):
        assert command == F_FULLFSYNC
        if failure:
            raise OSError(failure, os.strerror(failure))
        syncs.append(("full", os.fstat(file).st_ino))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)


def write(path, kind):
    """Writes a file, and gives the syncs that it should have had."""
    with atomic_write(path) as scratch:
        scratch.write_text("new")
    assert path.read_text() == "new"
    return [(kind, path.stat().st_ino), (kind, path.parent.stat().st_ino)]


def test_a_mac_flushes_the_drive_for_the_file_and_its_folder(tmp_path, monkeypatch, syncs):
    act_as_a_mac(monkeypatch, syncs)
    assert syncs == write(tmp_path / "a", "full")


@pytest.mark.parametrize("refusal", [errno.ENOTSUP, errno.EINVAL, errno.ENOTTY])
def test_a_share_that_refuses_gets_a_plain_sync(tmp_path, monkeypatch, syncs, refusal):
    act_as_a_mac(monkeypatch, syncs, refusal)
    assert syncs == write(tmp_path / "a", "plain")


def test_other_systems_get_a_plain_sync(tmp_path, monkeypatch, syncs):
    monkeypatch.delattr(fcntl, "F_FULLFSYNC", raising=False)
    assert syncs == write(tmp_path / "a", "plain")


@pytest.mark.parametrize("failure", [errno.EIO, errno.ENOSPC])
def test_a_failed_flush_keeps_the_old_file(tmp_path, monkeypatch, syncs, failure):
    (tmp_path / "a").write_text("old")
    act_as_a_mac(monkeypatch, syncs, failure)
    with pytest.raises(OSError, match=os.strerror(failure)):
        write(tmp_path / "a", "full")
    assert (tmp_path / "a").read_text() == "old"


def test_the_database_asks_for_full_syncs():
    with connect() as connection:
        for pragma in "fullfsync", "checkpoint_fullfsync":
            assert connection.execute(f"PRAGMA {pragma}").fetchone() == (1,)
