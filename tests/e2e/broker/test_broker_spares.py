"""Sandboxes that are built ahead, or copied from a template, are as good as new ones."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import frames
from harness import wait_for
from hosts import Host

NAMESPACES = "readlink /proc/self/ns/{user,mnt,pid,net,ipc,uts} | xargs"
# Of each mount point the topmost mount, with its flags and its filesystem's type.
MOUNTS = """awk '{ for (i = 7; $i != "-"; i++); top[$5] = $6 " " $(i + 1) }
    END { for (at in top) print at, top[at] }' /proc/self/mountinfo | sort"""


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


def test_copies_of_one_template_share_no_namespace(brokers):
    brokers.tmp.mkdir(parents=True)
    broker = brokers.start()
    commands = [broker.start(f"{NAMESPACES}; read", stdio=frames.INPUT) for _ in range(3)]
    seen = [name for command in commands for name in command.line().split()]
    assert len(seen) == len(set(seen)) == 18
    (template,) = broker.templates()
    assert len(broker.children()) == 1 and broker.inits() <= frames.children(template)


def test_a_copy_is_confined_as_bubblewraps_own_sandbox_is(zuno, brokers):
    zuno.write("rules/a", "")
    brokers.policy["protected"] = [zuno.workspace / "rules"]
    brokers.policy["hidden"] += [zuno.write("../token", "").resolve()]
    copied, direct = brokers.start(), brokers.start_without_copies()
    facts = ("grep -E '^(Cap|NoNewPrivs|[UG]id|Groups)' /proc/{1,self}/status; ls /dev; "
             "stat -c '%n %a' /dev/{pts/ptmx,shm} /var/tmp; df --output=size /dev/shm /var/tmp")
    limits = {"max_tmp_bytes": 1 << 20}
    assert copied.output(facts, **limits) == direct.output(facts, **limits)
    ours, theirs = (set(broker.output(MOUNTS).splitlines()) for broker in (copied, direct))
    assert copied.templates() and not direct.templates()
    # A copy's /proc is read-only for root as a whole, rather than in parts.
    assert ours <= theirs and all(line.startswith("/proc/") for line in theirs - ours)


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


def test_a_workspace_in_a_tmpfs_keeps_its_guards_in_every_copy(brokers):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        (work / "rules").write_text("old")
        brokers.tmp.mkdir(parents=True)
        broker = brokers.start()
        broker.policy |= {"workspace": work, "writable": [work], "protected": [work / "rules"]}
        for count in "123":
            script = "exec 2>&-; echo > rules || mv rules x || echo >> log; wc -l < log"
            assert broker.output(script) == count
        assert len(broker.templates()) == 1 and (work / "rules").read_text() == "old"


def test_a_template_is_not_used_once_a_guard_in_it_is_lost(zuno, broker):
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


def test_commands_run_on_a_host_that_lets_no_template_be_copied(zuno, brokers):
    host = Host(zuno)
    host.replace_launcher('case "$*" in *copier) set -- --disable-userns "$@";; esac\n'
                          'exec /real-bin/bwrap "$@"')
    broker = brokers.start(wrapper=host.wrapper())
    for _ in range(5):
        assert broker.output("touch ../x 2>&- || echo confined") == "confined"
    assert brokers.log.read_text().count(frames.COPYING_FAILED) == 1
