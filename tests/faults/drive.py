"""Puts the programs in ZUNO_BIN through random kills and a soak. It needs tests/e2e on its path."""

import argparse

import family
import kills
import soak

TRIALS = {"kills": (kills.trial, 500), "soak": (soak.trial, 100_000)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev faults", description=__doc__)
    parser.add_argument("trial", nargs="?", choices=TRIALS, help="both by default")
    parser.add_argument("count", nargs="?", type=int, help="500 kills, or 100,000 calls")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    family.adopt_orphans()
    for name, (trial, count) in TRIALS.items():
        if arguments.trial in (None, name):
            print(f"{name}: passed, {trial(arguments.count or count, arguments.seed)}", flush=True)


if __name__ == "__main__":
    main()
