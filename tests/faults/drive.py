"""Puts the programs in ZUNO_BIN through random trials. It needs tests/e2e on its path."""

import argparse
import functools
from collections.abc import Callable

import family
import histories
import kills
import soak

TRIALS: dict[str, tuple[Callable[[int, int], str], int]] = {
    "kills": (kills.trial, 500),
    "soak": (soak.trial, 100_000),
    "histories": (histories.trial, 2000),
    "plain-histories": (functools.partial(histories.trial, plain=True), 500),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    parser.add_argument("trial", nargs="?", choices=TRIALS, help="all by default")
    parser.add_argument("count", nargs="?", type=int, help="of kills, calls or histories")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    family.adopt_orphans()
    for name, (trial, count) in TRIALS.items():
        if arguments.trial in (None, name):
            print(f"{name}: passed, {trial(arguments.count or count, arguments.seed)}", flush=True)


if __name__ == "__main__":
    main()
