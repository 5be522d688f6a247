"""Real Dask processes on loopback, and zbook commands that use them."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

STAND_IN = str(Path(__file__).with_name("stand_in.py"))
MANUAL = Path(__file__).parents[4] / "docs" / "cluster.md"
TONES = "--voice", "kokoro:af_heart"
_LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def until(condition, explain=str):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)


def certify(home):
    """With the manual's own commands. Gives the environment in which Dask finds the result."""
    home.mkdir()
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "<<END" in block)
    environment = os.environ | {"HOME": str(home)}
    subprocess.run(["sh", "-ec", script], env=environment, check=True, capture_output=True)
    return {"DASK_CONFIG": str(home / ".config" / "dask")}


class Process:
    def __init__(self, path, arguments, environment):
        self._path = path
        environment = os.environ | environment | {"STAND_IN": str(path)}
        with self._file("out").open("w") as out, self._file("err").open("w") as err:
            command = [sys.executable, *map(str, arguments)]
            self.popen = subprocess.Popen(
                command, stdout=out, stderr=err, env=environment, cwd=path.parent
            )

    def _file(self, kind):
        return self._path.with_suffix(f".{kind}")

    def set(self, **settings):
        for kind, value in settings.items():
            self._file(kind).write_text(str(value))

    def diary(self, kind):
        return self._file(kind).read_text().splitlines() if self._file(kind).exists() else []

    @property
    def messages(self):
        return self._file("err").read_text()

    def says(self, pattern):
        until(
            lambda: re.search(pattern, self.messages) or self.popen.poll() is not None,
            lambda: self.messages,
        )
        assert re.search(pattern, self.messages), self.messages

    def ends(self, status=0):
        until(lambda: self.popen.poll() is not None, lambda: self.messages)
        assert self.popen.returncode == status, self.messages
        noise = r"Traceback|distributed\.(?!dask\.org)|tornado|asyncio|Warning: [A-Z]\w+:|\.py\b"
        assert not re.search(noise, self.messages), self.messages
        return json.loads(self._file("out").read_text())[0] if status in (0, 3) else None

    def kill(self):
        self.popen.kill()
        self.popen.wait()


class Rig:
    def __init__(self, folder, *, tls=False):
        self._folder, self._processes = folder, []
        self._environment = certify(folder / "home") if tls else {}
        self._scheme = "tls" if tls else "tcp"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.address = f"{self._scheme}://127.0.0.1:{self._port}"

    def scheduler(self):
        where = "--protocol", self._scheme, "--port", self._port, *_LOOPBACK
        scheduler = self._start("scheduler", "-m", "dask", "scheduler", *where)
        scheduler.says("Scheduler at")
        return scheduler

    def worker(self, name, environment=None, options=("--no-nanny",), **settings):
        for kind, value in settings.items():
            (self._folder / f"{name}.{kind}").write_text(str(value))
        own = "--name", name, "--nthreads", 1, "--memory-limit", 0, "--preload", STAND_IN
        command = "-m", "dask", "worker", self.address, *_LOOPBACK, *own, *options
        return self._start(name, *command, environment=environment)

    def zbook(self, *arguments, local=False, environment=None):
        where = () if local else ("--cluster", self.address)
        name = f"zbook{len(self._processes)}"
        return self._start(name, STAND_IN, *arguments, *where, "--json", environment=environment)

    def close(self):
        for process in self._processes:
            process.kill()

    def _start(self, name, *arguments, environment=None):
        own = self._environment | {"DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        self._processes.append(Process(self._folder / name, arguments, own | (environment or {})))
        return self._processes[-1]
