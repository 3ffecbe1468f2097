"""Scratch homes in a loopback-only namespace, and accounting for the processes run there."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import resource
import shutil
import signal
import socket
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

PSS_INTERVAL = 0.020
MIB = 1 << 20

PR_SET_CHILD_SUBREAPER = 36
PR_CAP_AMBIENT = 47
PR_CAP_AMBIENT_CLEAR_ALL = 4
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


class RunFailed(Exception):
    """A contender did not do the work, so it gets no figures."""


def prctl(option: int, value: int) -> None:
    arguments = map(ctypes.c_ulong, (value, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments) != 0:
        raise OSError(ctypes.get_errno(), f"prctl({option}) failed")


def in_new_network(command: list[str]) -> list[str]:
    """Even an ordinary user's is made by root: in a user namespace, Zuno could not tell that root
    owns bubblewrap. The user keeps the means to raise `lo` and to read a daemon's memory use."""
    if os.geteuid() == 0:
        return ["unshare", "--net", *command]
    if shutil.which("sudo") is None:
        sys.exit("Making a network namespace takes sudo, which is not here. Run this as root.")
    user = [f"--reuid={os.getuid()}", f"--regid={os.getgid()}", "--init-groups", "--reset-env"]
    kept = [f"--{kind}-caps=+net_admin,+sys_ptrace" for kind in ("inh", "ambient")]
    return ["sudo", "unshare", "--net", "setpriv", *user, *kept, *command]


def isolate() -> None:
    """Move into a loopback-only network namespace and adopt detached processes."""
    network = os.readlink("/proc/self/ns/net")
    if os.environ.get("RACE_LEFT_NETWORK", network) == network:
        env = ["env", f"RACE_LEFT_NETWORK={network}", f"PATH={os.environ['PATH']}"]
        argv = in_new_network([*env, sys.executable, *sys.orig_argv[1:]])
        os.execvp(argv[0], argv)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    # Contenders run without capabilities; bubblewrap refuses to start with them.
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL)
    prctl(PR_SET_CHILD_SUBREAPER, 1)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            fields = Path("/proc", entry, "stat").read_bytes().rpartition(b")")[2].split()
            children.setdefault(int(fields[1]), []).append(int(entry))
    found = [os.getpid()]
    for pid in found:
        found.extend(children.pop(pid, []))
    return found[1:]


def memory_bytes(pid: int, kind: str) -> int:
    """Read "Pss" or "Rss" of a process; 0 once it has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith(f"{kind}:"):
                return int(line.split()[1]) * 1024
    return 0


def reaped_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def kill(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def reap_all(grace: float = 1.0) -> None:
    """Collect every descendant, killing those that outlive the grace period."""
    deadline = time.monotonic() + grace
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                if time.monotonic() > deadline:
                    for pid in descendants():
                        kill(pid)
                time.sleep(0.005)


class PeakPss:
    """Samples the summed PSS of all descendants while it is entered."""

    def __init__(self) -> None:
        self.peak = 0
        self.unreadable: set[int] = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._stop.set()
        self._thread.join()

    def _sample(self) -> None:
        while not self._stop.wait(PSS_INTERVAL):
            total = 0
            for pid in descendants():
                try:
                    total += memory_bytes(pid, "Pss")
                except PermissionError:
                    self.unreadable.add(pid)
            self.peak = max(self.peak, total)


@dataclass(frozen=True)
class Exit:
    status: int
    started: float
    seconds: float
    output: str

    def checked(self) -> Self:
        if self.status != 0:
            raise RunFailed(f"exit status {self.status}: {self.output[-600:].strip()}")
        return self


class Workspace:
    """A scratch HOME, XDG tree and git repository, and the means to run in them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.repo = root / "repo"
        self.config = self.home / ".config"
        self._spawned = 0
        directories = {
            "HOME": self.home,
            "PWD": self.repo,
            "TMPDIR": root / "tmp",
            "XDG_CONFIG_HOME": self.config,
            "XDG_DATA_HOME": self.home / ".local/share",
            "XDG_STATE_HOME": self.home / ".local/state",
            "XDG_CACHE_HOME": self.home / ".cache",
            "XDG_RUNTIME_DIR": root / "run",
        }
        for directory in directories.values():
            directory.mkdir(mode=0o700, parents=True)
        self.env = {name: str(directory) for name, directory in directories.items()}
        self.env |= {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "SHELL": "/bin/bash"}

    def write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def commit(self) -> None:
        git = "git -c user.name=race -c user.email=race@example.invalid -c gc.auto=0".split()
        for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            self.run([*git, *step], timeout=600).checked()

    def spawn(self, argv: Sequence[str], output: int) -> int:
        actions = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output, 1),
            (os.POSIX_SPAWN_DUP2, output, 2),
        ]
        try:
            return os.posix_spawnp(
                argv[0], list(argv), self.env, file_actions=actions, setsigdef=[signal.SIGPIPE]
            )
        except OSError as error:
            raise RunFailed(str(error)) from error

    def run(self, argv: Sequence[str], timeout: float = 60.0) -> Exit:
        """Run to completion, reaping adopted orphans meanwhile as init would."""

        def expire(*_signal: object) -> None:
            raise RunFailed(f"{Path(argv[0]).name} ran for more than {timeout:.0f} s")

        # A file, not a pipe: a detached daemon may hold its output open.
        self._spawned += 1
        log = self.root / f"output-{self._spawned}.log"
        signal.signal(signal.SIGALRM, expire)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            with log.open("ab") as output:
                started = time.monotonic()
                pid = self.spawn(argv, output.fileno())
                while (reaped := os.waitpid(-1, 0))[0] != pid:
                    pass
                seconds = time.monotonic() - started
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        status = os.waitstatus_to_exitcode(reaped[1])
        return Exit(status, started, seconds, log.read_text(errors="replace"))


@contextlib.contextmanager
def workspace(parent: Path) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="race-", dir=parent) as root:
        space = Workspace(Path(root))
        with contextlib.chdir(space.repo):
            try:
                space.write(space.repo / "README.md", "Benchmark repository.\n")
                space.commit()
                reap_all()
                yield space
            finally:
                reap_all(grace=0)
