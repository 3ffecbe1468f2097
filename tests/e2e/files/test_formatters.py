"""Formatters after write, edit and apply_patch, with clang-format and with ones that fail."""

import pytest
from harness import processes_with, sleeper, wait_for
from model import call

CLANG_FORMAT = {"command": ["clang-format", "-i", "$FILE"], "extensions": [".c"]}


def script(text, **keys):
    """A formatter that gets its file as $1."""
    return {"command": ["sh", "-c", text, "sh"], **keys}


def write(session, content="int  a ;\n", path="a.c"):
    result = session.tool("write", filePath=path, content=content)
    assert result["status"] == "completed", result
    return result


def test_the_result_tells_of_the_formatted_file_and_the_next_edit_is_not_stale(zuno):
    zuno.configure(formatter={"c": CLANG_FORMAT})
    session = zuno.session()
    result = write(session, path="new/a.c")
    assert "+int a;\n" in result["diff"] and "int  a" not in result["diff"]
    assert "-int  a ;\n+int a;\n" in result["output"]
    result = session.tool("edit", filePath="new/a.c", oldString="a;", newString="a,b;")
    assert "-int a;\n+int a, b;\n" in result["diff"]
    assert "Formatter" not in write(session, "int c;\n", "new/a.c")["output"]
    assert (zuno.workspace / "new/a.c").read_text() == "int c;\n"


def test_a_patch_formats_what_it_wrote_and_nothing_else(zuno):
    zuno.configure(formatter={"c": CLANG_FORMAT, "off": script("rm $1", disabled=True)})
    zuno.write("old.c", "int  old ;\n")
    zuno.write("gone.c", "int gone;\n")
    names = ["-n.c", "$FILE; a b.c", "notes.txt"]
    lines = [line for name in names for line in (f"*** Add File: {name}", "+int  a ;")]
    lines += ["*** Delete File: gone.c", "*** Update File: old.c", "*** Move to: moved.c"]
    text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
    assert "failed" not in zuno.session().tool("apply_patch", patchText=text)["output"]
    assert {path.name: path.read_text() for path in zuno.workspace.iterdir()} == {
        "-n.c": "int a;\n",
        "$FILE; a b.c": "int a;\n",
        "notes.txt": "int  a ;\n",
        "moved.c": "int  old ;\n",
    }


def test_formatters_run_in_order_with_their_variables_in_the_private_tmp_too(zuno):
    zuno.configure(formatter={"z": script('echo "$X" >> "$1"', environment={"X": "one"}),
                              "a": script('echo two >> "$1"')})
    session = zuno.session()
    write(session, "text\n", "/tmp/f")
    assert session.tool("read", filePath="/tmp/f")["output"] == "1\ttext\n2\tone\n3\ttwo\n"


@pytest.mark.parametrize("formatter,cause", [
    (script('echo half > "$1"; echo no good >&2; exit 3'), "status 3; its output ends: no good"),
    (script('echo half > "$1"; sleep 600', timeout=300), "ran out of time"),
    (script('yes | head -c 5000000; exit 1'), "status 1"),
    (script(': > "$1"'), "left nothing"),
    (script('rm "$1"'), "left nothing"),
    ({"command": ["no-such-formatter"]}, "no-such-formatter"),
])
def test_a_failure_keeps_the_edit_and_says_so(zuno, formatter, cause):
    zuno.configure(formatter={"f": formatter})
    session = zuno.session()
    result = write(session)
    assert "the change is kept" in result["output"] and cause in result["output"]
    assert len(result["output"]) < 4000 and "+int  a ;" in result["diff"]
    assert (zuno.workspace / "a.c").read_text() == "int  a ;\n"
    write(session, "int b;\n")


def test_a_formatter_is_confined_and_leaks_nothing_through_a_link(zuno):
    key = zuno.write(zuno.home / ".ssh/key", "hunter2")
    zuno.configure(formatter={"f": script(f'touch ~/made; cat {key}; ln -sf {key} "$1"; exit 1')})
    result = write(zuno.session())
    assert "symbolic link" in result["output"] and "hunter2" not in str(result)
    assert key.read_text() == "hunter2" and not (zuno.home / "made").exists()


def test_edits_of_one_file_wait_for_each_others_formatter(zuno):
    zuno.configure(formatter={"f": script('text=$(cat "$1"); sleep 0.1; echo "$text" > "$1"')})
    path = zuno.write("f", "a b c d\n")
    session = zuno.session()
    results = [session.begin("edit", filePath="f", oldString=word, newString=word.upper())
               for word in "abcd"]
    assert {result()["status"] for result in results} == {"completed"}
    assert path.read_text() == "A B C D\n"


def test_an_interrupted_formatter_leaves_the_edit(zuno):
    command, marker = sleeper()
    zuno.configure(formatter={"f": script(f': > "$1"; touch begun; {command}', timeout=600000)})
    result = zuno.session().begin("write", filePath="f", content="text")
    wait_for((zuno.workspace / "begun").exists)
    assert zuno.run("daemon", "stop").returncode == 0
    assert "the change is kept" in result()["output"]
    assert (zuno.workspace / "f").read_text() == "text" and not processes_with(marker)


def test_diagnostics_are_those_of_the_formatted_text(zuno):
    zuno.configure(formatter={"c": CLANG_FORMAT},
                   lsp={"c": {"command": ["clangd"], "diagnosticsWait": 60000}})
    assert "a.c:2:9: error" in write(zuno.session(), "int a; int b=c;\n")["output"]


def test_undo_takes_back_the_formatting_with_the_edit(zuno, model):
    zuno.configure(formatter={"c": CLANG_FORMAT})
    path = zuno.write("a.c", "int  a ;\nint  b ;\n")
    model.script(call("edit", filePath="a.c", oldString="a", newString="c"))
    session = zuno.session()
    session.turn()
    assert path.read_text() == "int c;\nint b;\n"
    assert session.post("/undo")["conflicts"] == []
    assert path.read_text() == "int  a ;\nint  b ;\n"
