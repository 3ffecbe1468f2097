#!/usr/bin/env python3
"""Time each job through each interface, at sizes ten times apart, beside a plain tool.

Through exec, http and mcp a job is one call. Through the others it is a turn, in which a model
that does not think makes that call and then answers. Every cell has a daemon of its own.
The exit status is 1 if any cell failed.
"""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from interfaces import INTERFACES
from isolation import RunFailed, descendants, isolate, kill
from jobs import JOBS, Job
from options import options
from rig import Rig, cpu_seconds, new_rig, processes, status_field
from tables import markdown, number

# Time for the broker to build the next sandbox, which a model or a user would give it.
PAUSE = 0.020
PATIENCE = 60


@dataclass(frozen=True)
class Cell:
    ms: float
    cpu_ms: float
    daemon_mib: float
    client_mib: float


# By job, interface and size. A cell that failed is None.
Cells = dict[tuple[str, str, int], Cell | None]


@contextlib.contextmanager
def fresh_daemon(rig: Rig, job: Job, size: int) -> Iterator[None]:
    """If the work hangs, its processes are killed, which ends the wait for them."""
    watchdog = threading.Timer(PATIENCE, lambda: list(map(kill, descendants())))
    watchdog.start()
    try:
        rig.start(job.config(size))
        yield
    finally:
        rig.stop()
        watchdog.cancel()


def peak_mib(*names: str) -> float:
    peaks = [status_field(process, "VmHWM") for name, process in processes() if name in names]
    return max(peaks, default=0) / 1024


def timed(act: Callable[[], object], until: float) -> Cell:
    """Repeat an act until that time, and at least once."""
    samples: list[float] = []
    time.sleep(PAUSE)
    cpu = cpu_seconds()
    while not samples or time.monotonic() < until:
        started = time.monotonic()
        act()
        samples.append(time.monotonic() - started)
        time.sleep(PAUSE)
    cpu = (cpu_seconds() - cpu) / len(samples)
    return Cell(
        1000 * median(samples), 1000 * cpu, peak_mib("zunod"), peak_mib("zuno", "zuno-terminal")
    )


def measure(rig: Rig, job: Job, interface: str, size: int, seconds: float) -> Cell:
    runs: list[Cell] = []
    started = time.monotonic()
    while not runs or (job.cold and time.monotonic() < started + seconds):
        with fresh_daemon(rig, job, size):
            act = job.work(rig, INTERFACES[interface], size)
            if not job.cold:
                act()
            runs.append(timed(act, 0 if job.cold else time.monotonic() + seconds))
    return sorted(runs, key=lambda cell: cell.ms)[len(runs) // 2]


def fill(rig: Rig, name: str, interfaces: Sequence[str], size: int, seconds: float) -> Cells:
    cells: Cells = {}
    for interface in (i for i in interfaces if i in JOBS[name].through):
        try:
            cell = measure(rig, JOBS[name], interface, size, seconds)
            cells[name, interface, size], outcome = cell, f"{number(cell.ms)} ms"
        except (RunFailed, OSError) as error:
            cells[name, interface, size], outcome = None, f"FAILED: {error}"
        print(f"{name} {size} {interface}: {outcome}", file=sys.stderr)
    return cells


def render(title: str, cells: Cells, show: Callable[[Sequence[Cell]], str]) -> str:
    """`show` gets the cells of one job and interface, the smallest first."""

    def text(name: str, interface: str) -> str:
        found = [cells[key] for key in sorted(cells) if key[:2] == (name, interface)]
        return "FAILED" if None in found else show(list(filter(None, found))) if found else ""

    interfaces = [i for i in INTERFACES if any(key[1] == i for key in cells)]
    rows = [[title, *interfaces]]
    for name, job in JOBS.items():
        if any(key[0] == name for key in cells):
            label = job.label.format("; ".join(f"{size:,}" for size in job.sizes))
            rows.append([label, *(text(name, interface) for interface in interfaces)])
    return markdown(rows)


def memory(cells: Sequence[Cell]) -> str:
    client = f" + {cells[-1].client_mib:.0f}" if cells[-1].client_mib else ""
    return f"{cells[-1].daemon_mib:.0f}{client}"


def main() -> int:
    parser = options(__doc__, ms=(300, "how long to repeat the job of a cell"))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    args = parser.parse_args()
    isolate()

    # A large repository takes longer to make than to measure, so jobs share what they can.
    shared: dict[tuple[Callable[[Rig, int], None], int], list[str]] = {}
    for name in args.jobs:
        for size in JOBS[name].sizes:
            shared.setdefault((JOBS[name].fixture, size), []).append(name)
    cells: Cells = {}
    for (fixture, size), names in shared.items():
        with new_rig(args.scratch, args.zuno) as rig:
            rig.start({})
            fixture(rig, size)
            rig.stop()
            for name in names:
                cells |= fill(rig, name, args.interfaces, size, args.ms / 1000)

    print(render("Median ms", cells, lambda found: "; ".join(number(c.ms) for c in found)))
    print(render("CPU ms", cells, lambda found: "; ".join(number(c.cpu_ms) for c in found)))
    ours = {key: cell for key, cell in cells.items() if key[1] != "plain"}
    print(render("Peak RSS of daemon + lasting client, MiB", ours, memory))
    return int(None in cells.values())


if __name__ == "__main__":
    sys.exit(main())
