"""Where checkpoints are kept: what stays out, a store that fails, and pruning."""

import os
import subprocess

import pytest
from checkpoints import changed, gaps, refusal, shell, stored, tree, turn
from harness import ZUNO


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
    model.script(shell("echo new | tee big small"))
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
