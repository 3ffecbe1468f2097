"""`diff`, `undo` and `redo`: what makes a step, and whose changes it holds."""

import json
import random
import subprocess
import time

import pytest
from checkpoints import changed, gaps, host, refusal, shell, tree, turn
from harness import Session, processes_with, sleeper, wait_for
from model import Held, call, say

TICK = 0.011  # Before Linux 6.13, change times that are closer than this can be equal.


@pytest.mark.parametrize("repository", [True, False])
def test_undo_and_redo_are_exact(zuno, model, repository):
    if repository:
        zuno.make_repository()
    host(zuno, r"""
        printf 'a\r\nb' > crlf; printf '\0\377' > binary; : > empty; echo 1 > $'odd\n\377 name'
        echo run > tool; chmod 750 tool; ln -s crlf link; ln -s nowhere dangling
        mkdir -p hollow moved/deep locked was-directory; chmod 711 hollow; echo x > moved/deep/x
        echo in > locked/in; chmod 555 locked; echo f > was-file; echo d > was-directory/d
        mkdir nested; git -C nested init -q; echo n > nested/n
    """)
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, call("edit", filePath="crlf", oldString="b", newString="c"), shell(r"""
        printf '\1' >> binary; rm empty odd* dangling; chmod 600 tool; ln -sfn binary link
        rmdir hollow; mv moved elsewhere; chmod 755 locked; echo new > locked/in; chmod 500 locked
        rm was-file; mkdir -p was-file/sub; echo s > was-file/sub/s; chmod 555 was-file/sub
        rm was-directory/d; rmdir was-directory; echo now > was-directory; echo m > nested/n
    """), call("write", filePath="made/by/tool", content="text\n"))
    after = tree(zuno.workspace)
    assert len(set(before.items()) ^ set(after.items())) > 30
    for route, expected in [("/undo", before), ("/redo", after)] * 2:
        result = session.post(route)
        assert tree(zuno.workspace) == expected
        assert result["conflicts"] == result["notCaptured"] == [] and "crlf" in result["restored"]


def test_random_turns_are_undone_and_redone_one_by_one(zuno, model):
    chance = random.Random(7)
    forms = ["echo {n} > {a}", "echo {n} >> {a}", "mkdir -p {a}", "rm -r {a}", "mv -T {a} {b}",
             "cp -aT {a} {b}", "ln -sT missing/{n} {a}", "chmod {mode} {a}", "ln -T {a} {b}"]

    def command():
        a, b = ("/".join(chance.choices(["a", "b", "a-"], k=chance.randint(1, 3))) for _ in "ab")
        form = chance.choice(forms)
        return form.format(a=a, b=b, n=chance.randrange(3), mode=chance.choice([700, 755]))

    session = zuno.session()
    states = [tree(zuno.workspace)]
    for _ in range(15):
        turn(session, model, *(shell(";".join(command() for _ in range(12))) for _ in range(2)))
        if tree(zuno.workspace) != states[-1]:
            states.append(tree(zuno.workspace))
    assert len(states) > 10
    for route, expected in ("/undo", states[-2::-1]), ("/redo", states[1:]):
        for state in expected:
            assert session.post(route)["conflicts"] == []
            assert tree(zuno.workspace) == state
        assert refusal(session, route)[0] == 409


def test_the_verbs_show_a_patch_and_work_after_a_restart(zuno, model):
    path = zuno.write("f", "one\n")
    model.script(shell("echo two > f; echo new > g"))
    assert zuno.run("run", "go").returncode == 0
    zuno.sh("true")
    zuno.kill_daemon()
    patch = zuno.run("diff").stdout
    assert "-one\n+two\n" in patch and "--- /dev/null\n+++ b/g\n" in patch
    assert zuno.run("undo").stdout.split() == ["restored", "f", "deleted", "g"]
    assert path.read_text() == "one\n" and zuno.run("diff").stdout == ""
    done = zuno.run("undo")
    assert done.returncode == 1 and "nothing to undo" in done.stderr
    assert zuno.json("redo", "--format", "json")["restored"] == ["f", "g"]
    subprocess.run(["git", "apply", "-R"], input=patch, text=True, cwd=zuno.workspace, check=True)
    assert sorted(tree(zuno.workspace)) == ["f"] and path.read_text() == "one\n"


def test_a_diff_cannot_steer_the_terminal(zuno, model, terminal):
    turn(zuno.session(), model, shell(r"printf '\033]0;title\a\n' > f"))
    assert "\033]0;title" in zuno.run("diff").stdout
    for kind in "dumb", "xterm":
        assert terminal.finish(terminal.start("diff", env={"TERM": kind})) == 0
    assert terminal.screen.count(b"]0;title") == 2 and b"\033]" not in terminal.screen


def test_the_diff_is_net_and_paged(zuno, model):
    for name in "kept", "gone", "back":
        zuno.write(name, "0\n")
    session = zuno.session()
    assert changed(session) == {}
    turn(session, model, shell(r"echo 1 | tee kept back; rm gone; printf '\0' > binary"))
    turn(session, model, shell("echo 2 > kept; echo 0 > back"))
    assert changed(session) == {"binary": "added", "gone": "deleted", "kept": "modified"}
    assert changed(session, "&last=true") == {"back": "modified", "kept": "modified"}
    _, page = session.api.request("GET", session.path + "/diff?limit=2")
    assert [item["binary"] for item in page["data"]] == [True, False]
    (last,) = session.get(f"/diff?cursor={page['next']}")
    assert last["diff"].endswith("-0\n+2\n")
    assert session.api.request("GET", session.path + "/diff?cursor=no")[0] == 400


def test_a_page_of_the_diff_may_end_at_a_name_that_is_not_text(zuno, model):
    session = zuno.session()
    turn(session, model, shell(r"touch a$'\xfe' a$'\xff' b"))
    _, page = session.api.request("GET", session.path + "/diff?limit=1")
    rest = session.get(f"/diff?cursor={page['next']}")
    assert [item["path"] for item in rest] == ["a\ufffd", "b"]


def test_a_later_edit_is_named_and_left(zuno, model):
    for name in "edited", "deleted", "plain":
        zuno.write(name, "old\n")
    session = zuno.session()
    turn(session, model, shell("mkdir d; echo turn | tee edited plain made d/f; rm deleted"))
    later = {name: zuno.write(name, "user\n") for name in ("edited", "deleted", "made", "d/mine")}
    result = session.post("/undo")
    assert result["restored"] == ["d/f", "plain"]
    assert result["conflicts"] == ["deleted", "edited", "made"]
    assert {path.read_text() for path in later.values()} == {"user\n"}
    zuno.write("plain", "user\n")
    assert "plain" in session.post("/redo")["conflicts"]


def test_an_edit_made_while_the_model_thinks_is_not_the_turns(zuno, model):
    for name in "mine", "shared", "theirs":
        zuno.write(name, "old\n")

    def meanwhile(then):
        def step(_):
            time.sleep(TICK)
            for name in "mine", "shared", "fresh/file":
                zuno.write(name, "user\n")
            time.sleep(TICK)
            return then
        return step

    session = zuno.session()
    turn(session, model, shell("echo turn > theirs"),
         meanwhile(call("edit", filePath="shared", oldString="user", newString="turn")))
    result = session.post("/undo")
    assert result["restored"] == ["shared", "theirs"] and "mine" in gaps(result)
    for name in "mine", "shared", "fresh/file":
        assert (zuno.workspace / name).read_text() == "user\n"


def test_each_of_two_sessions_undoes_only_its_own(zuno, model):
    held = Held(shell("echo 2 > first-again"))
    first, second = zuno.session(), zuno.session()
    model.script(shell("echo 1 > first"), held)
    first.prompt("go")
    held.wait()
    turn(second, model, shell("echo 1 > second"))
    held.release()
    first.post("/wait")
    assert first.post("/undo")["restored"] == ["first", "first-again"]
    assert second.post("/undo")["restored"] == ["second"]


def test_a_change_that_keeps_size_and_time_is_seen(zuno, model):
    path = zuno.write("f", "aaaa")
    session = zuno.session()
    turn(session, model, shell("touch -r f /tmp/t; printf bbbb > f; touch -r /tmp/t f"))
    assert session.post("/undo")["restored"] == ["f"] and path.read_text() == "aaaa"


def test_direct_calls_and_idle_turns_are_not_steps(zuno, model):
    session = zuno.session()
    turn(session, model, shell("touch by-turn"))
    session.shell("touch by-user")
    turn(session, model, shell("ls"))
    turn(session, model)
    assert session.post("/undo")["restored"] == ["by-turn"]
    assert sorted(tree(zuno.workspace)) == ["by-user"]


def test_the_verbs_say_that_exec_is_not_recorded(zuno, model):
    assert zuno.run("exec", "--", "touch", "early").returncode == 0
    for verb in "diff", "undo", "redo":
        done = zuno.run(verb)
        assert done.returncode == 1 and "`zuno exec`" in done.stderr
    model.script(shell("touch by-turn"))
    assert zuno.run("run", "go").returncode == 0
    assert zuno.run("diff").stderr == ""
    assert zuno.run("exec", "--", "rm", "early").returncode == 0
    done = zuno.run("undo")
    assert done.stdout == "deleted   by-turn\n" and "`zuno exec`" in done.stderr


def test_new_changes_end_the_chance_to_redo(zuno, model):
    session = zuno.session()
    turn(session, model, shell("touch a"))
    session.post("/undo")
    turn(session, model, shell("touch b"))
    assert "nothing to redo" in refusal(session, "/redo")[1]


def test_a_subagents_changes_are_its_parents(zuno, model):
    session = zuno.session(agent="orchestrator")
    turn(session, model, call("task", prompt="child"), shell("touch a"), say("made"))
    assert session.post("/undo")["restored"] == ["a"]


def test_a_background_command_counts_until_the_turn_ends(zuno, model):
    command, _ = sleeper()
    script = f"until test -e go; do sleep .01; done; touch late; {command}"

    def let_it_write(_):
        zuno.write("go", "")
        wait_for((zuno.workspace / "late").exists)
        return shell("true")

    session = zuno.session()
    turn(session, model, call("shell", command=script, background=True), let_it_write)
    result = session.post("/undo")
    assert "late" in result["restored"] and "background" in gaps(result)


def test_a_busy_session_refuses_and_an_interrupted_turn_is_undone(zuno, model):
    command, marker = sleeper()
    model.script(shell(f"touch a; {command}"))
    session = zuno.session()
    session.prompt("go")
    wait_for(lambda: (zuno.workspace / "a").exists() and processes_with(marker))
    assert "busy" in refusal(session, "/undo")[1]
    session.post("/interrupt")
    session.post("/wait")
    assert session.post("/undo")["restored"] == ["a"]


def test_a_crash_keeps_what_was_recorded_and_says_so(zuno, model):
    held = Held(say("never"))
    model.script(shell("touch a"), held)
    session = zuno.session()
    session.prompt("go")
    wait_for(lambda: changed(session))
    zuno.kill_daemon()
    held.release()
    result = Session(zuno.api(), session.id).post("/undo")
    assert result["restored"] == ["a"] and "daemon died" in gaps(result)


def test_the_model_is_told_but_not_of_what_it_may_not_read(zuno, model):
    zuno.configure(permission={"rules": {"read": {"*.secret": "deny"}}})
    secret = zuno.write("a.secret", "classified\n")
    zuno.write("script", "echo more >> a.secret; touch plain\n")
    session = zuno.session()
    turn(session, model, shell("sh script"))
    assert "classified" not in json.dumps(session.get("/diff"))
    assert session.post("/undo")["restored"] == ["a.secret", "plain"]
    assert secret.read_text() == "classified\n"
    turn(session, model)
    told = json.dumps(model.requests[-1]["messages"])
    assert "ran undo" in told and "Reverted: plain" in told
    assert "classified" not in told and "a.secret" not in told
