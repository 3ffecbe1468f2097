"""Whatever one request waits for, the broker goes on serving and timing the others."""

import os
import signal

import pytest

import frames
from harness import wait_for

REQUESTS_MAX = 1024
# Mounts a filesystem that never answers on its first argument, and executes the rest.
DEAD_MOUNT = """
import ctypes, os, sys
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"dead", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
os.set_inheritable(device, True)
os.execv(sys.argv[2], sys.argv[2:])
"""


def send_probe(broker, identifier, **policy):
    broker.send(frames.PROBE, identifier, frames.encode_policy(broker.policy | policy))


def a_time_limit_holds(broker, **options):
    return broker.run("sleep 600", timeout=50, **options).kind == "timed_out"


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="needs FUSE")
@pytest.mark.parametrize("stalled", ["command", "probe", "spare"])
def test_a_look_up_that_hangs_delays_no_other_command(zuno, brokers, stalled):
    dead = zuno.data_dir / "dead"
    dead.mkdir(parents=True)
    wrapper = ["unshare", "-rm", *frames.python(DEAD_MOUNT, dead)]
    broker = brokers.start(wrapper=wrapper)
    policy = {"hidden": [dead / "file"], "session": "stuck"}
    if stalled == "command":
        stuck = broker.start("touch ran", **policy)
    else:
        kind = frames.PROBE if stalled == "probe" else frames.PREPARE
        broker.send(kind, 999, frames.encode_policy(broker.policy | policy))
    wait_for(broker.workers)
    assert a_time_limit_holds(broker, native=True)
    if stalled == "command":
        broker.send(frames.KILL, stuck.id)
        assert stuck.wait().kind == "killed" and not (zuno.workspace / "ran").exists()


@pytest.mark.parametrize("step", ["holder", "--help"])
def test_a_probe_that_hangs_delays_no_other_command(zuno, host, brokers, step):
    waiting = zuno.root / "waiting"
    host.replace_launcher(f'case "$*" in *{step}) touch {waiting}; exec sleep 600;; esac; exit 1')
    broker = brokers.start(wrapper=host.wrapper())
    command = broker.start("echo ready; read; sleep 600", stdio=frames.INPUT, native=True)
    assert command.line() == "ready"
    send_probe(broker, 999)
    wait_for(waiting.exists)
    timed = broker.start("sleep 600", timeout=50, native=True)
    broker.send(frames.KILL, command.id)
    while not (timed.kind and command.kind):
        assert broker.receive()[0] != frames.PROBED
    assert (timed.kind, command.kind) == ("timed_out", "killed")


def test_a_worker_that_is_stuck_or_dead_costs_one_command_at_most(broker):
    broker.prepare()
    (worker,) = broker.workers()
    os.kill(worker, signal.SIGSTOP)
    stuck = broker.start("true")
    assert a_time_limit_holds(broker) and not stuck.kind
    os.kill(worker, signal.SIGKILL)
    assert stuck.wait().kind == "not_run" and broker.run("true").ok


def test_probes_count_toward_the_limit_on_requests(zuno, host, brokers):
    host.replace_launcher("exec sleep 600")
    broker = brokers.start(wrapper=host.wrapper())
    for number in range(REQUESTS_MAX):
        send_probe(broker, 1000 + number)
    assert "1024 commands are running" in broker.probe()["error"]
    assert "1024 commands are running" in broker.run("true", native=True).reason
