"""`zuno exec` without a terminal: streams, exit codes, signals, and what survives."""

import fcntl
import os
import random
import signal
import socket
import struct
import subprocess
import termios

import pytest
from harness import PATIENCE, ZUNO, processes_with, sleeper, wait_for

NOISE = random.Random(1).randbytes(3 << 20)


def host_shell(zuno, script):
    """Run a script outside the sandbox, in which $ZUNO is the client."""
    return subprocess.run(["bash", "-c", script], env=zuno.env | {"ZUNO": ZUNO}, text=True,
                          cwd=zuno.workspace, stdin=subprocess.DEVNULL, capture_output=True,
                          timeout=PATIENCE, check=False)


def start_script(zuno, script, *flags, **options):
    """Start a script, and wait for its first line on standard error."""
    child = zuno.start("exec", *flags, "--", "bash", "-c", 'eval "$SCRIPT"',
                       env={"SCRIPT": script}, **options)
    assert child.stderr.readline() == "ready\n"
    return child


@pytest.mark.parametrize("script, status", [
    ("true", 0), ("exit 7", 7), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -KILL $$", 137),
])
def test_the_status_is_the_commands(zuno, script, status):
    assert zuno.sh(script).returncode == status


def test_failures_of_zunos_own_have_their_own_statuses(zuno):
    missing = zuno.run("exec", "--", "no-such-program")
    assert missing.returncode == 127 and "no-such-program" in missing.stderr
    assert zuno.run("exec", "--timeout", "0.1", "--", "sleep", "600").returncode == 124
    assert zuno.run("exec", "--dir", "missing", "--", "true").returncode == 125
    assert zuno.run("exec", "-s", "ses_missing", "--", "true").returncode == 125
    zuno.write(zuno.config_dir / "zuno.json", "{ broken")
    broken = zuno.run("exec", "--", "true")
    assert broken.returncode == 125 and "zuno.json" in broken.stderr


@pytest.mark.parametrize("action", ["ask", "deny"])
def test_without_a_terminal_an_ask_is_refused_like_a_deny(zuno, action):
    zuno.configure(permission={"rules": {"shell": {"touch *": action}}})
    done = zuno.run("exec", "--auto", "--", "touch", "made", input="y\n")
    assert (done.returncode, done.stdout) == (126, "") and "touch" in done.stderr
    assert not (zuno.workspace / "made").exists()


def test_arguments_environment_and_umask_arrive_unchanged(zuno):
    words = [b"", b"two words", b"\xff\xfe", b"$HOME", b"a\nb", b"--help", b"'\"\\"]
    done = zuno.run("exec", "printf", "%s\\0", *words, text=False)
    assert done.stdout == b"".join(word + b"\0" for word in words)
    done = zuno.sh('printf %s "$ODD"; umask', env={"ODD": "\udcff"}, umask=0o027, text=False)
    assert done.stdout == b"\xff0027\n"


def test_bytes_pass_unchanged_through_pipes(zuno):
    done = zuno.sh("tee copy; cat copy >&2", input=NOISE, text=False)
    assert done.returncode == 0
    assert done.stdout == NOISE and done.stderr == NOISE


def test_bytes_pass_unchanged_through_files_and_append(zuno):
    source, target = zuno.write("in", NOISE), zuno.write("out", "before")
    with source.open("rb") as stdin, target.open("ab") as stdout:
        assert zuno.run("exec", "cat", stdin=stdin, stdout=stdout).returncode == 0
    assert target.read_bytes() == b"before" + NOISE


def test_bytes_pass_unchanged_through_a_socket(zuno):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        zuno.start("exec", "sh", "-c", "cat >copy; cat copy", stdin=theirs, stdout=theirs)
        theirs.close()
        ours.settimeout(PATIENCE)
        ours.sendall(NOISE)
        ours.shutdown(socket.SHUT_WR)
        with ours.makefile("rb") as stream:
            assert stream.read() == NOISE


def test_streams_flow_while_the_command_runs(zuno):
    child = zuno.start("exec", "cat", stdin=subprocess.PIPE, bufsize=1)
    for line in ("one\n", "two\n", "three\n"):
        child.stdin.write(line)
        assert child.stdout.readline() == line
    child.stdin.close()
    assert child.wait(PATIENCE) == 0


def test_output_and_errors_to_one_file_keep_their_order(zuno):
    done = zuno.sh("for n in {1..200}; do echo o$n; echo e$n >&2; done", stderr=subprocess.STDOUT)
    assert done.stdout.split() == [f"{kind}{n}" for n in range(1, 201) for kind in "oe"]


@pytest.mark.parametrize("feed", ["<list", "< <(cat list)"])
def test_input_that_the_command_never_reads_is_left_for_the_next_reader(zuno, feed):
    zuno.write("list", "a\nb\nc\n")
    loop = f'while read -r name; do "$ZUNO" exec -- echo "got $name"; done {feed}'
    assert host_shell(zuno, loop).stdout == "got a\ngot b\ngot c\n"
    one_line = f"""{{ "$ZUNO" exec -- bash -c 'read -r first'; cat; }} {feed}"""
    assert host_shell(zuno, one_line).stdout == "b\nc\n"


def test_the_callers_descriptors_are_neither_handed_over_nor_made_non_blocking(zuno):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb"):
        child = start_script(zuno, "readlink /proc/$$/fd/[01] >seen; echo ready >&2; sleep 600",
                             stdin=reader, stdout=writer)
        assert os.get_blocking(reader) and os.get_blocking(writer)
        assert os.readlink(f"/proc/self/fd/{reader}") not in (zuno.workspace / "seen").read_text()
        child.kill()


def test_a_reader_that_leaves_gives_the_command_sigpipe(zuno):
    done = host_shell(zuno, '"$ZUNO" exec -- yes | head -1; echo "${PIPESTATUS[0]}"')
    assert (done.stdout, done.stderr) == ("y\n141\n", "")


def test_a_silent_command_can_tell_that_its_reader_has_left(zuno):
    zuno.write("log", "one\n")
    assert host_shell(zuno, '"$ZUNO" exec -- tail -f log | head -1').stdout == "one\n"


def test_output_that_cannot_be_written_is_no_success(zuno):
    done = host_shell(zuno, '"$ZUNO" exec -- echo lost >/dev/full')
    assert done.returncode == 125 and "No space left" in done.stderr


def test_closed_standard_descriptors_do_no_harm(zuno):
    done = host_shell(zuno, """"$ZUNO" exec -- sh -c 'cat; touch ran; exit 3' <&- >&- 2>&-""")
    assert done.returncode == 3 and (zuno.workspace / "ran").exists()


def test_a_child_that_holds_the_pipe_does_not_hold_the_call(zuno):
    assert zuno.sh("sleep 600 & echo done").stdout == "done\n"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "QUIT", "USR1"])
def test_signals_reach_the_command(zuno, name):
    script = f"trap 'echo caught; exit 9' {name}; sleep 600 & echo ready >&2; wait"
    child = start_script(zuno, script)
    child.send_signal(signal.Signals["SIG" + name])
    assert (child.communicate(timeout=PATIENCE)[0], child.returncode) == ("caught\n", 9)


def test_a_reader_that_has_stalled_does_not_hold_up_a_signal(zuno):
    child = start_script(zuno, "echo ready >&2; exec yes")
    wait_for(lambda: struct.unpack("i", fcntl.ioctl(child.stdout, termios.FIONREAD, b"0000"))[0])
    child.terminate()
    assert child.wait(PATIENCE) == 143


def test_a_second_interrupt_ends_a_command_that_ignores_them(zuno):
    zuno.write("stubborn.py", "import os, signal\n"
                              "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])\n"
                              "os.write(2, b'ready\\n')\n"
                              "while signal.sigwait([signal.SIGINT]): os.write(2, b'no\\n')\n")
    child = start_script(zuno, "exec python3 stubborn.py")
    for _ in range(2):
        child.send_signal(signal.SIGINT)
        assert child.stderr.readline() == "no\n"
    assert child.wait(PATIENCE) == 137


def test_a_failure_that_the_sandbox_caused_names_the_setting(zuno):
    done = zuno.sh("touch ~/outside")
    assert done.returncode == 1 and "writableRoots" in done.stderr
    assert zuno.sh("echo plain >&2; exit 1").stderr == "plain\n"


@pytest.mark.parametrize("backend", ["auto", "native"])
@pytest.mark.parametrize("ending", ["timeout", "interrupt", "client", "pid", "brokerPid"])
def test_nothing_survives(zuno, backend, ending):
    sleep, marker = sleeper()
    script = f"(trap '' INT TERM HUP; setsid {sleep} &); echo ready >&2; {sleep}"
    flags = ["--sandbox-backend", backend, *(["--timeout", "2"] if ending == "timeout" else [])]
    child = start_script(zuno, script, *flags)
    if ending != "timeout":
        wait_for(lambda: len(processes_with(marker)) == 2)
    if ending in ("interrupt", "client"):
        child.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
    elif ending != "timeout":
        os.kill(zuno.json("daemon", "status", "--format=json")[ending], signal.SIGKILL)
    assert child.wait(PATIENCE) == {"timeout": 124, "interrupt": 130, "client": -9}.get(ending, 125)
    wait_for(lambda: not processes_with(marker))
    assert zuno.sh("echo again").stdout == "again\n"


def test_a_script_whose_interpreter_is_missing_is_not_called_missing(zuno):
    zuno.write("script", "#!/bin/sh\r\n").chmod(0o755)
    done = zuno.run("exec", "--", "./script")
    assert done.returncode == 127 and "interpreter" in done.stderr
