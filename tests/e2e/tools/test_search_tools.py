"""What grep, glob and list find, and what they keep from view."""

import pytest


def lines(session, tool, **arguments):
    result = session.tool(tool, **arguments)
    assert result["status"] == "completed", result
    return result["output"].splitlines()


@pytest.fixture
def project(zuno):
    for name in ("a.c", "src/b.c", "src/deep/c.h", ".github/ci.yml", "build/made.c", "ignored.c"):
        zuno.write(name, "hay\r\nneedle\r\n")
    zuno.write(".gitignore", "build/\nignored.c\n")
    zuno.make_repository()
    return zuno.session()


def test_grep_finds_lines_in_files_that_git_does_not_ignore(project):
    found = [".github/ci.yml", "a.c", "src/b.c", "src/deep/c.h"]
    assert lines(project, "grep", pattern="^ne+dle$") == [f"{name}:2:needle" for name in found]
    assert len(lines(project, "grep", pattern="needle", include="*.{c,h}")) == 3
    assert lines(project, "grep", pattern="hay", path="src/deep") == ["src/deep/c.h:1:hay"]
    assert lines(project, "grep", pattern="hay", path="ignored.c") == ["ignored.c:1:hay"]
    assert lines(project, "grep", pattern="--version") == ["[No matches]"]
    assert lines(project, "grep", pattern="hay", include="*.none") == ["[No matches]"]


def test_glob_finds_names(zuno, project):
    for pattern, found in {
        "*.c": ["a.c", "src/b.c"],
        "**/*.h": ["src/deep/c.h"],
        "./src/*.c": ["src/b.c"],
        "src/**/*.{c,h}": ["src/b.c", "src/deep/c.h"],
        f"{zuno.workspace}/*.c": ["a.c", "ignored.c"],
        f"{zuno.workspace}/src/**/*.h": ["src/deep/c.h"],
        "HEAD": ["[No files found]"],
    }.items():
        assert lines(project, "glob", pattern=pattern) == found, pattern


def test_list_shows_one_directory(zuno, project):
    (zuno.workspace / "src/link").symlink_to("deep")
    zuno.write("src/two\nlines", "")
    assert lines(project, "list", path="src") == ["b.c", "deep/", "link@", "two\\x0alines"]


def test_bad_input_is_named(project):
    for tool, arguments, cause in (
        ("grep", {"pattern": "("}, "unclosed group"),
        ("glob", {"pattern": "*.{c"}, "glob"),
        ("grep", {"pattern": "x", "path": "absent"}, "does not exist"),
        ("list", {"path": "a.c"}, "Not a directory"),
    ):
        result = project.tool(tool, **arguments)
        assert result["status"] == "failed" and cause in result["output"], result


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_results_are_filtered_by_the_read_rules_and_the_policy(zuno, backend):
    zuno.configure(
        permission={"rules": {"read": {"*.key": "deny", "vault/*": "deny"}}},
        sandbox={"backend": backend, "hiddenPaths": ["hidden"]},
    )
    for name in ("open", "a.key", ".env", "hidden/file", "vault/x\n./trick"):
        zuno.write(name, "needle\n")
    zuno.write("late.bin", "needle\n" + "x\n" * 100000 + "\0")
    (zuno.workspace / "link").symlink_to("a.key")
    session = zuno.session()
    assert lines(session, "grep", pattern="needle") == ["late.bin:1:needle", "open:1:needle"]
    assert lines(session, "glob", pattern="*") == [".env", "late.bin", "open"]
    assert lines(session, "list") == [".env", "late.bin", "link@", "open"]
    assert session.tool("grep", pattern="needle", path="link")["status"] == "denied"
    pending = session.begin("grep", pattern="needle", path=".env")
    assert session.answer("once")["permission"] == "read"
    assert pending()["output"] == ".env:1:needle\n"


def test_a_search_outside_asks_and_is_not_redirected(zuno):
    directory = zuno.write(zuno.home / "outside/file", "needle").parent
    other = zuno.write(zuno.home / "other/file", "needle secret").parent
    session = zuno.session()
    pending = session.begin("grep", pattern="needle", path=str(directory))
    assert session.asked()["patterns"] == [f"{directory}/*"]
    directory.rename(zuno.home / "moved")
    directory.symlink_to(other)
    session.answer("once")
    result = pending()
    assert result["status"] == "failed" and "secret" not in result["output"]


def test_output_is_bounded_and_says_so(zuno):
    zuno.write("many", "needle\n" * 200000)
    zuno.write("wide", "pin" * 1000000)
    session = zuno.session()
    found = lines(session, "grep", pattern="needle")
    assert len(found) == 1001 and "narrow" in found[-1]
    assert len(session.tool("grep", pattern="pin")["output"]) < 1000


def test_a_search_of_home_leaves_out_zunos_directories_and_credentials(zuno):
    zuno.configure(sandbox={"mode": "danger-full-access"})
    for name in (".ssh/id_test", ".config/zuno/notes", "notes"):
        zuno.write(zuno.home / name, "needle")
    found = lines(zuno.session(), "grep", pattern="needle", path="~")
    assert found == [f"{zuno.home}/notes:1:needle"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_grep_finds_lines_in_any_encoding_and_of_any_length(zuno, encoding):
    text = "needle: 1\r\ncafé\r\n" + "".join(f"{'needle':x<{n}}\r\n" for n in (498, 499, 900))
    zuno.write("f", text.encode(encoding))
    session = zuno.session()
    for path in (".", "f"):
        found = lines(session, "grep", pattern="^needle", path=path)
        assert [line[:11] for line in found] == [
            "f:1:needle:", "f:3:needlex", "f:4:needlex", "f:5:needlex"]
