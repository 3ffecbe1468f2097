"""Streams, outcomes, limits and the lifetime of a command's processes, on both backends."""

import fcntl
import os
import resource
import signal
import socket
import struct

import frames
import pytest
from frames import Broker, python
from harness import PATIENCE, wait_for

both_backends = pytest.mark.parametrize("native", [False, True], ids=["confined", "native"])

# Leaves a process in a session of its own, which holds the lock for as long as it lives.
DETACH = "exec 9> lock; flock 9; (setsid sh -c 'trap \"\" TERM; sleep 600' &); echo detached\n"


def unlocked(zuno):
    with open(zuno.workspace / "lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@both_backends
def test_outcomes_are_told_apart(zuno, broker, native):
    zuno.write("plain", "not executable")
    for argv, kind, code in [
        ("exit 42", "exited", 42),
        ("kill -TERM $$", "signaled", signal.SIGTERM),
        (["no-such-program"], "not_found", 0),
        (["./plain"], "not_executable", 0),
    ]:
        command = broker.run(argv, native=native)
        assert (command.kind, command.code) == (kind, code)
    command = broker.run("true", native=native, directory="/no/such/place")
    assert command.kind == "not_run" and "/no/such/place" in command.reason


@both_backends
def test_a_command_starts_with_a_clean_slate(brokers, native):
    spoil = 'ulimit -Sn 200; trap "" INT USR1; exec "$@" 7</dev/null'
    broker = brokers.start(wrapper=["sh", "-c", spoil, "sh"])
    status = broker.output(["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"], native=native)
    assert status.split()[1::2] == ["0" * 16] * 2
    facts = broker.output("ulimit -Sn; ulimit -Hn; umask; ls /proc/$$/fd; true", native=native)
    hard = str(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert facts.split() == ["200", hard, "0027", "0", "1", "2"]
    assert broker.output(["env"], env=["A=b"], native=native) == "PATH=/usr/bin:/bin\nA=b"


@both_backends
def test_streams_are_separate_pipes(broker, native):
    command = broker.start("tr a-z A-Z; echo err >&2", stdio=frames.INPUT, native=native)
    command.stream("in").write(b"in\n")
    command.stream("in").close()
    assert command.stream("err").read() == b"err\n"
    assert command.wait().output == "IN\n"


@both_backends
def test_a_pty_is_the_controlling_terminal(broker, native):
    script = "stty size > size; read -r size < size; echo $size > /dev/tty; while :; do :; done"
    command = broker.start(script, stdio=frames.PTY, native=native)
    assert command.stream("pty").readline() == b"31 97\r\n"
    command.stream("pty").write(b"\x03")
    assert (command.wait().kind, command.code) == ("signaled", signal.SIGINT)


@both_backends
def test_a_signal_reaches_the_process_group(broker, native):
    command = broker.start("trap 'exit 7' USR1; (echo ready; exec sleep 600)", native=native)
    assert command.line() == "ready"
    broker.send(frames.SIGNAL, command.id, struct.pack("<I", signal.SIGUSR1))
    assert (command.wait().kind, command.code) == ("exited", 7)


@both_backends
def test_a_time_limit_ends_the_command(broker, native):
    assert broker.run("trap '' TERM; sleep 600", timeout=30, native=native).kind == "timed_out"


@both_backends
@pytest.mark.parametrize("ending", ["exited", "killed"])
def test_the_whole_tree_is_dead_before_the_outcome(zuno, broker, native, ending):
    command = broker.start(DETACH + "read; true", stdio=frames.INPUT, native=native)
    assert command.line() == "detached" and not unlocked(zuno)
    if ending == "killed":
        broker.send(frames.KILL, command.id)
    else:
        command.stream("in").close()
    while not command.kind:
        broker.receive()
    assert command.kind == ending and unlocked(zuno)


@both_backends
@pytest.mark.parametrize("owner", ["daemon", "broker", "bubblewrap", "init"])
def test_nothing_outlives_its_owner(zuno, broker, native, owner):
    command = broker.start(f"{DETACH} sleep 600; true", native=native)
    assert command.line() == "detached" and not unlocked(zuno)
    if owner == "daemon":
        broker.socket.close()
    elif owner == "broker":
        broker.process.kill()
    else:
        candidates = broker.inits() if owner == "init" else broker.children()
        (victim,) = wait_for(lambda: [p for p in candidates if frames.descendants(p, "sleep")])
        os.kill(victim, signal.SIGKILL)
        assert command.wait().kind == "lost"
        assert broker.run("true", native=native).ok
    wait_for(lambda: unlocked(zuno))


def test_a_command_that_stops_its_supervisor_is_still_ended(zuno, broker):
    command = broker.start("kill -STOP $PPID; " + DETACH + "sleep 600", native=True)
    assert command.line() == "detached"
    broker.send(frames.KILL, command.id)
    assert command.wait().kind == "killed"
    wait_for(lambda: unlocked(zuno))


def test_many_commands_at_once_each_get_their_own_answer(broker):
    commands = [broker.start(f"echo {n}; exit {n}", native=n % 2) for n in range(12)]
    assert [(c.wait().output, c.code) for c in commands] == [(f"{n}\n", n) for n in range(12)]


def test_processes_are_limited(broker):
    source = """
        import os, time
        try:
            for _ in range(40):
                os.fork() or time.sleep(600)
        except BlockingIOError:
            raise SystemExit("refused")
        time.sleep(600)
    """
    command = broker.run(python(source), processes=20)
    assert command.output == "refused\n" or "sandbox.limits.processes" in command.reason
    assert broker.run("for n in $(seq 40); do /bin/true; done", processes=20).ok


def test_memory_is_limited(broker):
    source = "import time; kept = b'x' * (64 << 20); time.sleep(600)"
    command = broker.run(python(source), memory_bytes=32 << 20)
    assert command.kind == "stopped" and "sandbox.limits.memoryBytes" in command.reason


def test_temporary_places_are_limited(broker):
    broker.policy["tmp_bytes"] = 1 << 20
    for place in ("/var/tmp", "/dev/shm"):
        assert "No space left" in broker.run(f"head -c 2M /dev/zero > {place}/big").output
    assert broker.run("head -c 4M /dev/zero > in-the-workspace").ok
    command = broker.run("head -c 2M /dev/zero > /tmp/big; while echo > /tmp/n$((++n)); do "
                         "sleep 0.05; done")
    assert command.kind == "stopped" and "sandbox.limits.tmpBytes" in command.reason
    assert broker.run("rm /tmp/big").ok


def test_small_commands_do_not_creep_past_the_size_of_tmp(broker):
    broker.policy["tmp_bytes"] = 1 << 20
    script = "head -c 60K /dev/zero > $(mktemp)"
    first = next(n for n in range(200) if broker.run(script).kind == "stopped")
    assert first >= 17
    assert [broker.run(script).kind for _ in range(3)].count("stopped") >= 2
    assert broker.run("rm /tmp/*").ok and broker.run(script).ok


@pytest.mark.parametrize(
    "data, reason",
    [
        (struct.pack("<4I", 1 << 30, frames.RUN, 1, 0), "over the size limit"),
        (struct.pack("<4I", 0, 999, 1, 0), "unknown type"),
        (struct.pack("<4I", 0, frames.EXITED, 1, 0), "unknown type"),
        (struct.pack("<4I", 0, frames.SIGNAL, 1, 0), "malformed"),
        (struct.pack("<4I", 0, frames.RUN, 1, 2), "lacks its descriptors"),
    ],
    ids=["oversized", "unknown", "an answer", "short", "descriptors"],
)
def test_a_bad_frame_closes_only_its_own_connection(zuno, brokers, data, reason):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(zuno.runtime / "broker"))
    listener.listen()
    process = Broker.spawn(listener, brokers.log)
    with socket.socket(socket.AF_UNIX) as good, socket.socket(socket.AF_UNIX) as bad:
        try:
            for connection in (good, bad):
                connection.connect(str(zuno.runtime / "broker"))
            command = Broker(good, brokers.policy).start("cat", stdio=frames.INPUT)
            command.stream("in")
            bad.sendall(data)
            assert bad.recv(1) == b""
            assert reason in brokers.log.read_text()
            assert command.wait().ok
            good.close()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
def test_another_user_is_not_served(brokers):
    os.seteuid(54321)
    try:
        ours, theirs = socket.socketpair()
    finally:
        os.seteuid(0)
    with ours:
        assert Broker.spawn(theirs, brokers.log).wait() == 1
    assert "another user" in brokers.log.read_text()


def test_a_malformed_command_is_refused_and_the_next_one_runs(zuno, broker):
    assert "malformed" in broker.start_encoded(b"\x01\0\0\0junk").wait().reason
    for policy, reason in [
        ({"version": 2}, "version 2"),
        ({"writable": ["relative"]}, "not a clean absolute path"),
        ({"writable": [f"{zuno.workspace}/.."]}, "not a clean absolute path"),
        ({"writable": [zuno.home / "absent"]}, "No such file"),
        ({"writable": ["/proc/sys"]}, "belongs to the kernel"),
        ({"mode": 0}, "read-only policy has writable roots"),
        ({"mode": 2}, "not a confined mode"),
    ]:
        command = broker.run("touch ran", **policy)
        assert command.kind == "not_run" and reason in command.reason
    assert not (zuno.workspace / "ran").exists()
    assert broker.run("true").ok


def test_confined_only_refuses_native_commands(brokers):
    broker = brokers.start("--confined-only")
    assert "--confined-only" in broker.run("true", native=True).reason
    assert broker.run("true").ok


def test_roots_bound_everything_writable(zuno, brokers):
    outside = zuno.root / "outside"
    outside.mkdir()
    (zuno.home / "way-out").symlink_to(outside)
    broker = brokers.start("--root", str(zuno.home))
    for options in [
        {"native": True},
        {"writable": [outside]},
        {"workspace": outside},
        {"tmp": outside / "tmp"},
        {"tmp": zuno.home / "way-out/new/tmp"},
        {"cache_store": outside / "caches", "caches": [zuno.config_dir]},
    ]:
        assert "--root" in broker.run("true", **options).reason
    assert broker.probe(tmp=outside / "tmp")["status"] == "invalid_policy"
    assert not list(outside.iterdir())
    assert broker.run("true").ok
