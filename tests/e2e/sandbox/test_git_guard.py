"""Git's metadata is written only with authorization, and gains nothing that Git would run."""

import os
import select
import signal
import subprocess

import pytest
from harness import PATIENCE, sleeper, wait_for

FILE_URLS = ("-c", "protocol.file.allow=always")


@pytest.fixture
def repo(zuno):
    zuno.make_repository()
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    return zuno


def git(zuno, *args, **options):
    done = zuno.run("exec", "--", "git", *args, **options)
    assert done.returncode == 0, done.stderr
    return done


def setting(zuno, key, cwd=None):
    try:
        return zuno.git("config", "--get-all", key, cwd=cwd)
    except subprocess.CalledProcessError:
        return None


def add_hook(zuno, path, script=""):
    zuno.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def commit_running(zuno, script, store=".git", cwd=None):
    """An authorized command runs the user's hook, and through it any code of the project's."""
    add_hook(zuno, f"{store}/hooks/post-commit", script)
    return git(zuno, "commit", "-qm", "Next", "--allow-empty", cwd=cwd or zuno.workspace)


def kill(pid):
    gone = os.pidfd_open(pid)
    os.kill(pid, signal.SIGKILL)
    select.select([gone], [], [], PATIENCE)
    os.close(gone)


def add_submodule(zuno):
    zuno.git("clone", "-q", ".", "../library")
    zuno.git(*FILE_URLS, "submodule", "-q", "add", "../library", "libs/one")
    zuno.git("commit", "-qm", "Add a submodule")
    return zuno.workspace / "libs/one"


def test_everyday_commands_work_and_report_nothing(repo):
    repo.git("clone", "-q", "--bare", ".", "remote.git")
    repo.write("README", "changed\n")
    for line in (
        "stash -q",
        "stash pop -q",
        "commit -qam Change",
        "remote add origin remote.git",
        "push -qu origin main",
        "switch -qc topic --track origin/main",
        "branch -m renamed",
        "worktree add -q trees/second",
        "gc -q",
    ):
        assert "set aside" not in git(repo, *line.split()).stderr
    assert setting(repo, "branch.renamed.merge") == "refs/heads/main"
    assert repo.git("log", "-1", "--format=%s", cwd=repo.workspace / "trees/second") == "Change"


def test_a_linked_worktree_commits_only_with_authorization(repo):
    linked = repo.home / "linked"
    repo.git("worktree", "add", "-q", str(linked))
    assert repo.sh("git commit -qm Hidden --allow-empty", cwd=linked).returncode != 0
    assert repo.sh("echo > .git", cwd=linked).returncode != 0
    commit_running(repo, "git config core.pager planted", cwd=linked)
    assert repo.git("log", "--format=%s", "linked").split() == ["Next", "Start"]
    assert setting(repo, "core.pager") is None


def test_a_submodule_commits_only_with_authorization(repo):
    module = add_submodule(repo)
    assert repo.sh("echo > libs/one/.git").returncode != 0
    assert repo.sh("git branch hidden", cwd=module).returncode != 0
    commit_running(repo, "git config core.pager planted", ".git/modules/libs/one", module)
    git(repo, "-C", "libs/one", "commit", "-qm", "Outer", "--allow-empty")
    assert repo.git("log", "--format=%s", cwd=module).split() == ["Outer", "Next", "Start"]
    assert setting(repo, "core.pager", module) is None


def test_a_submodule_can_be_checked_out(repo):
    zuno, module = repo, add_submodule(repo)
    zuno.git("clone", "-q", ".", "../fresh")
    zuno.git("config", "submodule.libs/one.url", str(module), cwd=zuno.home / "fresh")
    done = git(zuno, *FILE_URLS, "submodule", "update", "--init", cwd=zuno.home / "fresh")
    assert "set aside" not in done.stderr
    assert zuno.git("log", "--format=%s", cwd=zuno.home / "fresh/libs/one") == "Start"


def test_init_and_clone_work(repo):
    empty = repo.write(repo.home / "empty/file", "").parent
    git(repo, "clone", "-q", ".", "vendor/copy")
    git(repo, "init", "-q", cwd=empty)
    git(repo, "commit", "-qm", "First", "--allow-empty", cwd=empty)
    assert repo.git("log", "--format=%s", cwd=empty) == "First"
    assert setting(repo, "remote.origin.url", repo.workspace / "vendor/copy")
    assert repo.sh("rm -rf vendor").returncode == 0


def test_hooks_stay_read_only(repo):
    commit_running(repo, "touch ran; echo > .git/hooks/pre-push; mv .git/hooks .git/old; true")
    assert (repo.workspace / "ran").exists() and not (repo.workspace / ".git/old").exists()
    assert not (repo.workspace / ".git/hooks/pre-push").exists()


def test_a_planted_setting_is_set_aside_and_the_rest_kept(repo):
    repo.git("config", "alias.mine", "!echo mine")
    repo.git("config", "core.pager", "less")
    done = commit_running(
        repo,
        "git config core.fsmonitor planted; git config core.pager planted\n"
        "git config branch.main.remote origin",
    )
    assert "core.fsmonitor" in done.stderr and "set aside" in done.stderr
    keys = ("core.fsmonitor", "core.pager", "alias.mine", "branch.main.remote")
    assert [setting(repo, key) for key in keys] == [None, "less", "!echo mine", "origin"]
    (kept,) = repo.workspace.glob(".git/config.set-aside-*")
    assert "fsmonitor" in kept.read_text()


@pytest.mark.parametrize(
    "script",
    [
        "cp -r .git other; git config -f other/config core.pager planted\n"
        "echo ../other > .git/commondir",
        "git config extensions.worktreeConfig true; git config --worktree core.pager planted",
        "git config -f more core.pager planted; git config include.path ../more",
        "git config -f more core.pager planted; ln -sf ../more .git/config",
        "printf '[core]pager=planted\\n[' >> .git/config",
        "git config core.pager planted; chmod a-w .git/config .git",
    ],
)
def test_no_route_to_a_setting_survives(repo, script):
    assert "set aside" in commit_running(repo, script).stderr
    assert setting(repo, "core.pager") is None
    assert repo.git("log", "--format=%s").split() == ["Next", "Start"]


def test_steps_added_to_a_stopped_rebase_are_set_aside(repo):
    todo = ".git/rebase-merge/git-rebase-todo"
    commit_running(repo, f"mkdir .git/rebase-merge; printf 'noop\\nexec planted\\n' > {todo}")
    assert (repo.workspace / todo).read_text() == "noop\n"


def test_hooks_and_includes_in_the_tree_are_protected(repo):
    names = ["tools/hooks/pre-commit", "shared.gitconfig", "scripts/check"]
    for name in names:
        repo.write(name, "# mine\n")
    repo.git("config", "core.hooksPath", "tools/hooks")
    repo.git("config", "includeIf.onbranch:later.path", "../shared.gitconfig")
    (repo.workspace / "tools/hooks/pre-push").symlink_to("../../scripts/check")
    repo.sh(f"for name in {' '.join(names)}; do echo > $name; done; mv tools moved; touch tools/ok")
    assert [(repo.workspace / name).read_text() for name in names] == ["# mine\n"] * 3
    assert (repo.workspace / "tools/ok").exists()


def test_a_missing_or_linked_source_cannot_be_supplied(repo):
    repo.write("real/keep", "")
    (repo.workspace / "hooks").symlink_to("real")
    repo.git("config", "core.hooksPath", "hooks")
    repo.git("config", "include.path", "../local.gitconfig")
    done = repo.sh("git config -f local.gitconfig core.pager planted; rm hooks; mkdir hooks")
    assert done.stderr.count("set aside") == 2
    assert setting(repo, "core.pager") is None
    assert str((repo.workspace / "hooks").readlink()) == "real"


@pytest.mark.parametrize("place", [".", "a/b/c"])
@pytest.mark.parametrize("init", ["git init -q", "git init -q --separate-git-dir=store"])
def test_a_new_repository_gets_no_hooks_or_settings(zuno, place, init):
    done = zuno.sh(
        f"mkdir -p {place}; cd {place}; {init}; git config core.pager planted\n"
        'git config user.name Kept; touch "$(git rev-parse --git-path hooks)/pre-commit"'
    )
    directory = zuno.workspace / place
    assert done.returncode == 0 and done.stderr.count("set aside") == 2
    assert setting(zuno, "core.pager", directory) is None
    assert zuno.git("config", "--local", "user.name", cwd=directory) == "Kept"
    assert not list(directory.rglob("pre-commit"))


@pytest.mark.parametrize("place", [".", "fixture"])
def test_a_directory_made_to_look_like_a_repository_gets_no_settings(zuno, place):
    zuno.sh(f"mkdir -p {place}; cd {place}; echo 'ref: refs/heads/main' > HEAD")
    zuno.sh(f"git config -f {place}/config core.pager planted")
    assert "set aside" in zuno.sh(f"mkdir {place}/objects {place}/refs").stderr
    assert zuno.git("rev-parse", "--git-dir", cwd=zuno.workspace / place) == "."
    assert setting(zuno, "core.pager", zuno.workspace / place) is None


def test_a_removed_configuration_is_put_back(repo):
    repo.git("config", "core.pager", "less")
    assert "put back" in commit_running(repo, "rm .git/config").stderr
    assert setting(repo, "core.pager") == "less"


def test_a_command_that_starts_meanwhile_does_not_adopt_what_was_planted(repo):
    session = repo.session()
    repo.git("init", "-q", "nested")
    wait = "until [ -e {} ]; do sleep 0.01; done"
    # A setting that is only removed stays so until the command ends.
    repo.git("config", "core.pager", "less", cwd=repo.workspace / "nested")
    script = "git -C nested config --unset core.pager; " + wait.format("second")
    repo.write("first.sh", script)
    first = session.begin("shell", command="sh first.sh")
    wait_for(lambda: not setting(repo, "core.pager", repo.workspace / "nested"))
    repo.write("second.sh", "touch second; " + wait.format("done"))
    second = repo.session().begin("shell", command="sh second.sh")
    assert "set aside" in first()["output"]
    repo.write("done", "")
    second()
    assert setting(repo, "core.pager", repo.workspace / "nested") == "less"


def test_a_repository_among_many_new_directories_is_found(zuno):
    zuno.sh("mkdir -p {1..30}/{1..30}; cd 30/30; git init -q; git config core.pager planted")
    assert setting(zuno, "core.pager", zuno.workspace / "30/30") is None


def test_a_pointer_to_another_repository_is_set_aside(repo):
    elsewhere = repo.write(repo.home / "elsewhere/file", "").parent
    done = repo.sh(f"echo 'gitdir: {repo.workspace}/.git' > .git", cwd=elsewhere)
    assert "set aside" in done.stderr and not (elsewhere / ".git").exists()


def test_the_users_nested_repository_keeps_what_it_had(repo):
    repo.sh("true")
    repo.git("init", "-q", "nested")
    repo.git("config", "core.pager", "less", cwd=repo.workspace / "nested")
    add_hook(repo, "nested/.git/hooks/pre-commit")
    assert repo.sh("mkdir deeper; mv nested deeper/moved").stderr == ""
    repo.sh("cd deeper/moved; git config core.pager planted; touch .git/hooks/pre-push")
    moved = repo.workspace / "deeper/moved"
    assert setting(repo, "core.pager", moved) == "less"
    assert [hook.name for hook in moved.glob(".git/hooks/pre-*") if not hook.suffix] == [
        "pre-commit"
    ]


def test_what_was_planted_before_a_crash_is_set_aside_at_the_next_start(repo):
    session = repo.session()
    pid = repo.api().get("/api/daemon")["pid"]
    script = "touch began; until [ -e go ]; do sleep 0.01; done; git config core.pager planted"
    add_hook(repo, ".git/hooks/post-commit", f"{script}; {sleeper()[0]}")
    repo.start("exec", "-s", session.id, "--", "git", "commit", "-qm", "Next", "--allow-empty")
    wait_for((repo.workspace / "began").exists)
    os.kill(pid, signal.SIGSTOP)
    try:
        repo.write("go", "")
        wait_for(lambda: setting(repo, "core.pager"))
    finally:
        kill(pid)
    repo.api()
    assert setting(repo, "core.pager") is None
    assert "core.pager" in repo.log()


def test_protected_metadata_stays_closed_to_git(repo):
    repo.configure(sandbox={"protectedPaths": [".git"]})
    assert repo.run("exec", "--", "git", "branch", "new").returncode != 0
    assert repo.git("branch", "--list", "new") == ""
