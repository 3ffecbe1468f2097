"""What a confined command sees and can change, and that a spare is never out of date."""

import os
import shutil
import tempfile
from pathlib import Path

import frames
import pytest
from frames import python, without
from harness import wait_for
from hosts import Host

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="about what uid 0 alone can do")


def refused(broker, *scripts, **policy):
    for script in scripts:
        command = broker.run(script, **policy)
        assert command.kind == "exited" and command.code not in (0, 127), (script, command)


@pytest.mark.parametrize("wrapper", [[], without("landlock_create_ruleset")], ids=["new", "old"])
def test_only_writable_roots_are_writable(zuno, brokers, wrapper):
    broker = brokers.start(wrapper=wrapper)
    kept = zuno.write("a/b/kept", "kept")
    broker.policy["protected"] = [kept, zuno.workspace / "absent"]
    refused(broker, "touch ../new", "echo > a/b/kept", "rm a/b/kept", "mv a/b a/c", "mv a z",
            "ln a/b/kept a/b/second")
    refused(broker, "touch new", mode=0, writable=[])
    assert broker.run("mkdir x y; touch a/b/new x/f; ln x/f y/f").ok
    assert kept.read_text() == "kept" and not (zuno.workspace / "absent").exists()


def test_a_command_has_no_privilege(broker):
    status = broker.output("grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status").split()
    assert status[1::2] == ["0" * 16] * 5 + ["1", "2"]
    kinds = ("user", "mnt", "pid", "uts", "ipc", "net")
    inside = broker.output(["readlink", *(f"/proc/self/ns/{kind}" for kind in kinds)]).split()
    assert not {os.readlink(f"/proc/self/ns/{kind}") for kind in kinds} & set(inside)
    refused(broker, "unshare --user true", "readlink /proc/1/fd/3", "cat /proc/1/environ",
            "prlimit --pid 1 --nofile=0")
    assert broker.output("kill -KILL 1; kill -STOP 1; echo unharmed") == "unharmed"


def test_dangerous_system_calls_are_refused(broker):
    source = """
        import ctypes, errno, sys
        libc, seccomp = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2")
        for name in sys.argv[1:]:
            libc.syscall(seccomp.seccomp_syscall_resolve_name(name.encode()), -1, 0, 0, 0, 0, 0)
            print(errno.errorcode[ctypes.get_errno()])
    """
    calls = "ptrace process_vm_readv process_vm_writev io_uring_setup keyctl add_key bpf".split()
    for network in (0, 1):
        answers = broker.output(python(source, *calls, "clone3"), network=network).split()
        assert answers == ["EPERM"] * len(calls) + ["ENOSYS"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="x32 is an ABI of x86-64")
def test_a_foreign_abi_is_fatal(broker):
    command = broker.run(python("import ctypes; ctypes.CDLL(None).syscall(0x40000000 | 39)"))
    assert (command.kind, command.code) == ("signaled", 31)


@as_root
def test_uid_0_opens_no_doors(zuno, broker):
    refused(broker, "test -w /proc/sys/kernel/core_pattern", "test -w /proc/sysrq-trigger",
            "chmod --reference=/dev/null /dev/null", "touch f; chmod u+s f",
            python("import os; os.open('g', os.O_CREAT, 0o4755)"))
    assert broker.run("echo > /dev/null; mkdir d; chmod g+s d").ok


@as_root
def test_root_is_told_that_it_cannot_write_another_users_workspace(zuno, broker):
    os.chown(zuno.workspace, 54321, 54321)
    zuno.workspace.chmod(0o755)
    assert not broker.run("true").notes
    assert "belongs to uid 54321" in broker.run("touch new").notes[0]


def test_a_host_fifo_is_not_writable(zuno, broker):
    if "landlock_write_list" not in broker.probe()["capabilities"]:
        pytest.skip("this kernel has no Landlock")
    os.mkfifo(zuno.home / "fifo")
    refused(broker, "exec 3<> ../fifo")


def test_hidden_paths_show_nothing(zuno, broker):
    for name in ("../.ssh/key", "../.ssh/known/hosts", "../.netrc", "../vault/token", "deep/.env"):
        zuno.write(name, "secret")
    (zuno.home / "link").symlink_to("vault")
    hidden = [zuno.home / name for name in (".ssh", ".netrc", "link", "absent")]
    broker.policy["hidden"] = [*hidden, zuno.workspace / "deep/.env"]
    assert "secret" not in broker.run("grep -Rh . ..; cat deep/.env").output
    assert broker.output("cat ../.netrc; ls -A ../.ssh") == ""
    refused(broker, "cat deep/.env", "mv deep other", "touch ../.ssh/new", "echo > ../.netrc")
    exposed = [zuno.home / ".ssh/known"]
    assert broker.output("grep -rh . ../.ssh", exposed=exposed) == "secret"


def test_a_protected_link_is_refused(zuno, broker):
    (zuno.workspace / ".git").symlink_to(zuno.config_dir)
    command = broker.run("true", protected=[zuno.workspace / ".git"])
    assert command.kind == "not_run" and "symbolic link" in command.reason


def test_closing_a_directory_does_not_shed_the_guard_inside_it(zuno, broker):
    broker.policy["hidden"] = [zuno.write("a/token", "secret")]
    assert broker.run("chmod 0 a").ok
    assert "secret" not in broker.run("chmod 700 a; cat a/token").output


def test_tmp_is_private_and_lasts_for_the_session(brokers, broker):
    assert broker.run("echo kept > /tmp/file; touch /var/tmp/file; chmod 0 /tmp").ok
    assert broker.output("cat /tmp/file; test ! -e /var/tmp/file") == "kept"
    assert (brokers.tmp / "file").exists()
    assert broker.output("ls -A /tmp", tmp=None) == ""


@pytest.mark.parametrize("parent", ["/tmp", "/var/tmp"])
def test_the_workspace_its_alias_and_the_broker_may_lie_in_a_private_place(brokers, parent):
    with tempfile.TemporaryDirectory(dir=parent) as name:
        base = Path(name).resolve()
        (base / "deep/work").mkdir(parents=True)
        (base / "link").symlink_to("deep/work")
        (base / "neighbour").touch()
        program = shutil.copy(frames.BROKER, base / "deep/work")
        broker = brokers.start(program=program)
        work = base / "deep/work"
        broker.policy |= {"workspace": work, "writable": [work], "aliases": [base / "link"]}
        for _ in range(2):
            assert broker.output(f"touch {base}/link/new; ls {base}").split() == ["deep", "link"]
        assert (work / "new").exists()
        refused(broker, "rm zuno-broker")
        assert "new" in broker.output("ls", mode=0, writable=[], tmp=None)


def test_a_link_planted_in_tmp_does_not_redirect_the_next_sandbox(zuno, broker):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        work, victim = Path(name) / "work", zuno.home / "victim"
        for directory in (work, victim):
            directory.mkdir()
        for destination in (victim, f"/oldroot{victim}"):
            broker.policy["tmp"] = zuno.data_dir / str(len(str(destination)))
            assert broker.run(["ln", "-s", destination, name]).ok
            assert broker.run("touch new", workspace=work, writable=[work]).ok
        assert (work / "new").exists() and not list(victim.iterdir())


def test_a_mount_that_arrives_during_a_command_is_not_writable(zuno, brokers):
    host = Host(zuno)
    host.prefix = ["/real-bin/unshare", "--mount", "--propagation=shared"]
    broker = brokers.start(wrapper=host.wrapper())
    if "landlock_write_list" not in broker.probe()["capabilities"]:
        pytest.skip("this kernel has no Landlock")
    late = zuno.write("../late/file", "").parent
    command = broker.start("echo ready; read; cd ../late; cat file; echo > file || touch new",
                           stdio=frames.INPUT)
    assert command.line() == "ready"
    assert broker.run(f"/real-bin/mount -t tmpfs none {late} && echo kept > {late}/file",
                      native=True).ok
    assert (command.wait().output, command.code) == ("kept\n", 1)


@pytest.mark.parametrize("change", ["replace", "move aside"])
def test_a_command_is_stopped_when_a_guard_is_lost(zuno, broker, change):
    rules = zuno.write("rules", "old")
    command = broker.start("echo ready; sleep 600", protected=[rules])
    assert command.line() == "ready"
    if change == "replace":
        zuno.write("draft", "new").rename(rules)
    else:
        rules.rename(zuno.workspace / "rules~")
    assert command.wait().kind == "stopped" and str(rules) in command.reason


@pytest.fixture
def cache(zuno, brokers):
    path = zuno.write("../cache, of:odd name/tool/old", "host").parents[1].resolve()
    brokers.policy["caches"] = [path]
    return path


def overlaid(broker, cache):
    if broker.output(["stat", "-fc%T", cache]) != "overlayfs":
        assert "will not see" in (cache.parents[1] / "broker.log").read_text()
        pytest.skip("overlays cannot be mounted here")


def test_a_cache_shows_the_hosts_content_and_keeps_writes_private(zuno, cache, brokers):
    broker = brokers.start()
    overlaid(broker, cache)
    script = "cat old; echo own > old; echo new > new"
    assert broker.output(script, directory=cache / "tool") == "host"
    assert [(path.name, path.read_text()) for path in cache.glob("*/*")] == [("old", "host")]
    broker.close()
    broker = brokers.start()
    assert broker.output("cat tool/*", directory=cache).split() == ["new", "own"]
    other = zuno.data_dir / "other"
    assert broker.output("cat tool/*", directory=cache, cache_store=other) == "host"


def test_the_user_can_delete_the_cache_store(cache, broker):
    assert broker.run("touch new; rm -f tool/old", directory=cache).ok
    broker.close()
    store = broker.policy["cache_store"]
    assert all(path.stat().st_mode & 0o700 == 0o700 for path in store.rglob("*") if path.is_dir())
    shutil.rmtree(store)


def test_running_commands_share_one_cache(cache, broker):
    waiter = broker.start("echo ready; until cat note 2>&-; do sleep 0.01; done", directory=cache)
    assert waiter.line() == "ready"
    assert broker.run("echo hello > draft; mv draft note", directory=cache, session="other").ok
    assert waiter.wait().output == "hello\n"


def test_what_the_host_adds_to_a_cache_shows(cache, broker):
    overlaid(broker, cache)
    assert not broker.run("cat later", directory=cache).ok
    (cache / "later").write_text("later")
    wait_for(lambda: broker.run("cat later", directory=cache).ok)


def test_hidden_paths_in_a_cache_stay_hidden(cache, broker):
    broker.policy["hidden"] = [cache / "tool/old"]
    assert broker.output("mv tool moved 2>&-; cat */old; touch tool/new", directory=cache) == ""


@pytest.mark.parametrize("hidden", ["tool/old", "tool"])
def test_a_secret_that_the_host_deletes_from_a_cache_does_not_reappear(cache, broker, hidden):
    """An overlay keeps a file for as long as some sandbox has a mount on it."""
    broker.policy["hidden"] = [cache / hidden]
    assert broker.start("echo ready; read", stdio=frames.INPUT).line() == "ready"
    (cache / "tool").rename(cache.parent / "away")
    assert broker.output("cat tool/old 2>&-; touch new", directory=cache) == ""
    assert broker.run("true", caches=[]).ok
    assert broker.run("true", writable=[cache]).ok and not list(cache.iterdir())


def test_a_workspace_inside_a_cache_is_the_hosts_own(cache, broker):
    work = cache / "deep/work"
    work.mkdir(parents=True)
    assert broker.run("touch new ../beside", workspace=work, writable=[work]).ok
    assert [path.name for path in (cache / "deep").rglob("*")] == ["work", "new"]


def test_without_overlays_a_cache_is_private_and_starts_empty(cache, brokers):
    broker = brokers.start(wrapper=without("setns"))
    assert broker.output("ls; touch new", directory=cache) == ""
    assert broker.output("ls", directory=cache) == "new"
    assert not (cache / "new").exists()


def test_a_link_that_cannot_be_held_stops_the_command(zuno, brokers):
    link = zuno.workspace / "link"
    link.symlink_to("anywhere")
    command = brokers.start(wrapper=without("setns")).run("rm link", links=[link])
    assert command.kind == "not_run" and "cannot be protected" in command.reason
    assert link.is_symlink()
