"""The daemon words an ask, and every client shows all of it. test_page.py has the page's part."""

import subprocess

import pytest
from model import call
from test_acp import Thread
from test_mcp_serve import begin, greeted
from tmux import ARMED

TOUCH = {"command": "true && touch made", "workdir": "sub"}


@pytest.fixture
def asking(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    (zuno.workspace / "sub").mkdir()


def assert_whole(text, workdir="/sub"):
    at = 0
    for piece in ("Run this command?", "touch made", "workdir", workdir, "why", "always", "touch *",
                  "rule", 'shell "touch *": "ask" (source:'):
        at = text.index(piece, at)
    assert "Permission shell for" not in text


def test_the_terminal_shows_every_field(zuno, asking, model, tmux):
    model.script(call("shell", **TOUCH))
    pane = tmux.start()
    pane.enter("go")
    assert_whole(pane.expect(ARMED))


def test_exec_shows_every_field(zuno, asking, terminal):
    child = terminal.start("exec", "touch", "made")
    for piece in ("Run this command?", f"workdir: {zuno.workspace}", "rule:", "N] "):
        terminal.expect(piece)
    terminal.type("n\r")
    assert terminal.finish(child) == 126


def test_an_editor_is_shown_every_field(zuno, asking, model, clients):
    model.script(call("shell", **TOUCH))
    client = clients.bare("acp")
    client.request("initialize", protocolVersion=1, clientCapabilities={})
    thread = Thread(client, zuno)
    thread.begin()
    assert_whole(thread.choose("reject_once")["content"][-1]["content"]["text"])


def test_an_mcp_client_is_shown_every_field(zuno, asking, clients):
    client = greeted(clients, elicitation={"form": {}})
    begin(client, "shell", **TOUCH)
    assert_whole(client.expect("elicitation/create")["params"]["message"])


def test_a_git_ask_names_the_act_only_where_that_is_all_of_it(zuno):
    subprocess.run(["git", "init", "-q", zuno.workspace], check=True)
    session = zuno.session()
    for command, question in [
        ("git commit -m x", "Commit to Git?"),
        ("git add . && git -C . commit -m x", "Commit to Git?"),
        ("git add .", "Stage changes in Git?"),
        ("git commit -m x && git tag v1", "Change the Git repository?"),
        ("git tag commit", "Change the Git repository?"),
        ("git -c 'user.name=a commit b' tag v1", "Change the Git repository?"),
    ]:
        result = session.begin("shell", command=command)
        asked = session.answer("reject")
        assert (asked["question"], result()["status"]) == (question, "denied"), command
        assert asked["fields"][-1]["kind"] == "detail"
        assert "git_metadata" in asked["fields"][-1]["text"] and "by the rule" in asked["reason"]
