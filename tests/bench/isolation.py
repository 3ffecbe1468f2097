"""Scratch homes in a loopback-only namespace, and accounting for the processes run there."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import fcntl
import os
import resource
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


def isolate() -> None:
    """Move into a loopback-only network namespace and adopt detached processes."""
    marker = "RACE_ISOLATED_PID"
    if os.environ.get(marker) != str(os.getpid()):
        os.environ[marker] = str(os.getpid())
        user = [] if os.geteuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
        os.execvp("unshare", ["unshare", *user, "--net", sys.executable, *sys.orig_argv[1:]])
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    def resolved(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_scratch_option(parser: argparse.ArgumentParser) -> None:
    help_text = "parent of the scratch directories; keep it out of /tmp, which sandboxes may share"
    parser.add_argument("--scratch", type=resolved, default="/var/tmp", help=help_text)
