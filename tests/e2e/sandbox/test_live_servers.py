"""The data of a server that runs on the host is read-only."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from checkpoints import shell, turn
from harness import done, wait_for

HOLD_LOCK = "import fcntl; f = open('LOCK', 'w'); fcntl.lockf(f, fcntl.LOCK_EX); print(); input()"


@contextlib.contextmanager
def server(lock, cwd=None, argv=("cat",)):
    """A plain process that plays the server."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                          cwd=cwd or lock.parent) as process:
        process.stdin.write(b"ready\n")
        process.stdout.readline()
        lock.write_text(f"{process.pid}\n")
        yield process


def writes(zuno, directory):
    return zuno.sh(f"touch {directory}/new").returncode == 0


@pytest.mark.parametrize("name", ["postmaster.pid", "mongod.lock", "redis_6379.pid", "box.pid"])
def test_a_live_servers_directory_is_closed_until_it_stops(zuno, name):
    zuno.write(".gitignore", "var\n")
    data = zuno.write("var/db/data/ibdata1", "rows").parent
    session = zuno.session()
    done(session.shell("touch var/db/data/before"))
    with server(data / name, cwd="/" if "redis" in name else None) as process:
        told = session.shell("echo > var/db/data/ibdata1")["output"]
        assert f"cat (pid {process.pid})" in told and "stop that server" in told
        refused = session.tool("write", filePath="var/db/data/new", content="")
        assert refused["status"] == "denied" and f"pid {process.pid}" in refused["output"]
        for script in ("mv var other", "cd var/db/data; touch ibdata1"):
            assert f"pid {process.pid}" in zuno.sh(script).stderr
        zuno.sh(f"mv var/db var/moved; mv var other; rm -f var/db/data/{name}")
        assert (data / name).exists() and (data / "ibdata1").read_text() == "rows"
        assert writes(zuno, "var/db")
    assert writes(zuno, data)


def test_closing_a_parent_does_not_free_the_lock(zuno):
    with server(zuno.workspace / "var/data/postmaster.pid"):
        zuno.sh("chmod 0 var")
        assert zuno.sh("chmod 700 var; touch var/data/new").returncode != 0


def test_another_writable_root_and_a_lock_of_the_kernels(zuno):
    root = zuno.write(zuno.home / "state/level/000.log", "").parents[1]
    zuno.configure(sandbox={"writableRoots": [str(root)]})
    with subprocess.Popen([sys.executable, "-uc", HOLD_LOCK], cwd=root / "level",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert not writes(zuno, root / "level") and writes(zuno, root)
        process.communicate(b"\n")
    assert writes(zuno, root / "level")


def test_servers_are_found_in_a_tree_too_large_to_watch(zuno):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        root = Path(name)
        for number in range(4200):
            (root / f"node_modules/{number}").mkdir(parents=True)
        watched = zuno.write(root / "var/db/data/rows", "").parent
        beyond = zuno.write(root / "node_modules/1/a/b/rows", "").parent
        zuno.configure(sandbox={"writableRoots": [name]})
        assert writes(zuno, beyond)
        # Only a process without capabilities shows the daemon where it works.
        argv = ["setpriv", "--bounding-set=-all", "cat"] if os.getuid() == 0 else ["cat"]
        with server(watched / "redis.pid", cwd="/"), server(beyond / "postmaster.pid", argv=argv):
            assert not writes(zuno, watched)
            assert not writes(zuno, beyond)


def test_a_server_in_a_container_counts(zuno):
    data = zuno.write("data/PG_VERSION", "15").parent
    argv = ["bwrap", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/", "sh", "-c",
            "echo $$ > postmaster.pid; echo; exec cat"]
    with subprocess.Popen(argv, cwd=data, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert not writes(zuno, data)


def test_a_reused_pid_a_copy_and_nonsense_lock_nothing(zuno):
    with server(zuno.workspace / "live/postmaster.pid") as process:
        zuno.write("copy/postmaster.pid", f"{process.pid}\n{zuno.workspace}/live\n")
        os.utime(zuno.write("reused/redis.pid", f"{process.pid}\n"), (1e9, 1e9))
        zuno.write("recorded/mysqld.pid", f"{process.pid}\n/data\n1000000000\n")
        zuno.write("sources/app.pid", f"{process.pid}\n")
        zuno.write("first/mongod.lock", "1\n")
        zuno.write("words/postmaster.pid", "none")
        os.mkfifo(zuno.workspace / "words/redis.pid")
        script = "touch {copy,reused,recorded,sources,first,words}/new && ! touch live/new"
        assert zuno.sh(script).returncode == 0


def test_a_lock_in_the_root_closes_the_root_only_if_that_is_the_database(zuno):
    with server(zuno.workspace / "postmaster.pid"):
        assert zuno.sh("touch new && ! rm postmaster.pid").returncode == 0
        zuno.write("PG_VERSION", "15")
        assert not writes(zuno, ".")


def test_a_commands_own_server_locks_nothing(zuno):
    lock = zuno.write("data/PG_VERSION", "15").with_name("postmaster.pid")
    script = "cd data; echo $$ > postmaster.pid; exec cat"
    child = zuno.start("exec", "--", "bash", "-c", 'eval "$S"', env={"S": script},
                       stdin=subprocess.PIPE)
    wait_for(lambda: lock.exists() and lock.read_text())
    time.sleep(0.05)
    assert writes(zuno, "data")
    child.communicate("")
    assert zuno.sh("rm -r data").returncode == 0


def test_undo_leaves_the_directory_alone(zuno, model):
    rows = zuno.write("data/rows", "old")
    session = zuno.session()
    turn(session, model, shell("echo new | tee data/rows > notes"))
    with server(rows.with_name("postmaster.pid")):
        session.post("/undo")
    assert rows.read_text() == "new\n" and not (zuno.workspace / "notes").exists()
