"""A Git command that rewrites the working tree does all of it, does none, or is called failed."""

import os
import shlex

import pytest
from harness import done, failed
from model import call

RULES = {"git_metadata": "allow"}


def commit(zuno, message, files, cwd=None):
    for name, text in files.items():
        zuno.write((cwd or zuno.workspace) / name, text)
    zuno.git("add", "-A", cwd=cwd)
    zuno.git("commit", "-qm", message, cwd=cwd)


@pytest.fixture(params=["lib/shared.c", ".agents/notes.md"])
def repo(zuno, request):
    """`wide` differs from `main` in a file that commands cannot write, and `narrow` does not."""
    zuno.make_repository()
    zuno.configure(permission={"mode": "allow_all"})
    zuno.closed = request.param
    commit(zuno, "Base", {"app/main.c": "base\n", zuno.closed: "base\n"})
    for branch, names in {"wide": ["app/main.c", zuno.closed], "narrow": ["app/main.c"]}.items():
        zuno.git("switch", "-qc", branch, "main")
        commit(zuno, branch, dict.fromkeys(names, branch))
    zuno.git("switch", "-q", "main")
    zuno.start_in = zuno.workspace / ("app" if request.param.startswith("lib") else "")
    return zuno


def session_of(zuno):
    return zuno.session(location={"directory": str(zuno.start_in)})


def state(zuno):
    return zuno.git("status", "--porcelain=v2", "--branch") + zuno.git("for-each-ref")


def assert_refused(zuno, lines, name=None):
    session, before = session_of(zuno), state(zuno)
    for line in lines:
        result = session.shell(line, expectedGitHead=zuno.git("rev-parse", "HEAD"))
        assert result["status"] == "denied", (line, result)
        assert (name or zuno.closed) in result["output"] and "outside Zuno" in result["output"]
    assert state(zuno) == before


def test_what_cannot_be_completed_is_refused_before_it_starts(repo):
    patch = repo.write(repo.home / "wide.patch", repo.git("format-patch", "--stdout", "-1", "wide"))
    repo.git("update-ref", "refs/remotes/origin/theirs", "wide")
    repo.git("config", "alias.co", "checkout")
    later = repo.git("commit-tree", "-pwide", "-mLater", "wide^{tree}")
    lines = (
        "checkout wide; switch wide; checkout -b new wide; switch -c new wide; checkout theirs;"
        "checkout -f wide; switch --detach wide; co wide; merge wide; pull . wide; rebase wide;"
        "rebase main wide; reset --hard wide; reset --keep wide; reset --merge wide;"
        "cherry-pick wide; cherry-pick main..wide; revert HEAD; restore -s wide :/;"
        f"checkout wide -- :/; rm -r :/; am {patch}; read-tree -mu wide; switch --orphan new;"
        f"bisect start {later} main; mv {repo.workspace}/{repo.closed} moved;"
        "stash && git checkout wide; checkout narrow && git merge wide; fetch && git merge wide"
    )
    assert_refused(repo, [f"git {line.strip()}" for line in lines.split(";")])


def test_exec_and_debug_permissions_refuse_alike(repo):
    ran = repo.run("exec", "--", "git", "checkout", "wide", cwd=repo.start_in)
    query = ["--permission", "shell", "--resource", "git checkout wide"]
    decision = repo.json("debug", "permissions", *query, cwd=repo.start_in)["decision"]
    assert ran.returncode != 0 and repo.git("branch", "--show-current") == "main"
    assert decision["effectiveAction"] == "deny" and decision["reason"] in ran.stderr


def test_the_users_changes_to_such_files_are_not_half_stashed_or_cleaned(repo):
    repo.write(repo.closed, "edited\n")
    assert_refused(repo, ["git stash", "git reset --hard", "git checkout :/", "git restore :/"])
    repo.git("stash", "-q")
    assert_refused(repo, ["git stash pop", "git stash apply 0", "git stash branch new"])
    repo.write(repo.closed + ".new", "")
    assert_refused(repo, ["git stash -u", "git clean -fd :/"], repo.closed + ".new")


def test_what_touches_only_writable_files_just_runs(repo):
    repo.write(repo.closed, "the user's own edit\n")
    session = session_of(repo)
    for line in (
        "git checkout narrow",
        "git checkout - && git cherry-pick narrow",
        "git revert --no-edit HEAD",
        "git reset --keep HEAD~2 && git merge narrow",
        "git switch -c other",
        f"echo more >> {repo.workspace}/app/main.c && git stash -- :/app && git stash pop",
        "git restore :/app",
        'git checkout "$(echo main)"',
        "git rm :/app/main.c",
    ):
        result = session.shell(line)
        assert (result["status"], result["exit"]) == ("completed", 0), (line, result)


def test_a_file_that_was_only_touched_stops_a_reset_until_the_index_is_refreshed(repo):
    os.utime(repo.workspace / repo.closed, (1, 1))
    session = session_of(repo)
    refused = session.shell("git reset --hard narrow")
    assert refused["status"] == "denied" and "git update-index --refresh" in refused["output"]
    assert session.shell("git update-index --refresh")["exit"] == 0
    assert session.shell("git reset --hard narrow")["exit"] == 0


def test_a_protected_name_that_does_not_exist_yet_is_no_obstacle(zuno):
    zuno.make_repository()
    zuno.configure(permission={"rules": RULES})
    zuno.git("switch", "-qc", "topic")
    commit(zuno, "Notes", {".agents/notes.md": "new\n"})
    zuno.git("switch", "-q", "main")
    done(zuno.session().shell("git checkout topic"))
    assert zuno.git("status", "--short") == ""


def test_a_hidden_file_is_an_obstacle_too(repo):
    repo.configure(sandbox={"hiddenPaths": [str(repo.workspace / "app/main.c")]})
    assert_refused(repo, ["git checkout narrow"], "app/main.c")


def test_what_cannot_be_foreseen_is_reported_as_failed(repo):
    line = "git checkout $(git branch --list 'wid*' --format='%(refname:short)') 2>&1 | tail -1"
    ran = repo.run("exec", "--", "sh", "-c", line, cwd=repo.start_in)
    assert ran.returncode != 0 and repo.closed in ran.stderr and "(wide)" in ran.stderr
    assert repo.git("status", "--short") == f"M {repo.closed}"


def test_a_merge_that_git_gives_up_half_way_is_reported_behind_a_pipe(repo):
    output = failed(session_of(repo).shell('git merge "$(git rev-parse wide)" 2>&1 | tail -1'))
    assert "changed already: app/main.c" in output


def test_a_conflict_is_gits_own_business(repo):
    commit(repo, "Mine", {"app/main.c": "mine\n"})
    session = session_of(repo)
    for line in ("git merge narrow", "git cherry-pick narrow"):
        result = session.shell(line)
        assert (result["status"], result["exit"]) == ("completed", 1)
        assert done(session.shell(line.replace("narrow", "--abort"))) == ""


def test_a_commit_in_the_same_line_does_not_hide_that(repo):
    line = 'git checkout "$(git rev-parse wide)" && git commit -qam Next'
    output = failed(session_of(repo).shell(line))
    assert repo.closed in output and "made a commit" in output


def test_a_pull_that_brings_such_a_file_fails_and_is_refused_from_then_on(repo):
    other = repo.home / "other"
    repo.git("clone", "-q", ".", str(other))
    repo.git("remote", "add", "origin", str(other))
    repo.git("fetch", "-q")
    repo.git("branch", "-qu", "origin/main")
    commit(repo, "Near", {"app/main.c": "near\n"}, other)
    session = session_of(repo)
    assert session.shell("git pull")["exit"] == 0
    commit(repo, "Far", {repo.closed: "far\n"}, other)
    output = failed(session.shell("git pull 2>&1 | tail -1"))
    assert repo.closed in output.split("Git did not finish")[1]
    assert_refused(repo, ["git pull", "git pull --rebase origin main"])


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_looking_at_the_repository_runs_nothing_that_it_names(zuno, backend):
    zuno.make_repository()
    zuno.configure(permission={"rules": RULES}, sandbox={"backend": backend})
    program = zuno.write(zuno.home / "program", f"#!/bin/sh\ntouch {zuno.home}/ran\ncat\n")
    program.chmod(0o755)
    zuno.write(".git/info/attributes", "* filter=x diff=x\n")
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        zuno.git("config", key, shlex.quote(str(program)))
    zuno.git("config", "filter.x.required", "true")
    zuno.write("README", "start\n")
    assert zuno.decide("shell", "git checkout -f")["effectiveAction"] == "allow"
    assert not (zuno.home / "ran").exists()


def test_a_turn_hears_of_a_refusal_and_of_a_failure(repo, model):
    lines = ["git checkout wide", "git checkout narrow", 'git checkout "$(git rev-parse wide)"']
    model.script(*(call("shell", command=line) for line in lines))
    session = session_of(repo)
    session.turn()
    refused, ran, half_done = session.texts("tool")
    assert "Nothing was run" in refused and "Switched" in ran and "did not finish" in half_done
