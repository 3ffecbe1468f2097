#!/usr/bin/env python3
"""Time the file tools over the API: read and edit beside `bash -c`, and grep beside ripgrep."""

from __future__ import annotations

import argparse
import json
import os
import time
from collections.abc import Callable
from statistics import median

from client import Client
from isolation import Workspace, add_scratch_option, positive, resolved, workspace

SOURCE = "".join(f"int value_{n} = {n};\n" for n in range(100))


def compare(shots: int, rivals: dict[str, Callable[[int], object]]) -> None:
    """Print each median and its ratio to the first. They take turns, so noise hits all alike."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for shot in range(shots):
        for name, act in rivals.items():
            started = time.monotonic()
            act(shot)
            samples[name].append(time.monotonic() - started)
    floor = median(next(iter(samples.values())))
    for name, seconds in samples.items():
        print(f"| {name} | {median(seconds) * 1000:.2f} | {median(seconds) / floor:.2f}x |")


def measure(space: Workspace, client: Client, shots: int, files: int) -> None:
    print("| call | median ms | to its floor |\n|---|---|---|")
    space.write(space.repo / "small.c", SOURCE + "<0>\n")
    compare(
        shots,
        {
            "bash -c true": lambda _: os.waitpid(space.spawn(["bash", "-c", "true"], 2), 0),
            "read": lambda _: client.tool("read", filePath="small.c"),
            "edit": lambda n: client.tool(
                "edit", filePath="small.c", oldString=f"<{n}>", newString=f"<{n + 1}>"
            ),
        },
    )
    for n in range(files):
        space.write(space.repo / f"tree/{n // 100}/{n}.c", SOURCE + ("" if n % 500 else "needle\n"))
    compare(
        15,
        {
            f"rg, {files} files": lambda _: space.run(["rg", "needle", "."]).checked(),
            "grep": lambda _: client.tool("grep", pattern="needle"),
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zuno", required=True, type=resolved, help="the zuno executable")
    parser.add_argument("--peers", help="not used")
    parser.add_argument("--shots", type=positive, default=300, help="timings of read and edit")
    parser.add_argument("--files", type=positive, default=50000, help="files for grep to search")
    add_scratch_option(parser)
    args = parser.parse_args()
    with workspace(args.scratch) as space:
        paths = json.loads(space.run([str(args.zuno), "debug", "paths"]).checked().output)
        try:
            measure(space, Client(paths["socket"], space), args.shots, args.files)
        finally:
            space.run([str(args.zuno), "daemon", "stop"])


if __name__ == "__main__":
    main()
