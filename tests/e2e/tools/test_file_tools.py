"""What read, write, edit and apply_patch do to files."""

import base64
import ctypes
import os
import stat
import struct
import subprocess
from pathlib import Path

import pytest
from harness import ZUNO, Api, UnixConnection, done, failed

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def patch(session, *lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return session.tool("apply_patch", patchText=text)


def tree(root):
    return {
        str(path.relative_to(root)): path.read_bytes() if path.is_file() else None
        for path in root.rglob("*")
    }


def test_read_numbers_lines_and_pages(zuno):
    zuno.write("f", "".join(f"line {n}\n" for n in range(1, 3001)))
    session = zuno.session()
    first = done(session.tool("read", filePath="f"))
    assert first.startswith("1\tline 1\n") and "2000\tline 2000\n" in first
    assert "offset 2001" in first and "line 2001" not in first
    assert done(session.tool("read", filePath="f", offset=3000, limit=1)) == "3000\tline 3000\n"
    assert "3000 lines" in failed(session.tool("read", filePath="f", offset=3001))


def test_read_shows_a_file_the_same_however_it_was_saved(zuno):
    session = zuno.session()
    for content in (b"a\nb\n", b"a\nb", b"a\r\nb\r\n", b"a\rb\r", b"\xef\xbb\xbfa\r\nb\n"):
        zuno.write("f", content)
        assert done(session.tool("read", filePath="f")) == "1\ta\n2\tb\n"


def test_read_says_what_it_cannot_show(zuno):
    session = zuno.session()
    for content, cause in ((b"\x7fELF\0\0", "binary"), ("text".encode("utf-16"), "UTF-16")):
        zuno.write("f", content)
        assert cause in failed(session.tool("read", filePath="f"))
    assert "does not exist" in failed(session.tool("read", filePath="no/such"))
    assert "directory" in failed(session.tool("read", filePath="."))
    zuno.write("f", "")
    assert "empty" in done(session.tool("read", filePath="f"))


def test_read_pages_through_a_gigabyte_in_bounded_memory(zuno):
    with zuno.write("big", "x" * 10000).open("r+b") as file:
        file.seek(1 << 30)
        file.write(b"\nlast\n")
    session = zuno.session()
    output = done(session.tool("read", filePath="big"))
    assert f"the line has {(1 << 30) + 1} bytes" in output and output.endswith("2\tlast\n")
    status = Path(f"/proc/{session.api.get('/api/daemon')['pid']}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 200 << 10


def test_read_returns_an_image_as_an_image(zuno):
    zuno.write("picture.dat", PNG)
    [image] = zuno.session().tool("read", filePath="picture.dat")["images"]
    assert image["mime"] == "image/png" and base64.b64decode(image["data"]) == PNG


def test_write_makes_directories_under_the_callers_umask(zuno):
    session = zuno.session()
    env = [f"{name}={value}" for name, value in zuno.env.items()]
    body = {
        "tool": "write",
        "input": {"filePath": "a/b/c", "content": "x\0y"},
        "invocation": {"directory": str(zuno.workspace), "env": env, "umask": 0o027},
    }
    result = session.post("/tool", body)
    path = zuno.workspace / "a/b/c"
    assert result["files"] == [str(path)] and path.read_bytes() == b"x\0y"
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o640, 0o750]


def test_overwriting_needs_a_current_read_by_this_session(zuno):
    path = zuno.write("f", "one\n")
    session, other = zuno.session(), zuno.session()
    done(other.tool("read", filePath="f"))
    assert "not read" in failed(session.tool("write", filePath="f", content="lost"))
    assert "not read" in failed(patch(session, "*** Add File: f", "+lost"))

    done(session.tool("read", filePath=str(path)))
    before = path.stat()
    path.write_text("two\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "changed" in failed(session.tool("write", filePath="f", content="lost"))
    assert "changed" in failed(session.tool("edit", filePath="f", oldString="t", newString="T"))
    assert "changed" in failed(patch(session, "*** Delete File: f"))
    assert path.read_text() == "two\n"

    done(session.tool("read", filePath="f"))
    path.touch()
    done(session.tool("edit", filePath="f", oldString="two", newString="three"))
    done(session.tool("write", filePath="f", content="four"))
    done(session.tool("write", filePath="f", content="five"))
    assert path.read_text() == "five"


def test_an_edit_needs_no_read_and_does_not_count_as_one(zuno):
    zuno.write("f", "one\ntwo\n")
    session = zuno.session()
    result = session.tool("edit", filePath="f", oldString="two", newString="2")
    assert result["diff"] == "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
    assert "not read" in failed(session.tool("write", filePath="f", content="lost"))


def test_a_large_file_can_be_changed_again_and_again(zuno):
    session = zuno.session()
    done(session.tool("write", filePath="new/big", content="a\n" + "filler\n" * 200000))
    done(session.tool("edit", filePath="new/big", oldString="a", newString="b"))
    done(session.tool("write", filePath="new/big", content="small"))


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("tool", ["edit", "apply_patch"])
@pytest.mark.parametrize("new", ["b", "longer than before"])
def test_an_edit_changes_only_its_own_bytes(zuno, new, tool, linked):
    content = b"\xef\xbb\xbfcaf\xe9\r\nunix\nold text\r\nend"
    path = zuno.write("real", content)
    path.chmod(0o751)
    try:
        os.setxattr(path, "user.note", b"kept")
    except OSError:
        pass  # not every file system has them
    (zuno.workspace / "link").symlink_to("real")
    if linked:
        os.link(path, zuno.workspace / "twin")

    def identity():
        st = path.stat()
        notes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
        return st.st_mode, st.st_uid, st.st_gid, st.st_nlink, notes, set(tree(zuno.workspace))

    before, session = identity(), zuno.session()
    if tool == "edit":
        done(session.tool("edit", filePath="link", oldString="old text", newString=f"a\n{new}"))
    else:
        done(patch(session, "*** Update File: link", " unix", "-old text", "+a", f"+{new}", " end"))
    assert path.read_bytes() == content.replace(b"old text", f"a\r\n{new}".encode())
    assert identity() == before
    assert (zuno.workspace / "link").is_symlink()
    assert not linked or (zuno.workspace / "twin").samefile(path)


@pytest.mark.parametrize("tool", ["write", "apply_patch"])
def test_writing_back_what_was_read_keeps_what_read_hid(zuno, tool):
    content = b"\xef\xbb\xbfcaf\xe9\r\nunix\nold\r\n"
    path, session = zuno.write("f", content), zuno.session()
    shown = done(session.tool("read", filePath="f")).replace("old", "new")
    lines = [line.partition("\t")[2] for line in shown.splitlines()]
    if tool == "write":
        text = "\n".join(lines) + "\n"
        assert "keeps its own" in done(session.tool("write", filePath="f", content=text))
    else:
        done(patch(session, "*** Add File: f", *(f"+{line}" for line in lines)))
    assert path.read_bytes() == content.replace(b"old", b"new")


def test_text_written_over_an_image_is_stored_as_it_is(zuno):
    path, session = zuno.write("f", PNG), zuno.session()
    done(session.tool("read", filePath="f"))
    done(session.tool("write", filePath="f", content="a\nb\n"))
    assert path.read_bytes() == b"a\nb\n"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_is_never_edited_but_can_be_moved(zuno, encoding):
    content = "\ufeffa\r\n".encode(encoding)
    zuno.write("f", content)
    session = zuno.session()
    assert "iconv" in failed(session.tool("edit", filePath="f", oldString="a", newString="bc"))
    assert "iconv" in failed(patch(session, "*** Update File: f", "@@", "+more"))
    done(patch(session, "*** Update File: f", "*** Move to: g"))
    assert tree(zuno.workspace) == {"g": content}


def test_a_failed_match_shows_the_nearest_text(zuno):
    zuno.write("f", "other\n" * 50 + "\treturn count + 1;\n" + "other\n" * 50)
    result = zuno.session().tool("edit", filePath="f", oldString="return cont + 1;", newString="")
    assert "51\t\treturn count + 1;" in failed(result)


def test_edits_at_the_same_time_lose_nothing(zuno):
    path = zuno.write("f", "".join(f"<{n}>" for n in range(20)))
    session = zuno.session()
    calls = [
        session.begin("edit", filePath="f", oldString=f"<{n}>", newString=f"[{n}]")
        for n in range(20)
    ]
    for result in calls:
        done(result())
    assert path.read_text() == "".join(f"[{n}]" for n in range(20))


def test_a_patch_adds_updates_moves_and_deletes(zuno):
    zuno.write("keep", "a\nb\n")
    zuno.write("gone", "x\n")
    zuno.write("script", "old\n").chmod(0o755)
    os.link(zuno.write("linked", "1\n"), zuno.workspace / "twin")
    result = patch(
        zuno.session(),
        *("*** Add File: new/file", "+hello", "*** Delete File: gone"),
        *("*** Update File: keep", "-a", "+A", "*** Update File: ./keep", "-b", "+B"),
        *("*** Update File: script", "*** Move to: new/script", "@@", "-old", "+new"),
        *("*** Update File: linked", "*** Move to: moved", "@@", "-1", "+22"),
    )
    done(result)
    assert tree(zuno.workspace) == {
        "keep": b"A\nB\n",
        "new": None,
        "new/file": b"hello\n",
        "new/script": b"new\n",
        "moved": b"22\n",
        "twin": b"22\n",
    }
    assert stat.S_IMODE((zuno.workspace / "new/script").stat().st_mode) == 0o755
    assert "--- a/script\n+++ b/new/script\n" in result["diff"] and len(result["files"]) == 7


def test_a_patch_may_move_a_file_twice_and_reuse_its_name(zuno):
    os.link(zuno.write("a", "old\n"), zuno.workspace / "twin")
    (zuno.workspace / "a").chmod(0o700)
    moves = ("*** Update File: a", "*** Move to: b", "*** Update File: b", "*** Move to: c")
    done(patch(zuno.session(), *moves, "*** Add File: a", "+new"))
    assert tree(zuno.workspace) == {"a": b"new\n", "twin": b"new\n", "c": b"old\n"}
    assert stat.S_IMODE((zuno.workspace / "c").stat().st_mode) == 0o700


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_another_users_file_keeps_its_owner(zuno):
    path = zuno.write("f", "some old text")
    os.chown(path, 12345, 12345)
    path.chmod(0o666)
    done(zuno.session().tool("edit", filePath="f", oldString="some old", newString="new"))
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == ("new text", 12345, 12345)


def test_a_diff_made_by_git_applies(zuno):
    zuno.write("gone", "x\n")
    zuno.write("a file", "one\ntwo")
    zuno.make_repository()
    (zuno.workspace / "gone").unlink()
    zuno.write("a file", "one\n2\n")
    zuno.write("new", "fresh")
    zuno.git("add", ".")
    diff = zuno.git("diff", "--cached")
    zuno.git("stash")
    done(zuno.session().tool("apply_patch", patchText=diff))
    zuno.git("add", ".")
    assert zuno.git("diff", "--cached") == diff


@pytest.mark.parametrize(
    "last",
    [
        ("*** Update File: keep", "-absent", "+x"),
        ("*** Delete File: absent",),
        ("*** Add File: .git/config", "+x"),
        ("*** Add File: new/file/below", "+x"),
        ("*** Update File: locked", "-x", "+y"),
        ("*** Delete File: sealed/file",),
    ],
)
def test_a_patch_applies_to_all_its_files_or_to_none(zuno, last):
    for name in ("keep", "gone", "locked", "sealed/file"):
        zuno.write(name, "x\n")
    os.link(zuno.write("linked", "x\nlonger\n"), zuno.workspace / "twin")
    (zuno.workspace / "locked").chmod(0o444)
    (zuno.workspace / "sealed").chmod(0o555)
    before = tree(zuno.workspace)
    result = patch(
        zuno.session(),
        *("*** Add File: new/file", "+x", "*** Delete File: gone"),
        *("*** Update File: keep", "-x", "+y", "*** Update File: linked", "-x", *last),
    )
    assert result["status"] in ("failed", "denied")
    assert tree(zuno.workspace) == before


def writes_and_renames(directory, action):
    """What inotify sees of action, in order: ("written" or "renamed", name)."""
    modify, moved_to, libc = 0x2, 0x80, ctypes.CDLL(None)
    with open(libc.inotify_init(), "rb", buffering=0) as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(directory), modify | moved_to) >= 0
        action()
        data = watch.read(1 << 16)
    while data:
        _, mask, _, size = struct.unpack_from("iIII", data)
        yield "written" if mask & modify else "renamed", data[16:16 + size].rstrip(b"\0").decode()
        data = data[16 + size:]


def test_no_file_of_a_patch_changes_until_every_copy_is_whole(zuno):
    for name in ("one", "two", "old"):
        zuno.write(name, "x\ny\n")
    session = zuno.session()
    lines = ("*** Update File: one", "-x", "*** Update File: old", "*** Move to: moved",
             "*** Add File: new", "+z", "*** Update File: two", "-y")
    events = list(writes_and_renames(zuno.workspace, lambda: done(patch(session, *lines))))
    assert [kind for kind, _ in events] == ["written"] * 4 + ["renamed"] * 5
    assert all(name.startswith(".zuno-") for _, name in events[:4])
    assert [name for _, name in events[4:8]] == ["moved", "new", "one", "two"]


OVERLAY = ('cd "$1" && mkdir l u w && mount -t overlay -o lowerdir=l,upperdir=u,workdir=w disk "$1"'
           " && cd")


@pytest.mark.parametrize("layer", ["true", OVERLAY], ids=["tmpfs", "may-copy-on-write"])
def test_a_full_disk_loses_nothing(zuno, layer):
    zuno.configure(sandbox={"backend": "native"})
    script = (f'mount -t tmpfs -o size=128k disk "$1" && {layer}'
              ' && "$0" daemon stop && "$0" debug paths && cat')
    socket = zuno.json("debug", "paths")["socket"]
    argv = ["unshare", "-Urm", "sh", "-c", script, ZUNO, zuno.workspace]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, env=zuno.env, cwd=zuno.home, **pipes) as holder:
        assert holder.stdout.readline()
        disk = Path(f"/proc/{holder.pid}/root{zuno.workspace}")
        for name in ("small", "plain", "linked"):
            (disk / name).write_text("start\nend\n")
        os.link(disk / "linked", disk / "twin")
        with pytest.raises(OSError):
            (disk / "filler").write_bytes(bytes(1 << 20))
        before, huge = tree(disk), "x" * 100000
        session = zuno.session(Api(lambda: UnixConnection(socket)))
        for result in (
            session.tool("edit", filePath="plain", oldString="start", newString=huge),
            session.tool("edit", filePath="linked", oldString="start", newString=huge),
            session.tool("write", filePath="new/file", content=huge),
            patch(session, "*** Update File: small", "-end", "*** Add File: new", "+x"),
        ):
            assert "No space left" in failed(result)
            assert tree(disk) == before
        shrunk = session.tool("edit", filePath="linked", oldString="start\n", newString="")
        if layer == OVERLAY:
            assert "No space left" in failed(shrunk) and tree(disk) == before
        else:
            assert (disk / "twin").read_text() == "end\n"


def test_an_ask_shows_the_diff_and_only_that_is_applied(zuno):
    zuno.configure(permission={"rules": {"edit": "ask"}})
    path = zuno.write("f", "old\n")
    session = zuno.session()
    assert "not found" in failed(session.tool("edit", filePath="f", oldString="?", newString=""))
    result = session.begin("edit", filePath="f", oldString="old", newString="new", replaceAll=True)
    assert "-old\n+new\n" in session.asked()["preview"]["diff"]
    path.write_text("old\nold\n")
    session.answer("once")
    assert "changed" in failed(result()) and path.read_text() == "old\nold\n"
