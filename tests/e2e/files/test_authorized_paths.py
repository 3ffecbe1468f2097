"""The file tools reach what was approved, inside what the sandbox policy allows, or nothing."""

import ctypes
import os
import tempfile
import threading
from collections import Counter

import pytest

NATIVE = {"backend": "native"}
SANDBOXES = [{}, NATIVE, {"mode": "danger-full-access"}]
CALLS = {
    "read": {"filePath": "dir/file"},
    "write": {"filePath": "dir/sub/new", "content": "changed"},
    "edit": {"filePath": "dir/file", "oldString": "text", "newString": "changed"},
    "apply_patch": {"patchText": "*** Begin Patch\n*** Delete File: dir/file\n*** End Patch"},
}


def ask_for(zuno, tool):
    zuno.configure(permission={"rules": {"read" if tool == "read" else "edit": "ask"}})


@pytest.fixture
def outside(zuno):
    """A directory beside the workspace, whose one file must stay as it is."""
    file = zuno.write(zuno.home / "outside/file", "secret text")
    yield file.parent
    assert os.listdir(file.parent) == ["file"] and file.read_text() == "secret text"


@pytest.mark.parametrize("tool", CALLS)
def test_a_directory_swapped_for_a_link_after_the_ask_redirects_nothing(zuno, outside, tool):
    ask_for(zuno, tool)
    directory = zuno.write("dir/file", "public text").parent
    session = zuno.session()
    pending = session.begin(tool, **CALLS[tool])
    session.asked()
    moved = directory.rename(zuno.workspace / "moved")
    directory.symlink_to(outside)
    session.answer("once")
    result = pending()
    assert result["status"] == "completed" and "secret" not in str(result)
    assert {
        "read": lambda: "public text" in result["output"],
        "write": lambda: (moved / "sub/new").read_text() == "changed",
        "edit": lambda: (moved / "file").read_text() == "public changed",
        "apply_patch": lambda: not os.listdir(moved),
    }[tool]()


@pytest.mark.parametrize("plant", [os.symlink, os.link])
@pytest.mark.parametrize("tool", ["read", "edit"])
def test_a_file_swapped_after_the_ask_fails_the_call(zuno, outside, tool, plant):
    ask_for(zuno, tool)
    file = zuno.write("dir/file", "public text")
    session = zuno.session()
    pending = session.begin(tool, **CALLS[tool])
    session.asked()
    file.unlink()
    plant(outside / "file", file)
    session.answer("once")
    result = pending()
    assert result["status"] == "failed" and "secret" not in str(result)


@pytest.mark.parametrize("swap", ["deleted", "link below"])
def test_a_new_file_goes_only_into_the_approved_directory(zuno, outside, swap):
    ask_for(zuno, "write")
    directory = zuno.workspace / "dir"
    directory.mkdir()
    session = zuno.session()
    pending = session.begin("write", **CALLS["write"])
    session.asked()
    if swap == "deleted":
        directory.rmdir()
        directory.mkdir()
    else:
        (directory / "sub").symlink_to(outside)
    session.answer("once")
    assert pending()["status"] == "failed" and not (directory / "sub/new").exists()


@pytest.fixture
def racing(zuno, outside):
    """A session whose `dir` keeps changing places with a link to the outside."""
    zuno.configure(permission={"rules": {"external_directory": "deny"}}, sandbox=NATIVE)
    directory = zuno.write("dir/file", "public text").parent
    link = zuno.workspace / "link"
    link.symlink_to(outside)
    session, over = zuno.session(), threading.Event()

    def swap():
        rename, here, exchange = ctypes.CDLL(None).renameat2, -100, 2
        while not over.is_set():
            rename(here, bytes(directory), here, bytes(link), exchange)

    racer = threading.Thread(target=swap)
    racer.start()
    yield session
    over.set()
    racer.join()


def test_thousands_of_races_with_a_link_never_leave_the_workspace(racing):
    seen = Counter()
    while seen.total() < 2000 or not (seen["completed"] and seen["denied"]):
        for result in (
            racing.tool("read", filePath="dir/file"),
            racing.tool("write", filePath=f"dir/{seen.total()}", content="x"),
        ):
            assert "secret" not in str(result)
            seen[result["status"]] += 1


def test_a_search_that_is_raced_with_a_link_shows_nothing_of_the_outside(racing):
    found = 0
    while found < 30:
        for path in ("dir", "dir/file", "."):
            output = racing.tool("grep", pattern="text", path=path)["output"]
            assert "secret" not in output
            found += "public" in output


def test_only_a_last_link_is_followed_and_only_once(zuno):
    zuno.write("dir/file", "text")
    for name, target in {"to_dir": "dir", "one": "dir/file", "two": "one", "loop": "loop"}.items():
        (zuno.workspace / name).symlink_to(target)
    session = zuno.session()
    assert session.tool("read", filePath="one")["output"] == "1\ttext\n"
    assert session.tool("list", path="to_dir")["output"] == "file\n"
    for path in ("to_dir/file", "to_dir/../dir/file", "two", "loop"):
        result = session.tool("read", filePath=path)
        assert result["status"] == "denied" and "symbolic link" in result["output"]
    delete = "*** Begin Patch\n*** Delete File: one\n*** End Patch"
    assert session.tool("apply_patch", patchText=delete)["status"] == "failed"


def test_a_link_above_the_workspace_is_only_another_spelling(zuno):
    zuno.write("file", "text")
    (zuno.root / "alias").symlink_to(zuno.home)
    result = zuno.session().tool("read", filePath=f"{zuno.root}/alias/project/file")
    assert result["output"] == "1\ttext\n"


def test_a_link_that_leads_outside_asks_for_its_destination(zuno):
    zuno.configure(sandbox=NATIVE)
    target = zuno.write(zuno.home / "elsewhere/file", "old")
    (zuno.workspace / "link").symlink_to(target)
    session = zuno.session()
    pending = session.begin("read", filePath="link")
    request = session.answer("always")
    assert request["permission"] == "external_directory"
    assert request["patterns"] == [f"{target.parent}/*"]
    assert pending()["status"] == "completed"
    assert session.tool("write", filePath="link", content="new")["status"] == "completed"
    assert target.read_text() == "new" and (zuno.workspace / "link").is_symlink()


def test_no_approval_lets_a_write_leave_the_sandbox(zuno, outside):
    root = zuno.write(zuno.home / "root/other", "").parent
    zuno.configure(permission={"mode": "allow_all"}, sandbox={"writableRoots": [str(root)]})
    session = zuno.session()
    result = session.tool("write", filePath="../outside/new", content="x")
    assert result["status"] == "denied" and "writableRoots" in result["output"]
    assert session.tool("write", filePath="~/root/new", content="x")["status"] == "completed"


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_protected_and_hidden_paths_hold_even_if_they_do_not_exist(zuno, sandbox):
    zuno.write("vendor/file", "text")
    zuno.write("private/file", "secret")
    (zuno.workspace / "link").symlink_to("zuno.json")
    paths = {"protectedPaths": ["vendor"], "hiddenPaths": ["private"]}
    zuno.configure(permission={"mode": "allow_all"}, sandbox=sandbox | paths)
    session = zuno.session()
    names = "zuno.json link .zuno/agents/a.md .git/config a/.git/hooks/h vendor/new private/new"
    for name in names.split():
        assert session.tool("write", filePath=name, content="{}")["status"] == "denied", name
    assert session.tool("read", filePath="vendor/file")["status"] == "completed"
    there, absent = (session.tool("read", filePath=f"private/{name}") for name in ("file", "none"))
    assert there["status"] == "denied"
    assert there["output"].replace("private/file", "private/none") == absent["output"]


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_no_mode_opens_zunos_own_files_or_special_ones(zuno, sandbox):
    zuno.configure(permission={"mode": "allow_all"}, sandbox=sandbox)
    session = zuno.session()
    os.mkfifo(zuno.workspace / "fifo")
    os.link(zuno.data_dir / "daemon.lock", zuno.workspace / "twin")
    (zuno.workspace / "link").symlink_to("/proc/self/environ")
    for path in (
        *(zuno.config_dir / "zuno.json", zuno.data_dir / "zuno.db", "twin", "fifo", "link"),
        *("/proc/self/status", "/proc/self/root/etc/passwd", "/dev/zero", "/dev/stdin"),
    ):
        for result in (
            session.tool("read", filePath=str(path)),
            session.tool("edit", filePath=str(path), oldString="a", newString="b"),
        ):
            assert result["status"] == "denied" or "not a regular file" in result["output"], path
    assert session.tool("list", path=str(zuno.data_dir))["status"] == "denied"


def test_an_edit_tells_nothing_of_a_file_that_may_not_be_read(zuno):
    zuno.configure(permission={"rules": {"read": {"*.key": "deny"}}})
    for name in ("a.key", ".env"):
        zuno.write(name, "TOKEN=secret\n")
    session = zuno.session()
    guess = {"oldString": "TOKEN=secre?", "newString": ""}
    result = session.tool("edit", filePath="a.key", **guess)
    assert result["status"] == "denied" and "secret" not in str(result)
    pending = session.begin("edit", filePath=".env", **guess)
    request = session.answer("reject")
    assert request["permission"] == "read" and "secret" not in str([request, pending()])


def test_a_link_in_a_closed_place_is_not_told_of(zuno):
    zuno.configure(sandbox={"hiddenPaths": ["private"]})
    zuno.write("file", "text")
    for directory in (zuno.workspace / "private", zuno.home / "elsewhere"):
        directory.mkdir()
        (directory / "first").symlink_to("second")
        (directory / "second").symlink_to("secret")
    session = zuno.session()
    assert session.tool("read", filePath="private/second/../../file")["output"] == "1\ttext\n"
    pending = session.begin("read", filePath="../elsewhere/first")
    assert "secret" not in str([session.answer("reject"), pending()])


def test_tmp_is_the_sessions_own_and_read_falls_back_to_the_hosts(zuno):
    session, other = zuno.session(), zuno.session()
    with tempfile.NamedTemporaryFile("w+", dir="/tmp") as host:
        host.write("from the host")
        host.flush()
        pending = session.begin("read", filePath=host.name)
        assert session.answer("once")["patterns"] == ["/tmp/*"]
        assert "from the host" in pending()["output"]

        assert session.tool("write", filePath=host.name, content="ours")["status"] == "completed"
        assert session.shell(f"cat {host.name}")["output"] == "ours"
        assert session.tool("grep", pattern="our", path="/tmp")["output"] == f"{host.name}:1:ours\n"
        assert "empty" in other.tool("list", path="/tmp")["output"]
        with open(host.name) as again:
            assert again.read() == "from the host"
