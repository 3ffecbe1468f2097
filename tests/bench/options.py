"""The options that every benchmark takes."""

from __future__ import annotations

import argparse
from pathlib import Path

BUILT = Path(__file__).resolve().parents[2] / "build/release/zuno"
SCRATCH_HELP = "parent of the scratch directories: short, and not /tmp, which sandboxes may share"


def resolved(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def options(description: str | None, **counts: tuple[int, str]) -> argparse.ArgumentParser:
    """Each of `counts` is a further option, with its default and its help."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--zuno", type=resolved, default=BUILT, help="the zuno executable")
    parser.add_argument("--peers", type=resolved, metavar="DIR", help="the peers' node_modules")
    parser.add_argument("--scratch", type=resolved, default="/var/tmp", help=SCRATCH_HELP)
    for name, (default, meaning) in counts.items():
        parser.add_argument(f"--{name}", type=positive, default=default, help=meaning)
    return parser
