"""Other vendors' agents as targets of `task`, and the choice of shell."""

import pytest

from harness import processes_with, sleeper, wait_for
from model import call


def orchestrator(zuno, script, *arguments, **keys):
    entry = {"command": ["sh", "-c", script, "sh", *arguments], **keys}
    zuno.configure(productAgent={"other": entry})
    return zuno.session(agent="orchestrator")


def approved(session, prompt="do it"):
    result = session.begin("task", agent="other", prompt=prompt)
    session.answer("once")
    return result


def test_the_prompt_goes_to_stdin_and_stdout_is_the_answer(zuno, model):
    session = orchestrator(zuno, "echo thinking >&2; tr a-z A-Z", description="Shouts.")
    model.script(call("task", agent="other", prompt="fix $(it)"))
    session.prompt("go")
    request = session.answer("once")
    assert request["permission"] == "task" and "fix $(it)" in request["title"]
    session.post("/wait")
    assert session.texts("tool") == ["FIX $(IT)"]
    assert "Shouts." in model.requests[0]["messages"][0]["content"]


def test_what_it_changes_in_the_workspace_can_be_undone(zuno, model):
    path = zuno.write("f", "old\n")
    session = orchestrator(zuno, "echo new > f")
    model.script(call("task", agent="other", prompt="go"))
    session.prompt("go")
    session.answer("once")
    session.post("/wait")
    assert session.post("/undo")["restored"] == ["f"] and path.read_text() == "old\n"


def test_a_prompt_as_an_argument_stays_one_word_and_is_no_option(zuno):
    session = orchestrator(zuno, 'printf "[%s]" "$@"; cat', "-p", "$PROMPT")
    assert approved(session, "--yolo 'a' b")()["output"] == "[-p][ --yolo 'a' b]"


def test_a_long_prompt_arrives_whole_and_may_go_unread(zuno):
    assert approved(orchestrator(zuno, "wc -c"), "x" * 300000)()["output"] == "300000\n"
    assert approved(orchestrator(zuno, "echo no"), "x" * 300000)()["output"] == "no\n"


@pytest.mark.parametrize("permission", [{"rules": {"task": "allow"}}, {"mode": "allow_all"}])
def test_a_person_is_asked_every_time(zuno, permission):
    zuno.configure(permission=permission)
    session = orchestrator(zuno, "echo >>runs")
    body = {"tool": "task", "input": {"agent": "other", "prompt": "go"}}
    assert session.post("/tool", body | {"asks": "refuse"})["status"] == "denied"
    for reply, status in (("always", "completed"), ("reject", "denied")):
        sent = session.api.send("POST", session.path + "/tool", body | {"asks": "auto"})
        assert session.answer(reply)["humanOnly"]
        assert session.api.receive(sent)[1]["data"]["status"] == status
    assert (zuno.workspace / "runs").read_text() == "\n"
    assert zuno.decide("task", "other", "--agent", "orchestrator")["effectiveAction"] == "ask"


def test_a_deny_rule_and_a_read_only_session_refuse_it(zuno):
    session = orchestrator(zuno, "touch ran")
    zuno.configure(sandbox={"mode": "read-only"})
    assert "read-only" in session.tool("task", agent="other", prompt="go")["output"]
    zuno.configure(sandbox={}, permission={"rules": {"task": {"other": "deny"}}})
    assert session.tool("task", agent="other", prompt="go")["status"] == "denied"
    assert not (zuno.workspace / "ran").exists()


def test_a_failure_shows_the_status_and_stderr(zuno):
    result = approved(orchestrator(zuno, "echo half; echo not logged in >&2; exit 7"))()
    assert (result["status"], result["exit"]) == ("failed", 7)
    assert "half" in result["output"] and "not logged in" in result["output"]


def test_an_interrupt_or_a_time_out_ends_its_whole_tree(zuno):
    command, marker = sleeper()
    session = orchestrator(zuno, f"setsid {command} & touch began; wait")
    result = approved(session)
    wait_for((zuno.workspace / "began").exists)
    session.post("/interrupt")
    assert "interrupted" in result()["output"] and not processes_with(marker)
    result = approved(orchestrator(zuno, command, timeout=50))
    assert "timed out" in result()["output"] and not processes_with(marker)


@pytest.mark.parametrize("sandbox", [False, True])
def test_it_is_native_unless_its_entry_asks_for_the_sandbox(zuno, sandbox):
    approved(orchestrator(zuno, "touch inside ../outside", sandbox=sandbox))()
    assert (zuno.workspace / "inside").exists()
    assert (zuno.home / "outside").exists() != sandbox


def foreign_shell(zuno):
    """A shell whose syntax is to print its arguments."""
    program = zuno.write(zuno.home / "bin/oddsh", '#!/bin/sh\nprintf "[%s]" "$@"\n')
    program.chmod(0o755)
    return str(program)


def test_the_shell_key_picks_the_shell(zuno, model):
    zuno.configure(shell="dash")
    assert zuno.session().shell("echo $0")["output"] == "dash\n"
    zuno.configure(shell=foreign_shell(zuno))
    session = zuno.session()
    assert session.shell("ls")["output"] == "[-c][ls]"
    assert "too long" in session.shell("x" * 200000)["output"]
    session.turn()
    assert "oddsh" in model.requests[0]["messages"][0]["content"]


def test_under_an_unknown_shell_every_line_is_unreadable(zuno):
    rules = {"shell": {"git push*": "deny"}}
    zuno.configure(shell=foreign_shell(zuno), permission={"rules": rules})
    session = zuno.session()
    result = session.begin("shell", command="ls")
    assert session.answer("once")["always"] == []
    assert result()["status"] == "completed"
    assert session.shell("git push")["status"] == "denied"
    assert zuno.decide("shell", "ls")["effectiveAction"] == "ask"
    assert zuno.run("exec", "--", "true").returncode == 0

    zuno.configure(permission={"rules": rules, "mode": "allow_all"})
    assert session.shell("ls")["status"] == "denied"
    zuno.configure(permission={}, shell="/bin/sh")
    assert session.shell("ls")["status"] == "completed"
