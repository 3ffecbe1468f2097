"""What a confined command finds around it: variables, /tmp, caches and its home."""

import os
import resource
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest
from harness import wait_for

SECRET = "s3cret-value"


@pytest.fixture
def in_tmp(zuno):
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        yield Path(directory)
        zuno.run("daemon", "stop")  # It may be preparing the next sandbox in there.


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_secret_variables_are_dropped_unless_passed(zuno, backend):
    options = {"baseURL": "http://127.0.0.1:1/v1", "apiKey": "{env:PLAIN_NAME}"}
    zuno.configure(
        sandbox={"backend": backend, "passEnv": ["NPM_*"]},
        provider={"local": {"transport": "openai-compatible", "options": options}},
    )
    secrets = {"GH_TOKEN": SECRET, "PLAIN_NAME": SECRET, "DB": f"postgres://me:{SECRET}@db/app"}
    done = zuno.sh("env", env=secrets | {"NPM_TOKEN": "passed", "CFLAGS": "-O2"})
    assert {"NPM_TOKEN=passed", "CFLAGS=-O2"} <= set(done.stdout.splitlines())
    assert SECRET not in done.stdout


def test_an_unusable_tmpdir_is_replaced(zuno, in_tmp):
    for place in (in_tmp, zuno.runtime):
        assert zuno.sh("mktemp", env={"TMPDIR": str(place)}).stdout.startswith("/tmp/tmp.")
    own = zuno.sh("mktemp", env={"TMPDIR": str(zuno.workspace)})
    assert own.stdout.startswith(str(zuno.workspace))


def test_an_archive_of_another_users_files_unpacks(zuno):
    entry = tarfile.TarInfo("file")
    entry.uid = entry.gid = 12345
    with tarfile.open(zuno.workspace / "a.tar", "w") as archive:
        archive.addfile(entry)
    assert zuno.sh("tar xf a.tar && tar cf b.tar file").returncode == 0


def test_the_shell_that_started_the_daemon_does_not_limit_later_commands(zuno):
    def cramp():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        for kind, soft in (resource.RLIMIT_NOFILE, 200), (resource.RLIMIT_STACK, 1 << 20):
            resource.setrlimit(kind, (soft, resource.getrlimit(kind)[1]))

    assert zuno.sh("true", preexec_fn=cramp).returncode == 0
    shown = zuno.session().shell("nproc; ulimit -n; ulimit -s")["output"]
    cores, descriptors, stack = map(int, shown.split())
    assert cores >= len(os.sched_getaffinity(0)) and (descriptors, stack) == (1024, 8192)


def test_an_unattended_command_opens_no_editor(zuno):
    result = zuno.session().shell("printenv GIT_EDITOR PAGER")
    assert result["output"].split() == ["true", "cat"]


def test_tmp_lasts_for_the_session_and_is_its_own(zuno, in_tmp):
    first, second = zuno.session(), zuno.session()
    first.shell(f"mkdir {in_tmp} && echo kept > {in_tmp}/note")
    assert "kept" in first.shell(f"cat {in_tmp}/note")["output"]
    assert "kept" in first.tool("read", filePath=f"{in_tmp}/note")["output"]
    assert second.shell(f"cat {in_tmp}/note")["exit"] == 1
    assert not (in_tmp / "note").exists()


def test_caches_show_the_hosts_content_and_keep_writes_private(zuno):
    downloaded = zuno.write(zuno.home / ".cache/pip/wheel", "host\n")
    other = zuno.write(zuno.home / "other/file", "").parent
    assert zuno.sh("cat ~/.cache/pip/wheel; echo own > ~/.cache/new").stdout == "host\n"
    assert zuno.sh("cat ~/.cache/new").stdout == "own\n"
    assert zuno.sh("cat ~/.cache/new", cwd=other).returncode == 1
    zuno.sh("echo poisoned > ~/.cache/pip/wheel")
    assert downloaded.read_text() == "host\n" and not (zuno.home / ".cache/new").exists()


def test_a_cache_that_the_host_lacks_still_works(zuno):
    assert zuno.sh('mkdir -p "$(npm config get cache)/x"').returncode == 0
    script = 'set -- $MAVEN_OPTS; mkdir -p "${1#-Duser.home=}/.m2" && echo $2'
    assert zuno.sh(script, env={"MAVEN_OPTS": "-Xmx1g"}).stdout == "-Xmx1g\n"
    assert not (zuno.home / ".npm").exists() and not (zuno.home / ".m2").exists()
    deep = {"XDG_CACHE_HOME": str(zuno.root / "not/yet")}
    assert zuno.sh("mkdir -p $XDG_CACHE_HOME/tool", env=deep).returncode == 0


def test_caches_go_after_a_month_without_use(zuno):
    other = zuno.write(zuno.home / "other/file", "").parent
    for workspace in (zuno.workspace, other):
        zuno.sh("echo kept > ~/.cache/file", cwd=workspace)
    stores = zuno.data_dir / "caches"
    for store in stores.iterdir():
        os.utime(store, (0, 0))
    zuno.sh("true")
    zuno.run("daemon", "stop")
    assert zuno.sh("cat ~/.cache/file").stdout == "kept\n"
    wait_for(lambda: len(list(stores.iterdir())) == 1)


@pytest.mark.parametrize("place", ["home", "root"])
def test_home_is_no_writable_workspace_unless_named(zuno, place):
    directory = getattr(zuno, place)
    done = zuno.sh("touch made", cwd=directory)
    assert done.returncode == 125 and "sandbox.writableRoots" in done.stderr
    session = zuno.session(location={"directory": str(directory)})
    assert session.tool("write", filePath=str(directory / "made"), content="")["status"] == "denied"
    assert zuno.sh("ls", "--sandbox", "read-only", cwd=directory).returncode == 0
    assert not (directory / "made").exists()

    zuno.configure(sandbox={"writableRoots": [str(directory)]})
    zuno.sh("touch made ~/.config/zuno/made", cwd=directory)
    assert (directory / "made").exists() and not (zuno.config_dir / "made").exists()


def test_a_workspace_keeps_the_spelling_of_a_link_under_tmp(zuno, in_tmp):
    link = in_tmp / "link"
    link.symlink_to(zuno.workspace)
    done = zuno.sh(f"pwd; touch {link}/made", cwd=link, env={"PWD": str(link)})
    assert done.stdout == f"{link}\n" and (zuno.workspace / "made").exists()


def test_a_home_that_is_a_link_under_tmp_is_found(zuno, in_tmp):
    home = in_tmp / "home"
    home.symlink_to(zuno.home)
    zuno.write("../note", "found")
    zuno.write("../.ssh/key", SECRET)
    env = {"HOME": str(home), "PWD": str(home / "project")}
    done = zuno.sh("cat ~/note ~/.ssh/key; touch ~/.cache/own ~/project/made", env=env)
    assert (done.returncode, done.stdout) == (0, "found") and (zuno.workspace / "made").exists()


def test_a_repository_in_a_private_place_is_seen_from_its_subdirectory(zuno, in_tmp):
    zuno.write("src/file", "")
    zuno.make_repository()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        for place in (in_tmp, Path(in_memory), zuno.home / "go/src"):
            shutil.copytree(zuno.workspace, place / "copy")
            done = zuno.sh("git status --short; git log --format=%s", cwd=place / "copy/src")
            assert done.stdout == "Start\n", place
