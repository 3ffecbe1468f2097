"""Files that a checkpoint has no place for: the turn says so, and only a person destroys them."""

import os

import pytest
from checkpoints import gaps, host, paced, shell, stored, tree, turn
from model import calls, say

MIB = 1 << 20


def sparse(zuno, name, size):
    os.truncate(zuno.write(name, name), size)


def asks(zuno, model, session, *scripts):
    """Those of a turn's commands that ask a person, who refuses."""
    model.script(*map(shell, scripts), say("done"))
    assert session.turn(asks="refuse")["status"] == "completed"
    results = model.results()[-len(scripts):]
    return [script for script, result in zip(scripts, results) if "undo cannot" in result]


def test_sources_are_captured_before_a_data_set_and_the_turn_says_what_is_not(zuno, model):
    source = zuno.write("src/main.c", "old\n")
    zuno.make_repository()
    for number in range(100):
        sparse(zuno, f"data/{number:02}", 50 * MIB)
    notes = zuno.write("zz-notes", "old\n")
    model.script(shell("echo new | tee src/main.c zz-notes"))
    done = zuno.run("run", "go")
    assert "undo cannot protect files for which it has no time or space: data/" in done.stderr
    assert len(stored(zuno)) < 130 * MIB
    zuno.run("undo")
    assert source.read_text() == notes.read_text() == "old\n"


def test_a_smaller_file_takes_the_place_of_a_larger_one(zuno, model):
    for name in "a", "b":
        sparse(zuno, name, 64 * MIB)
    session = zuno.session()
    turn(session, model, shell("true"))
    sparse(zuno, "dev.db", 2 * MIB)
    assert asks(zuno, model, session, "rm dev.db", "rm b") == ["rm b"]
    assert session.post("/undo")["restored"] == ["dev.db"]


def test_a_line_that_visibly_destroys_an_unprotected_file_asks(zuno, model):
    sparse(zuno, "data/huge.bin", 65 * MIB)
    for name in "data/small", "data/a.pyc", "node_modules/x", "other":
        zuno.write(name, "x")
    zuno.write(".gitignore", "node_modules\n")
    host(zuno, "git init -q nested")
    destructive = [
        "rm data/huge.bin", "rm -rf data", "cd data && rm *.bin", ": > data/huge.bin",
        "cp other data/huge.bin", "mv other data/huge.bin", "mv data /tmp", "rm -r d*",
        "truncate -s0 data/huge.bin", "find . -name '*.bin' -delete", "find data -size +1M -delete",
        "for f in data/*; do rm $f; done", "rm -rf nested", "sed -i 1d data/huge.bin",
        "perl -i -pe 1 data/huge.bin", "find data -type f -delete", "ls data/* | xargs rm",
        "mv data old && rm -rf old", "mv data old && rm old/huge.bin",
        "mv data a && mv a b; rm b/*", "mv data/huge.bin node_modules && rm -r node_modules",
    ]
    harmless = [
        "head -c1 data/huge.bin", "echo >> data/huge.bin", "chmod 600 data/huge.bin",
        "rm -rf node_modules", "rm data/small", "find . -name '*.pyc' -delete", "cp other data/",
        "mv data old && rm -f old/a.pyc && mv old data", "find node_modules -type f -delete",
        "sed -i 1d other", "echo x > data/new", "mv data/huge.bin moved",
    ]
    assert asks(zuno, model, zuno.session(), *destructive, *harmless) == destructive
    assert (zuno.workspace / "moved").stat().st_size > 65 * MIB


def test_an_unprotected_file_is_followed_from_one_call_to_the_next(zuno, model):
    sparse(zuno, "data/huge", 65 * MIB)
    moves = calls(("shell", {"command": "mv data old"}), ("shell", {"command": "rm -r old"}))
    model.script(moves, say("done"))
    zuno.session().turn(asks="refuse")
    assert "undo cannot" in model.results()[-1] and (zuno.workspace / "old/huge").exists()


def test_what_took_an_unprotected_files_place_does_not_pass_for_it(zuno, model):
    sparse(zuno, "huge", 65 * MIB)
    zuno.write("script", "echo stand-in > huge")
    session = zuno.session()
    turn(session, model, shell("sh script"), shell("echo more >> huge"))
    result = session.post("/undo")
    assert result["restored"] == [] and "not captured: huge" in gaps(result)


def test_a_person_can_allow_it(zuno, model):
    sparse(zuno, "huge", 65 * MIB)
    session = zuno.session()
    model.script(shell("rm huge"), say("done"))
    session.prompt("go")
    assert "huge, which undo cannot bring back" in str(session.answer("once"))
    session.post("/wait")
    assert tree(zuno.workspace) == {}


@pytest.mark.parametrize("script, asked", [
    ("truncate -s 70M made", False), ("git init -q made", False), ("mv huge made", True)])
def test_a_turn_may_remove_what_it_made_itself(zuno, model, script, asked):
    sparse(zuno, "huge", 65 * MIB)
    zuno.write("script", script)
    session = zuno.session()
    model.script(shell("sh script"), *paced(0.4, shell("rm -rf made")), say("done"))
    session.turn(asks="refuse")
    assert ("undo cannot" in model.results()[-1]) == asked


def test_a_crowded_directory_costs_only_itself(zuno, model):
    zuno.write(".gitignore", "uploads\nsecrets\n")
    host(zuno, "mkdir uploads; cd uploads; seq 20001 | xargs touch")
    key = zuno.write("secrets/key", "old\n")
    model.script(shell("echo new > secrets/key; touch uploads/new"), shell("rm uploads/1"))
    done = zuno.run("run", "go")
    assert "undo cannot protect directories with too many files: uploads/" in done.stderr
    assert (zuno.workspace / "uploads/1").exists()
    assert "too many files" in zuno.run("undo").stdout and key.read_text() == "old\n"
