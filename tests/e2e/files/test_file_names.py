"""A name that a model was shown leads back to its file, whatever bytes it has."""

import os

import pytest
from harness import done

LATIN = os.fsdecode(b"caf\xe9")
NAMES = [LATIN, os.fsdecode(b"\xe9\xe8 \xb0"), "tab\there", "left\u200eright", "back\\x41slash"]
SHOWN_BY = {
    "list": lambda s: done(s.tool("list")).rstrip("/\n") + "/"
    + done(s.tool("list", path=done(s.tool("list")).rstrip("\n"))),
    "glob": lambda s: done(s.tool("glob", pattern="*")),
    "grep": lambda s: done(s.tool("grep", pattern="one")).removesuffix(":1:one\n"),
    "shell": lambda s: done(s.shell("find \"$PWD\" -type f")),
    "escaped": lambda s: done(s.shell("LC_ALL=C ls -bd -- */*")),
}


def tree(zuno):
    return {str(path.relative_to(zuno.workspace)): path.read_text()
            for path in zuno.workspace.rglob("*") if path.is_file()}


def patch(session, *lines):
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    return session.tool("apply_patch", patchText=text)


@pytest.mark.parametrize("tool", SHOWN_BY)
def test_every_tool_finds_the_file_by_the_name_that_was_shown(zuno, tool):
    session = zuno.session()
    for name in NAMES:
        real = f"{name}/{name}.txt"
        zuno.write(real, "one\n")
        shown = SHOWN_BY[tool](session).rstrip("\n")
        assert done(session.tool("read", filePath=shown)) == "1\tone\n"
        done(session.tool("write", filePath=shown, content="two\n"))
        done(session.tool("edit", filePath=shown, oldString="two", newString="three"))
        beside = shown.rpartition("/")[0] + "/new"
        done(patch(session, f"*** Update File: {shown}", "-three", "+four",
                   f"*** Add File: {beside}", "+new"))
        assert done(session.shell("cat new", workdir=shown.rpartition("/")[0])) == "new\n"
        assert tree(zuno) == {real: "four\n", f"{name}/new": "new\n"}
        done(patch(session, f"*** Delete File: {shown}", f"*** Delete File: {beside}"))
        (zuno.workspace / name).rmdir()


def test_names_that_look_alike_are_refused_with_a_spelling_for_each(zuno):
    files = {LATIN: "a\n", os.fsdecode(b"caf\xe8"): "b\n", "caf\ufffd": "c\n"}
    for name, content in files.items():
        zuno.write(name, content)
    session = zuno.session()
    result = session.tool("write", filePath="caf\ufffd", content="lost\n")
    assert result["status"] != "completed" and tree(zuno) == files
    spellings = result["output"].partition("you mean: ")[2].split(" or ")
    assert [done(session.tool("read", filePath=name)) for name in spellings] == [
        "1\tb\n", "1\ta\n", "1\tc\n"]


def test_rules_judge_the_real_name(zuno):
    zuno.configure(permission={"rules": {"read": {"*": "allow", "caf?.key": "deny",
                                                  "clé": "deny"}}})
    zuno.write(f"{LATIN}.key", "hidden\n")
    zuno.write("clé", "hidden\n")
    session = zuno.session()
    for name in ("caf\\xe9.key", "caf\\351.key", "caf\ufffd.key", "cl\\303\\251"):
        result = session.tool("read", filePath=name)
        assert result["status"] == "denied" and "hidden" not in result["output"]


def test_a_name_that_stands_for_no_other_is_taken_as_it_is(zuno):
    zuno.write("target", "")
    zuno.write("plain", "plain\n")
    (zuno.workspace / "link").symlink_to("target")
    session = zuno.session()
    for name in ("a\\x41", "new\ufffd", "plain@", "\\160lain", "link@"):
        done(session.tool("write", filePath=name, content="new\n"))
    assert tree(zuno) == {"plain": "plain\n"} | dict.fromkeys(
        ["a\\x41", "new\ufffd", "plain@", "\\160lain", "link", "target"], "new\n")
