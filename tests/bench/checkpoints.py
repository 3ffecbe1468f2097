#!/usr/bin/env python3
"""Time checkpoints of a large tree beside `git status`, and their effect on turnaround."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from statistics import median

from contenders import configure_zuno
from isolation import (
    MIB,
    RunFailed,
    Workspace,
    add_scratch_option,
    memory_bytes,
    positive,
    resolved,
    workspace,
)
from scripted_model import ScriptedModel

SOURCE = "".join(f"int value_{n} = {n};\n" for n in range(100))
FILES_PER_DIRECTORY = 20


def turnarounds(space: Workspace, zuno: Path, calls: int, think: float) -> list[float]:
    """Those of one `zuno run`, in milliseconds."""
    with ScriptedModel(calls, think) as model:
        configure_zuno(space, model.base_url)
        space.run([str(zuno), "run", "go"]).checked()
    if failure := model.failure():
        raise RunFailed(failure)
    return [1000 * seconds for seconds in model.turnarounds]


def checkpoint(space: Workspace, zuno: Path) -> float:
    """A model that does not think makes its first call wait for the whole of the checkpoint."""
    first, *rest = turnarounds(space, zuno, 6, 0)
    return first - median(rest)


def plant(space: Workspace, files: int) -> None:
    space.write(space.repo / ".gitignore", "".join(f"*.x{n}\nout{n}/\n" for n in range(50)))
    space.write(space.repo / "out0/ignored", "")
    for n in range(files):
        directory = n // FILES_PER_DIRECTORY
        space.write(space.repo / f"{directory % 50}/{directory}/{n}.c", f"/* {n} */\n{SOURCE}")
    git = ["git", "-c", "user.name=race", "-c", "user.email=race@example.invalid"]
    for step in (["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Plant"]):
        space.run(git + step, 600).checked()


def measure(space: Workspace, zuno: Path, files: int, shots: int) -> dict[str, float]:
    small = turnarounds(space, zuno, 100, 0.02)
    plant(space, files)
    cold = checkpoint(space, zuno)
    pairs = [
        (1000 * space.run(["git", "status"]).checked().seconds, checkpoint(space, zuno))
        for _ in range(shots)
    ]
    status, warm = (median(column) for column in zip(*pairs))
    large = turnarounds(space, zuno, 100, 0.02)
    daemon = json.loads(space.run([str(zuno), "daemon", "status", "--format", "json"]).output)
    return {
        "git status, ms": status,
        "warm checkpoint, ms": warm,
        "warm checkpoint to git status": warm / status,
        "first checkpoint, ms": cold,
        "median turnaround with one file, ms": median(small),
        f"median turnaround with {files} files, ms": median(large),
        "daemon PSS afterwards, MiB": memory_bytes(daemon["pid"], "Pss") / MIB,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zuno", required=True, type=resolved, help="the zuno executable")
    parser.add_argument("--peers", help="not used")
    parser.add_argument("--files", type=positive, default=50000, help="files in the tree")
    parser.add_argument("--shots", type=positive, default=15, help="timings of a warm checkpoint")
    add_scratch_option(parser)
    args = parser.parse_args()
    with workspace(args.scratch) as space:
        try:
            figures = measure(space, args.zuno, args.files, args.shots)
        finally:
            space.run([str(args.zuno), "daemon", "stop"])
    print("| measure | value |\n|---|---|")
    for name, value in figures.items():
        print(f"| {name} | {value:.2f} |")


if __name__ == "__main__":
    main()
