"""Runs the fuzz targets of one build: for a time each, or for a fixed count of seeded inputs."""

import argparse
import math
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


def run_once(build: Path, seconds: int, target: str) -> subprocess.CompletedProcess[str]:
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
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        argv += [str(kept) if seconds else scratch, str(HERE / "seeds" / target)]
        env = {"PATH": os.defpath, "TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        return subprocess.run(argv, env=env, capture_output=True, errors="replace", check=False)


def last_number(pattern: str, log: str) -> int:
    return int(["0", *re.findall(pattern, log)][-1])


def fuzz(build: Path, seconds: int, target: str) -> bool:
    """libFuzzer goes by the clock, so on a busy machine it is rerun until it has had its CPU."""
    before, used, inputs = children_cpu_seconds(), 0.0, 0
    while True:
        done = run_once(build, math.ceil(seconds - used), target)
        used = children_cpu_seconds() - before
        inputs += last_number(r"number_of_executed_units: (\d+)", done.stderr)
        if done.returncode or used >= seconds:
            break
    if done.returncode:
        print(re.sub(r"(?m)^(#\d+|\tNEW_FUNC).*\n", "", done.stderr))
        print(f"{target} ended with status {done.returncode}")
    edges = last_number(r" cov: (\d+)", done.stderr)
    print(
        f"{target}: {'failed' if done.returncode else 'passed'}, {inputs:,} inputs,"
        f" {edges} edges, {used:.0f} s of CPU",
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
