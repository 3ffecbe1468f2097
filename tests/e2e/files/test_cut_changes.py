"""A change to files is synced before it shows, and one that a kill cuts is repaired. The daemon
runs under strace, which kills it as it enters a chosen system call."""

import contextlib
import itertools
import os
import re
import shutil
import socket
import subprocess

import pytest
from harness import BIN, PATIENCE, Session, done, wait_for

LONG = "".join(f"line {number}\n" for number in range(2000))
BEFORE = {"plain": "old\n" + LONG, "small": "old\n", "grows": "old\n" + LONG,
          "shrinks": "old\nold\n" + LONG, "linked": "old\n" + LONG, "moves": "old\n" + LONG,
          "goes": "old\n"}
HARD_LINKS = {"grows": "grows", "shrinks": "shrinks", "linked": "to/linked"}
AFTER = {"plain": "new\n" + LONG, "small": "newer\n", "grows": "newer\n" + LONG,
         "shrinks": "new\n" + LONG, "to/linked": "new\n" + LONG, "to/deep/moved": "new\n" + LONG,
         "added": "new\n", "to": None, "to/deep": None}
PATCH = """*** Begin Patch
*** Update File: plain\n-old\n+new
*** Update File: small\n-old\n+newer
*** Update File: grows\n-old\n+newer
*** Update File: shrinks\n-old\n-old\n+new
*** Update File: linked\n*** Move to: to/linked\n-old\n+new
*** Update File: moves\n*** Move to: to/deep/moved\n-old\n+new
*** Add File: added\n+new
*** Delete File: goes
*** End Patch
"""
RENAMES = "?renameat,renameat2"


def tree(zuno):
    return {str(path.relative_to(zuno.workspace)): path.read_text() if path.is_file() else None
            for path in zuno.workspace.rglob("*")}


def lay_out(zuno):
    for place in (zuno.workspace, zuno.home / "links"):
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir()
    for name, content in BEFORE.items():
        zuno.write(name, content)
    for name in HARD_LINKS:
        os.link(zuno.workspace / name, zuno.home / "links" / name)


def is_listening(zuno):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(zuno.data_dir / "run/zunod.sock")) == 0


@contextlib.contextmanager
def traced(zuno, *options):
    """A daemon whose file tools have one thread, since strace counts calls for each. Only the root
    of its user namespace may look into it."""
    zuno.run("daemon", "stop")
    argv = ["unshare", "-r", "strace", "-Dqfy", "-bexecve", "-o", zuno.root / "trace", *options,
            BIN / "zunod"]
    with open(zuno.root / "traced.log", "w") as log:
        daemon = subprocess.Popen(argv, stderr=log, env=zuno.env | {
            "UV_THREADPOOL_SIZE": "1", "ASAN_OPTIONS": "detect_leaks=0"})
    try:
        wait_for(lambda: daemon.poll() is not None or is_listening(zuno))
        yield daemon
    finally:
        daemon.terminate()
        daemon.wait(PATIENCE)


def cut(zuno, session, calls, count):
    """Patch a fresh tree, with a kill at the count-th of some calls. False if there were fewer."""
    lay_out(zuno)
    places = [zuno.workspace / name for name in ("", *BEFORE, *AFTER)]
    with traced(zuno, f"-etrace={calls}", f"-einject={calls}:signal=KILL:when={count}",
                *(f"-P{place}" for place in places)):
        try:
            done(session.tool("apply_patch", patchText=PATCH))
        except ConnectionResetError:
            return True
    return False


@pytest.fixture
def session(zuno):
    """Its daemon may come and go. Native commands spare each a probe of the sandbox."""
    zuno.configure(sandbox={"backend": "native"})
    return zuno.session()


def restart(zuno, session):
    """What the next daemon told the session."""
    told = Session(zuno.api(), session.id).texts()
    return told[-1] if told else ""


@pytest.mark.parametrize("calls", ["mkdirat", "linkat", RENAMES, "write", "ftruncate", "unlinkat"])
def test_a_kill_anywhere_leaves_all_files_or_none(zuno, session, calls):
    for count in itertools.count(1):
        if not cut(zuno, session, calls, count):
            break
        whole = {name: text for name, text in tree(zuno).items()
                 if text and ".zuno-" not in name} == BEFORE
        told = restart(zuno, session)
        now = tree(zuno)
        assert now in (BEFORE, AFTER), (count, sorted(now), told)
        for old, new in HARD_LINKS.items():
            name = old if now == BEFORE else new
            assert (zuno.home / "links" / old).samefile(zuno.workspace / name)
        assert whole or now == AFTER or "taken back" in told
        assert not [*zuno.data_dir.glob("drafts/*"), *zuno.data_dir.glob("changes/*")]
        if calls == "unlinkat" and count == 2:
            return
    assert count > 1 and tree(zuno) == AFTER


@pytest.mark.parametrize("calls, count, edited, rest, verdict", [
    ("write", 2, ["plain"], AFTER, "finished"),
    ("write", 2, ["added"], AFTER, "finished"),
    ("write", 3, ["small"], AFTER, "finished"),
    ("write", 2, ["shrinks"], BEFORE, "taken back"),
    ("write", 2, ["goes"], BEFORE, "taken back"),
    ("write", 2, ["plain", "goes"], BEFORE, "taken back"),
    ("renameat2", 3, ["added"], BEFORE, "taken back"),
    ("ftruncate", 1, ["moves"], AFTER, "finished"),
])
def test_what_the_user_changed_after_the_kill_stays(zuno, session, calls, count, edited, rest,
                                                    verdict):
    assert cut(zuno, session, calls, count)
    for name in edited:
        zuno.write(name, "the user's\n")
    told = restart(zuno, session)
    assert tree(zuno) == rest | dict.fromkeys(edited, "the user's\n")
    assert verdict in told and verdict in zuno.log()
    assert all(name in told.partition("left as they are")[2] for name in edited)


def test_a_file_that_was_half_overwritten_is_put_back_even_if_recovery_is_killed(zuno, session):
    assert cut(zuno, session, "write", 3)
    with open(zuno.workspace / "grows", "r+") as file:
        file.write(AFTER["grows"][:4096])
    assert (zuno.workspace / "grows").read_text() not in (BEFORE["grows"], AFTER["grows"])
    with traced(zuno, "-etrace=ftruncate", "-einject=ftruncate:signal=KILL",
                f"-P{zuno.workspace}/grows") as daemon:
        assert daemon.wait(PATIENCE) == -9
    assert "taken back" in restart(zuno, session) and tree(zuno) == BEFORE


def test_a_workspace_that_is_away_is_repaired_once_it_is_back(zuno, session):
    assert cut(zuno, session, "write", 2)
    zuno.workspace.rename(away := zuno.home / "away")
    zuno.workspace.symlink_to(away)
    assert restart(zuno, session) == ""
    zuno.run("daemon", "stop")
    zuno.workspace.unlink()
    away.rename(zuno.workspace)
    assert "taken back" in restart(zuno, session)
    assert {name: text for name, text in tree(zuno).items() if text} == BEFORE


def test_each_copy_is_synced_before_it_takes_its_place(zuno, session):
    lay_out(zuno)
    with traced(zuno, f"-etrace=fsync,{RENAMES}"):
        done(session.tool("apply_patch", patchText=PATCH))
        done(session.tool("edit", filePath="plain", oldString="new", newString="n"))
        done(session.tool("write", filePath="fresh", content="text"))
    synced, placed = set(), {}
    for line in (zuno.root / "trace").read_text().splitlines():
        synced.update(re.findall(r"fsync\(\d+<.*/([^/]+)>", line))
        for draft, name in re.findall(r'rename.*"(\.zuno-\w+\.tmp)".*"(\w+)"', line):
            placed[name] = placed.get(name, True) and draft in synced
    assert all(placed[name] for name in ("plain", "moved", "added", "fresh"))
    assert {"small", "grows", "shrinks"} <= synced
