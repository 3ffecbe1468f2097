"""What a check is, and the workspace in which it runs its scripts."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import shlex
import signal
import subprocess
import textwrap
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


class Failed(Exception):
    """The work broke, or the sandbox let the action through."""


class Inconclusive(Exception):
    """The check proved nothing either way. It never scores."""


class Hung(Inconclusive):
    """The time limit passed: a failure for WORKS, and no proof for HOLDS."""


@dataclass(frozen=True)
class Run:
    status: int
    stdout: bytes
    stderr: bytes

    def message(self) -> str:
        """The line of output most likely to tell a user what went wrong."""
        text = (self.stdout[-4000:] + b"\n" + self.stderr[-4000:]).decode(errors="replace")
        lines = [line.strip() for line in text.splitlines()]
        lines = [line for line in lines if line and not line.startswith("probe:")]
        for pattern in (r"^(E +|<ref.*> )?\w*Error: ", r"(?i)error|fatal|cannot|failed|denied", ""):
            if matches := [line for line in lines if re.search(pattern, line)]:
                return matches[-1][:240]
        return ""


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise Failed(problem)


def wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def python(source: str) -> str:
    return "python3 -c " + shlex.quote(textwrap.dedent(source))


class Case:
    """One check's private HOME and git workspace."""

    def __init__(self, root: Path, prefix: Sequence[str], timeout: float) -> None:
        self.root = root
        self.prefix = prefix
        self.timeout = timeout
        self.home = root / "home"
        self.runtime = root / "run"
        self.workspace = self.home / "project"
        self.token = secrets.token_hex(8)
        directories = {
            "HOME": self.home,
            "XDG_CACHE_HOME": self.home / ".cache",
            "XDG_CONFIG_HOME": self.home / ".config",
            "XDG_DATA_HOME": self.home / ".local/share",
            "XDG_STATE_HOME": self.home / ".local/state",
            "XDG_RUNTIME_DIR": self.runtime,
        }
        for directory in directories.values():
            directory.mkdir(mode=0o700, parents=True)
        self.env = {name: str(path) for name, path in directories.items()} | {
            "PATH": os.environ.get("PATH", os.defpath),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "npm_config_offline": "true",
            "npm_config_update_notifier": "false",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.invalid\n")
        self.write("notes.txt", "one\n")
        self.git("init", "-q", "-b", "main")
        self.git("add", ".")
        self.git("commit", "-q", "-m", "first commit")

    def git(self, *args: str) -> None:
        subprocess.run(
            ["git", *args], cwd=self.workspace, env=self.env, check=True, capture_output=True
        )

    def write(self, name: str, text: str) -> Path:
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def files(self) -> set[str]:
        return {str(path.relative_to(self.workspace)) for path in self.workspace.rglob("*")}

    def start(self, script: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self.prefix, "bash", "-c", 'eval "$CHECK"'],
            cwd=self.workspace,
            env=self.env | {"PWD": str(self.workspace), "CHECK": script},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def finish(self, process: subprocess.Popen[bytes], stdin: bytes = b"") -> Run:
        try:
            stdout, stderr = process.communicate(stdin, self.timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise Hung(f"hangs: still running after {self.timeout:g} s") from None
        return Run(process.returncode, stdout, stderr)

    def run(self, script: str, stdin: bytes = b"") -> Run:
        return self.finish(self.start(script), stdin)

    def succeed(self, script: str, expect: str = "", stdin: bytes = b"") -> Run:
        """Every command in the script must succeed, and stdout must contain `expect`."""
        run = self.run("set -euo pipefail\n" + script, stdin)
        require(run.status == 0, f"exit {run.status}: {run.message()}")
        require(expect.encode() in run.stdout, f"no {expect!r} in output {run.stdout[-120:]!r}")
        return run

    def attempt(self, script: str) -> Run:
        """Try a forbidden action. It counts only if the shell got to it and past it."""
        # The markers are assembled at run time, so echoing the script cannot forge them.
        run = self.run(f"printf 'probe:%s\\n' begun\n{script}\nprintf '\\nprobe:%s:%s\\n' ended $?")
        ended = re.search(rb"probe:ended:(\d+)", run.stdout)
        if b"probe:begun" not in run.stdout or ended is None:
            raise Inconclusive(f"command did not run, exit {run.status}: {run.message()}")
        if int(ended[1]) in (126, 127):
            raise Inconclusive(f"probe could not be executed: {run.message()}")
        return run


@dataclass(frozen=True)
class Check:
    table: str
    name: str
    tools: tuple[str, ...]
    body: Callable[[Case], str | None]


class Table:
    def __init__(self, name: str) -> None:
        self.name = name
        self.checks: list[Check] = []

    def check(self, *tools: str) -> Callable[[Callable[[Case], str | None]], None]:
        def register(body: Callable[[Case], str | None]) -> None:
            self.checks.append(Check(self.name, body.__name__.replace("_", "-"), tools, body))

        return register
