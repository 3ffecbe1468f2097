"""Speaks the broker's frames to a real zuno-broker, as a daemon would."""

import contextlib
import dataclasses
import os
import select
import socket
import struct
import subprocess
import sys
import textwrap

from harness import BIN, PATIENCE, wait_for

BROKER = str(BIN / "zuno-broker")
PROBE, PREPARE, RUN, SIGNAL, KILL, RELEASE = range(1, 7)
PROBED, STARTED, NOTE, EXITED, RELEASED = range(7, 12)
INPUT, MERGED, PTY = 1, 2, 4 | 8 | 16
STREAMS = ("in", "out", "err", "pty")
OUTCOMES = (
    "exited signaled timed_out killed stopped not_found not_executable not_run lost"
).split()
STATUSES = (
    "ready platform architecture wsl1 not_found missing_capability deployment untrusted "
    "invalid_policy internal"
).split()
PATH_LISTS = ("writable", "protected", "links", "hidden", "unwatched", "exposed", "aliases",
              "caches")

WITHOUT_CALLS = """
import ctypes, errno, os, struct, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
for word in sys.argv[1].split():
    name, _, first = word.partition("=")
    call = seccomp.seccomp_syscall_resolve_name(name.encode())
    equal = struct.pack("IIQQ", 0, 4, int(first or 0), 0)
    assert not seccomp.seccomp_rule_add_array(rules, 0x50000 | errno.ENOSYS, call, first != "",
                                              equal)
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def without(*calls):
    """A wrapper that plays a kernel which lacks these system calls; NAME=N, only for a first
    argument of N."""
    return [sys.executable, "-Sc", WITHOUT_CALLS, " ".join(calls)]


def python(source, *args):
    """The words that run a Python program in a sandbox."""
    return ["python3", "-Suc", textwrap.dedent(source), *map(str, args)]


def children(pid):
    with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{pid}/children") as listed:
        return {int(word) for word in listed.read().split()}
    return set()


def descendants(pid, name):
    """The topmost processes of that name below pid."""
    found = set()
    for child in children(pid):
        with contextlib.suppress(OSError), open(f"/proc/{child}/comm") as comm:
            found |= {child} if comm.read().strip() == name else descendants(child, name)
    return found


def text(value):
    if value is None:
        return b"\xff" * 4
    data = os.fsencode(value)
    return struct.pack("<I", len(data)) + data


def texts(values):
    return struct.pack("<I", len(values)) + b"".join(map(text, values))


def encode_policy(policy):
    get = policy.get
    stand_ins = get("stand_ins")
    return b"".join([
        struct.pack("<4I", get("version", 1), get("mode", 1) | bool(stand_ins) << 16,
                    get("network", 0), get("loopback", 0)),
        texts(get("domains", ())),
        *(text(get(name)) for name in ("session", "workspace", "tmp", "cache_store")),
        *(texts(get(name, ())) for name in PATH_LISTS),
        struct.pack("<3Q", get("processes", 0), get("tmp_bytes", 0), get("memory_bytes", 0)),
        texts(stand_ins) if stand_ins else b"",
    ])


class Reader:
    def __init__(self, data):
        self.data = data

    def take(self, size):
        taken, self.data = self.data[:size], self.data[size:]
        return taken

    def number(self, size=4):
        return int.from_bytes(self.take(size), "little")

    def text(self):
        size = self.number()
        return None if size == 0xFFFFFFFF else self.take(size).decode(errors="replace")

    def texts(self):
        return [self.text() for _ in range(self.number())]


@dataclasses.dataclass
class Command:
    broker: "Broker" = dataclasses.field(repr=False)
    id: int
    streams: dict = dataclasses.field(default_factory=dict)
    notes: list = dataclasses.field(default_factory=list)
    kind: str = None
    code: int = None
    reason: str = None
    output: str = ""

    def stream(self, name):
        while not self.streams and not self.kind:
            self.broker.receive()
        assert name in self.streams, self
        return self.streams[name]

    def line(self):
        """Wait for one line of output."""
        assert select.select([self.stream("out")], [], [], PATIENCE)[0]
        return self.stream("out").readline().decode().rstrip("\n")

    def chunk(self):
        assert select.select([self.streams["out"]], [], [], PATIENCE)[0]
        return self.streams["out"].read(1 << 16)

    def wait(self):
        while not self.streams and not self.kind:
            self.broker.receive()
        if "in" in self.streams:
            self.streams["in"].close()
        if "out" in self.streams:
            self.output = b"".join(iter(self.chunk, b"")).decode(errors="replace")
        while not self.kind:
            self.broker.receive()
        for stream in self.streams.values():
            stream.close()
        return self

    @property
    def ok(self):
        return (self.kind, self.code) == ("exited", 0)


class Broker:
    """A connection, and the policy that its commands get unless they say otherwise."""

    def __init__(self, connection, policy, process=None):
        self.socket = connection
        self.socket.settimeout(PATIENCE)
        self.policy = policy
        self.process = process
        self.commands = {}

    @staticmethod
    def spawn(connection, log, *args, wrapper=(), program=BROKER):
        """Start a broker with the socket as descriptor 3, through the words of `wrapper`."""
        argv = ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *wrapper, program, *args]
        with open(log, "ab") as errors, connection:
            return subprocess.Popen(argv, stdin=connection, stderr=errors)

    def children(self):
        return children(self.process.pid)

    def inits(self):
        return descendants(self.process.pid, "zuno-init")

    def workers(self):
        return descendants(self.process.pid, "zuno-worker")

    def prepare(self, **policy):
        """Have the only spare built, and return the pid of its init."""
        self.send(PREPARE, 0, encode_policy(self.policy | policy))
        return wait_for(lambda: [pid for pid in self.inits() if children(pid)])[0]

    def release(self):
        self.send(RELEASE, 0, text(self.policy["session"]))
        assert self.receive()[0] == RELEASED
        wait_for(lambda: not self.children())

    def send(self, kind, identifier=0, payload=b""):
        self.socket.sendall(struct.pack("<4I", len(payload), kind, identifier, 0) + payload)

    def receive(self):
        header, fds, _, _ = socket.recv_fds(self.socket, 16, 4)
        size, kind, identifier, _ = struct.unpack("<4I", header)
        data = b""
        while len(data) < size:
            data += self.socket.recv(size - len(data))
        reader, command = Reader(data), self.commands.get(identifier)
        if kind == STARTED:
            bits = reader.number()
            names = [name for bit, name in enumerate(STREAMS) if bits >> bit & 1]
            for name, fd in zip(names, fds, strict=True):
                command.streams[name] = open(fd, {"in": "wb", "pty": "r+b"}.get(name, "rb"), 0)
        elif kind == NOTE:
            command.notes.append(reader.text())
        elif kind == EXITED:
            command.kind = OUTCOMES[reader.number()]
            command.code, command.reason = reader.number(), reader.text()
        return kind, reader

    def probe(self, **policy):
        self.send(PROBE, 0, encode_policy(self.policy | policy))
        kind, reader = self.receive()
        assert kind == PROBED
        report = {"status": STATUSES[reader.number()], "error": reader.text()}
        report |= {"remedies": " ".join(reader.texts()), "capabilities": reader.texts()}
        checks = reader.texts()
        report["checks"] = dict(zip(checks[::3], checks[1::3]))
        return report | {"path": reader.text(), "uid": reader.number()}

    def start(self, script, native=False, stdio=MERGED, timeout=0, env=(), directory=None,
              **policy):
        """Start a Bash script, or a list of words."""
        policy = self.policy | policy
        return self.start_encoded(b"".join([
            encode_policy(policy),
            struct.pack("<I", native),
            texts(["bash", "-c", script] if isinstance(script, str) else script),
            texts(["PATH=/usr/bin:/bin", *env]),
            text(directory or policy["workspace"]),
            struct.pack("<4IQ", 0o027, stdio, 31, 97, timeout),
        ]))

    def start_encoded(self, payload):
        command = Command(self, len(self.commands) + 1)
        self.commands[command.id] = command
        self.send(RUN, command.id, payload)
        return command

    def run(self, script, **options):
        return self.start(script, **options).wait()

    def output(self, script, **options):
        """The output of a command that must succeed."""
        command = self.run(script, **options)
        assert command.ok, command
        return command.output.strip()

    def close(self):
        self.socket.close()
        for command in self.commands.values():
            for stream in command.streams.values():
                with contextlib.suppress(OSError):
                    stream.close()
        if self.process:
            self.process.wait(PATIENCE)


class Brokers:
    """Starts brokers for a scratch account."""

    def __init__(self, account):
        self.account = account
        self.log = account.root / "broker.log"
        self.tmp = account.data_dir / "tmp"
        self.policy = {
            "session": "ses_1",
            "workspace": account.workspace,
            "writable": [account.workspace],
            "hidden": [account.data_dir],
            "tmp": self.tmp,
            "cache_store": account.data_dir / "caches",
        }
        self.brokers = []

    def start(self, *args, **options):
        ours, theirs = socket.socketpair()
        process = Broker.spawn(theirs, self.log, *args, **options)
        self.brokers.append(Broker(ours, dict(self.policy), process))
        return self.brokers[-1]

    def close(self):
        for broker in self.brokers:
            broker.close()
        log = self.log.read_text() if self.log.exists() else ""
        assert "Sanitizer" not in log and "runtime error" not in log, log
