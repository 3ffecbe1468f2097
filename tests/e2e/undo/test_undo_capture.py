"""Which files a checkpoint holds, and what undo does about the others."""

import os
import shutil
import stat

import pytest
from checkpoints import changed, gaps, host, shell, stored, tree, turn
from model import call

RULES = {
    ".gitignore": "\ufeff*.o\r\n!keep.o\n/top\nout/\n#comment\n\\#hash\ndoc/**/*.tmp\n**/gen\n"
                  "logs/**\n!logs/keep\n[x-z]?.c\nspace\\ \ntrail  \nout2/\n!out2/back\nsub/*/deep",
    "sub/.gitignore": "!*.o\n/local\n",
    ".git/info/exclude": "excluded\n",
}
NAMES = """a.o keep.o top sub/top out/f sub/out #comment #hash doc/a.tmp doc/x/y/a.tmp a.tmp gen
    sub/x/gen/f logs/a logs/keep logs/d/a y1.c a1.c trail out2/back sub/x/deep sub/x/y/deep sub/b.o
    sub/local sub/x/local sub/excluded sub/y2.c forced.o out/d/forced out/d/loose""".split()


@pytest.mark.parametrize("workspace, setup", [
    (".", "git init -q"),
    ("sub", "git init -q; git config index.version 4"),
    (".", "git init -q --object-format=sha256; git config core.splitIndex true"),
])
def test_the_diff_shows_what_git_lists(zuno, model, workspace, setup):
    host(zuno, setup)
    for name, text in ({name: "" for name in [*NAMES, "space ", "space"]} | RULES).items():
        zuno.write(name, text)
    host(zuno, "git add -f forced.o out/d/forced sub/y2.c; git add -N keep.o")
    zuno.workspace /= workspace
    listed = zuno.git("ls-files", "-coz", "--exclude-standard").strip("\0").split("\0")
    zuno.write("script", "find . -name '.git*' -prune -o -type f -print0 | xargs -0 chmod +x")
    session = zuno.session()
    turn(session, model, shell("sh script"))
    assert set(changed(session)) - {"script"} == {n for n in listed if ".gitignore" not in n}


def test_ignored_files_come_back(zuno, model):
    zuno.write(".gitignore", ".env\ndata/\nlocal.ini\n")
    for name in ".env", ".env.example", "data/dev.db", "local.ini":
        zuno.write(name, f"only copy of {name}\n")
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, shell("cp .env.example .env"), shell("rm -rf data"),
         shell("mv local.ini app.conf && echo B=1 >> app.conf"))
    assert changed(session) == {"app.conf": "added"}
    result = session.post("/undo")
    assert tree(zuno.workspace) == before and result["notCaptured"] == []
    assert result["restored"] == [".env", "app.conf", "data/dev.db", "local.ini"]
    assert result["deleted"] == ["app.conf"]


def test_rebuildable_directories_are_undone_only_where_a_file_tool_changed_them(zuno, model):
    zuno.write(".gitignore", "build/\nnew/\nodd/\nkept/\n")
    zuno.write("odd/CACHEDIR.TAG", "")
    zuno.write("env/.gitignore", "*\n")
    zuno.write("env/pyvenv.cfg", "")
    skipped = ["build/d/shell", "odd/f", "env/lib/f", "kept/node_modules/f"]
    for name in "build/d/tool", "dist/not-ignored", "kept/f", *skipped:
        zuno.write(name, f"old {name}\n")
    session = zuno.session()
    turn(session, model, call("edit", filePath="build/d/tool", oldString="old", newString="new"),
         call("write", filePath="new/d/made", content="new\n"),
         shell(f"echo new | tee dist/not-ignored kept/f {' '.join(skipped)}"))
    assert set(changed(session)) == {"build/d/tool", "dist/not-ignored", "new/d/made"}
    assert not any(f"old {name}".encode() in stored(zuno) for name in skipped)
    result = session.post("/undo")
    assert result["restored"] == ["build/d/tool", "dist/not-ignored", "kept/f", "new/d/made"]
    assert all(name in gaps(result) for name in ("build", "odd", "env", "kept/node_modules"))
    assert "new" not in tree(zuno.workspace)


def test_restored_build_output_is_as_old_as_it_was(zuno, model):
    zuno.write(".gitignore", "app\nconfig.h\n")
    program, header = zuno.write("app", b"\0old"), zuno.write("config.h", "old\n")
    for path in program, header:
        os.utime(path, (1000, 1000))
    session = zuno.session()
    turn(session, model, shell("echo new | tee app config.h"))
    session.post("/undo")
    assert program.stat().st_mtime == 1000 < header.stat().st_mtime


def test_changing_the_ignore_rules_loses_nothing(zuno, model):
    zuno.write(".gitignore", "private\nvendor/\n")
    for name in "private", "vendor/d/library", "source":
        zuno.write(name, "old\n")
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, shell("echo source > .gitignore; echo new > source"))
    assert session.post("/undo")["restored"] == [".gitignore", "source"]
    assert tree(zuno.workspace) == before


def test_a_file_moved_out_of_an_uncaptured_place_is_not_removed(zuno, model):
    zuno.write(".gitignore", "build\n")
    for name in "build/private", "build/d/f", "plain":
        zuno.write(name, f"only copy of {name}\n")
    session = zuno.session()
    turn(session, model, shell("cp -p build/private copy; echo >> copy; mv build/private public; "
                               "mv build/d d; mv plain renamed; echo >> renamed"))
    result = session.post("/undo")
    assert result["restored"] == ["copy", "plain", "renamed"]
    assert "left where they are: d/f, public" in gaps(result)
    assert {"public", "d/f"} < set(tree(zuno.workspace))


@pytest.mark.parametrize("script", ["mv build/private f", "truncate -s 70M f", "rm f; mkfifo f"])
def test_a_file_that_something_uncaptured_replaced_comes_back_beside_it(zuno, model, script):
    zuno.write(".gitignore", "build\n")
    zuno.write("build/private", "only copy\n")
    path = zuno.write("f", "first\n")
    session = zuno.session()
    turn(session, model, call("edit", filePath="f", oldString="first", newString="second"),
         shell(script))
    assert changed(session) == {"f": "modified"}
    left = path.lstat()
    for _ in range(2):
        result = session.post("/undo")
        assert result["restored"] == [] and "NAME.before-turn: f" in gaps(result)
        assert (zuno.workspace / "f.before-turn").read_text() == "first\n"
        assert session.post("/redo")["conflicts"] == [] and path.lstat() == left
    mine = zuno.write("f.before-turn", "mine\n")
    for body in {"dryRun": True}, {}:
        assert "File exists" in gaps(session.post("/undo", body)) and mine.read_text() == "mine\n"


@pytest.mark.parametrize("name", ["a.mine", "prod.env"])
def test_a_secret_file_gets_no_second_name(zuno, model, name):
    zuno.configure(permission={"rules": {"read": {"*.mine": "deny"}}})
    zuno.write(name, "classified\n")
    zuno.write("script", f"truncate -s 70M {name}")
    session = zuno.session()
    turn(session, model, shell("sh script"))
    assert f"64 MiB were not captured: {name}" in gaps(session.post("/undo"))
    assert sorted(os.listdir(zuno.workspace)) == [name, "script"]


def test_a_file_that_was_made_unreadable_gets_its_mode_back(zuno, model):
    locked, rewritten = (zuno.write(name, "first\n") for name in ("locked", "rewritten"))
    before = tree(zuno.workspace)
    session = zuno.session()
    turn(session, model, shell("echo second > rewritten; chmod 200 locked rewritten"))
    assert "locked" in session.post("/undo")["restored"]
    assert "locked" in session.post("/redo")["restored"]
    assert stat.S_IMODE(locked.stat().st_mode) == 0o200
    session.post("/undo")
    assert stat.S_IMODE(rewritten.stat().st_mode) == 0o200
    rewritten.with_suffix(".before-turn").replace(rewritten)
    assert tree(zuno.workspace) == before


def test_commits_and_removed_repositories_are_said_to_stay(zuno, model):
    zuno.configure(permission={"rules": {"git_metadata": "allow"}})
    zuno.make_repository()
    host(zuno, "git init -q nested; touch nested/f")
    zuno.write("script", "mv nested /tmp")
    session = zuno.session()
    turn(session, model, shell("echo more >> README; git commit -qam More"))
    result = session.post("/undo")
    assert result["restored"] == ["README"] and "Git's own data" in gaps(result)
    assert zuno.git("log", "-1", "--format=%s") == "More"
    turn(session, model, shell("sh script"))
    result = session.post("/undo")
    assert result["restored"] == ["nested/f"] and "nested/.git" in gaps(result)


def test_an_agent_that_cannot_write_takes_no_checkpoint(zuno, model):
    model.script(shell("ls"))
    assert zuno.run("run", "--sandbox", "read-only", "go").returncode == 0
    assert not stored(zuno)


def test_git_data_is_not_written_and_its_settings_do_not_apply(zuno, model):
    zuno.make_repository()
    zuno.write(".gitattributes", "* text eol=lf filter=mark\n")
    path = zuno.write("f", "a\r\n")
    for key in "filter.mark.clean", "filter.mark.smudge", "core.fsmonitor":
        zuno.git("config", key, "touch ran")
    metadata = tree(zuno.workspace / ".git")
    session = zuno.session()
    turn(session, model, shell("echo b > f"))
    assert session.post("/undo")["restored"] == ["f"]
    assert path.read_bytes() == b"a\r\n" and not (zuno.workspace / "ran").exists()
    assert tree(zuno.workspace / ".git") == metadata


def test_links_lead_undo_nowhere_else(zuno, model):
    outside = zuno.home / "outside"
    for name in "a/f", "b/f", "hard":
        zuno.write(name, "old\n")
    zuno.write(outside / "f", "turn\n")
    session = zuno.session()
    turn(session, model, shell(f"echo turn | tee b/f hard; mv a /tmp; ln -s {outside} a"))
    os.link(zuno.workspace / "hard", outside / "hard")
    shutil.rmtree(zuno.workspace / "b")
    (zuno.workspace / "b").symlink_to(outside)
    before = tree(outside)
    result = session.post("/undo")
    assert result["restored"] == ["a", "a/f", "hard"] and result["conflicts"] == ["b/f"]
    assert tree(outside) == before and not (zuno.workspace / "a").is_symlink()


def test_undo_writes_nothing_that_the_policy_protects(zuno, model):
    session = zuno.session()
    turn(session, model, shell("touch guarded plain"))
    done = zuno.run("undo", "--sandbox", "read-only")
    assert done.returncode and "read-only" in done.stderr
    zuno.configure(sandbox={"protectedPaths": [str(zuno.workspace / "guarded")]})
    result = session.post("/undo")
    assert result["restored"] == ["plain"] and "guarded" in gaps(result)
