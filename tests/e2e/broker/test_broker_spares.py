"""Sandboxes that are built ahead are as good as new ones."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import frames
from harness import wait_for
from hosts import Host

NAMESPACES = "readlink /proc/self/ns/{user,mnt,pid,net,ipc,uts} | xargs"


def test_a_spare_serves_one_command(broker):
    spare = broker.prepare()
    assert broker.run("touch /var/tmp/mark").ok
    wait_for(lambda: spare not in broker.inits())
    assert broker.output("ls /var/tmp") == ""


def test_a_released_session_keeps_no_spare(broker):
    spare = broker.prepare()
    broker.release()
    wait_for(lambda: not Path(f"/proc/{spare}").exists())


def test_a_spare_that_died_is_replaced(broker):
    os.kill(broker.prepare(), 9)
    wait_for(lambda: not broker.inits())
    assert broker.run("true").ok


@pytest.mark.parametrize("existed", [False, True])
def test_a_spare_is_not_used_once_the_disk_has_changed(zuno, broker, existed):
    broker.policy |= {"protected": [zuno.workspace / "rules"], "hidden": [zuno.home / "token"]}
    for name in ("rules", "../token") if existed else ():
        zuno.write(name, "old")
    broker.prepare()
    zuno.write("draft", "new").rename(zuno.workspace / "rules")
    zuno.write("draft", "secret").rename(zuno.home / "token")
    assert broker.run("cat rules ../token; exec 2>&-; echo > rules").output == "new"
    assert (zuno.workspace / "rules").read_text() == "new"


def test_a_spare_is_not_used_once_the_workspace_is_another_directory(zuno, broker):
    broker.prepare()
    zuno.workspace.rename(zuno.home / "old")
    zuno.write("fresh", "")
    assert broker.output("ls") == "fresh"


def test_a_spare_is_not_used_once_the_hosts_mounts_have_changed(zuno, brokers):
    broker = brokers.start(wrapper=Host(zuno).wrapper())
    zuno.write("sub/covered", "")
    broker.prepare()
    assert broker.run("/real-bin/mount -t tmpfs none sub && touch sub/mounted", native=True).ok
    assert broker.output("echo sub/*") == "sub/mounted"


def test_commands_share_no_namespace(brokers):
    brokers.tmp.mkdir(parents=True)
    broker = brokers.start()
    commands = [broker.start(f"{NAMESPACES}; read", stdio=frames.INPUT) for _ in range(3)]
    seen = [name for command in commands for name in command.line().split()]
    assert len(seen) == len(set(seen)) == 18


@pytest.mark.parametrize("mode", [0, 1])
def test_a_command_leaves_nothing_for_the_next_but_in_its_writable_places(broker, mode):
    broker.policy |= {} if mode else {"mode": 0, "writable": [], "tmp": None}
    places = "/var/tmp /dev/shm /dev" + ("" if mode else " /tmp")
    look = f"stat -c %a {places}; ls -A /dev/pts {places} | grep -c mark; ipcs -q; ls /dev/pts"
    before = broker.output(look)
    first = broker.start(f"exec 2>&- 3<>/dev/ptmx; ipcmk -Q >/dev/null; for d in {places}; do "
                         "touch $d/mark; chmod 711 $d; done; echo done; read", stdio=frames.INPUT)
    assert first.line() == "done"
    assert broker.output(look) == before
    first.wait()
    assert broker.output(look) == before


def test_a_workspace_in_a_tmpfs_keeps_its_guards_in_every_sandbox(brokers):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        (work / "rules").write_text("old")
        brokers.tmp.mkdir(parents=True)
        broker = brokers.start()
        broker.policy |= {"workspace": work, "writable": [work], "protected": [work / "rules"]}
        for count in "123":
            script = "exec 2>&-; echo > rules || mv rules x || echo >> log; wc -l < log"
            assert broker.output(script) == count
        assert (work / "rules").read_text() == "old"


def test_a_spare_is_not_used_once_a_guard_in_it_is_lost(zuno, broker):
    """The host's new file may well get the old one's inode number, so the plan looks the same."""
    token = zuno.write("../token", "old").resolve()
    broker.policy["hidden"] = [token]
    for _ in range(3):
        assert broker.output(f"cat {token}") == ""
        token.unlink()
        token.write_text("secret")


def test_a_cache_works_on_after_its_store_is_deleted(zuno, broker):
    cache = zuno.write("../.cache/old", "").parent.resolve()
    broker.policy["caches"] = [cache]
    for _ in range(3):
        assert broker.output(f"touch {cache}/new; ls {cache} | xargs") == "new old"
        wait_for(lambda: [pid for pid in broker.inits() if frames.children(pid)])
        shutil.rmtree(broker.policy["cache_store"])


@pytest.mark.parametrize("call", ["open_tree", "move_mount", "pidfd_open"])
def test_a_kernel_without_these_calls_confines_all_the_same(brokers, call):
    broker = brokers.start(wrapper=frames.without(call, "landlock_create_ruleset"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        rules = Path(name, "rules")
        rules.write_text("old")
        broker.policy |= {"workspace": name, "writable": [name], "protected": [rules]}
        for _ in range(4):
            assert broker.output("exec 2>&-; echo > rules; touch new && cat rules") == "old"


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
