"""A person is asked where a Git command would really lose work, and only there."""

import pytest
from harness import done
from test_git_whole import RULES, commit


@pytest.fixture
def repo(zuno):
    """`lone` has a commit of its own, and `twin` and `double` share one. `merged` has none."""
    zuno.make_repository()
    zuno.configure(permission={"rules": RULES})
    commit(zuno, "Base", {"src/main.c": "base\n", "docs/guide": "base\n"})
    zuno.git("branch", "merged")
    for branch in ("lone", "twin"):
        zuno.git("switch", "-qc", branch, "main")
        commit(zuno, branch, {"src/main.c": branch, "added": branch})
    zuno.git("branch", "double")
    zuno.git("switch", "-q", "main")
    return zuno


def asking(zuno, lines):
    """The lines, of those that `;` separates, that only a person can approve."""
    session, found = zuno.session(), []
    for line in (f"git {line.strip()}" for line in lines.split(";")):
        query = {"permission": "shell", "resource": line, "session": session.id}
        decision = session.api.post("/api/debug/permissions", query)["decision"]
        human = any(ask["humanOnly"] for ask in decision["asks"])
        assert human or decision["effectiveAction"] == "allow", (line, decision["reason"])
        found += [line] * human
    return found


def assert_asks(zuno, lines):
    assert asking(zuno, lines) == [f"git {line.strip()}" for line in lines.split(";")]


DISCARDS = (
    "checkout src; checkout -- src; checkout src/main.c; checkout .; checkout lone src;"
    "checkout HEAD -- 'src/*.c'; checkout s*; checkout -f; checkout -f lone; switch -f lone;"
    "switch --discard-changes lone; restore src; restore -s lone -SW src; rm -rf src;"
    'checkout "$name"; -C src checkout main.c; checkout-index -af; read-tree --reset -u HEAD;'
    "mv -f README src/main.c; checkout docs src; fetch && git checkout -f merged"
)


def test_discarding_asks_only_where_a_file_has_changes(repo):
    assert asking(repo, DISCARDS) == []
    repo.write("src/main.c", "edited\n")
    assert_asks(repo, DISCARDS)
    spared = (
        "checkout docs; checkout lone; checkout -- README; restore docs; restore --staged src;"
        "rm -f README; rm --cached -f src/main.c; checkout -b src; switch -c new; stash; reset"
    )
    assert asking(repo, spared) == []


def test_staged_changes_count_where_the_index_is_overwritten(repo):
    repo.write("src/main.c", "edited\n")
    repo.git("add", ".")
    assert asking(repo, "checkout src; restore src; restore -s HEAD src") == []
    assert_asks(repo, "checkout HEAD src; restore -SW src; checkout -f; reset --merge")
    assert_asks(repo, "reset && git checkout src; restore --staged src && git restore src")


def test_a_deleted_file_is_brought_back_unasked(repo):
    (repo.workspace / "src/main.c").unlink()
    assert asking(repo, "checkout src; checkout src/main.c; restore .; checkout -f") == []


def test_a_branch_with_the_name_of_a_changed_directory_is_a_branch(repo):
    repo.git("branch", "src")
    repo.write("src/main.c", "edited\n")
    assert asking(repo, "checkout src; checkout -- src") == ["git checkout -- src"]


def test_untracked_files_count_where_they_would_go(repo):
    lines = "checkout -f lone; checkout lone -- added; restore -s lone ."
    assert asking(repo, lines) == []
    repo.write("added", "mine\n")
    assert_asks(repo, lines)
    assert asking(repo, "checkout -f; checkout lone -- src; restore .") == []
    assert "(added)" in repo.decide("shell", "git clean -fd")["reason"]


DROPS = (
    "branch -D {0}; branch -df {0}; branch -f {0} main; branch -f {0}; branch -M main {0};"
    "branch -C main {0}; checkout -B {0}; switch -C {0} main; switch --force-create {0};"
    "update-ref -d refs/heads/{0}; update-ref refs/heads/{0} main; fetch . +main:{0};"
    "worktree add -B {0} tree; switch {0} && git reset --merge HEAD~;"
    "switch {0} && git reset --keep main; checkout main && git branch -D {0}"
)


def test_dropping_a_ref_asks_only_where_no_other_holds_its_commits(repo):
    assert_asks(repo, DROPS.format("lone"))
    assert asking(repo, DROPS.format("twin")) == []
    spared = "checkout -B new; branch -f lone lone; branch -M lone new; branch -D merged twin"
    assert asking(repo, spared) == []


def test_what_a_line_does_first_counts(repo):
    assert_asks(
        repo,
        "branch -D twin double; branch -D twin && git branch -D double; branch -D $name;"
        "branch -m lone new && git branch -D new; stash pop && git checkout .;"
        "commit -m x && git reset --keep HEAD~; --git-dir=other branch -D merged;"
        "status > README && git checkout README; update-ref --stdin",
    )


def test_everyday_lines_ask_nothing(repo):
    everyday = (
        "commit -m x && git branch -M main; restore . && git checkout lone;"
        "checkout main && git pull && git branch -D merged; fetch && git checkout -B main lone;"
        "clone . copy && cd copy && git checkout -B topic && git reset --hard HEAD~;"
        "init new && cd new && git add . && git commit -m x && git branch -M main"
    )
    assert asking(repo, everyday) == []


def test_a_change_that_git_is_told_to_overlook_counts(repo):
    repo.git("update-index", "--assume-unchanged", "src/main.c")
    repo.write("src/main.c", "edited\n")
    assert asking(repo, "checkout -f; checkout docs") == ["git checkout -f"]


def test_the_last_tag_or_a_detached_head_holds_commits_too(repo):
    repo.git("tag", "kept", "lone")
    assert asking(repo, "tag -d kept; branch -D lone") == []
    repo.git("switch", "-q", "--detach", "lone")
    repo.git("branch", "-qD", "lone")
    assert asking(repo, "tag -d kept; switch main") == ["git tag -d kept"]
    repo.git("tag", "-d", "kept")
    assert asking(repo, "switch -c saved; switch main") == ["git switch main"]


def test_deleting_on_a_remote_asks_unless_the_remote_keeps_the_commits(repo):
    repo.git("clone", "-q", "--bare", ".", "../remote.git")
    repo.git("remote", "add", "origin", str(repo.home / "remote.git"))
    repo.git("remote", "add", "gone", str(repo.home / "gone.git"))
    assert asking(repo, "push -d origin merged; push origin :twin; push origin lone") == []
    repo.git("clone", "-qb", "merged", "../remote.git", "../other")
    commit(repo, "Theirs", {"theirs": ""}, repo.home / "other")
    repo.git("push", "-q", cwd=repo.home / "other")
    assert_asks(
        repo,
        "push --delete origin lone; push origin :refs/heads/lone; push -d origin twin double;"
        "push -d origin merged; push -d gone twin; push --prune origin",
    )


def test_a_remote_that_cannot_be_asked_is_judged_by_its_tracking_refs(repo):
    repo.git("remote", "add", "origin", "https://git.invalid/app.git")
    for name in ("main", "merged", "lone"):
        repo.git("update-ref", f"refs/remotes/origin/{name}", name)
    repo.git("update-ref", "refs/remotes/origin/old/new", "merged")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/lone")
    spared = (
        "push --delete origin merged; push origin :refs/heads/merged; push -d origin old/new;"
        "push -d origin merged && git push -d origin old/new && git branch -D merged"
    )
    assert asking(repo, spared) == []
    assert_asks(repo, "push -d origin lone; push -d origin new; push -d origin merged unseen")
    repo.git("merge", "-q", "lone")
    assert asking(repo, "push -d origin lone") == []
    assert_asks(repo, "reset --keep HEAD~ && git push -d origin lone")


def test_removing_a_worktree_asks_if_it_holds_work(repo):
    repo.git("worktree", "add", "-q", "tree", "merged")
    assert asking(repo, "worktree remove --force tree") == []
    repo.write("tree/notes", "")
    assert_asks(repo, "worktree remove --force tree; worktree remove -f unknown")


def test_a_repository_in_the_sessions_tmp_is_looked_at_too(repo):
    session = repo.session()
    done(session.shell("git clone -q . /tmp/copy && echo mine > /tmp/copy/README"))
    result = session.begin("shell", command="cd /tmp/copy && git checkout README")
    assert "README)" in session.answer("reject")["reason"] and result()["status"] == "denied"


def test_a_real_call_asks_and_names_the_file(repo):
    session = repo.session()
    done(session.shell("git checkout src"))
    edited = repo.write("src/main.c", "edited\n")
    assert repo.run("exec", "--", "git", "checkout", "src").returncode != 0
    result = session.begin("shell", command="git checkout src")
    assert "src/main.c" in session.asked()["reason"] and edited.read_text() == "edited\n"
    session.answer("once")
    done(result())
    assert edited.read_text() == "base\n"
