"""Permission rules as people write them, held against the tools that they govern."""

import json
import sys

import mcp_server
import pytest
from harness import done

PATCH = "*** Begin Patch\n*** Delete File: {}\n*** End Patch"
CHANGES = {
    "write": lambda path: {"filePath": path, "content": "new"},
    "edit": lambda path: {"filePath": path, "oldString": "old", "newString": "new"},
    "apply_patch": lambda path: {"patchText": PATCH.format(path)},
}


def test_each_later_rule_carves_an_exception_out_of_those_before(zuno):
    shell = {"*": "ask", "git *": "allow", "git push*": "deny", "rm -rf*": "deny"}
    zuno.configure(permission={"rules": {"read": "allow", "edit": "ask", "shell": shell}})
    expected = {"make": "ask", "git status": "allow", "git push": "deny", "rm -rf build": "deny"}
    assert {line: zuno.decide("shell", line)["effectiveAction"] for line in expected} == expected


def test_the_report_shows_layers_merged_in_place_and_the_agents_rules_last(zuno):
    zuno.configure(permission={"rules": {"shell": {"z *": "ask", "*": "ask", "a *": "deny"}}})
    zuno.write("zuno.json", '{"permission": {"rules": {"shell": {"m *": "allow", "z *": "deny"}}}}')
    zuno.write(".zuno/agents/mine.md",
               "---\npermission:\n  rules:\n    shell:\n      y *: ask\n      b *: deny\n---\n")
    rules = zuno.json("debug", "permissions", "--agent", "mine")["rules"]
    assert [f"{r['pattern']}: {r['action']}" for r in rules if r["permission"] == "shell"] == [
        "z *: deny", "*: ask", "a *: deny", "m *: allow", "y *: ask", "b *: deny"]
    assert zuno.decide("shell", "m x", "--agent", "mine")["effectiveAction"] == "ask"
    zuno.run("trust")
    assert zuno.decide("shell", "m x", "--agent", "mine")["effectiveAction"] == "allow"


def test_the_report_tells_what_allow_all_still_enforces(zuno):
    assert zuno.json("debug", "permissions")["allowAllStillEnforces"] == [
        "explicit deny", "catastrophic shell denial", "sandbox authority", "argument validation"]


def test_the_report_leaves_out_the_tools_of_connected_servers(zuno):
    zuno.configure(mcp={"db": {"command": [sys.executable, "-S", mcp_server.__file__]}})
    session = zuno.session()
    done(session.tool("db_echo", text="connected"))
    report = zuno.json("debug", "permissions", "--session", session.id)
    assert "db_echo" not in json.dumps(report) and "MCP" in report["excludes"]


@pytest.mark.parametrize("key, governor", [
    ("write", "edit"), ("apply_patch", "edit"), ("list_mcp_resources", "read"),
    ("list_mcp_resource_templates", "read"), ("read_mcp_resource", "read"),
])
def test_a_rule_under_a_key_that_governs_nothing_is_refused(zuno, key, governor):
    zuno.configure(permission={"rules": {key: "deny"}})
    refused = zuno.run("debug", "permissions")
    assert refused.returncode == 2 and f"permission.rules.{governor}" in refused.stderr


@pytest.mark.parametrize("permission", [{"rules": {"edit": "ask"}}, {"mode": "strict"}])
@pytest.mark.parametrize("tool", CHANGES)
def test_every_change_of_a_file_is_asked_under_edit(zuno, tool, permission):
    zuno.configure(permission=permission)
    file = zuno.write("file", "old")
    session = zuno.session()
    done(session.tool("read", filePath=str(file)))
    result = session.begin(tool, **CHANGES[tool](str(file)))
    assert session.answer("reject")["permission"] == "edit"
    assert result()["status"] == "denied" and file.read_text() == "old"


def test_a_link_within_the_workspace_needs_one_ask_which_names_its_target(zuno):
    zuno.configure(permission={"rules": {"edit": "ask"}})
    target, link = zuno.write("sub/target", "old"), zuno.workspace / "link"
    link.symlink_to(target)
    session = zuno.session()
    result = session.begin("edit", **CHANGES["edit"](str(link)))
    assert session.answer("once")["patterns"] == [str(target)]
    done(result())
    assert link.is_symlink() and target.read_text() == "new"


@pytest.mark.parametrize("spelling", ["./src/keys", "src//keys", "src/../src/keys", "{}/src/keys"])
def test_no_spelling_takes_a_tool_past_a_deny(zuno, spelling):
    file = zuno.write("src/keys/file", "old")
    directory = spelling.format(zuno.workspace)
    path = directory + "/file"
    attempts = [("read", "read", {"filePath": path}), ("list", "list", {"path": directory}),
                *(("edit", tool, arguments(path)) for tool, arguments in CHANGES.items())]
    session = zuno.session()
    for key, tool, arguments in attempts:
        zuno.configure(permission={"rules": {key: {"src/keys": "deny"}}})
        assert session.tool(tool, **arguments)["status"] == "denied", tool
    assert file.read_text() == "old"


@pytest.mark.parametrize("permission, resource, place", [
    ("read", "~/root/a", "~/root/*"), ("edit", "~/root/sub/a", "~/root"), ("list", "~/root", "~/*"),
    ("shell", "cat ~/root/a", "~/root/*"), ("shell", "cat ~/root/*", "~/root/*"),
    ("shell", "cat /etc/hosts", "/etc/*"), ("shell", "cd /etc && cat hosts", "/etc/*"),
    ("shell", "echo > /tmp/a", "/tmp/*"),
])
def test_a_place_that_needs_no_grant_is_closed_by_a_deny_that_names_it(zuno, permission, resource,
                                                                       place):
    zuno.write(zuno.home / "root/a", "")
    zuno.configure(sandbox={"writableRoots": ["~/root"]})
    for rule, expected in [({place: "deny"}, "deny"), ({place: "ask"}, "allow"),
                           ({"*": "deny"}, "allow"), ({"/*": "deny"}, "allow")]:
        zuno.configure(permission={"rules": {"external_directory": rule}})
        assert zuno.decide(permission, resource)["effectiveAction"] == expected, rule
        assert zuno.decide("read", "file")["effectiveAction"] == "allow"


def test_kept_output_is_no_way_past_a_deny(zuno):
    zuno.configure(permission={"mode": "allow_all"})
    session = zuno.session()
    task = session.shell("seq 50000")["taskID"]
    done(session.tool("bg", action="output", taskID=task))
    [kept] = zuno.data_dir.rglob(task)
    assert session.tool("read", filePath=str(kept))["status"] == "denied"
    zuno.configure(permission={"mode": "allow_all", "rules": {"bg": "deny"}})
    assert session.tool("bg", action="output", taskID=task)["status"] == "denied"


@pytest.mark.parametrize("line", ["git push --force", "git commit --amend", "rm -rf ~"])
@pytest.mark.parametrize("flag", ["--sandbox=danger-full-access", "--sandbox-backend=native"])
def test_the_guards_hold_with_no_sandbox_and_no_asks(zuno, flag, line):
    zuno.make_repository()
    zuno.configure(permission={"mode": "allow_all", "rules": {"*": "allow"}})
    assert zuno.decide("shell", line, flag)["effectiveAction"] == "deny"


def test_a_search_does_not_descend_into_a_directory_that_is_denied(zuno):
    for name in ("open", "closed/secret"):
        zuno.write(zuno.home / "notes" / name, "needle")
    rules = {"*": "deny", "~/notes/*": "allow", "~/notes/closed/*": "deny"}
    zuno.configure(permission={"rules": {"external_directory": rules}})
    session = zuno.session()
    for tool, more in {"grep": {"pattern": "needle"}, "glob": {"pattern": "*"}, "list": {}}.items():
        found = done(session.tool(tool, path="~/notes", **more))
        assert "open" in found and "closed" not in found
