#!/usr/bin/env python3
"""Checks that each directory includes only what docs/architecture.md puts below it.

The page's tree is the one source of the order. A directory may include itself, and any
directory on a later row of the same program.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ("proto/", "common/")
INCLUDE = re.compile(r'(?m)^#include "([^"]+)"')
EXTERN = re.compile(r"(?m)^\s*extern\b.*")


def read_rows() -> dict[str, int]:
    """Each directory in the first column of the tree, with the number of its row."""
    tree = (ROOT / "docs/architecture.md").read_text().split("## The tree")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in tree.splitlines() if line.startswith("| `")]
    return {name: row for row, cell in enumerate(cells) for name in re.findall("`(.+?/)`", cell)}


def directory_of(path: str, rows: dict[str, int]) -> str:
    """The deepest listed directory that holds a path; "" if there is none."""
    return max((name for name in rows if path.startswith(name)), key=len, default="")


def may_include(own: str, other: str, rows: dict[str, int]) -> bool:
    same_program = own.split("/")[0] == other.split("/")[0]
    below = other in rows and rows[other] > rows[own]
    return own == other or (below and (same_program or other in SHARED))


def find_problems() -> list[str]:
    rows = read_rows()
    problems = [f"{name} is listed, but missing" for name in rows if not (ROOT / name).is_dir()]
    listed = subprocess.check_output(["git", "ls-files", "*.[ch]", ":!tests"], cwd=ROOT, text=True)
    for path in listed.splitlines():
        own, text = directory_of(path, rows), (ROOT / path).read_text()
        if not own or (own == "daemon/" and path != "daemon/main.c"):
            problems.append(f"{path} is in no directory of the tree")
            continue
        problems += [f"{path} includes {header}, which is not below {own}"
                     for header in INCLUDE.findall(text)
                     if not may_include(own, directory_of(header, rows), rows)]
        if path.endswith(".c"):
            problems += [f"{path} goes around the headers: {line.strip()}"
                         for line in EXTERN.findall(text) if "embedded_" not in line]
    return problems


if __name__ == "__main__":
    found = find_problems()
    print("".join(f"{problem}\n" for problem in found), end="")
    sys.exit(bool(found))
