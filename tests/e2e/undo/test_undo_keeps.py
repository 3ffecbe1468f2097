"""Undo never destroys: what it replaces can be had back, and it leaves what it cannot keep."""

import contextlib
import sqlite3
import subprocess

import pytest
from checkpoints import checkpoints, gaps, paced, refusal, restore, shell, tree, turn
from harness import BIN, Session, wait_for
from model import call, say


def actions(result):
    return {file["path"]: file["action"] for file in result["files"]}


@contextlib.contextmanager
def turn_paused_in(zuno, model, session, script, then="true"):
    """Runs the body while a command of the turn is between its two scripts."""
    gate = zuno.home / "go-on"
    zuno.write("script", f"{script}; touch began; until test -e {gate}; do sleep .01; done; {then}")
    model.script(shell("sh script"), say("done"))
    session.prompt("go")
    wait_for((zuno.workspace / "began").exists)
    yield
    gate.touch()
    session.post("/wait")
    gate.unlink(missing_ok=True)


@pytest.mark.parametrize("away, back", [
    ("echo line >> main.c", "sed -i '$d' main.c"), ("git stash -q", "git stash pop -q")])
def test_a_file_that_returns_to_earlier_content_keeps_it(zuno, model, away, back):
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    path = zuno.write("main.c", "committed\n")
    zuno.make_repository()
    path.write_text("uncommitted work\n")
    session = zuno.session()
    turn(session, model, *paced(
        0.25, shell(away), shell("true"), shell(back),
        call("write", filePath="notes.md", content="notes\n"), shell("echo edited >> main.c")))
    assert actions(session.post("/undo")) == {"main.c": "restore", "notes.md": "delete"}
    assert path.read_text() == "uncommitted work\n"


def test_a_hand_edit_that_undo_took_for_the_turns_outlasts_later_turns(zuno, model):
    mine = zuno.write("deep/er/mine", "old\n")
    session = zuno.session()
    with turn_paused_in(zuno, model, session, "true"):
        mine.write_text("by hand\n")
        zuno.write("deep/new", "also by hand\n")
    result = session.post("/undo")
    assert mine.read_text() == "old\n" and result["deleted"] == ["began", "deep/new"]
    turn(session, model, shell("rm -r deep"))
    assert refusal(session, "/redo")[0] == 409
    rows = checkpoints(zuno)
    assert [(row["kind"], row["undone"]) for row in rows] == [
        ("turn", False), ("undo", False), ("turn", True)]
    assert rows[1]["id"] == result["checkpoint"] and "deep/new" in rows[1]["paths"]
    assert actions(restore(zuno, result["checkpoint"], paths=["deep"])) == {
        "deep/er/mine": "restore", "deep/new": "restore"}
    assert mine.read_text() == "by hand\n" and not (zuno.workspace / "began").exists()


def test_a_restore_keeps_what_it_replaces_in_its_turn(zuno, model):
    path = zuno.write("f", "first\n")
    session = zuno.session()
    turn(session, model, shell("echo second > f; touch made"))
    path.write_text("third\n")
    zuno.write("made", "mine now\n")
    after = tree(zuno.workspace)
    (row,) = checkpoints(zuno)
    foreseen = restore(zuno, row["id"], dryRun=True)
    assert tree(zuno.workspace) == after and checkpoints(zuno) == [row]
    result = restore(zuno, row["id"])
    assert result["files"] == foreseen["files"]
    assert actions(result) == {"f": "restore", "made": "delete"} and path.read_text() == "first\n"
    restore(zuno, result["checkpoint"])
    assert tree(zuno.workspace) == after
    turn(session, model)
    assert "restored files from a checkpoint" in str(model.requests[-1]["messages"])


@pytest.mark.parametrize("checkpoint, body, status, words", [
    ("99", {}, 404, "no checkpoint 99"), ("x", {}, 404, "checkpoint list"),
    ("1", {"paths": ["other"]}, 404, "does not hold other"),
    ("1", {"paths": ["../f"]}, 400, "not a path in the workspace"),
    ("1", {"dryRun": "yes"}, 400, "true or false"),
])
def test_a_bad_restore_changes_nothing(zuno, model, checkpoint, body, status, words):
    turn(zuno.session(), model, shell("touch f"))
    got, reply = zuno.api().request("POST", f"/api/checkpoint/{checkpoint}/restore",
                                    {"directory": str(zuno.workspace)} | body)
    assert got == status and words in reply["error"]["message"]
    assert sorted(tree(zuno.workspace)) == ["f"]


def test_a_dry_run_marks_what_no_tool_touched_and_files_can_be_left_out(zuno, model):
    session = zuno.session()
    turn(session, model, call("write", filePath="by-tool", content="x"),
         shell("mkdir d; touch by-command d/a"),
         call("edit", filePath="by-command", oldString="absent", newString="x"))
    after = tree(zuno.workspace)
    foreseen = session.post("/undo", {"dryRun": True})
    assert tree(zuno.workspace) == after and "checkpoint" not in foreseen
    assert {file["path"]: file["byTool"] for file in foreseen["files"]} == {
        "by-command": False, "by-tool": True, "d/a": False}
    assert session.api.request("POST", session.path + "/undo", {"step": "99"})[0] == 409
    result = session.post("/undo", {"step": foreseen["step"], "except": ["d/a"]})
    assert actions(result) == {"by-command": "delete", "by-tool": "delete", "d/a": "leave"}
    assert sorted(tree(zuno.workspace)) == ["d", "d/a"]


def test_a_database_that_is_open_is_left_whole(zuno, model):
    path = zuno.workspace / "dev.db"
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("CREATE TABLE t (n)")
    session = zuno.session()
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as live:
        with turn_paused_in(zuno, model, session, "true"):
            live.execute("INSERT INTO t VALUES (1)")
            live.execute("PRAGMA wal_checkpoint")
        result = session.post("/undo")
        assert result["restored"] == ["began"] and "open for writing" in gaps(result)
        assert actions(result)["dev.db"] == actions(result)["dev.db-wal"] == "leave"
        assert live.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_a_file_that_is_only_being_read_is_restored(zuno, model):
    path = zuno.write("f", "old\n")
    session = zuno.session()
    turn(session, model, shell("echo new > f"))
    with open(path):
        assert session.post("/undo")["restored"] == ["f"]


def test_a_workspace_that_is_renamed_meanwhile_is_not_taken_for_empty(zuno, model):
    zuno.write("kept", "kept\n")
    session, away = zuno.session(), zuno.home / "away"
    with turn_paused_in(zuno, model, session, "true", then="touch late"):
        zuno.workspace.rename(away)
    away.rename(zuno.workspace)
    after = tree(zuno.workspace)
    assert session.post("/undo")["deleted"] == ["began", "late"]
    assert session.post("/redo")["deleted"] == [] and tree(zuno.workspace) == after


def test_another_directory_in_the_workspaces_place_is_not_the_turns_work(zuno, model):
    zuno.write("kept", "kept\n")
    session = zuno.session()
    with turn_paused_in(zuno, model, session, "true"):
        zuno.workspace.rename(zuno.home / "away")
        zuno.write("stranger", "new\n")
    assert session.post("/undo")["restored"] == [] and sorted(tree(zuno.workspace)) == ["stranger"]


def test_what_a_command_destroyed_before_a_crash_can_be_had_back(zuno, model):
    precious, edited = zuno.write("precious", "only copy\n"), zuno.write("edited", "old\n")
    session = zuno.session()
    zuno.write("script", "rm precious; sleep 600")
    model.script(shell("sh script"))
    session.prompt("go")
    wait_for(lambda: not precious.exists())
    zuno.kill_daemon()
    edited.write_text("after the crash\n")
    session = Session(zuno.api(), session.id)
    turn(session, model, shell("true"))
    (row,) = checkpoints(zuno)
    result = session.post("/undo")
    assert result["restored"] == [] and gaps(result).endswith(f"checkpoint: {row['id']}")
    assert row["kind"] == "crash" and restore(zuno, row["id"], paths=["precious"])["restored"]
    assert precious.read_text() == "only copy\n" and edited.read_text() == "after the crash\n"


def test_damaged_content_is_never_written(zuno, model):
    zuno.write("f", "the earlier text\n")
    session = zuno.session()
    turn(session, model, shell("echo the later text > f; echo the turns file > made"))
    (ledger,) = zuno.data_dir.glob("checkpoints/*.db")
    ledger.write_bytes(ledger.read_bytes().replace(b"the earlier", b"THE EARLIER")
                       .replace(b"the turns file\n", b"THE TURNS FILE\n"))
    result = session.post("/undo")
    assert actions(result) == {"f": "leave", "made": "delete"} and "damaged" in gaps(result)
    assert (zuno.workspace / "f").read_text() == "the later text\n"
    session.post("/redo")
    assert (zuno.workspace / "made").read_text() == "the turns file\n"


def test_the_checkpoint_and_the_new_file_are_synced_before_the_rename(zuno, model):
    zuno.configure(sandbox={"backend": "native"})
    zuno.write("f", "old\n")
    session = zuno.session()
    turn(session, model, shell("echo new > f"))
    zuno.run("daemon", "stop")
    trace = zuno.root / "trace"
    # Only the root of its user namespace may see the paths of the daemon's descriptors.
    argv = ["unshare", "-r", "strace", "-fy", "-bexecve", "-o", trace,
            "-etrace=fsync,fdatasync,renameat,renameat2"]
    with subprocess.Popen([*argv, BIN / "zunod"],
                          env=zuno.env | {"ASAN_OPTIONS": "detect_leaks=0"}):
        wait_for(lambda: list(zuno.runtime.rglob("*.sock")))
        try:
            assert session.post("/undo")["restored"] == ["f"]
        finally:
            zuno.run("daemon", "stop")
    before = trace.read_text().split('"f")')[0].splitlines()
    assert any("sync(" in line and "/checkpoints/" in line for line in before)
    assert any("sync(" in line and "/.zuno-" in line for line in before)
