"""A scratch Zuno: its workspace, its model, its daemon, and what they use of the machine."""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from contenders import configure_zuno
from isolation import RunFailed, Workspace, descendants, reap_all, reaped_cpu, workspace
from planned_model import PlannedModel
from scripted_model import Json

CHUNK = 1 << 16


def status_field(process: Path, name: str) -> int:
    found = re.search(rf"(?m)^{name}:\s+(\d+)", (process / "status").read_text())
    return int(found[1]) if found else 0


def processes() -> Iterator[tuple[str, Path]]:
    """The name and the directory of each descendant."""
    for pid in descendants():
        with contextlib.suppress(OSError):
            yield Path(f"/proc/{pid}/comm").read_text().strip(), Path(f"/proc/{pid}")


def cpu_seconds() -> float:
    """Of all descendants, dead or alive. What others have reaped is known only in clock ticks."""
    total = reaped_cpu()
    for _, process in processes():
        with contextlib.suppress(OSError):
            reaped = (process / "stat").read_text().rpartition(")")[2].split()[13:15]
            total += sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")
            for thread in process.glob("task/*/schedstat"):
                total += int(thread.read_text().split()[0]) / 1e9
    return total


class Api:
    """One kept-alive connection to the daemon. Python's own HTTP client would outweigh a call."""

    def __init__(self, rig: Rig) -> None:
        self.socket = rig.opened.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.connect(rig.paths["socket"])
        self.replies = rig.opened.enter_context(self.socket.makefile("rb"))

    def send(self, path: str, body: Json | None) -> None:
        method, text = ("GET", "") if body is None else ("POST", json.dumps(body))
        head = f"{method} /api{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}"
        self.socket.sendall(f"{head}\r\n\r\n{text}".encode())

    def request(self, path: str, body: Json | None = None) -> Any:
        self.send(path, body)
        status, size = self.replies.readline(), 0
        while line := self.replies.readline().strip().lower():
            if line.startswith(b"content-length:"):
                size = int(line.split(b":")[1])
        reply = self.replies.read(size)
        if not status.startswith(b"HTTP/1.1 2"):
            raise RunFailed(f"{path}: {status + reply!r}")
        return json.loads(reply) if reply else None


class Rig:
    def __init__(self, space: Workspace, zuno: Path, model: PlannedModel) -> None:
        self.space, self.zuno, self.model = space, str(zuno), model
        self.opened = contextlib.ExitStack()  # Clients and connections, until the daemon stops.
        self.paths: Json = {}

    def start(self, config: Json) -> None:
        configure_zuno(self.space, self.model.base_url)
        file = self.space.config / "zuno/zuno.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | config))
        self.model.reset()
        self.paths = json.loads(self.run([self.zuno, "debug", "paths"]))

    def stop(self) -> None:
        self.opened.close()
        self.run([self.zuno, "daemon", "stop"])
        reap_all()

    def new_session(self) -> str:
        body = {"location": {"directory": str(self.space.repo)}}
        return str(Api(self).request("/session", body)["data"]["id"])

    def database(self) -> contextlib.closing[sqlite3.Connection]:
        """For filling the store directly. The daemon is stopped."""
        self.stop()
        return contextlib.closing(sqlite3.connect(self.paths["database"]))

    def spawn(self, argv: Sequence[str], source: int, sink: int) -> subprocess.Popen[bytes]:
        env = self.space.env | {"TERM": "xterm-256color"}
        return subprocess.Popen(argv, env=env, stdin=source, stdout=sink, stderr=sink)

    def run(self, argv: Sequence[str]) -> str:
        """The end of a command's output. Unlike the workspace's, this works on any thread."""
        source, sink = os.pipe()
        with open(source, "rb") as output:
            with open(sink, "wb"):
                process = self.spawn(argv, subprocess.DEVNULL, sink)
            earlier = last = b""
            while chunk := output.read(CHUNK):
                earlier, last = last, chunk
        text = (earlier + last).decode(errors="replace")
        if process.wait():
            raise RunFailed(f"exit status {process.returncode}: {text[-400:]}")
        return text


@contextlib.contextmanager
def new_rig(scratch: Path, zuno: Path) -> Iterator[Rig]:
    with workspace(scratch) as space, PlannedModel() as model:
        yield Rig(space, zuno, model)
