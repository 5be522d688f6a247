import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest


@dataclass
class Served:
    url: str
    process: subprocess.Popen
    http: httpx2.Client
    log: Path


@pytest.fixture
def served(tmp_path):
    """Starts a real `zbook serve` with these options."""
    started = []

    def start(*options):
        log = tmp_path / f"serve-{len(started)}.log"
        command = [sys.executable, "-m", "zbook", "serve", "--port", "0", *map(str, options)]
        with log.open("w") as file:
            started.append(process := subprocess.Popen(command, stderr=file, cwd=tmp_path))
        while not (found := re.search(r"Serving (http://[^/]+)/", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.02)
        http = httpx2.Client(base_url=found[1], timeout=120, trust_env=False)
        return Served(found[1], process, http, log)

    yield start
    for process in started:
        process.terminate()
        process.wait(30)
