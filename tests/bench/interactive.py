#!/usr/bin/env python3
"""Time the terminal's prompt beside Codex's first request, and `zuno attach` by history length."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import select
import sqlite3
import subprocess
import time
from statistics import median

from contenders import Contender, line_up
from isolation import (
    RunFailed,
    Workspace,
    add_scratch_option,
    isolate,
    positive,
    resolved,
    workspace,
)
from race import Settings, agent_session
from scripted_model import FINAL_TEXT

PROMPT, STATUS = "›", "$0."
SHORT, LONG = 10, 10_000


def time_until(space: Workspace, argv: list[str], *marks: tuple[str, int]) -> list[float]:
    """Milliseconds until a new terminal has shown each text so many times."""
    master, slave = os.openpty()
    env = space.env | {"TERM": "xterm-256color"}
    shown, times = b"", []
    started = time.monotonic()
    with subprocess.Popen(argv, env=env, stdin=slave, stdout=slave, stderr=slave) as child:
        try:
            for text, count in marks:
                while shown.count(text.encode()) < count:
                    if not select.select([master], [], [], 30)[0]:
                        raise RunFailed(f"{text!r} never showed in {shown[-500:]!r}")
                    shown += os.read(master, 1 << 16)
                times.append(1000 * (time.monotonic() - started))
        finally:
            child.kill()
            os.close(master)
            os.close(slave)
    return times


def lengthen(database: str, messages: int) -> None:
    """Repeat the first turn, of four messages, and mark the last answer."""
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        columns = "session, type, time, data"
        db.execute("UPDATE event SET data = replace(data, 'last-answer', ?)", [FINAL_TEXT])
        first_turn = db.execute(
            f"SELECT {columns} FROM event WHERE seq > 1 AND seq <= "
            "(SELECT min(seq) FROM event WHERE type = 'turn.finished') ORDER BY seq"
        ).fetchall()
        (have,) = db.execute("SELECT count(*) FROM event WHERE type = 'message'").fetchone()
        rows = first_turn * -((have - messages) // 4)
        db.executemany(f"INSERT INTO event ({columns}) VALUES (?, ?, ?, ?)", rows)
        db.execute(
            "UPDATE event SET data = replace(data, ?, 'last-answer') WHERE seq = "
            "(SELECT max(seq) FROM event WHERE type = 'message')",
            [FINAL_TEXT],
        )


def row(name: str, samples: list[float]) -> None:
    print(f"| {name} | {median(samples):.1f} |")


def measure(zuno: Contender, space: Workspace, settings: Settings) -> None:
    agent_session(zuno, space, settings)
    starts = []
    for _ in range(settings.shots):
        starts.append(time_until(space, [zuno.program], (PROMPT, 1), (STATUS, 1)))
        zuno.shut_down(space)
    row("zuno, no daemon yet: prompt", [times[0] for times in starts])
    row("zuno, no daemon yet: status line", [times[1] for times in starts])
    for messages in (SHORT, 200, LONG):
        paths = json.loads(space.run([zuno.program, "debug", "paths"]).checked().output)
        zuno.shut_down(space)
        lengthen(paths["database"], messages)
        attach = [zuno.program, "attach"]
        shots = [time_until(space, attach, ("last-answer", 1)) for _ in range(settings.shots + 1)]
        row(f"attach, {messages:,} messages: last answer", [times[0] for times in shots[1:]])
    zuno.shut_down(space)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zuno", required=True, type=resolved, help="the zuno executable")
    parser.add_argument("--peers", type=resolved, metavar="DIR", help="the peers' node_modules")
    parser.add_argument("--shots", type=positive, default=20, help="timings of each")
    add_scratch_option(parser)
    args = parser.parse_args()
    contenders = {c.name: c for c in line_up(args.peers, args.zuno)}
    settings = Settings(args.scratch, calls=1, think_ms=0, runs=5, shots=args.shots)
    isolate()
    print("| from launch to | median ms |\n|---|---|")
    launches = []
    for _ in range(settings.runs if args.peers else 0):
        with workspace(args.scratch) as space:
            session = agent_session(contenders["codex"], space, settings)
            launches.append(1000 * (session.launch or 0))
    if launches:
        row("codex: first request", launches)
    with workspace(args.scratch) as space:
        measure(contenders["zuno"], space, settings)


if __name__ == "__main__":
    main()
