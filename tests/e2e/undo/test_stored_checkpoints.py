"""Checkpoints of format 1 open whole. formats/1-undo/ has a data directory in which the turns below
were really taken. The tests run the same scripts on the host, for the trees to expect."""

import contextlib
import hashlib
import os
import sqlite3
from pathlib import Path

import pytest
from checkpoints import changed, gaps, host, refusal, shell, tree, turn
from harness import Session

STORED = Path(__file__).parents[1] / "formats/1-undo"
SETUP = r"""
    echo '*.log' > .gitignore
    printf 'a\r\nb' > crlf; printf '\0\377' > binary; : > empty; echo 1 > $'caf\351'
    echo run > tool; chmod 750 tool; ln -s crlf link
    mkdir -p hollow moved/deep was-directory; chmod 711 hollow; echo x > moved/deep/x
    echo f > was-file; echo d > was-directory/d
    echo old | tee plain grown debug.log saved > /dev/null; echo only copy > private.log
"""
# The turns of each session in `project`, by its title. The last of `shapes` was undone.
TURNS = {
    "shapes": [
        r"""printf c >> crlf; printf '\1' >> binary; rm empty; echo 2 > $'caf\351'
            chmod 600 tool; ln -sfn binary link; echo new > made""",
        """rmdir hollow; mv moved elsewhere; rm was-file; mkdir -p was-file/sub; chmod 700 was-file
           echo s > was-file/sub/s; rm -r was-directory; echo now > was-directory
           echo 2 >> made""",
        "rm crlf; echo 3 >> made; mkdir late; ln -s ../tool late/link",
    ],
    "gaps": ["echo new | tee plain debug.log; truncate -s 65M grown; mv private.log public"],
    "killed": ["echo new > saved; echo new > unsaved"],
}
# In the workspaces `wrong` and `missing`, a turn took main.c away from its text and back, which
# made the store drop that text, and then changed it for good. In `wrong`, notes.md got its id.
LEFT_BY_THAT_TURN = {"main.c": "edited\n", "lib.c": "new\n", "notes.md": "notes\n"}


def load(zuno, dump, path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(dump.read_text().replace("/home/user", str(zuno.home)))


@pytest.fixture(autouse=True)
def stored(zuno):
    umask = os.umask(0o022)
    zuno.data_dir.mkdir(mode=0o700, parents=True)
    (zuno.data_dir / "checkpoints").mkdir(mode=0o700)
    load(zuno, STORED / "zuno.sql", zuno.data_dir / "zuno.db")
    for name in "project", "wrong", "missing":
        (zuno.home / name).mkdir(exist_ok=True)
        digest = hashlib.sha256(bytes(zuno.home / name)).hexdigest()
        load(zuno, STORED / f"{name}.sql", zuno.data_dir / f"checkpoints/{digest}.db")
    yield
    os.umask(umask)


def titled(zuno, title):
    api = zuno.api()
    (found,) = (row for row in api.get("/api/session") if row["title"] == title)
    return Session(api, found["id"])


def replay(zuno, *scripts):
    """Runs each script, and returns the tree after each."""
    states = []
    for script in scripts:
        host(zuno, script)
        states.append(tree(zuno.workspace))
    return states


def rows(zuno):
    return zuno.json("checkpoint", "list", "--format", "json")


def test_every_turn_is_listed_newest_first(zuno):
    host(zuno, "\n".join([SETUP, *TURNS["shapes"][:2], *TURNS["gaps"],
                          *TURNS["killed"]]))
    listed = rows(zuno)
    titles = {titled(zuno, title).id: title for title in TURNS}
    assert [(titles[row["sessionID"]], row["kind"], row["undone"]) for row in listed] == [
        ("killed", "turn", False), ("gaps", "turn", False), ("shapes", "turn", True),
        ("shapes", "turn", False), ("shapes", "turn", False)]
    assert {"crlf", "late/link", "made"} <= set(listed[2]["paths"])


def test_the_diff_is_that_of_the_turns_that_are_not_undone(zuno):
    session = titled(zuno, "shapes")
    assert changed(session, "&last=true") == {
        "elsewhere/deep/x": "added", "made": "modified", "moved/deep/x": "deleted",
        "was-directory": "added", "was-directory/d": "deleted", "was-file": "deleted",
        "was-file/sub/s": "added"}
    diffs = {item["path"]: item["diff"] for item in session.get("/diff")}
    assert diffs["made"].endswith("+new\n+2\n") and diffs["caf\ufffd"].endswith("-1\n+2\n")
    assert "late/link" not in diffs


def test_turns_are_redone_and_undone_exactly(zuno):
    first, second, third = TURNS["shapes"]
    states = replay(zuno, SETUP, first, second)
    session = titled(zuno, "shapes")
    assert session.post("/redo")["restored"] == ["crlf", "late/link", "made"]
    redone = tree(zuno.workspace)
    for state in reversed(states):
        assert session.post("/undo")["conflicts"] == [] and tree(zuno.workspace) == state
    assert refusal(session, "/undo")[0] == 409
    for state in states[1:]:
        assert session.post("/redo")["conflicts"] == [] and tree(zuno.workspace) == state
    assert replay(zuno, third) == [redone]


def test_new_turns_go_on_top_of_the_stored_ones(zuno, model):
    states = replay(zuno, SETUP, *TURNS["shapes"][:2])
    session = titled(zuno, "shapes")
    turn(session, model, shell("echo later | tee made binary; rm tool"))
    assert refusal(session, "/redo")[0] == 409
    for state in reversed(states):
        assert session.post("/undo")["conflicts"] == [] and tree(zuno.workspace) == state


def test_a_stored_turn_can_be_restored_by_its_id(zuno):
    before, _, _ = replay(zuno, SETUP, *TURNS["shapes"][:2])
    done = zuno.run("checkpoint", "restore", rows(zuno)[-1]["id"], "binary", "link", "tool")
    assert done.returncode == 0, done.stderr
    after = tree(zuno.workspace)
    assert all(after[name] == before[name] for name in ("binary", "link", "tool"))


def test_what_a_turn_did_not_capture_is_still_named_and_left(zuno):
    host(zuno, SETUP + TURNS["gaps"][0])
    result = titled(zuno, "gaps").post("/undo")
    assert result["restored"] == ["plain"]
    assert all(name in gaps(result) for name in ("debug.log", "grown", "public"))
    for name, text in {"plain": "old\n", "debug.log": "new\n", "public": "only copy\n"}.items():
        assert (zuno.workspace / name).read_text() == text
    assert (zuno.workspace / "grown").stat().st_size == 65 << 20


def test_a_turn_that_a_kill_left_open_is_undone_and_says_so(zuno):
    before, after = replay(zuno, SETUP, *TURNS["killed"])
    session = titled(zuno, "killed")
    assert "daemon died" in gaps(session.post("/undo")) and tree(zuno.workspace) == before
    assert session.post("/redo")["conflicts"] == [] and tree(zuno.workspace) == after


@pytest.fixture(params=["wrong", "missing"])
def damaged(zuno, request):
    zuno.workspace = zuno.home / request.param
    for name, text in LEFT_BY_THAT_TURN.items():
        zuno.write(name, text)
    return titled(zuno, request.param)


def test_lost_content_is_named_and_the_rest_is_undone(zuno, damaged):
    result = damaged.post("/undo")
    assert (zuno.workspace / "main.c").read_text() == "edited\n"
    assert "main.c" not in result["restored"] and "main.c" in str(result)
    assert (zuno.workspace / "lib.c").read_text() == "old\n"


def test_lost_content_is_not_made_up_for_a_diff_or_a_restore(zuno, damaged):
    assert "-notes" not in zuno.run("diff").stdout
    done = zuno.run("checkpoint", "restore", rows(zuno)[0]["id"], "main.c")
    assert (zuno.workspace / "main.c").read_text() == "edited\n"
    assert done.stdout.split()[:2] == ["left", "main.c"]


def test_a_later_turn_does_not_fill_the_place_of_lost_content(zuno, model, damaged):
    before = tree(zuno.workspace)
    turn(damaged, model, shell("for name in *.* a b c; do echo later $name > $name; done"))
    assert damaged.post("/undo")["conflicts"] == [] and tree(zuno.workspace) == before
    damaged.post("/undo")
    assert (zuno.workspace / "main.c").read_text() == "edited\n"
