#!/usr/bin/env python3
"""Do each large job at two sizes, ten times apart, beside the plain tool for it where there is one.

Every row has a daemon of its own, so its peak RSS is that job's.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from client import Client
from contenders import configure_zuno
from isolation import (
    RunFailed,
    Workspace,
    add_scratch_option,
    descendants,
    isolate,
    resolved,
    workspace,
)
from scripted_model import ScriptedModel
from tables import number

IDLE_SECONDS = 15
BUSY_CALLS = 20

# Milliseconds for Zuno, and for the plain tool.
Times = tuple[float, float | None]


def median_ms(act: Callable[[], object], shots: int, pause: float = 0.02) -> float:
    samples = []
    for _ in range(shots):
        time.sleep(pause)
        started = time.monotonic()
        act()
        samples.append(1000 * (time.monotonic() - started))
    return median(samples)


def status_field(path: Path, name: str) -> int:
    return int(re.findall(rf"(?m)^{name}:\s+(\d+)", (path / "status").read_text())[0])


class Rig:
    def __init__(self, space: Workspace, zuno: str) -> None:
        self.space, self.zuno = space, zuno
        self.start()

    def start(self) -> None:
        self.paths = json.loads(self.space.run([self.zuno, "debug", "paths"]).checked().output)
        self.client = self.connect()

    def connect(self) -> Client:
        return Client(self.paths["socket"], self.space)

    def stop(self) -> None:
        self.space.run([self.zuno, "daemon", "stop"]).checked()

    @contextlib.contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """Fill the store directly, while no daemon runs."""
        self.stop()
        with contextlib.closing(sqlite3.connect(self.paths["database"])) as db, db:
            yield db
        self.start()

    def bash(self, *argv: str) -> None:
        self.space.run(["bash", *argv]).checked()

    def peak_mib(self) -> float:
        pid = self.client.request("GET", "/api/daemon")["pid"]
        return status_field(Path(f"/proc/{pid}"), "VmHWM") / 1024


def output(rig: Rig, megabytes: int) -> Times:
    command = f"head -c {megabytes}MB /dev/zero"
    return (
        median_ms(lambda: rig.client.tool("shell", command=command), 3),
        median_ms(lambda: rig.bash("-c", f"{command} | wc -c"), 3),
    )


def long_command(rig: Rig, kilobytes: int) -> Times:
    command = "wc -c <<'END'\n" + ("x" * 99 + "\n") * (10 * kilobytes) + "END\n"
    rig.space.write(rig.space.root / "script", command)
    return (
        median_ms(lambda: rig.client.tool("shell", command=command), 9),
        median_ms(lambda: rig.bash(str(rig.space.root / "script")), 9),
    )


def rules(rig: Rig, count: int) -> Times:
    shell = {f"tool{n} verb{n}*": ("deny", "ask", "allow")[n % 3] for n in range(count)}
    config = json.dumps({"permission": {"rules": {"shell": shell}}})
    rig.space.write(rig.space.config / "zuno/zuno.json", config)
    command = "cd . && echo one two"
    return (
        median_ms(lambda: rig.client.tool("shell", command=command), 51),
        median_ms(lambda: rig.bash("-c", command), 51),
    )


def long_session(rig: Rig, megabytes: int) -> Times:
    session = rig.client.session
    parts = [{"type": "text", "text": "a line of some earlier message\n" * 3226}]
    with rig.database() as db:
        for n in range(10 * megabytes):
            message = {"id": f"msg_{n}", "role": ("user", "assistant")[n % 2], "parts": parts}
            db.execute(
                "INSERT INTO event (session, type, time, data) VALUES (?, 'message', 0, ?)",
                (session, json.dumps(message)),
            )
    with ScriptedModel(calls=0, think=0) as model:
        configure_zuno(rig.space, model.base_url)
        run = rig.space.run([rig.zuno, "run", "-s", session, "go"]).checked()
    if model.first_request_at is None or model.request_sizes[0] < megabytes * 10**6:
        raise RunFailed("the history was not sent")
    return 1000 * (model.first_request_at - run.started), None


def many_sessions(rig: Rig, count: int) -> Times:
    with rig.database() as db:
        db.executemany(
            "INSERT INTO session (id, kind, directory, agent, created, updated)"
            " VALUES (?, 'chat', ?, 'build', ?, ?)",
            ((f"ses_{n:026x}", str(rig.space.repo), n, n + 1) for n in range(count)),
        )
    return median_ms(lambda: rig.client.request("GET", "/api/session?limit=10"), 501, 0), None


def busy_sessions(rig: Rig, count: int) -> Times:
    def work(client: Client) -> None:
        for _ in range(BUSY_CALLS):
            client.tool("shell", command="seq 20000")

    clients = [rig.connect() for _ in range(count)]
    loop = f"for n in $(seq {BUSY_CALLS}); do bash -c 'seq 20000' > /dev/null; done"
    plain = f"for s in $(seq {count}); do {loop} & done; wait"
    with ThreadPoolExecutor(count) as pool:
        return (
            median_ms(lambda: list(pool.map(work, clients)), 1),
            median_ms(lambda: rig.bash("-c", plain), 1),
        )


JOBS: dict[str, tuple[Callable[[Rig, int], Times], int, int]] = {
    "a `shell` call with {:,} MB of output": (output, 100, 1000),
    "a command of {:,} kB": (long_command, 100, 1000),
    "a call under {:,} rules": (rules, 50, 500),
    "resuming a session of {:,} MB": (long_session, 10, 100),
    "a page of {:,} sessions": (many_sessions, 10_000, 100_000),
    f"{{:,}} busy sessions, {BUSY_CALLS} calls each": (busy_sessions, 6, 64),
}


def wake_ups(rig: Rig) -> int:
    """Count the context switches of every thread that Zuno keeps, after a call."""

    def switches() -> int:
        threads = [task for pid in descendants() for task in Path(f"/proc/{pid}/task").iterdir()]
        return sum(status_field(task, "voluntary_ctxt_switches") for task in threads)

    rig.client.tool("shell", command="true")
    time.sleep(1)
    before = switches()
    time.sleep(IDLE_SECONDS)
    return switches() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zuno", required=True, type=resolved, help="the zuno executable")
    parser.add_argument("--peers", help="not used")
    add_scratch_option(parser)
    args = parser.parse_args()
    isolate()
    print("| job | ms | plain tool, ms | daemon's peak RSS, MiB |\n|---|---|---|---|")
    for label, (job, *sizes) in JOBS.items():
        for size in sizes:
            with workspace(args.scratch) as space:
                rig = Rig(space, str(args.zuno))
                ours, plain = job(rig, size)
                cells = [number(ours), number(plain) if plain else "", number(rig.peak_mib())]
                print(f"| {label.format(size)} | {' | '.join(cells)} |", flush=True)
                rig.stop()
    with workspace(args.scratch) as space:
        print(f"\nWake-ups in {IDLE_SECONDS} idle seconds: {wake_ups(Rig(space, str(args.zuno)))}")


if __name__ == "__main__":
    main()
