"""Asks, Plan's questions and the question about running natively, at the terminal."""

import json
import re
import subprocess

import pytest
from harness import PASSWORD, ZUNO, Server, Session, wait_for
from hosts import Host
from model import Held, call
from tmux import ARMED

QUESTION = "[y/a/n]"


@pytest.fixture
def asking(zuno, model):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}, "edit": "ask"}})
    return model


def the_session(zuno):
    api = zuno.api()
    return Session(api, wait_for(lambda: api.get("/api/session"))[0]["id"])


def test_an_ask_marks_the_piece_and_tells_why_and_what_always_covers(zuno, asking, tmux):
    (zuno.workspace / "sub").mkdir()
    asking.script(call("shell", command="echo hi && touch one", workdir="sub"),
                  call("shell", command="touch two"))
    pane = tmux.start()
    pane.enter("go")
    text = pane.expect(ARMED)
    assert "  │ echo hi && touch one\n               ^^^^^^^^^\n" in text
    assert re.search(r"workdir \S+/sub\n  why .*needs approval", text) and "always  touch *" in text
    assert pane.show("window_bell_flag") == "1"
    pane.press("a")
    assert "Yes, once" not in pane.expect("done")
    pane.enter("/permissions")
    assert "ask    shell  touch *" in pane.expect("this session\n  always shell  touch *")
    assert (zuno.workspace / "sub/one").exists() and (zuno.workspace / "two").exists()


def test_a_diff_longer_than_the_screen_is_shown_whole_before_it_is_allowed(zuno, asking, tmux):
    asking.script(call("write", filePath="a.txt", content="".join(f"n{n}\n" for n in range(90))))
    pane = tmux.start()
    pane.enter("go")
    assert re.findall(r"\+n(\d+)", pane.expect(ARMED)) == [str(n) for n in range(90)]
    pane.press("n")
    pane.expect("done")
    assert not (zuno.workspace / "a.txt").exists()


def test_keys_typed_ahead_go_to_the_draft(zuno, asking, tmux):
    held = Held(call("shell", command="touch made"))
    asking.script(held)
    pane = tmux.start()
    pane.enter("go")
    held.wait()
    pane.type("y\ra\r\ry")
    pane.expect("› y\n")
    held.release()
    pane.expect(ARMED)
    pane.paste("y\n")
    pane.expect("› yy\n")
    assert len(the_session(zuno).get("/permission")) == 1
    pane.answer("n", "Enter")
    assert "› yy\n" in pane.expect("done") and not (zuno.workspace / "made").exists()


def test_a_rejection_can_tell_the_model_why(asking, tmux):
    asking.script(call("shell", command="touch made"))
    pane = tmux.start()
    pane.enter("go")
    pane.answer("Up", "Enter")
    pane.expect("Write it below")
    pane.enter("use make instead")
    pane.expect("done")
    assert "use make instead" in asking.results()[0]


def test_an_interrupt_clears_the_ask(asking, tmux):
    asking.script(call("shell", command="touch made"))
    pane = tmux.start()
    pane.enter("go")
    pane.answer("Escape")
    assert "Yes, once" not in pane.expect("Interrupted.")
    assert "Yes, once" not in tmux.start("attach").expect("Interrupted.")


def test_auto_answers_ordinary_asks_but_no_human_only_one(zuno, asking, tmux):
    zuno.make_repository()
    risky = "git reset --hard"
    assert any(ask["humanOnly"] for ask in zuno.decide("shell", risky)["asks"])
    asking.script(call("shell", command="touch made"), call("shell", command=risky))
    pane = tmux.start("--auto")
    pane.enter("go")
    text = pane.expect(ARMED)
    assert risky in text and "Always" not in text and (zuno.workspace / "made").exists()


def test_plan_s_questions_are_pick_lists(model, tmux):
    model.script(call("question", questions=[
        {"question": "Which store?", "options": ["SQLite", "Files"]},
        {"question": "Which systems?", "options": ["Linux", "BSD", "macOS"], "multiple": True},
        {"question": "What name?", "options": ["a", "b"]},
    ]))
    pane = tmux.start("--agent", "plan", "--auto")
    pane.enter("go")
    pane.answer("Down", "Enter")
    pane.expect("Space or its number")
    pane.press("Space", "3", "Enter")
    pane.expect("What name?")
    pane.answer("o")
    pane.expect("Write it below")
    pane.enter("zed")
    pane.expect("done")
    answers = re.findall(r"\[.*\]", model.results()[0])
    assert answers == ['["Files"]', '["Linux","macOS"]', '["zed"]']


@pytest.fixture
def host(zuno):
    """One without bubblewrap."""
    bare = Host(zuno)
    bare.launcher.unlink()
    return bare


def start_on(host, terminal, *args, **options):
    script = f'{ZUNO} "$@"; status=$?; {ZUNO} daemon stop; exit $status'
    return terminal.spawn(*host.wrapper(), "bash", "-c", script, "bash", *args, **options)


@pytest.mark.parametrize("agent", ["build", "plan"])
def test_y_runs_this_process_natively(zuno, host, terminal, agent):
    child = start_on(host, terminal, "--agent", agent)
    terminal.expect(QUESTION)
    assert not terminal.is_raw()
    terminal.type("what\n")
    terminal.expect(QUESTION)
    terminal.type("y\n")
    terminal.expect("NATIVE")
    terminal.type("/agent review\r/work\r!echo backend=${ZUNO_SANDBOX_BACKEND:-unset}\r")
    terminal.expect("The agent is now review")
    terminal.expect("backend=unset")
    terminal.type("\x04")
    assert terminal.finish(child) == 0 and not list(zuno.config_dir.iterdir())


def test_a_switch_to_an_agent_that_cannot_be_confined_keeps_the_current_one(zuno, host, terminal):
    child = start_on(host, terminal, "--sandbox-on-unavailable", "run-unconfined")
    terminal.expect("NATIVE")
    terminal.type("/agent plan\r")
    terminal.expect("--sandbox-backend")
    terminal.type("!touch made; echo ran-$?\r")
    terminal.expect("ran-0")
    terminal.type("\x04")
    assert terminal.finish(child) == 0
    assert [session["agent"] for session in zuno.api().get("/api/session")] == ["build"]


@pytest.mark.parametrize("verb", [["run", "go"], ["exec", "--", "true"]])
def test_only_the_interactive_session_offers_to_run_natively(host, terminal, model, verb):
    assert terminal.finish(start_on(host, terminal, *verb)) != 0
    assert QUESTION.encode() not in terminal.screen and b"ZUNO_SANDBOX_BACKEND" in terminal.screen


def test_serve_asks_nothing_on_a_terminal_and_refuses_the_call(zuno, host, terminal):
    child = start_on(host, terminal, "serve", "--port=0", env={"ZUNO_SERVER_PASSWORD": PASSWORD},
                     stdout=subprocess.PIPE, text=True)
    terminal.type("y\n")
    result = zuno.session(Server(child, PASSWORD)).shell("touch made")
    assert "ZUNO_SANDBOX_BACKEND" in result["output"] and not (zuno.workspace / "made").exists()
    zuno.run("daemon", "stop")
    assert terminal.finish(child) == 0 and QUESTION.encode() not in terminal.screen


def test_acp_asks_nothing_on_a_terminal_and_refuses_the_prompt(zuno, host, terminal, model):
    child = start_on(host, terminal, "acp", stdout=subprocess.PIPE, text=True)

    def request(method, **params):
        terminal.type(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        terminal.type("\n")
        return next(message for message in map(json.loads, child.stdout) if "id" in message)

    request("initialize", protocolVersion=1)
    opened = request("session/new", cwd=str(zuno.workspace), mcpServers=[])["result"]
    answer = request("session/prompt", sessionId=opened["sessionId"],
                     prompt=[{"type": "text", "text": "go"}])
    assert "ZUNO_SANDBOX_BACKEND" in answer["error"]["message"] and not model.requests
    terminal.type("\x04")
    assert terminal.finish(child) == 0 and QUESTION.encode() not in terminal.screen


@pytest.mark.parametrize("choice, inherited", [("flag", True), ("y", False), ("a", True)])
def test_a_nested_zuno_inherits_the_flag_and_the_file_but_no_answer(zuno, host, terminal, choice,
                                                                    inherited):
    child = start_on(host, terminal, *["--sandbox-backend=native"] * (choice == "flag"))
    if choice != "flag":
        terminal.expect(QUESTION)
        terminal.type(choice + "\n")
    terminal.expect("NATIVE")
    terminal.type(f"!{ZUNO} exec true; echo nested-$?\r")
    terminal.expect("nested-0" if inherited else "nested-125")
    terminal.type("\x04")
    assert terminal.finish(child) == 0
    api = zuno.api()
    [outer] = Session(api, api.get("/api/session?kind=chat")[0]["id"]).get("/audit")
    assert outer["authority"]["resolutionKind"] == "trusted_native"


def test_a_saves_the_answer_for_good(zuno, host, terminal):
    before = b'\xef\xbb\xbf{\r\n  // mine\r\n  "shellTimeout": 5000 // ms\r\n}'
    path = zuno.write(zuno.config_dir / "zuno.jsonc", before)
    for asked in (True, False):
        child = start_on(host, terminal)
        if asked:
            terminal.expect(QUESTION)
            terminal.type("a\n")
        terminal.expect("NATIVE")
        terminal.type("\x04")
        assert terminal.finish(child) == 0
    added = b'5000, // ms\r\n  "sandbox": { "backend": "native" }'
    assert path.read_bytes() == before.replace(b"5000 // ms", added)


@pytest.mark.parametrize("answer", ["n\n", "\n", "\x04"])
def test_anything_but_yes_exits_with_the_refusal(host, terminal, answer):
    terminal.type("y\n")
    child = start_on(host, terminal)
    terminal.expect(QUESTION)
    terminal.type(answer)
    assert terminal.finish(child) == 1 and b"--sandbox-backend native" in terminal.screen


@pytest.mark.parametrize("sandbox", [{"onUnavailable": "deny"}, {"backend": "auto"},
                                     {"network": "deny"}, {"protectedPaths": ["."]},
                                     {"writableRoots": ["."]}])
def test_a_stated_wish_for_confinement_is_not_questioned(zuno, host, terminal, sandbox):
    zuno.configure(sandbox=sandbox)
    assert terminal.finish(start_on(host, terminal)) == 1
    assert QUESTION.encode() not in terminal.screen and b"cannot confine" in terminal.screen


def test_nothing_is_asked_off_the_terminal_or_about_an_untrusted_launcher(zuno, terminal):
    host = Host(zuno)
    host.launcher.chmod(0o777)
    assert terminal.finish(start_on(host, terminal)) == 1
    host.launcher.unlink()
    assert terminal.finish(start_on(host, terminal, stderr=subprocess.DEVNULL)) == 1
    assert terminal.finish(start_on(host, terminal, stdin=subprocess.DEVNULL)) == 2
    assert QUESTION.encode() not in terminal.screen
