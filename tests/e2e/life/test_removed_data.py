"""What was acknowledged stays, when the daemon's files are removed under it."""

import contextlib
import os
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest
from harness import PATIENCE, wait_for
from model import Held, call, say


def status(zuno):
    return zuno.json("daemon", "status", "--format=json")


def titles(database):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return sorted(title for title, in connection.execute("SELECT title FROM session"))


def listed(zuno):
    return sorted(session["title"] for session in zuno.api().get("/api/session"))


def turn(zuno, prompt):
    done = zuno.run("run", prompt)
    assert done.returncode == 0, done.stderr
    return done.stderr


def begin(zuno):
    """Leaves one session in the database's own file, and one in its log."""
    turn(zuno, "1")
    zuno.run("daemon", "stop")
    turn(zuno, "2")
    return status(zuno)["pid"]


def remove(zuno, pattern):
    for path in list(zuno.data_dir.parent.glob(pattern)):
        if path.is_dir():  # In one step, since a turn may be making files there.
            shutil.rmtree(path.rename(zuno.root / "removed"), ignore_errors=True)
        else:
            path.unlink()


@pytest.mark.parametrize("pattern", ["zuno/zuno.db", "zuno/*-wal", "zuno/zuno.db*", "zuno"])
def test_the_database_comes_back(zuno, model, pattern):
    pid = begin(zuno)
    remove(zuno, pattern)
    assert "written it again" in turn(zuno, "3") and "again" not in turn(zuno, "4")
    assert status(zuno)["pid"] == pid and "written it again" in zuno.log()
    assert zuno.json("debug", "paths", env={"XDG_RUNTIME_DIR": ""})
    assert status(zuno)["pid"] == pid
    zuno.kill_daemon()
    assert listed(zuno) == ["1", "2", "3", "4"] == titles(zuno.data_dir / "zuno.db")


@pytest.mark.parametrize("pattern", ["zuno/zuno.db", "zuno"])
def test_a_turn_goes_on_through_it(zuno, model, pattern):
    model.script(step := Held(call("shell", command="echo kept")), say("the end"))
    child = zuno.start("run", "go")
    step.wait()
    remove(zuno, pattern)
    step.release()
    assert child.communicate(timeout=PATIENCE)[0] == "the end\n"
    zuno.kill_daemon()
    turn_two = zuno.run("run", "-c", "more")
    assert turn_two.returncode == 0 and model.results() == ["kept\n"]


def test_a_daemon_that_leaves_puts_it_back(zuno, model):
    pid = begin(zuno)
    remove(zuno, "zuno/zuno.db*")
    os.kill(pid, signal.SIGTERM)
    wait_for((zuno.data_dir / "zuno.db").exists)
    assert listed(zuno) == ["1", "2"]


def test_a_file_in_its_place_is_kept_beside_it(zuno, model):
    begin(zuno)
    database = zuno.data_dir / "zuno.db"
    Path(shutil.copy(database, zuno.root / "backup")).rename(database)
    said = turn(zuno, "3")
    (other,) = zuno.data_dir.glob("zuno.db.*")
    zuno.kill_daemon()
    assert str(other) in said and titles(other) == ["1"] and listed(zuno) == ["1", "2", "3"]


@pytest.mark.parametrize("content", [b"", b"x" * 50000], ids=["emptied", "garbage"])
def test_an_overwritten_database_takes_no_turn(zuno, model, content):
    begin(zuno)
    (zuno.data_dir / "zuno.db").write_bytes(content)
    done = zuno.run("run", "3")
    assert done.returncode == 1 and "overwritten" in done.stderr and len(model.requests) == 2


def test_reading_or_touching_it_changes_nothing(zuno, model):
    begin(zuno)
    database = zuno.data_dir / "zuno.db"
    inode = database.stat().st_ino
    database.touch()
    assert titles(database) == ["1", "2"]
    assert "warning" not in turn(zuno, "3") and database.stat().st_ino == inode


def test_without_its_lock_a_daemon_is_still_the_only_one(zuno, model):
    del zuno.env["XDG_RUNTIME_DIR"]
    pid = begin(zuno)
    remove(zuno, "zuno/run")
    remove(zuno, "zuno/daemon.lock")
    wait_for(lambda: zuno.run("debug", "paths").returncode == 0)
    assert status(zuno)["pid"] == pid


def test_a_daemon_that_cannot_be_found_leaves_its_sessions_to_the_next(zuno, model):
    del zuno.env["XDG_RUNTIME_DIR"]
    turn(zuno, "1")
    model.script(step := Held(call("write", filePath="late", content="")))
    child = zuno.start("run", "2")
    step.wait()
    pid = status(zuno)["pid"]
    remove(zuno, "zuno")
    turn(zuno, "3")
    step.release()
    assert child.wait(PATIENCE) == 1 and not (zuno.workspace / "late").exists()
    wait_for(lambda: not Path(f"/proc/{pid}/task/{pid}/children").exists())
    (saved,) = zuno.data_dir.glob("zuno.db.*")
    assert titles(saved) == ["1", "2"] and str(saved) in zuno.log()
    assert status(zuno)["running"] and listed(zuno) == ["3"]
