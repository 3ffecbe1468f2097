#!/usr/bin/env python3
"""Race coding agents side by side against a scripted model.

Every run gets a fresh HOME and git repository, inside a network namespace that
has only loopback. Timed runs are left unobserved; memory comes from one further
run, because reading PSS stalls the process being read. The exit status is 1 if
any contender failed.
"""

from __future__ import annotations

import json
import math
import os
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import TypeVar

from chart import chart
from contenders import Contender, line_up
from isolation import MIB, PeakPss, RunFailed, Workspace, isolate, reaped_cpu, workspace
from options import options, resolved
from scripted_model import FINAL_TEXT, Json, ScriptedModel, script
from tables import table

T = TypeVar("T")

STREAM_BYTES = 1 << 30
STREAM_RUNS = 3


@dataclass(frozen=True)
class Settings:
    scratch: Path
    calls: int
    think_ms: float
    runs: int
    shots: int


@dataclass
class Session:
    """What one session measured, in seconds and bytes."""

    turnarounds: list[float]
    wall: float
    cpu: float
    launch: float | None = None
    request_sizes: list[int] = field(default_factory=list)
    connections: int = 0
    side_requests: int = 0


def percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[math.ceil(fraction * len(values)) - 1]


def floor_session(space: Workspace, settings: Settings) -> Session:
    """Spawn each command directly: no agent, no sandbox, no HTTP."""
    turnarounds = []
    cpu, started = reaped_cpu(), time.monotonic()
    for call in script(settings.calls):
        time.sleep(settings.think_ms / 1000)
        before = time.monotonic()
        read_end, write_end = os.pipe()
        pid = space.spawn(["bash", "-c", call.command], write_end)
        os.close(write_end)
        with open(read_end, "rb", buffering=0) as pipe:
            output = pipe.readall()
        os.waitpid(pid, 0)
        turnarounds.append(time.monotonic() - before)
        if call.token.encode() not in output:
            raise RunFailed(f"output lacks {call.token}: {output!r}")
    time.sleep(settings.think_ms / 1000)
    return Session(turnarounds, time.monotonic() - started, reaped_cpu() - cpu)


def agent_session(contender: Contender, space: Workspace, settings: Settings) -> Session:
    with ScriptedModel(settings.calls, settings.think_ms / 1000) as model:
        contender.configure(space, model.base_url)
        cpu = reaped_cpu()
        timeout = 60 + settings.calls * (2 + settings.think_ms / 1000)
        result = space.run([contender.program, *(contender.session or ())], timeout).checked()
        contender.shut_down(space)
    if failure := model.failure():
        raise RunFailed(failure)
    if FINAL_TEXT not in result.output:
        raise RunFailed("the final answer was never printed")
    assert model.first_request_at is not None
    return Session(
        turnarounds=model.turnarounds,
        wall=result.seconds,
        cpu=reaped_cpu() - cpu,
        launch=model.first_request_at - result.started,
        request_sizes=model.request_sizes,
        connections=model.connections,
        side_requests=model.side_requests,
    )


def timed_session(contender: Contender, settings: Settings) -> Session:
    with workspace(settings.scratch) as space:
        if contender.session is None:
            return floor_session(space, settings)
        return agent_session(contender, space, settings)


def peak_pss(contender: Contender, settings: Settings) -> PeakPss:
    with workspace(settings.scratch) as space, PeakPss() as sampler:
        if contender.session is None:
            # A real floor command exits before it can be sampled, so hold a shell open.
            os.mkfifo("hold")
            space.run(["bash", "-c", "read -t 0.2 <> hold"])
        else:
            agent_session(contender, space, settings)
    return sampler


def summarise(sessions: Sequence[Session], memory: PeakPss) -> Json:
    """Pool the turnarounds of all runs and take the median of everything else."""
    runs = [[1000 * seconds for seconds in session.turnarounds] for session in sessions]
    pooled = [value for run in runs for value in run]
    launches = [1000 * session.launch for session in sessions if session.launch is not None]
    tenth = max(1, len(runs[0]) // 10)
    return {
        "launch_ms": median(launches) if launches else None,
        "median_ms": median(pooled),
        "p95_ms": percentile(pooled, 0.95),
        "first_tenth_ms": median(value for run in runs for value in run[:tenth]),
        "last_tenth_ms": median(value for run in runs for value in run[-tenth:]),
        "wall_s": median(session.wall for session in sessions),
        "cpu_s": median(session.cpu for session in sessions),
        "pss_mib": memory.peak / MIB,
        "pss_unreadable_processes": len(memory.unreadable),
        "runs": [asdict(session) for session in sessions],
    }


def race_sessions(contenders: Sequence[Contender], settings: Settings) -> dict[str, Json]:
    entrants = [c for c in contenders if c.session is not None or c.name == "floor"]
    errors: dict[str, str] = {}

    def each(label: str, measure: Callable[[Contender, Settings], T]) -> dict[str, T]:
        results = {}
        for contender in entrants:
            if contender.name not in errors:
                print(f"{contender.name}: {label}", file=sys.stderr)
                try:
                    results[contender.name] = measure(contender, settings)
                except RunFailed as error:
                    errors[contender.name] = str(error)
        return results

    # The memory run comes first and warms the page cache. Timed runs take
    # turns, so that drift in the machine's speed falls on everyone alike.
    memory = each("memory run", peak_pss)
    rounds = [each(f"timed run {n + 1}", timed_session) for n in range(settings.runs)]
    return {
        name: {"error": errors[name]}
        if name in errors
        else summarise([results[name] for results in rounds], memory[name])
        for name in (contender.name for contender in entrants)
    }


def repeat(space: Workspace, argv: Sequence[str], shots: int) -> Json:
    """Time a command after three warm-ups, the first of which starts any daemon."""
    times = [1000 * space.run(argv).checked().seconds for _ in range(3 + shots)][3:]
    return {"median_ms": median(times), "p95_ms": percentile(times, 0.95)}


def oneshot(contender: Contender, space: Workspace, shots: int) -> Json:
    """Time one confined `true`, then check that it really was confined."""
    if contender.confine is None:
        return repeat(space, [contender.program, "-c", "true"], shots)
    prefix = contender.confined(space)
    figures = repeat(space, [*prefix, "true"], shots)
    inside, outside = space.repo / "inside", space.home / "outside"
    for path in (inside, outside):
        space.run([*prefix, "touch", str(path)])
    if not inside.exists():
        raise RunFailed("the confined command could not write to its workspace")
    if outside.exists():
        raise RunFailed("the confined command wrote outside its workspace")
    contender.shut_down(space)
    return figures


def stream(contender: Contender, space: Workspace, _shots: int) -> Json:
    """Time a gigabyte out of and into a confined command, counting it at the far end."""
    prefix = shlex.join(contender.confined(space))
    source, sink = f"head -c {STREAM_BYTES} /dev/zero", "wc -c"
    pipelines = {
        "output_mib_per_s": f"{prefix} {source} | {sink}",
        "input_mib_per_s": f"{source} | {prefix} {sink}",
    }
    space.run([*contender.confined(space), "true"]).checked()
    figures = {}
    for key, pipeline in pipelines.items():
        runs = [space.run(["bash", "-c", pipeline]).checked() for _ in range(STREAM_RUNS)]
        if wrong := [run.output for run in runs if run.output.strip() != str(STREAM_BYTES)]:
            raise RunFailed(f"expected {STREAM_BYTES} bytes, and counted: {wrong[0][-200:]}")
        figures[key] = STREAM_BYTES / MIB / median(run.seconds for run in runs)
    contender.shut_down(space)
    return figures


def version(contender: Contender, space: Workspace, shots: int) -> Json:
    argv = [contender.program, "--version"]
    text = space.run(argv).checked().output.strip().partition("\n")[0]
    return repeat(space, argv, shots) | {"version": text}


def race_commands(
    contenders: Sequence[Contender],
    settings: Settings,
    measure: Callable[[Contender, Workspace, int], Json],
) -> dict[str, Json]:
    results = {}
    for contender in contenders:
        print(f"{contender.name}: {measure.__name__}", file=sys.stderr)
        try:
            with workspace(settings.scratch) as space, ScriptedModel(calls=0) as model:
                contender.configure(space, model.base_url)
                results[contender.name] = measure(contender, space, settings.shots)
        except RunFailed as error:
            results[contender.name] = {"error": str(error)}
    return results


COMMAND_COLUMNS = {"median_ms": "median ms", "p95_ms": "p95 ms"}
STREAM_COLUMNS = {"output_mib_per_s": "output, MiB/s", "input_mib_per_s": "input, MiB/s"}
SESSION_COLUMNS = {
    "launch_ms": "launch to first request, ms",
    "median_ms": "turnaround median, ms",
    "p95_ms": "turnaround p95, ms",
    "first_tenth_ms": "median of first tenth, ms",
    "last_tenth_ms": "median of last tenth, ms",
    "wall_s": "wall time, s",
    "cpu_s": "CPU time, s",
    "pss_mib": "peak summed PSS, MiB",
}


def render(report: Json) -> str:
    session = "session: {calls} calls, think {think_ms:g} ms, {runs} run(s)".format_map(report)
    layouts = {
        "session": (session, SESSION_COLUMNS),
        "oneshot": ("oneshot: one confined `true`", COMMAND_COLUMNS),
        "stream": ("stream: 1 GiB through a pipe; the floor is a plain one", STREAM_COLUMNS),
        "version": ("`--version`", COMMAND_COLUMNS),
    }
    return "\n".join(table(*layouts[name], results) for name, results in report["tables"].items())


def main() -> int:
    events = ["session", "oneshot", "stream", "version"]
    parser = options(
        __doc__,
        calls=(50, "tool calls per session"),
        runs=(3, "timed sessions per contender"),
        shots=(20, "timings per short command"),
    )
    parser.add_argument("--think-ms", type=float, default=20.0, help="model delay per answer")
    parser.add_argument("--tables", nargs="+", choices=events, default=events)
    parser.add_argument("--json", action="store_true", help="print figures and samples as JSON")
    parser.add_argument("--chart", type=resolved, metavar="FILE", help="also draw them, as SVG")
    args = parser.parse_args()
    if args.think_ms < 0:
        parser.error("--think-ms cannot be negative")

    contenders = line_up(args.peers, args.zuno)
    settings = Settings(args.scratch, args.calls, args.think_ms, args.runs, args.shots)
    isolate()
    tables = {}
    if "session" in args.tables:
        tables["session"] = race_sessions(contenders, settings)
    confiners = [c for c in contenders if c.confine is not None or c.name == "floor"]
    if "oneshot" in args.tables:
        tables["oneshot"] = race_commands(confiners, settings, oneshot)
    if "stream" in args.tables:
        tables["stream"] = race_commands(confiners, settings, stream)
    if "version" in args.tables:
        tables["version"] = race_commands(contenders, settings, version)

    report = {"calls": args.calls, "think_ms": args.think_ms, "runs": args.runs, "tables": tables}
    if args.chart:
        args.chart.write_text(chart(tables))
    print(json.dumps(report) if args.json else render(report))
    return int(any("error" in row for results in tables.values() for row in results.values()))


if __name__ == "__main__":
    sys.exit(main())
