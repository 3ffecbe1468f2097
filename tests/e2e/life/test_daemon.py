"""The daemon's life: starting, sealing, being replaced, and leaving."""

import contextlib
import fcntl
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import BIN, PATIENCE, processes_with, sleeper, wait_for

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
STRANGER = {"Zuno-Identity": "0 0 0"}
NOBODY = 65534


def status(zuno):
    return zuno.api().get("/api/daemon")


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def alive(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return process_status(pid)["State"][0] not in "ZX"
    return False


def occupy(zuno, api=None):
    """Start a command that runs until `release` exists. Return its session and its result."""
    session = zuno.session(api)
    result = session.begin("shell", command="touch began; until [ -e release ]; do sleep .01; done")
    wait_for((zuno.workspace / "began").exists)
    return session, result


def test_twenty_clients_at_once_start_one_daemon(zuno):
    clients = [zuno.start("exec", "--", "echo", str(n)) for n in range(20)]
    assert [c.communicate(timeout=PATIENCE) for c in clients] == [(f"{n}\n", "") for n in range(20)]
    assert zuno.log() == ""


def test_stop_returns_once_daemon_and_broker_are_gone(zuno):
    assert zuno.run("daemon", "stop").returncode == 0
    assert not zuno.data_dir.exists()
    running = status(zuno)
    assert zuno.run("daemon", "stop").returncode == 0
    assert not alive(running["pid"]) and not alive(running["brokerPid"])
    assert not Path(running["socket"]).exists()


def test_clients_that_race_with_stops_all_get_their_answer(zuno):
    for _ in range(8):
        clients = [zuno.start(*args) for args in [("debug", "paths"), ("daemon", "stop")] * 3]
        assert {(c.communicate(timeout=PATIENCE)[1], c.returncode) for c in clients} == {("", 0)}


@pytest.mark.parametrize("victim", ["pid", "brokerPid"])
def test_the_next_call_works_after_a_kill(zuno, victim):
    before = status(zuno)
    os.kill(before[victim], signal.SIGKILL)
    wait_for(lambda: not alive(before[victim]))
    assert zuno.run("exec", "--", "echo", "again").stdout == "again\n"
    assert status(zuno)["pid"] != before["pid"]
    wait_for(lambda: not alive(before["pid"]) and not alive(before["brokerPid"]))


def test_a_lost_broker_leaves_the_open_call_uncertain(zuno):
    broker = status(zuno)["brokerPid"]
    _, result = occupy(zuno)
    os.kill(broker, signal.SIGKILL)
    assert result()["status"] == "uncertain"


def test_a_server_outlives_its_brokers(zuno):
    server = zuno.serve()
    for _ in range(2):
        session, result = occupy(zuno, server)
        os.kill(wait_for(lambda: status(zuno)["brokerPid"]), signal.SIGKILL)
        assert result()["status"] == "uncertain"
        assert session.shell("rm began")["exit"] == 0
    last = wait_for(lambda: status(zuno)["brokerPid"])
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0 and not alive(last)


@pytest.mark.parametrize("serving", [False, True])
def test_what_a_dead_broker_leaves_behind_is_ended(zuno, serving):
    zuno.configure(sandbox={"backend": "native"})
    session = zuno.session(zuno.serve() if serving else None)
    for _ in range(1 + serving):
        command, marker = sleeper()
        # A stage that is stopped cannot end its command when the broker dies.
        result = session.begin("shell", command=f"kill -STOP $PPID; touch {marker}; {command}")
        wait_for((zuno.workspace / marker).exists)
        os.kill(wait_for(lambda: status(zuno)["brokerPid"]), signal.SIGKILL)
        assert result()["status"] == "uncertain"
        wait_for(lambda: not processes_with(marker))


def test_a_killed_server_leaves_no_keeper(zuno):
    pid = zuno.serve().process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert len(children) == 2
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not any(map(alive, children)))


def test_the_daemon_and_the_broker_are_never_taken_from_the_path(zuno):
    for name in ("zunod", "zuno-broker"):
        zuno.write(name, f"#!/bin/sh\ntouch {zuno.root}/ran\n").chmod(0o755)
    done = zuno.run("exec", "true", env={"PATH": f"{zuno.workspace}:{zuno.env['PATH']}"})
    assert done.returncode == 0 and not (zuno.root / "ran").exists()


def test_the_daemon_is_sealed(zuno):
    pid = status(zuno)["pid"]
    fields = process_status(pid)
    assert (fields["Seccomp"], fields["NoNewPrivs"]) == ("2", "1")
    assert {int(fields[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")} == {0}
    assert Path(f"/proc/{pid}/mem").stat().st_uid == 0  # whoever runs it: it is not dumpable


def test_the_daemon_keeps_nothing_of_its_caller(zuno):
    def disturb():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.umask(0)

    reader, writer = os.pipe()
    zuno.json("debug", "paths", env={"SECRET": "hunter2"}, pass_fds=[writer], preexec_fn=disturb)
    os.close(writer)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""
    pid = status(zuno)["pid"]
    fields = process_status(pid)
    assert int(fields["SigBlk"], 16) == 0
    assert not int(fields["SigIgn"], 16) >> (signal.SIGUSR1 - 1) & 1
    assert os.getsid(pid) == pid
    assert zuno.session().shell("echo ${SECRET-unset} $(umask)")["output"].strip() == "unset 0022"
    assert not [p for p in zuno.data_dir.iterdir() if p.stat().st_mode & 0o077]


def test_clients_meet_one_daemon_whatever_their_runtime_directory(zuno):
    first = status(zuno)
    assert zuno.json("debug", "paths", env={"XDG_RUNTIME_DIR": ""})["socket"] == first["socket"]
    shutil.rmtree(zuno.runtime)
    assert zuno.run("exec", "--", "true").returncode == 0
    assert alive(first["pid"])


def test_two_data_directories_share_a_runtime_directory(zuno):
    other = {"XDG_DATA_HOME": str(zuno.root / "other")}
    first = status(zuno)
    second = zuno.json("debug", "paths", env=other)["socket"]
    zuno.run("daemon", "stop", env=other)
    assert second != first["socket"] and Path(second).parent == zuno.runtime / "zuno"
    assert status(zuno)["pid"] == first["pid"]


def test_a_socket_path_may_be_longer_than_an_address(zuno):
    deep = zuno.root / ("d" * 120)
    zuno.env |= {"XDG_RUNTIME_DIR": str(deep / "run"), "XDG_DATA_HOME": str(deep / "data")}
    path = Path(zuno.json("debug", "paths")["socket"])
    assert path.is_socket() and path.parent == deep / "run/zuno"


def test_an_unusable_runtime_directory_gives_way_to_a_private_one(zuno):
    zuno.env["XDG_RUNTIME_DIR"] = str(zuno.write("file", ""))
    assert Path(status(zuno)["socket"]).parent == zuno.data_dir / "run"


def test_it_leaves_after_a_quiet_spell_but_not_under_a_client(zuno):
    zuno.env["ZUNO_IDLE_SECONDS"] = "0.5"

    def hold():
        with contextlib.suppress(OSError):
            api = zuno.api()
            return api.events(), api.get("/api/daemon")

    stream, running = wait_for(hold)
    with pytest.raises(AssertionError):
        wait_for(lambda: not alive(running["pid"]), 1)
    stream.close()
    wait_for(lambda: not alive(running["pid"]) and not alive(running["brokerPid"]))


def test_another_build_replaces_an_idle_daemon(zuno):
    before = status(zuno)["pid"]
    for name in ("zuno", "zunod", "zuno-broker"):
        shutil.copy(BIN / name, zuno.root)
    assert zuno.run("debug", "paths", executable=zuno.root / "zuno").returncode == 0
    assert not alive(before)


@as_root
@pytest.mark.parametrize("prefix", [["unshare", "--net"], ["setpriv", "--groups", "4242"]])
def test_other_namespaces_or_groups_replace_an_idle_daemon(zuno, prefix):
    before = status(zuno)["pid"]
    subprocess.run([*prefix, BIN / "zuno", "debug", "paths"], env=zuno.env, check=True)
    assert not alive(before)


def test_a_busy_daemon_is_not_replaced(zuno):
    api = zuno.api()
    _, result = occupy(zuno)
    code, reply = api.request("GET", "/api/health", headers=STRANGER)
    assert (code, reply["error"]["code"]) == (409, "daemon_busy")
    refused = zuno.run("serve", "--port", "0")
    assert refused.returncode == 1 and "busy" in refused.stderr
    zuno.write("release", "")
    assert result()["status"] == "completed"


def test_serve_replaces_an_idle_daemon_and_then_stays(zuno):
    before = status(zuno)["pid"]
    server = zuno.serve()
    assert not alive(before) and status(zuno)["pid"] == server.process.pid
    assert zuno.api().request("GET", "/api/health", headers=STRANGER)[0] == 409
    assert zuno.run("daemon", "stop").returncode == 0
    assert server.process.wait(PATIENCE) == 0


def test_a_taken_port_is_reported_and_disturbs_no_daemon(zuno):
    before = status(zuno)["pid"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = zuno.run("serve", "--port", str(taken.getsockname()[1]))
    assert done.returncode == 1 and "in use" in done.stderr and "--port" in done.stderr
    assert alive(before)


def test_sigterm_lets_a_running_call_finish(zuno):
    server = zuno.serve()
    path = Path(status(zuno)["socket"])
    stream = server.events()
    _, result = occupy(zuno, server)
    server.process.terminate()
    wait_for(lambda: not path.exists())
    zuno.write("release", "")
    assert result()["status"] == "completed"
    assert "call.finished" in [event["type"] for event in stream]
    assert server.process.wait(PATIENCE) == 0


def test_stop_interrupts_a_running_call_and_answers_it(zuno):
    _, result = occupy(zuno)
    assert zuno.run("daemon", "stop").returncode == 0
    assert result()["status"] == "failed"


def test_the_log_is_bounded(zuno):
    zuno.write(zuno.data_dir / "daemon.log", "old line\n" * 300_000)
    zuno.api()
    assert zuno.log() == ""
    assert (zuno.data_dir / "daemon.log.old").stat().st_size == 1 << 20


def test_an_owner_that_cannot_be_reached_is_reported(zuno):
    with open(zuno.write(zuno.data_dir / "daemon.lock", ""), "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, 1)
        done = zuno.run("debug", "paths")
    assert done.returncode != 0 and "cannot be reached" in done.stderr


@contextlib.contextmanager
def another_user():
    """Sockets that listen or connect meanwhile carry another uid."""
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


@as_root
def test_the_client_sends_nothing_to_another_users_socket(zuno):
    (zuno.data_dir / "run").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(zuno.data_dir / "run/zunod.sock"))
        with another_user():
            other.listen()
        done = zuno.run("exec", "--", "true")
        assert done.returncode == 125 and "another user" in done.stderr
        assert other.accept()[0].recv(1) == b""


@as_root
def test_the_daemon_refuses_another_user(zuno):
    path = status(zuno)["socket"]
    os.chmod(path, 0o777)
    handle = os.open(path, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as client:
        with another_user():
            client.connect(f"/proc/self/fd/{handle}")
        assert client.recv(4096).startswith(b"HTTP/1.1 403")
    os.close(handle)
