"""What a command plants for Git to run is set aside while the command is still running."""

import ctypes
import os
import subprocess

import pytest
from harness import sleeper, wait_for
from test_git_guard import FILE_URLS, add_hook, add_submodule, git, setting

SOON = 10
IN_OPEN = 0x20
HOOK = "printf '#!/bin/sh\\n' > {0}; chmod +x {0}"


@pytest.fixture
def repo(zuno):
    zuno.make_repository()
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    zuno.git("init", "-q", "nested")
    return zuno


def plant_in_background(zuno, script):
    """The command never ends, so only a check while it runs can find anything."""
    zuno.write("plant.sh", f"set -e\n{script}\ntouch planted\n{sleeper()[0]}\n")
    session = zuno.session()
    session.shell("bash plant.sh", background=True)
    wait_for((zuno.workspace / "planted").exists, SOON)
    return session


@pytest.mark.parametrize(
    "place, script",
    [
        ("nested", "git -C nested config core.pager planted"),
        ("nested", "sleep 0.1; printf '[core]\\npager = planted\\n' >> nested/.git/config"),
        ("nested", "git -C nested config core.pager planted; touch nested/.git/config.lock"),
        ("a/b", "sleep 0.1; mkdir -p a/b; cd a/b; git init -q; git config core.pager x; cd ../.."),
        ("bare", "git init -q --bare bare; git -C bare config core.pager planted"),
        (".", "git config -f local.gitconfig core.pager planted"),
    ],
)
def test_a_background_command_plants_no_setting(repo, place, script):
    repo.git("config", "include.path", "../local.gitconfig")
    events = repo.api().events()
    plant_in_background(repo, script)
    wait_for(lambda: setting(repo, "core.pager", repo.workspace / place) is None, SOON)
    assert "set aside" in str(events.until("warning")[-1])
    events.close()


@pytest.mark.parametrize("hook", ["nested/.git/hooks/pre-commit", "tools/hooks/pre-commit"])
def test_a_background_command_plants_no_hook(repo, hook):
    repo.git("config", "core.hooksPath", "tools/hooks")
    plant_in_background(repo, f"mkdir -p $(dirname {hook}); " + HOOK.format(hook))
    wait_for(lambda: not (repo.workspace / hook).exists(), SOON)
    assert list(repo.workspace.rglob("*.set-aside-*"))


def test_an_authorized_command_plants_nothing_while_it_runs(repo):
    gone = "while git config core.fsmonitor; do sleep 0.01; done"
    add_hook(repo, ".git/hooks/post-commit", f"git config core.fsmonitor false; {gone}")
    done = repo.run("exec", "--timeout", "10000", "--", "git", "commit", "-qm.", "--allow-empty")
    assert done.returncode == 0 and "core.fsmonitor" in done.stderr


def test_harmless_settings_written_among_planted_ones_all_stay(repo):
    done = repo.sh(
        "set -e; cd nested; for n in {1..100}; do\n"
        "git config alias.a$n planted; git config branch.b$n.remote origin; done"
    )
    assert done.returncode == 0, done.stderr
    keys = repo.git("config", "--local", "--name-only", "-l", cwd=repo.workspace / "nested").split()
    assert [key for key in keys if "core." not in key] == [
        f"branch.b{n}.remote" for n in range(1, 101)
    ]
    (kept,) = repo.workspace.glob("nested/.git/config.set-aside-*")
    aliases = repo.git("config", "-f", str(kept), "--name-only", "--get-regexp", "alias").split()
    assert len(set(aliases)) == 100


MAP = """import mmap
file = open("nested/.git/config", "r+b")
view = mmap.mmap(file.fileno(), 0)
at = view.find(b"#ager")
view[at:at + 1] = b"p"
"""


@pytest.mark.parametrize("script", [
    "sed -i s/#ager/pager/ nested/.git/config",
    "ln nested/.git/config link; echo pager = x >> link; rm link",
    "mv nested old; git init -q nested; echo pager = x >> nested/.git/config",
    "exec /usr/bin/python3 map.py",
])
def test_a_repository_that_was_unchanged_so_far_is_still_checked(repo, script):
    with open(repo.workspace / "nested/.git/config", "a") as config:
        config.write("#ager = x\n")
    repo.write("map.py", MAP)
    assert repo.sh("true").returncode == 0
    assert "set aside" in repo.sh(script).stderr
    assert setting(repo, "core.pager", repo.workspace / "nested") is None


def test_a_write_through_a_mapping_is_found_while_the_file_stays_open(repo):
    with open(repo.workspace / "nested/.git/config", "a") as config:
        config.write("#ager = x\n")
    repo.write("map.py", MAP + "open('planted', 'w')\nimport time\ntime.sleep(600)\n")
    plant_in_background(repo, "/usr/bin/python3 map.py")
    wait_for(lambda: setting(repo, "core.pager", repo.workspace / "nested") is None, SOON)


def test_what_the_user_sets_between_commands_stays(repo):
    assert repo.sh("true").returncode == 0
    repo.git("config", "core.pager", "mine", cwd=repo.workspace / "nested")
    add_hook(repo, "nested/.git/hooks/pre-commit", "true")
    assert repo.sh("git -C nested status -s; git -C nested config user.name A").stderr == ""
    assert not list(repo.workspace.rglob("*.set-aside-*"))


def test_a_repository_that_nothing_touches_is_not_read_again(repo):
    kind = subprocess.check_output(["stat", "-fc%T", repo.workspace], text=True).strip()
    if kind not in ("ext2/ext3", "xfs", "btrfs", "tmpfs", "overlayfs"):
        pytest.skip("other file systems are read every time")
    repo.git("init", "-q", "busy")
    assert repo.sh("true").returncode == 0
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as opens:
        config = repo.workspace / "nested/.git/config"
        assert libc.inotify_add_watch(opens.fileno(), bytes(config), IN_OPEN) > 0
        assert "set aside" in repo.sh("git -C busy config core.pager x").stderr
        assert opens.read(4096) is None
        config.read_text()
        assert opens.read(4096)


def test_gits_own_work_is_left_alone(repo):
    add_submodule(repo)
    done = repo.sh(
        f"set -e; for n in {{1..6}}; do git {' '.join(FILE_URLS)} clone -q --recursive $PWD copy\n"
        "git -C copy worktree add -q ../second; git -C copy commit -qm Next --allow-empty\n"
        "git -C copy rebase -qx 'sleep 0.02' -x 'touch ran' HEAD~; rm copy/ran\n"
        "rm -rf copy second; done 2>&1"
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert git(repo, "clone", "-q", ".", "copy").stderr == ""


def test_watches_of_nested_workspaces_raise_no_false_alarm(zuno):
    (inner := zuno.workspace / "inner").mkdir()
    plant = "mkdir -p .git/hooks; for n in $(seq 80); do echo true > .git/hooks/h$n; done"
    children = []
    for workspace, script in ((zuno.workspace, "true"), (inner, f"git init -q p; cd p; {plant}")):
        children.append(zuno.start("exec", "--", "bash", "-c", 'eval "$S"; echo ready; read',
                                   env={"S": script}, cwd=workspace, stdin=subprocess.PIPE))
        assert children[-1].stdout.readline() == "ready\n"
    for child in children:
        print(file=child.stdin, flush=True)
    told = "".join(child.communicate()[1] for child in children)
    assert "set aside" in told and "NOT" not in told
    assert not list(inner.glob("p/.git/hooks/h*"))
