"""A signal ends a client, and its work, while nobody reads its output."""

import array
import fcntl
import json
import os
import signal
import subprocess
import termios

import pytest
from harness import PATIENCE, processes_with, sleeper, wait_for
from model import Held, call, say

PROMPTLY = 4  # Short of the time after which a client gives up on the daemon.


@pytest.fixture
def blocked():
    """Makes outputs that take nothing: a full pipe, or a stopped terminal."""
    opened = []

    def make(kind):
        opened.extend(ends := os.pipe() if kind == "pipe" else os.openpty())
        if kind == "pipe":
            os.write(ends[1], bytes(fcntl.fcntl(ends[1], fcntl.F_GETPIPE_SZ)))
        else:
            termios.tcflow(ends[1], termios.TCOOFF)
        return ends[1]

    yield make
    for end in opened:
        os.close(end)


def unread(pipe):
    fcntl.ioctl(pipe, termios.FIONREAD, count := array.array("i", [0]))
    return count[0]


def send(child, number, method, **params):
    message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    print(json.dumps(message), file=child.stdin, flush=True)


@pytest.mark.parametrize("flags, streams, kind, number", [
    (["--format=json"], ["stdout"], "pipe", signal.SIGTERM),
    ([], ["stderr"], "pipe", signal.SIGINT),
    ([], ["stdout", "stderr"], "terminal", signal.SIGTERM),
    (["--format=json"], ["stdout", "stderr"], "terminal", signal.SIGHUP),
])
def test_run_ends_its_turn(zuno, model, blocked, flags, streams, kind, number):
    command, marker = sleeper()
    model.script(call("shell", command=command), call("write", filePath="late", content=""))
    child = zuno.start("run", *flags, "go", **dict.fromkeys(streams, blocked(kind)))
    wait_for(lambda: processes_with(marker))
    child.send_signal(number)
    assert child.wait(PROMPTLY) == 128 + number
    wait_for(lambda: not zuno.api().get("/api/daemon")["busy"])
    assert not processes_with(marker) and len(model.requests) == 1


def test_a_run_that_has_fallen_behind_spares_the_next_turn(zuno, model):
    session = zuno.session()
    model.script(say("long " * 100000), later := Held(say("second")))
    child = zuno.start("run", "--format=json", "-s", session.id, "go")
    wait_for(lambda: model.requests and unread(child.stdout) > 20000)
    session.prompt("next")
    later.wait()
    child.terminate()
    assert child.wait(PROMPTLY) == 143
    later.release()
    assert session.post("/wait")["turn"]["status"] == "completed"


def test_run_under_nohup_outlasts_a_hang_up(zuno, model):
    model.script(step := Held(say("still here")))
    child = zuno.start("run", "go", wrapper=["nohup"])
    step.wait()
    child.send_signal(signal.SIGHUP)
    step.release()
    assert child.communicate(timeout=PATIENCE)[0] == "still here\n"


@pytest.mark.parametrize("warned, kind, number", [
    (False, "pipe", signal.SIGHUP),
    (False, "terminal", signal.SIGHUP),
    (True, "pipe", signal.SIGTERM),
    (True, "terminal", signal.SIGINT),
])
def test_exec_ends_its_command(zuno, blocked, warned, kind, number):
    if warned:  # Then it is a message of our own that blocks.
        zuno.configure(agent={"a": {"tools": ["Read"]}})
    command, marker = sleeper()
    script = {"SCRIPT": f"echo a; echo b >&2; exec {command}"}
    child = zuno.start("exec", "--", "bash", "-c", 'eval "$SCRIPT"', env=script,
                       stdout=blocked(kind), stderr=blocked(kind))
    wait_for(lambda: processes_with(marker))
    child.send_signal(number)
    assert child.wait(PROMPTLY) in (128 + number, -number)
    wait_for(lambda: not processes_with(marker))


@pytest.mark.parametrize("input_ends", [False, True])
def test_mcp_serve_ends_its_background_commands(zuno, blocked, input_ends):
    command, marker = sleeper()
    output = blocked("pipe")
    child = zuno.start("mcp", "serve", stdin=subprocess.PIPE, stdout=output)
    send(child, 1, "initialize", protocolVersion="2025-06-18")
    send(child, 2, "tools/call", name="shell", arguments={"command": command, "background": True})
    wait_for(lambda: processes_with(marker))
    if input_ends:
        child.stdin.close()
        with pytest.raises(subprocess.TimeoutExpired):  # It waits for its reader.
            child.wait(0.3)
    child.terminate()
    assert child.wait(PROMPTLY) == 0 and os.get_blocking(output)
    wait_for(lambda: not processes_with(marker))


def test_acp_ends_in_the_middle_of_a_history(zuno, model):
    model.script(say("long " * 100000))
    (session := zuno.session()).turn()
    child = zuno.start("acp", stdin=subprocess.PIPE)
    send(child, 1, "initialize", protocolVersion=1)
    send(child, 2, "session/load", sessionId=session.id, cwd=str(zuno.workspace), mcpServers=[])
    wait_for(lambda: unread(child.stdout) > 20000)
    child.terminate()
    assert child.wait(PROMPTLY) == 0


def test_a_stopped_terminal_does_not_hold_an_interactive_session(model, terminal):
    found = terminal.settings()
    child = terminal.start(env={"TERM": "xterm"})
    wait_for(terminal.is_raw)
    termios.tcflow(terminal.slave, termios.TCOOFF)
    child.terminate()
    assert child.wait(PROMPTLY) == -signal.SIGTERM and terminal.settings() == found
