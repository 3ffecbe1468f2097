"""Undo, redo and checkpoints from the command line and at the terminal."""

import os
import re

import pytest
from model import call

LATIN = os.fsdecode(b"caf\xe9")


def lines(zuno, *args, **options):
    done = zuno.run(*args, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def texts(zuno):
    return {str(path.relative_to(zuno.workspace)): path.read_text()
            for path in zuno.workspace.rglob("*") if path.is_file()}


@pytest.fixture
def scripted(zuno, model):
    """A turn that will change one file by a tool, and two by a command."""
    zuno.write("src/a.c", "old\n")
    zuno.write(f"src/{LATIN}", "old\n")
    model.script(call("edit", filePath="src/a.c", oldString="old", newString="new"),
                 call("shell", command="echo new | tee src/caf* > made"))
    return texts(zuno), dict.fromkeys(["src/a.c", f"src/{LATIN}", "made"], "new\n")


def test_a_dry_run_changes_nothing_and_a_result_names_its_checkpoint(zuno, scripted):
    before, after = scripted
    lines(zuno, "run", "go")
    assert sorted(lines(zuno, "undo", "--dry-run")) == [
        "would be deleted   made (no file tool touched it)",
        "would be restored  src/a.c",
        "would be restored  src/caf\ufffd (no file tool touched it)"]
    assert texts(zuno) == after

    done = zuno.run("undo")
    assert sorted(done.stdout.splitlines()) == [
        "deleted   made", "restored  src/a.c", "restored  src/caf\ufffd"]
    assert "would be restored  src/a.c" in lines(zuno, "redo", "--dry-run")
    assert texts(zuno) == before
    rows = zuno.json("checkpoint", "list", "--format", "json")
    assert [row["kind"] for row in rows] == ["undo", "turn"]
    table = lines(zuno, "checkpoint", "list")
    assert re.fullmatch(rows[1]["id"] + r" +\d{4}-.* turn \(undone\) .*src/a\.c.*", table[2])
    lines(zuno, *done.stderr.partition(": zuno ")[2].split())
    assert texts(zuno) == after


def test_restore_takes_paths_as_they_are_typed_anywhere(zuno, scripted):
    before, after = scripted
    lines(zuno, "run", "go")
    below = zuno.workspace / "src"
    (zuno.home / "link").symlink_to(zuno.workspace)
    (row,) = zuno.json("checkpoint", "list", "--format", "json", cwd=below)
    for cwd, words, paths in [
        (below, ["a.c"], ["src/a.c"]),
        (below, ["."], ["src/a.c", "src/caf\ufffd"]),
        (below, ["../made", LATIN], ["made", "src/caf\ufffd"]),
        (below, [".."], ["made", "src/a.c", "src/caf\ufffd"]),
        (below, [f"{zuno.home}/link/src/a.c"], ["src/a.c"]),
        (zuno.home, ["--dir", "project", "project/made", "src/a.c"], ["made", "src/a.c"]),
    ]:
        plan = zuno.json("checkpoint", "restore", row["id"], *words, "--dry-run", "--format=json",
                         cwd=cwd)
        assert sorted(file["path"] for file in plan["files"]) == paths
    for words, status in (([row["id"], "../../elsewhere"], 2), ([row["id"], ""], 2),
                          ([row["id"], "absent"], 1), (["999"], 1)):
        assert zuno.run("checkpoint", "restore", *words, cwd=below).returncode == status
    assert texts(zuno) == after
    assert lines(zuno, "checkpoint", "restore", row["id"], "a.c", cwd=below)[0] == (
        "restored  src/a.c")
    assert texts(zuno) == after | {"src/a.c": before["src/a.c"]}
    assert lines(zuno, "_complete", "--", "checkpoint", "restore", "1", "") == ["files"]


def finish_turn(pane):
    pane.enter("go")
    pane.wait(lambda text: "done" in text and "Working" not in text)


def test_the_terminal_lists_first_and_leaves_out_what_is_unticked(zuno, scripted, tmux):
    before, after = scripted
    pane = tmux.start()
    finish_turn(pane)
    pane.enter("/undo")
    rows = re.findall(r"\[x\] (.*)", pane.expect("Undo: 3 of 3"))
    assert rows == ["delete  made (no file tool touched it)",
                    "restore src/caf\ufffd (no file tool touched it)", "restore src/a.c"]
    pane.press("Escape")
    pane.expect_gone("Undo: ")
    assert texts(zuno) == after

    pane.enter("/undo")
    pane.expect("Undo: 3 of 3")
    pane.press("Down", "Space", "Enter")
    text = pane.expect("zuno checkpoint restore")
    assert "deleted made" in text and "left src/caf\ufffd (left out)" in text
    assert texts(zuno) == before | {f"src/{LATIN}": "new\n"}


def test_the_list_serves_thousands_of_files_in_a_small_window(zuno, model, tmux):
    model.script(call("shell", command="seq -w 2000 | xargs touch"))
    pane = tmux.start(size=(40, 12))
    finish_turn(pane)
    pane.enter("/undo")
    pane.expect("2000 of 2000")
    pane.press("C-a", "End", "Space", "Home", "PageDown", "PageUp", "Space", "End")
    pane.wait(lambda _: re.search(r"(?s)2 of 2000.*❯ 2000 \[x\].*Esc cancels", pane.screen()))
    pane.press("Enter")
    pane.expect("Checkpoint")
    assert sorted(texts(zuno)) == [f"{number:04}" for number in range(2, 2000)]
