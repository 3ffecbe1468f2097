"""Crashes, a full disk and a database from the future."""

import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from frames import without
from harness import ZUNO, Session, processes_with, sleeper, wait_for
from model import Held, call, say


@pytest.mark.parametrize("victim", ["pid", "brokerPid"])
def test_a_crash_loses_nothing_and_repeats_nothing(zuno, model, victim):
    command, marker = sleeper()
    model.script(call("shell", command=f"echo ran >> count; {command}"))
    session = zuno.session()
    session.prompt("first")
    wait_for(lambda: (zuno.workspace / "count").exists() and processes_with(marker))
    session.prompt("queued")
    os.kill(session.api.get("/api/daemon")[victim], signal.SIGKILL)
    wait_for(lambda: not processes_with(marker))
    zuno.run("daemon", "stop")

    session = Session(zuno.api(), session.id)
    assert [entry["status"] for entry in session.get("/audit")] == ["uncertain"]
    assert session.get()["status"] == "idle" and len(model.requests) == 1
    assert session.texts("user") == ["first", "queued"]
    assert session.turn()["status"] == "completed"
    assert "may or may not have run" in model.results()[0]
    assert (zuno.workspace / "count").read_text() == "ran\n"


def test_a_crash_during_a_patch_leaves_whole_files_and_no_draft(zuno):
    names = [f"file{number}" for number in range(200)]
    versions = [f"{word}\n" + "same\n" * 2000 for word in ("old", "new")]
    for name in names:
        zuno.write(name, versions[0])
    patch = "".join(f"*** Update File: {name}\n@@\n-old\n+new\n" for name in names)
    session = zuno.session()
    pid = session.api.get("/api/daemon")["pid"]
    first = (zuno.workspace / names[0]).stat().st_ino
    with contextlib.closing(session.api.send("POST", session.path + "/tool", {
        "tool": "apply_patch", "input": {"patchText": f"*** Begin Patch\n{patch}*** End Patch\n"},
    })):
        wait_for(lambda: (zuno.workspace / names[0]).stat().st_ino != first)
        os.kill(pid, signal.SIGKILL)
    assert zuno.run("exec", "--", "true").returncode == 0
    assert set(os.listdir(zuno.workspace)) == set(names)
    assert all((zuno.workspace / name).read_text() in versions for name in names)


def test_a_newer_database_is_refused_untouched(zuno):
    zuno.session()
    zuno.run("daemon", "stop")
    path = zuno.data_dir / "zuno.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    done = zuno.run("exec", "--", "true")
    assert done.returncode == 125 and "newer Zuno" in done.stderr
    assert path.read_bytes() == before


def test_a_database_of_the_first_format_opens_whole(zuno):
    zuno.data_dir.mkdir(mode=0o700, parents=True)
    with contextlib.closing(sqlite3.connect(zuno.data_dir / "zuno.db")) as database:
        database.executescript((Path(__file__).parents[1] / "formats/1.sql").read_text())
    api = zuno.api()
    session = Session(api, api.get("/api/session")[0]["id"])
    assert session.texts() == ["say hi", "", "hi\n", "done"]
    assert session.get("/audit")[0]["exit"] == 0
    assert session.get("/permission?all=true")[0]["response"]["reply"] == "once"


def test_a_full_disk_is_named_and_outlived(zuno, model):
    script = """
        mount -t tmpfs -o size=4m,mode=700 tmpfs "$XDG_DATA_HOME"
        run() { "$ZUNO" --sandbox-backend native "$@"; echo "status $?"; }
        run run before
        cat /dev/zero > "$XDG_DATA_HOME/filler"
        run exec -- touch ran
        run run -c during
        rm "$XDG_DATA_HOME/filler"
        run run -c after
        "$ZUNO" daemon stop
    """
    (zuno.root / "data").mkdir()
    env = zuno.env | {"ZUNO": ZUNO, "XDG_DATA_HOME": str(zuno.root / "data")}
    done = subprocess.run(["unshare", "-rm", "bash", "-c", script], env=env, cwd=zuno.workspace,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    statuses = [line for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == ["status 0", "status 125", "status 1", "status 0"], done.stderr
    assert done.stderr.count("disk is full") == 2 and not (zuno.workspace / "ran").exists()
    assert "before" in str(model.requests[-1]["messages"])


@contextlib.contextmanager
def unwritable(session):
    """While this lasts, no write of the daemon's finds room."""
    pid = session.api.get("/api/daemon")["pid"]
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def refuse_rows(zuno, table, condition):
    """Make the commits fail that add such a row, and no others."""
    with contextlib.closing(sqlite3.connect(zuno.data_dir / "zuno.db")) as database:
        database.execute(f"CREATE TRIGGER refusal BEFORE INSERT ON {table} WHEN {condition}"
                         " BEGIN SELECT RAISE(FAIL, 'refused'); END")


def test_what_a_full_disk_left_open_is_closed_once_there_is_room(zuno, model):
    model.script(call("shell", command="touch began; until [ -e go ]; do sleep .01; done"))
    session = zuno.session()
    session.prompt("first")
    wait_for((zuno.workspace / "began").exists)
    session.prompt("queued")
    with unwritable(session):
        zuno.write("go", "")
        status, reply = session.api.request("POST", session.path + "/wait", {})
        assert status == 507 and "disk is full" in reply["error"]["message"]
    wait_for(lambda: session.get()["status"] == "idle")
    assert [entry["status"] for entry in session.get("/audit")] == ["uncertain"]
    assert [m["role"] for m in session.get("/message")] == ["user", "assistant", "tool", "user"]
    assert session.turn()["status"] == "completed" and len(model.requests) == 2


def test_a_call_that_could_not_be_recorded_takes_no_other_calls_row(zuno):
    session = zuno.session()
    session.shell("echo first")
    refuse_rows(zuno, "event", "NEW.type = 'call.started'")
    assert session.shell("touch second")["status"] == "failed"
    assert not (zuno.workspace / "second").exists()
    assert [(entry["title"], entry["status"]) for entry in session.get("/audit")] == [
        ("echo first", "completed"), ("touch second", "failed")]


def test_no_message_comes_between_a_call_and_its_lost_result(zuno, model):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    held = Held(call("shell", command="echo un''storable"))
    model.script(call("shell", command="touch a"), held, say("fine"))
    session = zuno.session()
    session.prompt("first")
    request = session.asked()
    session.post("/interrupt")
    session.post("/wait")
    refuse_rows(zuno, "event", "NEW.data LIKE '%unstorable%'")
    session.prompt("second")
    held.wait()
    session.post(f"/permission/{request['id']}/reply", {"reply": "once"})
    held.release()
    assert session.post("/wait")["turn"]["status"] == "failed"
    assert [m["role"] for m in session.get("/message")][-3:] == ["assistant", "tool", "user"]


def test_the_first_format_is_what_a_new_database_gets(zuno):
    def tables(database):
        with contextlib.closing(database):
            return sorted(database.execute("SELECT name, ifnull(sql, '') FROM sqlite_schema"))

    zuno.session()
    zuno.run("daemon", "stop")
    sample = sqlite3.connect(":memory:")
    sample.executescript((Path(__file__).parents[1] / "formats/1.sql").read_text())
    assert tables(sample) == tables(sqlite3.connect(zuno.data_dir / "zuno.db"))


def test_no_prompt_or_reply_is_acknowledged_that_the_disk_did_not_sync(zuno, model):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    made = zuno.session()
    zuno.kill_daemon()  # The log stays, and only a new one needs a sync before it takes a commit.
    assert zuno.run("debug", "paths", wrapper=without("fdatasync")).returncode == 0
    session = Session(zuno.api(), made.id)
    result = session.begin("shell", command="true")
    for route, body in [(f"/permission/{session.asked()['id']}/reply", {"reply": "reject"}),
                        ("/prompt", {"prompt": {"text": "go"}})]:
        status, reply = session.api.request("POST", session.path + route, body)
        assert status == 500 and "cannot sync" in reply["error"]["message"]
    assert result()["status"] == "denied"
