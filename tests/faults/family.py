"""The processes that descend from this one. No other is ever looked at or signalled."""

import contextlib
import ctypes
import os
import select
import signal
from pathlib import Path

from harness import PATIENCE

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """From now on, whatever this process starts stays among its descendants."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def bury_orphans() -> None:
    """Call it only while nobody waits for a child."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def status(pid: int) -> dict[str, str]:
    """The fields of /proc/PID/status; none if the process is gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def descendants(pid: int) -> dict[int, str]:
    """The name of each living one."""
    found: dict[int, str] = {}
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                children = Path(f"/proc/{pid}/task/{thread}/children").read_text()
                for child in map(int, children.split()):
                    fields = status(child)
                    if fields and not fields["State"].startswith("Z"):
                        found[child] = fields["Name"]
                    found |= descendants(child)
    return found


def is_ours(pid: int) -> bool:
    while pid > 1 and pid != os.getpid():
        pid = int(status(pid).get("PPid", 0))
    return pid == os.getpid()


def kill(pid: int) -> bool:
    """Returns once it is dead; False if it had ended already."""
    try:
        handle = os.pidfd_open(pid)
    except OSError:
        return False
    try:
        # The handle is taken first, so a number that has been reused cannot mislead.
        if not is_ours(pid) or select.select([handle], [], [], 0)[0]:
            return False
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        return bool(select.select([handle], [], [], PATIENCE)[0])
    except ProcessLookupError:
        return False
    finally:
        os.close(handle)
