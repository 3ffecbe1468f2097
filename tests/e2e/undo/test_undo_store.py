"""Where checkpoints are kept: what stays out, a store that fails, and pruning."""

import contextlib
import os
import shutil
import subprocess

import pytest
from checkpoints import changed, gaps, refusal, shell, stored, tree, turn
from harness import ZUNO, wait_for
from model import say
from small_disk import SmallDisk


def test_hidden_huge_and_special_files_are_not_captured(zuno, model):
    hidden = zuno.write("hidden/key", "classified")
    zuno.configure(sandbox={"hiddenPaths": [str(hidden.parent)]})
    os.truncate(zuno.write("huge", ""), 1 << 30)
    session = zuno.session()
    turn(session, model, shell("echo >> huge; mkfifo pipe; echo evident > plain"))
    assert b"evident" in stored(zuno) and b"classified" not in stored(zuno)
    result = session.post("/undo")
    assert result["restored"] == ["plain"]
    assert "64 MiB were not captured: huge" in gaps(result) and ": pipe" in gaps(result)


def test_a_disk_without_room_costs_only_the_files_that_do_not_fit(zuno, model):
    zuno.write("big", os.urandom(5 << 20))
    small = zuno.write("small", "old\n")
    model.script(shell("echo new | tee -a big small"))
    script = """
        mount -t tmpfs -o size=4m,mode=700 tmpfs "$XDG_DATA_HOME"
        "$ZUNO" --sandbox-backend native run go; "$ZUNO" undo; "$ZUNO" daemon stop
    """
    (zuno.root / "data").mkdir()
    env = zuno.env | {"ZUNO": ZUNO, "XDG_DATA_HOME": str(zuno.root / "data")}
    output = subprocess.check_output(["unshare", "-rm", "bash", "-c", script], env=env, text=True,
                                     cwd=zuno.workspace, stdin=subprocess.DEVNULL)
    assert "no time or space were not captured: big" in output and small.read_text() == "old\n"


def test_a_damaged_store_warns_and_is_replaced(zuno, model):
    session = zuno.session()
    turn(session, model, shell("touch a"))
    (ledger,) = zuno.data_dir.glob("checkpoints/*.db")
    ledger.write_bytes(b"noise" * 1000)
    assert "discarded" in refusal(session, "/undo")[1]
    turn(session, model, shell("touch b"))
    assert session.post("/undo")["restored"] == ["b"]


def test_a_turn_goes_on_with_a_warning_if_no_checkpoint_can_be_stored(zuno, model):
    zuno.api()
    zuno.write(zuno.data_dir / "checkpoints", "in the way")
    model.script(shell("touch a"), shell("touch b"))
    done = zuno.run("run", "go")
    assert done.returncode == 0 and done.stderr.count("cannot be undone") == 1
    assert sorted(tree(zuno.workspace)) == ["a", "b"]


@pytest.mark.parametrize("action", ["archive", "delete"])
def test_pruning_frees_checkpoints(zuno, model, action):
    def prune(session):
        body = {"action": action, "apply": True, "sessionIDs": [session.id]}
        session.api.post("/api/session/prune", body)

    zuno.write("big", os.urandom(2 << 20))
    first, second = zuno.session(), zuno.session()
    turn(first, model, shell("rm big"))
    turn(second, model, shell("touch small"))
    assert len(stored(zuno)) > 2 << 20
    prune(first)
    assert len(stored(zuno)) < 1 << 20 and changed(second) == {"small": "added"}
    prune(second)
    assert not stored(zuno)


def ledger_sizes(directory):
    sizes = {}
    for path in directory.glob("checkpoints/*.db"):
        with contextlib.suppress(FileNotFoundError):
            sizes[path.name] = path.stat().st_size
    return sizes


def test_a_workspace_that_is_gone_loses_its_copy_at_once_and_its_steps_in_a_week(zuno, model):
    zuno.write("big", os.urandom(2 << 20))
    session = zuno.session()
    turn(session, model, shell("touch made"))
    zuno.workspace.rename(zuno.home / "away")
    zuno.run("daemon", "stop", cwd=zuno.home)
    zuno.run("session", "list", cwd=zuno.home)
    wait_for(lambda: sum(ledger_sizes(zuno.data_dir).values()) < 1 << 20)
    (zuno.home / "away").rename(zuno.workspace)
    assert "made" in zuno.run("undo").stdout

    zuno.run("daemon", "stop")
    shutil.rmtree(zuno.workspace)
    zuno.workspace = zuno.home
    for ledger in zuno.data_dir.glob("checkpoints/*.db"):
        os.utime(ledger, (0, ledger.stat().st_mtime - 8 * 86400))
    zuno.run("session", "list")
    wait_for(lambda: not ledger_sizes(zuno.data_dir))


def test_all_workspaces_together_stay_under_the_cap_and_keep_their_latest_steps(zuno, model):
    with contextlib.closing(SmallDisk(zuno, zuno.data_dir, "32m")) as disk:
        workspaces = [zuno.home / f"w{number}" for number in range(8)]
        for zuno.workspace in workspaces:
            zuno.write("big", os.urandom(3 << 20))
            model.script(shell("touch made"), say("done"))
            assert "undo cannot" not in disk.run("run", "go").stderr
            assert sum(ledger_sizes(disk.path).values()) <= 16 << 20
            wait_for(lambda: sum(ledger_sizes(disk.path).values()) <= 12 << 20)
        zuno.workspace = workspaces[0]
        assert "made" in disk.run("undo").stdout


def test_the_oldest_turns_go_when_one_workspace_nears_the_cap(zuno, model):
    with contextlib.closing(SmallDisk(zuno, zuno.data_dir, "32m")) as disk:
        session = zuno.session(disk.api())
        for _ in range(15):
            turn(session, model, shell("head -c 1M /dev/urandom > f"))
            wait_for(lambda: sum(ledger_sizes(disk.path).values()) <= 12 << 20)
        undone = [disk.run("undo").returncode for _ in range(15)]
        assert undone[:5] == [0] * 5 and undone[-1] == 1


def test_an_undo_on_a_full_disk_changes_nothing_and_works_later(zuno, model):
    with contextlib.closing(SmallDisk(zuno, zuno.data_dir, "8m")) as disk:
        path = zuno.write("f", "old\n")
        model.script(shell("echo new > f"))
        disk.run("run", "go")
        disk.fill()
        done = disk.run("undo")
        assert done.returncode == 1 and "no file was changed" in done.stderr
        assert path.read_text() == "new\n"
        disk.clear()
        assert disk.run("undo").returncode == 0 and path.read_text() == "old\n"
        assert disk.run("redo").returncode == 0 and path.read_text() == "new\n"
