"""The interactive session: its transcript, editor, commands and care of the terminal."""

import re
import signal

import pytest
from harness import Session, processes_with, sleeper, wait_for
from model import Held, call, chunk, say, sse

XTERM = {"TERM": "xterm-256color"}


def prompts(model):
    return [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"]


def paused(first, rest, gate):
    """A reply that stops between two pieces until the gate is released."""
    def step(handler):
        head, tail = sse(chunk({"content": first})), say(rest)
        length = {"Content-Length": len(head + tail), "Content-Type": "text/event-stream"}
        handler.reply(200, head, length)
        gate(handler)
        handler.wfile.write(tail)
    return step


def test_a_reply_streams_as_markdown_into_the_scrollback(model, tmux):
    gate = Held(None)
    lines = "".join(f"line {n};\n" for n in range(60))
    model.script(paused(f"# Plan\n\n```\n{lines}```\n\nSo **far", " so good**.", gate))
    pane = tmux.start()
    pane.enter("go")
    pane.expect("far")
    gate.release()
    text = pane.wait(lambda text: "So far so good." in text and "Working" not in text)
    assert re.findall(r"line (\d+);", text) == [str(n) for n in range(60)]
    assert text.count("Plan") == 1 and "```" not in text and "#" not in text
    assert pane.show("alternate_on") == "0"


def test_calls_show_live_output_then_a_line_each_and_a_coloured_diff(zuno, model, tmux):
    zuno.write("a.txt", "old\n")
    model.script(call("shell", command="seq 101 130; until [ -e go ]; do sleep .02; done; exit 3"),
                 call("edit", filePath="a.txt", oldString="old", newString="new"))
    pane = tmux.start()
    pane.enter("go")
    assert "● shell" in pane.expect("│ 130")
    zuno.write("go", "")
    text = pane.expect("✓ edit a.txt  +1 -1")
    assert text.count("shell") == 1 and "exit 3" in text and "│ 105" not in text
    assert re.search(r"\x1b\[31m\S*-old.*\n.*\x1b\[32m\S*\+new", pane.text("-e"))


def test_the_status_line_tells_agent_model_sandbox_context_and_cost(zuno, model, tmux):
    facts = {"limit": {"context": 100000}, "cost": {"input": 10, "output": 0}}
    zuno.configure(provider={"test": model.provider(model=facts)})
    model.script(say("hi", tokens=25000))
    pane = tmux.start()
    pane.expect("build · test/m · workspace-write · 0% context · $0.00")
    pane.enter("go")
    pane.expect("25% context · $0.25")
    native = tmux.start("--sandbox-backend", "native")
    assert re.search(r"\x1b\[[\d;]*7m.* NATIVE: no sandbox", native.text("-e"))


def test_the_editor_takes_several_lines_pastes_and_wide_characters(model, tmux):
    pane = tmux.start()
    pane.type("one\ntwo\\\r漢字x")
    pane.press("Left", "BSpace")
    pane.expect("漢x")
    assert pane.show("cursor_x") == "4"
    pane.press("Up", "End", "!", "Down", "End")
    pasted = "\n/help\n\tkept \x1b[2J\n" + "filler\n" * 3000
    pane.paste(pasted)
    pane.enter("end")
    pane.expect("done")
    assert len(model.requests) == 1
    assert prompts(model) == ["one\ntwo!\n漢x" + pasted + "end"]


def test_history_outlives_the_client_and_can_be_searched(zuno, model, tmux):
    first = tmux.start()
    for line in ("älpha\none", "beta", " secret"):
        first.enter(line)
    first.press("C-d")
    assert first.status() == 0
    assert (zuno.data_dir / "history").stat().st_mode & 0o077 == 0
    pane = tmux.start()
    pane.press("Up")
    pane.expect("› beta")
    pane.press("C-u", "C-r")
    pane.type("lph")
    pane.expect("› älpha\n  one\n  search: lph")
    pane.press("Enter", "Enter")
    pane.expect("done")
    wait_for(lambda: prompts(model) == ["älpha\none"])


def test_tab_completes_commands_and_files(zuno, model, tmux):
    for name in ("src/parse.c", "src/parse.h", "src/deep/unique.c"):
        zuno.write(name, "")
    pane = tmux.start()
    pane.type("/perm\t")
    pane.expect("› /permissions")
    pane.press("C-u")
    pane.type("see @s\tp\t")
    assert "› see @src/parse.\n" in pane.expect("@src/parse.h")
    pane.enter("c\t@uniq\t")
    pane.expect("done")
    assert prompts(model) == ["see @src/parse.c @src/deep/unique.c "]


def test_enter_steers_a_turn_and_tab_queues_behind_it(model, tmux):
    held = Held(call("list"))
    model.script(held, say("first answer"), say("second answer"))
    pane = tmux.start()
    pane.enter("start")
    held.wait()
    pane.type("later\tsooner\r")
    pane.expect("↳ queued: later\n  ↳ steering: sooner")
    pane.enter("/permissions")  # lines are taken in order, so the daemon has both by its answer
    pane.expect("Permission mode")
    held.release()
    text = pane.expect("second answer")
    assert text.index("› sooner") < text.index("first answer") < text.index("› later")
    assert "↳" not in text


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_a_turn_and_its_command_can_be_interrupted(model, tmux, key):
    command, marker = sleeper()
    model.script(call("shell", command=command))
    pane = tmux.start()
    pane.enter("go")
    pane.expect("● shell")
    pane.press(key)
    pane.expect("Interrupted.")
    assert not processes_with(marker)
    pane.enter("again")
    pane.expect("done")


def test_a_bang_command_passes_both_gates(zuno, tmux):
    zuno.configure(permission={"rules": {"shell": {"touch denied": "deny"}}})
    pane = tmux.start()
    pane.enter("!seq 1001 1020")
    pane.enter("!touch denied")
    pane.enter("!touch ../outside")
    pane.answer("y")
    text = pane.expect("Read-only file system")
    assert text.count("✓ shell seq") == 1 and "│ 1001" in text and "touch denied  denied" in text
    assert not (zuno.workspace / "denied").exists() and not (zuno.home / "outside").exists()


def test_agent_and_model_are_switched_or_kept(zuno, model, tmux):
    zuno.configure(provider={"test": model.provider() | {"models": {"m": {}, "other": {}}}})
    pane = tmux.start()
    pane.enter("/plan think")
    assert "plan · test/m · read-only" in pane.expect("done")
    for line in ("/agent nobody", "/model nowhere/x", "/work", "/model"):
        pane.enter(line)
    pane.answer("Down", "Enter")
    text = pane.expect("build · test/other · workspace-write")
    assert "nobody" in text and 'unknown provider "nowhere"' in text
    pane.enter("go")
    pane.expect("done", 2)
    assert model.requests[-1]["model"] == "other"


def test_sessions_are_made_when_needed_and_picked_from_a_list(zuno, model, tmux):
    model.script(say("first answer"), say("second answer"))
    pane = tmux.start()
    pane.enter("/sessions")
    pane.expect("no sessions yet")
    pane.enter("older")
    pane.expect("first answer")
    pane.enter("/new")
    pane.enter("newer")
    pane.expect("second answer")
    pane.enter("/sessions")
    pane.answer("2")
    pane.expect("first answer", 2)
    pane.enter("more")
    pane.expect("done")
    assert prompts(model) == ["older", "more"]
    assert "second answer" not in tmux.start("-c").expect("› more")


def test_diff_undo_redo_and_compact(zuno, model, tmux):
    path = zuno.write("a.txt", "old\n")
    model.script(call("shell", command="printf 'n%sw\\n' e >a.txt"))
    pane = tmux.start()
    pane.enter("go")
    pane.wait(lambda text: "done" in text and "Working" not in text)
    pane.enter("/diff")
    assert "a.txt  modified" in pane.expect("│ +new")
    pane.enter("/undo")
    pane.expect("Undo: 1 of 1 file")
    pane.press("Enter")
    pane.expect("restored a.txt")
    assert path.read_text() == "old\n"
    pane.enter("/redo")
    pane.expect("Redo: 1 of 1 file")
    pane.press("Enter")
    pane.expect("restored a.txt", 2)
    assert path.read_text() == "new\n"
    pane.enter("/compact")
    pane.expect("The history was compacted.")


def test_help_lists_every_command_and_a_wrong_one_goes_nowhere(model, tmux):
    pane = tmux.start()
    pane.enter("/help")
    pane.enter("/undoo")
    text = pane.expect("There is no command /undoo")
    names = "agent plan work model sessions compact diff undo redo permissions"
    assert all(f"/{name} " in text for name in names.split()) and not model.requests


def test_a_prompt_that_is_refused_comes_back_to_the_editor(tmux):
    pane = tmux.start()
    pane.expect("no model is configured")
    pane.enter("keep me")
    pane.wait(lambda text: "✗ no model" in text and "› keep me" in text)


def test_a_warning_is_shown_once(zuno, model, tmux):
    zuno.write("zuno.json", '{"sandbox": {"loopback": true}}')
    pane = tmux.start()
    for turn in (1, 2):
        pane.enter("go")
        pane.expect("done", turn)
    assert pane.text().count("\n! ") == 1


def test_control_characters_from_anywhere_are_shown(zuno, model, terminal):
    evil = "\x1b]0;title\x07\x9b2J\u202e"
    zuno.write("evil.txt", evil)
    model.script(call("shell", command="cat evil.txt"), call("write", filePath=evil, content=evil),
                 say(f"{evil} `{evil}` [a]({evil})\n```{evil}\n{evil}\n```\nthe end"))
    child = terminal.start(env=XTERM)
    terminal.expect("$0.00")
    terminal.type("go\r")
    terminal.expect("the end")
    terminal.type("/diff\r\x04")
    assert terminal.finish(child) == 0
    shown = terminal.screen.decode()
    assert not re.search("\x1b]|[\x07\x9b\u202e]", shown) and r"\x1b]0;title\x07" in shown


def test_a_resize_leaves_one_prompt_and_loses_nothing(model, tmux):
    pane = tmux.start()
    pane.enter("go")
    pane.expect("done")
    pane.type("字" * 30 + "end")
    pane.expect("end")
    for columns, first_row in ((30, 14), (100, 30), (41, 19)):
        pane.resize(columns, 20)
        pane.wait(lambda text, n=first_row: re.search(f"› 字{{{n}}}(end)?\n  ", text))
        pane.type("!")
        pane.expect("end!")
        pane.press("BSpace")
        text = pane.expect_gone("end!")
        assert text.count("字") == 30 and text.count("build") == text.count("done") == 1, text


@pytest.mark.parametrize("env, escapes", [(XTERM | {"NO_COLOR": "1"}, rb"\x1b\[[\d;]*m"),
                                          ({"TERM": "dumb"}, rb"\x1b")])
def test_plain_terminals_get_no_escapes_and_can_answer(zuno, model, terminal, env, escapes):
    zuno.configure(permission={"rules": {"edit": "ask"}})
    model.script(call("write", filePath="a.txt", content="new\n"), say("use `a.txt` **now**"))
    child = terminal.start("--sandbox-backend", "native", env=env)
    terminal.expect("NATIVE")
    terminal.type("go\r")
    terminal.expect("+new")
    terminal.expect("choice's key")
    terminal.type("y")
    terminal.expect("use `a.txt` now")
    terminal.type("\x04")
    assert terminal.finish(child) == 0 and not re.search(escapes, terminal.screen)


@pytest.mark.parametrize("end", ["\x04", "\x03\x03", "/exit\r", signal.SIGTERM, signal.SIGHUP,
                                 signal.SIGINT, signal.SIGQUIT])
def test_the_terminal_is_restored_however_it_ends(model, terminal, end):
    before = terminal.settings()
    child = terminal.start(env=XTERM)
    terminal.expect("$0.00")
    assert terminal.is_raw()
    (terminal.type if isinstance(end, str) else child.send_signal)(end)
    assert terminal.finish(child) == (0 if isinstance(end, str) else -end)
    assert terminal.settings() == before
    assert terminal.screen.rfind(b"\x1b[?2004l") > terminal.screen.rfind(b"\x1b[?2004h") > 0


def test_ctrl_z_gives_the_terminal_back_until_fg(model, terminal):
    terminal.shell()
    before = terminal.settings()
    terminal.type("TERM=xterm zuno\n")
    terminal.expect("$0.00")
    terminal.type("draft\x1a")
    terminal.expect("Stopped")
    assert terminal.settings() == before
    terminal.type("fg\n")
    terminal.expect("draft")
    assert terminal.is_raw()
    terminal.type("\r")
    terminal.expect("done")
    terminal.type("\x04")
    terminal.expect("% ")


def test_keys_typed_before_the_daemon_is_up_are_kept(model, terminal):
    terminal.start(env=XTERM)
    terminal.expect("›")
    terminal.type("early\r")
    terminal.expect("done")
    assert prompts(model) == ["early"]


def test_a_line_that_was_typed_before_the_start_is_sent(model, terminal):
    terminal.type("early\r")
    terminal.start(env=XTERM)
    terminal.expect("done")
    assert prompts(model) == ["early"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_program_may_end_its_lines_with_lf_or_crlf(model, terminal, end):
    child = terminal.start(env=XTERM)
    terminal.expect("$0.")
    terminal.type("one")
    terminal.expect("one")
    terminal.type("\ntwo" + end)
    terminal.expect("done")
    terminal.type("/exit" + end)
    assert terminal.finish(child) == 0 and prompts(model) == ["one\ntwo"]


def test_a_diff_shows_carriage_returns_only_where_they_tell_something(zuno, model, tmux):
    zuno.write("dos", "old\r\nlast")
    model.script(call("edit", filePath="dos", oldString="old", newString="new"),
                 call("write", filePath="mixed", content="unix\ndos\r\n"))
    pane = tmux.start()
    pane.enter("go")
    text = pane.expect("done")
    assert "│ +new\n" in text and "│ +dos\\x0d\n" in text


def test_a_failed_start_says_why_and_restores_the_terminal(zuno, terminal):
    before = terminal.settings()
    assert terminal.finish(terminal.start("--agent", "nobody", env=XTERM)) == 2
    assert b"nobody" in terminal.screen and terminal.settings() == before
    piped = zuno.run()
    assert piped.returncode == 2 and "zuno run" in piped.stderr


def test_a_client_that_joins_midway_prints_the_reply_once_and_whole(zuno, model, tmux):
    gate = Held(None)
    model.script(paused("opening\n\nmiddle\n", "\nclosing\n\nlast\n", gate))
    first = tmux.start()
    first.enter("go")
    first.expect("middle")
    second = tmux.start("attach")
    second.expect("› go")
    gate.release()
    api = zuno.api()
    Session(api, api.get("/api/session")[0]["id"]).post("/wait")
    for pane in (first, second):
        assert "opening\n\n  middle\n\n  closing\n\n  last" in pane.expect_gone("Working")
        assert pane.text().count("closing") == 1
