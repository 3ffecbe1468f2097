"""Checkpoints: `diff`, `undo` and `redo`."""

import json
import os
import random
import shutil
import stat
import subprocess
import time

import pytest
from harness import ZUNO, Session, processes_with, sleeper, wait_for
from model import Held, call, say

TICK = 0.011  # Before Linux 6.13, change times that are closer than this can be equal.


def tree(root, skip=(".git",)):
    """Every path below root, with its mode and its bytes or target."""
    found = {}
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name not in skip]
        for path in (os.path.join(directory, name) for name in subdirectories + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (oct(mode), content)
    return found


def host(zuno, script):
    zuno.git("--version")  # Gives the account an identity.
    subprocess.run(["bash", "-ec", script], cwd=zuno.workspace, env=zuno.env, check=True)


def shell(script):
    return call("shell", command=script)


def turn(session, model, *steps):
    model.script(*steps, say("done"))
    assert session.turn()["status"] == "completed"
    assert not model.steps


def changed(session, query=""):
    return {item["path"]: item["status"] for item in session.get("/diff?limit=1000" + query)}


def refusal(session, route):
    status, reply = session.api.request("POST", session.path + route, {})
    return status, reply["error"]["message"]


def gaps(result):
    return "\n".join(result["notCaptured"])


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
    assert zuno.run("undo").stdout.split() == ["restored", "f", "restored", "g"]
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
    assert done.stdout == "restored  by-turn\n" and "`zuno exec`" in done.stderr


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


RULES = {
    ".gitignore": "\ufeff*.o\r\n!keep.o\n/top\nout/\n#comment\n\\#hash\ndoc/**/*.tmp\n**/gen\n"
                  "logs/**\n!logs/keep\n[x-z]?.c\nspace\\ \ntrail  \nout2/\n!out2/back\nsub/*/deep",
    "sub/.gitignore": "!*.o\n/local\n",
    ".git/info/exclude": "excluded\n",
}
NAMES = """a.o keep.o top sub/top out/f sub/out #comment #hash doc/a.tmp doc/x/y/a.tmp a.tmp gen
    sub/x/gen/f logs/a logs/keep logs/d/a y1.c a1.c trail out2/back sub/x/deep sub/x/y/deep sub/b.o
    sub/local sub/x/local sub/excluded sub/y2.c forced.o out/d/forced out/d/loose""".split()


@pytest.mark.parametrize("workspace, setup", [
    (".", "git init -q"),
    ("sub", "git init -q; git config index.version 4"),
    (".", "git init -q --object-format=sha256; git config core.splitIndex true"),
])
def test_what_is_captured_is_what_git_lists(zuno, model, workspace, setup):
    host(zuno, setup)
    for name, text in ({name: "" for name in [*NAMES, "space ", "space"]} | RULES).items():
        zuno.write(name, text)
    host(zuno, "git add -f forced.o out/d/forced sub/y2.c; git add -N keep.o")
    zuno.workspace /= workspace
    listed = zuno.git("ls-files", "-coz", "--exclude-standard").strip("\0").split("\0")
    zuno.write("script", "find . -name '.git*' -prune -o -type f -print0 | xargs -0 chmod +x")
    session = zuno.session()
    turn(session, model, shell("sh script"))
    assert set(changed(session)) - {"script"} == {n for n in listed if ".gitignore" not in n}


def test_ignored_files_are_undone_only_where_a_file_tool_changed_them(zuno, model):
    zuno.write(".gitignore", "*.log\nbuild/\nnew/\n")
    for name in "tool.log", "shell.log", "build/d/tool", "build/d/shell":
        zuno.write(name, "old\n")
    session = zuno.session()
    edits = [call("edit", filePath=name, oldString="old", newString="new")
             for name in ("tool.log", "build/d/tool")]
    turn(session, model, *edits, call("write", filePath="new/d/made", content="new\n"),
         shell("echo new | tee shell.log build/d/shell"))
    result = session.post("/undo")
    assert result["restored"] == ["build/d/tool", "new/d/made", "tool.log"]
    assert "shell.log" in gaps(result) and "build" in gaps(result)
    now = tree(zuno.workspace)
    assert now["build/d/tool"][1] == b"old\n" and now["build/d/shell"][1] == b"new\n"
    assert "new" not in now


def test_changing_the_ignore_rules_loses_nothing(zuno, model):
    zuno.write(".gitignore", "private\nvendor/\n")
    for name in "private", "vendor/d/library", "source":
        zuno.write(name, "old\n")
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, shell("echo source > .gitignore; echo new > source"))
    assert session.post("/undo")["restored"] == [".gitignore", "source"]
    assert tree(zuno.workspace) == before


def test_a_file_moved_out_of_an_ignored_place_is_not_removed(zuno, model):
    zuno.write(".gitignore", "private*\n")
    for name in "private", "private-d/f", "plain":
        zuno.write(name, f"only copy of {name}\n")
    session = zuno.session()
    turn(session, model, shell("cp -p private copy; echo >> copy; mv private public; "
                               "mv private-d d; mv plain renamed; echo >> renamed"))
    result = session.post("/undo")
    assert result["restored"] == ["copy", "plain", "private-d", "renamed"]
    assert "left where they are: d/f, public" in gaps(result)
    assert {"public", "d/f"} < set(tree(zuno.workspace))


@pytest.mark.parametrize("script", ["mv private f", "truncate -s 70M f", "rm f; mkfifo f"])
def test_a_file_that_something_uncaptured_replaced_comes_back_beside_it(zuno, model, script):
    zuno.write(".gitignore", "private\n")
    zuno.write("private", "only copy\n")
    path = zuno.write("f", "first\n")
    session = zuno.session()
    turn(session, model, call("edit", filePath="f", oldString="first", newString="second"),
         shell(script))
    assert changed(session) == {"f": "modified"}
    left = path.lstat()
    for _ in range(2):
        result = session.post("/undo")
        assert result["restored"] == [] and "NAME.before-turn: f" in gaps(result)
        assert (zuno.workspace / "f.before-turn").read_text() == "first\n"
        assert session.post("/redo")["conflicts"] == [] and path.lstat() == left
    mine = zuno.write("f.before-turn", "mine\n")
    assert "File exists" in gaps(session.post("/undo")) and mine.read_text() == "mine\n"


def test_a_file_that_may_not_be_read_gets_no_second_name(zuno, model):
    zuno.configure(permission={"rules": {"read": {"*.key": "deny"}}})
    zuno.write("a.key", "classified\n")
    zuno.write("script", "truncate -s 70M a.key")
    session = zuno.session()
    turn(session, model, shell("sh script"))
    assert "64 MiB were not captured: a.key" in gaps(session.post("/undo"))
    assert sorted(os.listdir(zuno.workspace)) == ["a.key", "script"]


def test_a_file_that_was_made_unreadable_gets_its_mode_back(zuno, model):
    locked, rewritten = (zuno.write(name, "first\n") for name in ("locked", "rewritten"))
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, shell("echo second > rewritten; chmod 200 locked rewritten"))
    assert "locked" in session.post("/undo")["restored"]
    assert "locked" in session.post("/redo")["restored"]
    assert stat.S_IMODE(locked.stat().st_mode) == 0o200
    session.post("/undo")
    assert stat.S_IMODE(rewritten.stat().st_mode) == 0o200
    rewritten.with_suffix(".before-turn").replace(rewritten)
    assert tree(zuno.workspace) == before


def test_commits_and_removed_repositories_are_said_to_stay(zuno, model):
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    zuno.make_repository()
    host(zuno, "git init -q nested; touch nested/f")
    zuno.write("script", "mv nested /tmp")
    session = zuno.session()
    turn(session, model, shell("echo more >> README; git commit -qam More"))
    result = session.post("/undo")
    assert result["restored"] == ["README"] and "Git's own data" in gaps(result)
    assert zuno.git("log", "-1", "--format=%s") == "More"
    turn(session, model, shell("sh script"))
    result = session.post("/undo")
    assert result["restored"] == ["nested/f"] and "nested/.git" in gaps(result)


def test_an_agent_that_cannot_write_takes_no_checkpoint(zuno, model):
    model.script(shell("ls"))
    assert zuno.run("run", "--sandbox", "read-only", "go").returncode == 0
    assert not stored(zuno)


def test_git_data_is_not_written_and_its_settings_do_not_apply(zuno, model):
    zuno.make_repository()
    zuno.write(".gitattributes", "* text eol=lf filter=mark\n")
    path = zuno.write("f", "a\r\n")
    for key in "filter.mark.clean", "filter.mark.smudge", "core.fsmonitor":
        zuno.git("config", key, "touch ran")
    metadata = tree(zuno.workspace / ".git")
    session = zuno.session()
    turn(session, model, shell("echo b > f"))
    assert session.post("/undo")["restored"] == ["f"]
    assert path.read_bytes() == b"a\r\n" and not (zuno.workspace / "ran").exists()
    assert tree(zuno.workspace / ".git") == metadata


def test_links_lead_undo_nowhere_else(zuno, model):
    outside = zuno.home / "outside"
    for name in "a/f", "b/f", "hard":
        zuno.write(name, "old\n")
    zuno.write(outside / "f", "turn\n")
    session = zuno.session()
    turn(session, model, shell(f"echo turn | tee b/f hard; mv a /tmp; ln -s {outside} a"))
    os.link(zuno.workspace / "hard", outside / "hard")
    shutil.rmtree(zuno.workspace / "b")
    (zuno.workspace / "b").symlink_to(outside)
    before = tree(outside)
    result = session.post("/undo")
    assert result["restored"] == ["a", "a/f", "hard"] and result["conflicts"] == ["b/f"]
    assert tree(outside) == before and not (zuno.workspace / "a").is_symlink()


def test_undo_writes_nothing_that_the_policy_protects(zuno, model):
    session = zuno.session()
    turn(session, model, shell("touch guarded plain"))
    done = zuno.run("undo", "--sandbox", "read-only")
    assert done.returncode and "read-only" in done.stderr
    zuno.configure(sandbox={"protectedPaths": [str(zuno.workspace / "guarded")]})
    result = session.post("/undo")
    assert result["restored"] == ["plain"] and "guarded" in gaps(result)


def stored(zuno):
    return b"".join(path.read_bytes() for path in zuno.data_dir.glob("checkpoints/*"))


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
