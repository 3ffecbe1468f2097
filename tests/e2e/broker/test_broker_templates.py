"""A template that is old, slow or stuck does no harm to the commands that come after it."""

import os
import signal
import tempfile
from pathlib import Path

import pytest

import frames
from harness import wait_for


@pytest.fixture
def copier(brokers):
    """Starts a broker, and a command that keeps its template in being."""
    def start(*wrapper):
        brokers.tmp.mkdir(parents=True)
        broker = brokers.start(wrapper=wrapper)
        assert broker.start("echo ready; read", stdio=frames.INPUT).line() == "ready"
        (template,) = broker.templates()
        return broker, template
    return start


def test_a_template_does_not_keep_the_hosts_old_name(copier, host):
    host.options.append("--unshare-uts")
    broker, template = copier(*host.wrapper())
    rename = "import socket; socket.sethostname('renamed')"
    assert broker.run(["/real-bin/python3", "-Sc", rename], native=True).ok
    wait_for(lambda: broker.output("echo $HOSTNAME") == "renamed")
    assert broker.templates() == {template}


def test_a_stuck_template_costs_one_command(copier):
    broker, template = copier()
    wait_for(lambda: len([pid for pid in broker.inits() if frames.children(pid)]) == 2)
    os.kill(template, signal.SIGSTOP)
    assert broker.run("true").ok  # in the spare
    stuck = broker.start("true")
    broker.send(frames.KILL, stuck.id)
    assert stuck.wait().kind == "killed"
    assert broker.run("true").ok


def test_copies_that_are_waited_for_do_not_starve_other_commands(copier):
    """The kernel lets a user have only as many descriptors in transit as the sender may open."""
    broker, template = copier("prlimit", "--nofile=500:")
    os.kill(template, signal.SIGSTOP)
    waiting = [broker.start("true") for _ in range(180)]
    assert broker.output("echo served", processes=100) == "served"
    os.kill(template, signal.SIGCONT)
    assert all(command.wait().ok for command in waiting)


@pytest.mark.parametrize("call", ["open_tree", "move_mount", "pidfd_open"])
def test_a_kernel_that_cannot_copy_confines_all_the_same(brokers, call):
    broker = brokers.start(wrapper=frames.without(call, "landlock_create_ruleset"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        rules = Path(name, "rules")
        rules.write_text("old")
        broker.policy |= {"workspace": name, "writable": [name], "protected": [rules]}
        for _ in range(4):
            assert broker.output("exec 2>&-; echo > rules; touch new && cat rules") == "old"
    assert frames.COPYING_FAILED in brokers.log.read_text()


def test_many_sessions_at_once_leave_nothing_behind(zuno, brokers):
    broker = brokers.start()

    def run_sessions(count):
        commands = [broker.start(f"touch /tmp/{n}; ls /tmp | grep -x '[0-9]*'", session=f"ses_{n}",
                                 tmp=zuno.data_dir / f"tmp{n}") for n in range(count)]
        assert [command.wait().output for command in commands] == [f"{n}\n" for n in range(count)]
        for n in range(count):
            broker.send(frames.RELEASE, 0, frames.text(f"ses_{n}"))
            assert broker.receive()[0] == frames.RELEASED
        wait_for(lambda: not broker.children())

    def descriptors():
        """The broker's list of them is for root alone."""
        return len(os.listdir(f"/proc/{broker.process.pid}/fd")) if os.geteuid() == 0 else 0

    run_sessions(1)
    before = descriptors()
    run_sessions(64)
    wait_for(lambda: descriptors() <= before)
