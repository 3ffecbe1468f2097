"""`zuno exec` on a terminal: the command's own pty, job control, and asks."""

import os
import signal
import subprocess

import pytest
from harness import processes_with, wait_for


@pytest.fixture
def asking(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})


def test_the_command_gets_a_pty_of_its_own(terminal):
    before = terminal.settings()
    child = terminal.sh('test -t 0 -a -t 1 -a -t 2 && stat -Lc "pty %d:%i" /dev/stdin; exit 4')
    assert terminal.finish(child) == 4
    ours = os.fstat(terminal.slave)
    assert terminal.screen.startswith(b"pty ") and terminal.screen.count(b"\r") == 1
    assert f"{ours.st_dev}:{ours.st_ino}\r".encode() not in terminal.screen
    assert terminal.settings() == before


def test_keys_and_window_size_reach_the_command(terminal):
    child = terminal.sh("stty size; read -r x; echo got-$x; trap 'stty size; exit' WINCH; "
                        "sleep 600 & echo waiting; wait")
    terminal.expect("24 80")
    terminal.type("hello\r")
    terminal.expect("got-hello")
    terminal.expect("waiting")
    terminal.resize(50, 132)
    terminal.expect("50 132")
    terminal.finish(child)
    assert terminal.screen.count(b"hello") == 2


def test_a_window_that_keeps_its_size_sends_no_signal(terminal):
    child = terminal.sh("trap 'echo resized' WINCH; echo ready; read -r", stdout=subprocess.PIPE)
    assert child.stdout.readline() == b"ready\n"
    child.send_signal(signal.SIGWINCH)
    terminal.type("\r")
    assert terminal.finish(child) == 0 and child.stdout.read() == b""


@pytest.mark.parametrize("ending", ["key", "signal", "daemon"])
def test_the_terminal_is_restored_however_it_ends(zuno, terminal, ending):
    before = terminal.settings()
    child = terminal.sh("echo ready; exec sleep 600")
    terminal.expect("ready")
    assert terminal.is_raw()
    if ending == "key":
        terminal.type("\x03")
    elif ending == "signal":
        child.terminate()
    else:
        zuno.kill_daemon()
    assert terminal.finish(child) == {"key": 130, "signal": 143, "daemon": 125}[ending]
    assert terminal.settings() == before


def test_overlapping_commands_leave_the_terminal_as_it_was(zuno, terminal):
    before = terminal.settings()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
    children = []
    for name in ("first", "second"):
        children.append(zuno.start("exec", "bash", "-c", f"echo {name}; sleep 600", **streams))
        terminal.expect(name)
    for child in children:
        child.terminate()
        assert terminal.finish(child) == 143
    assert terminal.settings() == before


def test_ctrl_c_twice_ends_a_command_that_ignores_it(terminal):
    child = terminal.sh("trap '' INT; echo ready; sleep 600")
    terminal.expect("ready")
    for _ in range(2):
        terminal.type("\x03")
        terminal.expect("^C")
    assert terminal.finish(child) == 137


def test_piped_output_stays_unchanged_while_lines_are_typed(terminal):
    child = terminal.sh("test -t 0 -a ! -t 1 -a -t 2 && echo ready >&2; cat",
                        stdout=subprocess.PIPE)
    terminal.expect("ready")
    assert not terminal.is_raw()
    terminal.type("one\r\x04")
    assert terminal.finish(child) == 0
    assert child.stdout.read() == b"one\n"
    assert terminal.screen == b"ready\r\none\r\n"


def test_a_secret_is_not_echoed_in_a_pipeline(terminal):
    child = terminal.sh('read -rsp "word: " x; echo "$x"', stdout=subprocess.PIPE)
    terminal.expect("word: ")
    wait_for(terminal.is_raw)
    terminal.type("secret\r")
    assert terminal.finish(child) == 0
    assert child.stdout.read() == b"secret\n" and b"secret" not in terminal.screen


def test_piped_input_goes_with_a_terminal_for_output(zuno, terminal):
    with zuno.write("in", "one\ntwo\n").open() as source:
        child = terminal.sh("test ! -t 0 -a -t 1 && cat", stdin=source)
    assert terminal.finish(child) == 0
    assert terminal.screen == b"one\r\ntwo\r\n"


def test_ctrl_z_stops_the_command_and_fg_continues_it(zuno, terminal):
    zuno.write("job.sh", "echo started; read -r x; echo got-$x")
    marker = str(zuno.workspace / "job.sh")

    def is_stopped(pid):
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] == "T"

    terminal.shell()
    terminal.type(f"zuno exec -- bash {marker}\r")
    terminal.expect("started")
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.expect("% ")
    wait_for(lambda: [is_stopped(pid) for pid in processes_with(marker)] == [True, True])
    assert not terminal.is_raw()
    terminal.type("fg\r")
    wait_for(terminal.is_raw)
    terminal.type("on\r")
    terminal.expect("got-on")


def test_a_background_job_leaves_the_terminal_to_the_shell_until_fg(zuno, terminal):
    zuno.write("job.sh", "echo started; read -r x; echo got-$x")
    terminal.shell()
    terminal.type("zuno exec -- bash job.sh &\r")
    terminal.expect("started")
    terminal.type("jobs\r")
    terminal.expect("Running")
    assert not terminal.is_raw()
    terminal.type("fg\r")
    wait_for(terminal.is_raw)
    terminal.type("on\r")
    terminal.expect("got-on")


@pytest.mark.parametrize("keys, status", [("y\r", 0), ("n\r", 126), ("\r", 126), ("\x04", 126),
                                          ("\x03", 130), ("what\ry\r", 0)])
def test_an_ask_is_answered_at_the_terminal(zuno, terminal, asking, keys, status):
    before = terminal.settings()
    child = terminal.start("exec", "touch", "made")
    for line in keys.splitlines(keepends=True):
        terminal.expect("touch made")
        terminal.expect("why:")
        terminal.expect("always:")
        terminal.expect("N] ")
        terminal.type(line)
    assert terminal.finish(child) == status
    assert (zuno.workspace / "made").exists() == (status == 0)
    assert terminal.settings() == before


def test_always_covers_the_next_call(zuno, terminal, asking):
    child = terminal.start("exec", "touch", "one")
    terminal.expect("N] ")
    terminal.type("a\r")
    assert terminal.finish(child) == 0
    assert zuno.run("exec", "touch", "one").returncode == 0


@pytest.mark.parametrize("ahead", ["y\r", "y"])
def test_keys_typed_ahead_never_answer(zuno, terminal, asking, ahead):
    terminal.type(ahead)
    terminal.expect("y")
    child = terminal.start("exec", "touch", "made")
    terminal.expect("N] ")
    terminal.type("\r")
    assert terminal.finish(child) == 126
    assert not (zuno.workspace / "made").exists()


def test_an_ask_shows_control_characters_without_obeying_them(terminal, asking):
    child = terminal.start("exec", "touch", "a\x1b[2K\u202eb")
    terminal.expect("N] ")
    terminal.type("n\r")
    terminal.finish(child)
    assert b"\x1b" not in terminal.screen and "\u202e".encode() not in terminal.screen
    assert b"\\x1b[2K\\u202e" in terminal.screen


def test_another_client_can_answer(zuno, terminal, asking):
    session = zuno.session()
    child = terminal.start("exec", "-s", session.id, "touch", "made")
    terminal.expect("N] ")
    session.answer("once")
    assert terminal.finish(child) == 0
    assert (zuno.workspace / "made").exists()


def test_auto_answers_an_ordinary_ask(zuno, terminal, asking):
    assert terminal.finish(terminal.start("--auto", "exec", "touch", "made")) == 0
    assert (zuno.workspace / "made").exists() and terminal.screen == b""
