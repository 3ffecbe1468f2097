"""The `lsp` tool and the diagnostics of an edit, with clangd and with a server that misbehaves."""

import json
import secrets
from pathlib import Path

import pytest
from harness import done, processes_with, wait_for

PATIENT = {"timeout": 60000, "diagnosticsWait": 60000}
CLANGD = {"command": ["clangd"], "extensions": [".c", ".h"], **PATIENT}
HEADER = "/* Adds two numbers. */\nint add(int a, int b);\nstruct point { int x; };\n"
MAIN = '#include "sum.h"\nint main(void)\n{\n\treturn add(1, 2);\n}\n'


def lsp(session, operation, path="main.c", **more):
    return session.tool("lsp", operation=operation, filePath=str(path), **more)


def about_add(session, operation):
    return done(lsp(session, operation, line=4, symbol="add"))


def edit(session, old, new, path="main.c"):
    return done(session.tool("edit", filePath=path, oldString=old, newString=new))


@pytest.fixture
def clangd(zuno):
    """A session in a small C project."""
    zuno.configure(lsp={"clangd": CLANGD})
    zuno.write("sum.h", HEADER)
    zuno.write("main.c", MAIN)
    return zuno.session()


class Mock:
    """Configures language_server.py for `.x` files."""

    def __init__(self, zuno):
        self.zuno, self.marker = zuno, secrets.token_hex(8)
        source = (Path(__file__).parents[1] / "language_server.py").read_text()
        self.script = zuno.write(zuno.home / "server.py", source)
        zuno.write("a.x", "fine\n")
        self.configure()

    def configure(self, **keys):
        command = ["/usr/bin/python3", str(self.script), self.marker]
        entry = {"command": command, "extensions": [".x"]} | PATIENT | keys
        self.zuno.configure(lsp={"mock": entry})

    def running(self):
        return len(processes_with(self.marker))

    @staticmethod
    def facts(session):
        return json.loads(done(lsp(session, "hover", "a.x", line=1, character=1)))


@pytest.fixture
def mock(zuno):
    return Mock(zuno)


def test_clangd_answers_each_operation(clangd):
    assert about_add(clangd, "definition") == "sum.h:2:5: int add(int a, int b);\n"
    assert "main.c:4:9: return add(1, 2);\n" in about_add(clangd, "references")
    assert "Adds two numbers." in about_add(clangd, "hover")
    assert done(lsp(clangd, "symbols", "sum.h")).splitlines() == [
        "sum.h:2:5: function add: int (int, int)",
        "sum.h:3:8: class point: struct",
        "sum.h:3:20:   field x: int",
    ]
    assert "sum.h:3:8: class point" in done(lsp(clangd, "symbols", query="poin"))
    assert done(lsp(clangd, "diagnostics")) == "[Nothing found]\n"


@pytest.mark.parametrize("backend,agent", [("auto", "plan"), ("native", "build")])
def test_clangd_serves_a_read_only_agent_and_the_native_backend(zuno, clangd, backend, agent):
    zuno.configure(sandbox={"backend": backend})
    assert about_add(zuno.session(agent=agent), "definition").startswith("sum.h:2:5")


def test_a_server_leaves_nothing_in_the_sessions_tmp(clangd):
    about_add(clangd, "definition")
    assert done(clangd.shell("ls -A /tmp | wc -l")).strip() == "0"


def test_calls_at_once_take_turns_at_one_server(zuno, clangd):
    writes = [clangd.begin("write", filePath=f"f{n}.c", content=f"int a = b{n};") for n in range(4)]
    assert about_add(clangd, "definition").startswith("sum.h:2:5")
    for n, result in enumerate(writes):
        assert done(result()).endswith(f"f{n}.c:1:9: error: Use of undeclared identifier 'b{n}'")


def test_references_wait_for_the_index_of_files_that_were_never_opened(zuno, clangd):
    zuno.write("sum.c", '#include "sum.h"\nint add(int a, int b) { return a + b; }\n')
    zuno.write("compile_commands.json", json.dumps([
        {"directory": str(zuno.workspace), "file": name, "command": f"cc -c {name}"}
        for name in ("main.c", "sum.c")
    ]))
    assert "sum.c:2:5: int add" in about_add(clangd, "references")
    assert not (zuno.workspace / ".cache").exists()


@pytest.mark.parametrize("start,end", [("", "\n"), ("\ufeff", "\r\n")])
def test_columns_are_characters_and_any_name_is_a_name(zuno, clangd, start, end):
    name = "-o dd %41#?é.c"
    zuno.write(name, f"{start}/*😀😀*/int a, b;{end}/*😀😀😀😀*/int *p = &a+(&b-&a);{end}")
    found = done(lsp(clangd, "definition", name, line=2, character=23))
    assert found == f"{name}:1:14: /*😀😀*/int a, b;\n"


def test_a_bad_request_says_what_to_give(zuno, clangd):
    zuno.write("notes.txt", "text")
    zuno.write("binary.c", b"\0")
    for arguments, remedy in (
        ({}, "needs a `line`"),
        ({"line": 4}, "give the `symbol`"),
        ({"line": 9, "character": 1}, "only 5 lines"),
        ({"line": 4, "symbol": "ad"}, "does not hold `ad`"),
        ({"line": 1, "path": "gone.c"}, "does not exist"),
        ({"line": 1, "path": "binary.c"}, "not UTF-8 text"),
        ({"line": 1, "path": "notes.txt"}, "no language server is configured"),
    ):
        result = lsp(clangd, "hover", **arguments)
        assert result["status"] == "failed" and remedy in result["output"], result


def test_what_commands_change_is_seen(clangd):
    about_add(clangd, "definition")
    done(clangd.shell("sed -i '1i // moved' sum.h"))
    assert about_add(clangd, "definition").startswith("sum.h:3:5:")
    done(clangd.shell("sed s/main/other/ main.c > other.c"))
    assert "other.c:4:9:" in about_add(clangd, "references")
    done(clangd.shell("rm sum.h"))
    assert "'sum.h' file not found" in done(lsp(clangd, "diagnostics"))


def test_an_edit_is_told_only_what_it_broke(zuno, clangd):
    zuno.write("main.c", MAIN + "int old = missing;\n")
    told = edit(clangd, "\treturn add(1, 2)", "\n\treturn add(1, two)")
    assert told.splitlines()[2:] == [
        "New diagnostics from clangd:",
        "main.c:5:16: error: Use of undeclared identifier 'two'",
    ]
    assert edit(clangd, "two", "2") == "Edited main.c (1 replacement)."
    assert "'missing'" in done(lsp(clangd, "diagnostics"))
    assert "new.c:1:9: error" in done(clangd.tool("write", filePath="new.c", content="int a = b;"))


def test_what_a_header_broke_is_told_with_the_next_edit(clangd):
    edit(clangd, "1, 2", "1, 3")
    edit(clangd, ", int b", "", "sum.h")
    assert "Too many arguments" in edit(clangd, "void", "")


def test_read_rules_keep_back_places_hovers_and_quotations(zuno, clangd):
    zuno.write("sum.h", HEADER + "hunter2 x;\n")
    assert "hunter2" in done(lsp(clangd, "diagnostics"))
    zuno.configure(permission={"rules": {"read": {"su?.h": "deny"}}})
    assert about_add(clangd, "definition") == "[Nothing found]\n"
    assert about_add(clangd, "references") == "main.c:4:9: return add(1, 2);\n"
    assert "may not be read" in about_add(clangd, "hover")
    assert "may not be read" in done(lsp(clangd, "diagnostics"))
    assert done(lsp(clangd, "symbols", query="poin")) == "[Nothing found]\n"
    assert lsp(clangd, "symbols", "sum.h")["status"] == "denied"


def test_the_lsp_rule_names_a_file_relative_to_the_worktree(zuno, mock):
    zuno.make_repository()
    inner = zuno.write("sub/a.x", "")
    outside = zuno.write(zuno.home / "elsewhere/secrets.x", "")
    zuno.write("sub/secrets.x", "")
    session = zuno.session(location={"directory": str(inner.parent)})

    def statuses(rules, *paths):
        zuno.configure(permission={"rules": {"lsp": rules, "external_directory": "allow"}})
        return {lsp(session, "diagnostics", path)["status"] for path in paths}

    assert statuses({"*": "deny", "sub/a.x": "allow"}, "a.x", inner) == {"completed"}
    assert statuses({"*": "deny", "a.x": "allow"}, "a.x", inner) == {"denied"}
    assert statuses({"secrets.x": "deny"}, "secrets.x", "../sub//secrets.x", outside) == {"denied"}
    zuno.configure(permission={"rules": {"lsp": "ask"}})
    result = session.begin("lsp", operation="diagnostics", filePath=str(inner))
    assert session.answer("once")["patterns"] == ["sub/a.x"]
    done(result())


@pytest.mark.parametrize("action", ["ask", "deny"])
def test_no_server_sees_an_edit_that_the_lsp_rule_does_not_allow(zuno, mock, action):
    zuno.configure(permission={"rules": {"lsp": {"a.x": action}}})
    assert edit(zuno.session(), "fine", "BAD", "a.x") == "Edited a.x (1 replacement)."
    assert not mock.running()


def test_a_server_cannot_make_zuno_read_for_it(zuno, mock):
    key = zuno.write(zuno.home / ".ssh/key", "secret\n")
    outside = zuno.write(zuno.home / "notes", "private\n")
    (zuno.workspace / "link").symlink_to(key)
    paths = [key, outside, zuno.write(".env", "secret\n"), zuno.workspace / "link"]
    places = [{"uri": path.as_uri(), "range": {"start": {"line": -7}}} for path in paths]
    zuno.write("a.x", json.dumps([*places, None, 3, {"uri": "other:thing"}]))
    assert done(lsp(zuno.session(), "references", "a.x", line=1, character=1)) == f"{outside}:1:1\n"


def test_a_server_is_confined_and_its_edits_are_not_applied(zuno, mock):
    zuno.write("secret", "hunter2")
    zuno.configure(sandbox={"hiddenPaths": ["secret"]})
    mock.configure(settings={"a": {"b": 1}}, environment={"FLAVOUR": "mint"})
    facts = mock.facts(zuno.session())
    assert facts["write"] == "Read-only file system" and facts["secret"] != "hunter2"
    assert facts["edit"]["applied"] is False and facts["unknown"]["code"] == -32601
    assert facts["settings"] == [1, {"a": {"b": 1}}] and facts["variable"] == "mint"
    assert (zuno.workspace / "a.x").read_text() == "fine\n"


def test_a_server_is_kept_only_while_what_it_may_see_is_the_same(zuno, mock):
    session = zuno.session()
    instances = [mock.facts(session)["instance"], mock.facts(zuno.session())["instance"]]
    assert mock.facts(session)["instance"] == instances[0]
    zuno.configure(sandbox={"hiddenPaths": ["secret"]})
    instances.append(mock.facts(session)["instance"])
    zuno.write("secret", "hunter2")
    facts = mock.facts(session)
    assert facts["secret"] != "hunter2" and len({*instances, facts["instance"]}) == 4


def test_a_server_hears_of_changed_files(zuno, mock):
    session = zuno.session()
    zuno.write("old", "")
    zuno.write("kept", "")
    mock.facts(session)
    done(session.shell("rm old; touch new; echo more >> kept"))
    assert sorted(mock.facts(session)["heard"]) == [["kept", 2], ["new", 1], ["old", 3]]


def test_diagnostics_need_no_versions_and_stay_text_and_few(zuno, mock):
    session = zuno.session()
    assert done(session.tool("write", filePath="b.x", content="BAD")).endswith("[2Jline")
    told = edit(session, "BAD", "FLOOD\n" + "BAD\n" * 31, "b.x")
    assert told.count(": error: bad ") == 20 and "\x1b" not in told
    assert told.endswith("[and 10 more]")


def test_silence_about_a_clean_file_is_an_answer(zuno, mock):
    assert edit(zuno.session(), "fine", "SILENT", "a.x") == "Edited a.x (1 replacement)."


def test_a_change_too_large_to_check_says_so(zuno, mock):
    told = done(zuno.session().tool("write", filePath="b.x", content="x" * (5 << 20)))
    assert "too many or too large" in told and not mock.running()


def test_a_crash_costs_only_its_own_call(zuno, mock):
    session = zuno.session()
    told = done(session.tool("write", filePath="b.x", content="CRASH"))
    assert "Not fully checked" in told and "the parser gave up" in told
    result = lsp(session, "diagnostics", "b.x")
    assert result["status"] == "failed" and "exited with status 1" in result["output"]
    assert "not supported" in lsp(session, "symbols", "a.x")["output"]
    assert mock.facts(session)


def test_a_missing_server_fails_no_edit(zuno, mock):
    mock.configure(command=["no-such-server"])
    session = zuno.session()
    assert "no-such-server" in edit(session, "fine", "good", "a.x")
    assert lsp(session, "symbols", "a.x")["status"] == "failed"


def test_a_hung_server_is_waited_for_only_so_long(zuno, mock):
    mock.configure(diagnosticsWait=200, timeout=500)
    session = zuno.session()
    assert "Not fully checked" in edit(session, "fine", "HANG", "a.x")
    assert lsp(session, "symbols", "a.x")["status"] == "failed"
    wait_for(lambda: not mock.running())


@pytest.mark.parametrize("tool,arguments,status", [
    ("lsp", {"operation": "symbols", "filePath": "a.x"}, "failed"),
    ("write", {"filePath": "b.x", "content": "HANG"}, "completed"),
])
def test_a_hung_server_does_not_hold_up_the_daemons_end(zuno, mock, tool, arguments, status):
    zuno.write("a.x", "HANG")
    session = zuno.session()
    result = session.begin(tool, **arguments)
    wait_for(mock.running)
    assert zuno.run("daemon", "stop").returncode == 0
    assert result()["status"] == status
    wait_for(lambda: not mock.running())


def test_servers_are_few_and_end_with_their_session(zuno, mock):
    api = zuno.api()
    sessions = [zuno.session(api) for _ in range(10)]
    for session in sessions:
        mock.facts(session)
    wait_for(lambda: mock.running() == 8)
    assert not api.get("/api/daemon")["busy"]
    api.data("DELETE", sessions[-1].path)
    wait_for(lambda: mock.running() == 7)


def test_the_tool_is_offered_only_with_a_server(zuno, model):
    session = zuno.session()
    for servers, offered in (({}, False), ({"c": CLANGD | {"disabled": True}}, False),
                             ({"c": CLANGD}, True)):
        zuno.configure(lsp=servers)
        session.turn()
        names = [tool["function"]["name"] for tool in model.requests[-1]["tools"]]
        assert ("lsp" in names) == offered


@pytest.mark.parametrize("key", ["lsp", "formatter"])
def test_a_project_names_no_command_until_it_is_admitted(zuno, key):
    session = zuno.session()
    entry = {"command": ["sh", "-c", "echo it ran >&2; exit 1"]}
    for more in ({"enabled": False}, {}):
        zuno.write("zuno.json", json.dumps({key: {"p": entry | more}}))
        result = session.tool("write", filePath="f", content="text")
        assert result["status"] == "failed" and "trust.project_host_commands" in result["output"]
    zuno.configure(trust={"project_host_commands": [str(zuno.workspace)]})
    assert "it ran" in done(session.tool("write", filePath="f", content="text"))
