"""Runs the fuzz targets of one build: for a time each, or for a fixed count of seeded inputs."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = sorted(path.name for path in (HERE / "seeds").iterdir())
BRIEF_RUNS = 5000


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(build: Path, seconds: int, target: str) -> bool:
    """Timed runs keep what they learn in the build directory. Brief ones start from the seeds."""
    kept = build / "corpus" / target
    kept.mkdir(parents=True, exist_ok=True)
    argv = [str(build / "tests/fuzz" / target), f"-dict={HERE / 'words' / target}.dict"]
    argv += ["-max_len=4096", "-print_final_stats=1", f"-artifact_prefix={kept}-"]
    if seconds:
        argv += [f"-max_total_time={seconds}", "-timeout=30"]
    else:
        # Mutations that copy from comparisons would take in addresses, which change each time.
        argv += [f"-runs={BRIEF_RUNS}", "-seed=1", "-reload=0", "-use_cmp=0", "-use_memmem=0"]
    before = children_cpu_seconds()
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        argv += [str(kept) if seconds else scratch, str(HERE / "seeds" / target)]
        env = {"PATH": os.defpath, "TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        done = subprocess.run(argv, env=env, capture_output=True, check=False)
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        print(re.sub(r"(?m)^(#\d+|\tNEW_FUNC).*\n", "", log))
    runs = re.findall(r"number_of_executed_units: (\d+)", log) or ["0"]
    edges = re.findall(r" cov: (\d+)", log) or ["0"]
    print(
        f"{target}: {'failed' if done.returncode else 'passed'}, {int(runs[-1]):,} inputs,"
        f" {edges[-1]} edges, {children_cpu_seconds() - before:.0f} s of CPU",
        flush=True,
    )
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("words", nargs="*", metavar="[SECONDS] TARGET", help="0 seconds is brief")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    targets: list[str] = arguments.words
    seconds = int(targets.pop(0)) if targets and targets[0].isdecimal() else 600
    for unknown in set(targets) - set(TARGETS):
        parser.error(f"no target '{unknown}'; there are {', '.join(TARGETS)}")
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(fuzz, build, seconds), targets or TARGETS))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
