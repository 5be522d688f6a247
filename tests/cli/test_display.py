import logging
import sys
from types import SimpleNamespace

from zbook.cli.display import MessageHandler


def test_a_message_leaves_no_gap_for_another_threads_line(monkeypatch):
    writes = []
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=writes.append, flush=lambda: None))
    MessageHandler().emit(logging.makeLogRecord({"msg": "No cover.", "levelno": logging.WARNING}))
    assert [text for text in writes if text] == ["Warning: No cover.\n"]
