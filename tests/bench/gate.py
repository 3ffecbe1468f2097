"""The time that the permission gate takes to decide, beside that of a bare `bash -c`."""

from __future__ import annotations

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from options import options

ORDINARY = [
    "ls -la",
    "git status --short",
    "cargo test --workspace 2>&1 | tail -n 40",
    "cd src && grep -rn TODO main.c util.c | sort | head",
    'make -j"$(nproc)" && ./build/run_tests',
    "git add -A && git commit -m 'Fix the parser'",
]
# What comes before, what is repeated up to the size, and what comes after.
LARGE = {
    "here-document": ("cat > out <<'EOF'\n", "some text of a file\n", "EOF"),
    "words": ("echo", " word", ""),
    "file operands": ("cat", " src/file.c", ""),
    "commands": ("", "make target; ", ""),
    "one-letter commands": ("", "a;", ""),
    "one-letter files removed": ("rm -rf", " a", ""),
    "commands not known": ("", "$a;", ""),
    "conditional `cd`s": ("", "a && cd b; ", ""),
    "a body in four loops": ("for a in 1 2 3 4 5 6 7 8; do " * 4, "rm $a b; ", "done; " * 4),
}
SIZES = (10_000, 100_000, 1_000_000, 2_000_000)


def floor_us() -> float:
    """In CPU time, as a decision is, so that a busy machine does not raise it."""
    times: list[float] = []
    for _ in range(200):
        usage = os.wait4(os.posix_spawn("/bin/bash", ["bash", "-c", "true"], os.environ), 0)[2]
        times.append(usage.ru_utime + usage.ru_stime)
    return statistics.median(times) * 1e6


def decide(program: Path, line: str) -> tuple[float, bool]:
    """The microseconds taken, and whether the line was refused."""
    with tempfile.TemporaryDirectory() as workspace:
        printed = subprocess.check_output([program], input=line, text=True, cwd=workspace)
    taken, action = printed.split()
    return float(taken), action == "deny"


def main() -> None:
    build = options(__doc__).parse_args().zuno.parent
    subprocess.run(["ninja", "-C", build, "tests/gate_time"], check=True, capture_output=True)
    program = build / "tests/gate_time"

    floor = floor_us()
    print(f"Under 200 rules; `bash -c true` takes {floor:.0f} µs.\n")
    print("| Line | µs | Of the floor |\n|---|---|---|")
    for line in ORDINARY:
        taken, _ = decide(program, line)
        shown = line.replace("|", "\\|")
        print(f"| `{shown}` | {taken:.1f} | {taken / floor:.1%} |")
    print("\n| ms for | 10 kB | 100 kB | 1 MB | 2 MB |\n|---|---|---|---|---|")
    for name, (before, unit, after) in LARGE.items():
        lines = [before + unit * (size // len(unit)) + after for size in SIZES]
        decisions = [decide(program, line) for line in lines]
        cells = [f"{us / 1000:.2f}{', refused' * refused}" for us, refused in decisions]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
