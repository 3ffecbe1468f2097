#!/usr/bin/env python3
"""Runs every test against the builds in one directory, and counts the results.

The end-to-end tests run under the sanitizers as the current user, and then against an installed
release build: as an ordinary user if this is root, so that both kinds of user are covered.
"""

import os
import pwd
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

TESTS = Path(__file__).resolve().parent
ORDINARY_USER = "daemon"  # Not nobody, whose uid is also the one that unmapped owners show as.


def unit(build: Path) -> Counter[str]:
    print(f"== unit tests, {build.name}", flush=True)
    argv = ["meson", "test", "-C", str(build), "--suite", "unit", "--no-rebuild"]
    status = subprocess.run([*argv, "--print-errorlogs"], check=False).returncode
    log = (build / "meson-logs/testlog.txt").read_text(errors="replace")
    counts: Counter[str] = Counter()
    summaries = re.findall(r"Checks: (\d+), Failures: (\d+), Errors: (\d+)", log)
    for checks, failures, errors in summaries:
        failed = int(failures) + int(errors)
        counts.update(passed=int(checks) - failed, failed=failed)
    return settled(counts, status)


def fuzz(build: Path) -> Counter[str]:
    print("== fuzzing, briefly", flush=True)
    argv = [sys.executable, str(TESTS / "fuzz/drive.py"), "--build", str(build), "0"]
    done = subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout, end="", flush=True)
    results = re.findall(r"(?m)^\w+: (passed|failed), ", done.stdout)
    return settled(Counter(results), done.returncode)


def settled(counts: Counter[str], status: int) -> Counter[str]:
    """A runner that failed without naming a test still counts as a failure."""
    if status != 0 and not counts["failed"]:
        counts["failed"] = 1
    return counts


def end_to_end(tests: Path, report: Path, arguments: list[str], **options: Any) -> Counter[str]:
    argv = [sys.executable, "-m", "pytest", "-q", "-nauto", "-pno:cacheprovider"]
    argv += ["--timeout=300", f"--junitxml={report}", *arguments]
    status = subprocess.run(argv, cwd=tests / "e2e", check=False, **options).returncode
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        marks = {child.tag for child in case}
        failed = marks & {"failure", "error"}
        counts["failed" if failed else "skipped" if "skipped" in marks else "passed"] += 1
    return settled(counts, status)


def sanitized(out: Path, scratch: Path, arguments: list[str]) -> Counter[str]:
    print("== end to end, sanitized", flush=True)
    env = os.environ | {"ZUNO_BIN": str(out / "sanitized")}
    return end_to_end(TESTS, scratch / "sanitized.xml", arguments, env=env)


def installed(out: Path, scratch: Path, arguments: list[str]) -> Counter[str]:
    """Runs from a copy, since the other user may be unable to read the checkout."""
    install = ["meson", "install", "-C", str(out / "release"), "--no-rebuild", "--quiet"]
    subprocess.run([*install, "--destdir", str(scratch / "installed")], check=True)
    programs = next((scratch / "installed").rglob("zunod")).parent
    shutil.copytree(TESTS.parent, scratch / "source", ignore=shutil.ignore_patterns("build", ".*"))
    shutil.copytree(out / "modules/node_modules", scratch / "node_modules", symlinks=True)
    home = scratch / "home"
    home.mkdir()
    env = os.environ | {"ZUNO_BIN": str(programs), "ZUNO_MODULES": str(scratch / "node_modules")}
    options: dict[str, Any] = {}
    user = pwd.getpwuid(os.getuid())
    if user.pw_uid == 0:
        user = pwd.getpwnam(ORDINARY_USER)
        os.chown(home, user.pw_uid, user.pw_gid)
        subprocess.run(["chmod", "-R", "a+rX", str(scratch)], check=True)
        env |= {"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin", "USER": user.pw_name}
        options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    print(f"== end to end, installed, as {user.pw_name}", flush=True)
    tests = scratch / "source/tests"
    return end_to_end(tests, home / "installed.xml", arguments, env=env, **options)


def main(out: Path, arguments: list[str]) -> int:
    counts: Counter[str] = Counter()
    if not arguments:
        counts += unit(out / "release") + unit(out / "sanitized") + fuzz(out / "fuzz")
    # Not under /tmp or /var/tmp, which sandboxes replace.
    parent = Path("/var/lib") if os.getuid() == 0 else out
    with tempfile.TemporaryDirectory(prefix="zt", dir=parent) as scratch:
        counts += sanitized(out, Path(scratch), arguments)
        counts += installed(out, Path(scratch), arguments)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return int(counts["failed"] > 0 or not counts["passed"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
