"""The permission gate, through `zuno debug permissions` and `zuno exec`."""

import json
import os
import pwd

import pytest

REFUSED = 126


def test_the_report_lists_rules_in_order_with_their_source(zuno):
    rules = {"shell": {"*": "ask", "git *": "allow"}}
    zuno.configure(permission={"mode": "allow_all", "rules": rules})
    report = zuno.json("debug", "permissions")
    assert (report["agent"], report["configuredMode"], report["mode"]) == (
        "build", "allow_all", "allow_all")
    assert "catastrophic shell denial" in report["allowAllStillEnforces"]
    assert report["decision"] is None
    assert [(r["pattern"], r["action"]) for r in report["rules"][-2:]] == [*rules["shell"].items()]
    assert "zuno.json" in report["rules"][-1]["source"]

    decision = zuno.decide("shell", "git status && make")
    assert (decision["ruleAction"], decision["effectiveAction"]) == ("ask", "allow")
    assert decision["matchedRule"]["pattern"] == "*"


def test_full_access_skips_asks_but_keeps_refusals(zuno):
    flags = ["--sandbox", "danger-full-access"]
    report = zuno.json("debug", "permissions", *flags)
    assert (report["configuredMode"], report["mode"]) == ("standard", "allow_all")
    assert zuno.decide("shell", "make && git clean -fd", *flags)["effectiveAction"] == "allow"
    assert zuno.decide("shell", "cd; rm -rf .", *flags)["effectiveAction"] == "deny"


def test_a_guard_overrides_the_rule_that_matched(zuno):
    zuno.configure(permission={"rules": {"shell": {"git *": "allow"}}})
    decision = zuno.decide("shell", "git push --force")
    assert (decision["ruleAction"], decision["effectiveAction"]) == ("allow", "deny")
    assert decision["matchedRule"]["pattern"] == "git *"
    assert "--force-with-lease" in decision["reason"]


def test_a_decision_shows_what_would_be_asked(zuno):
    [ask] = zuno.decide("shell", "git status && git add -A")["asks"]
    assert (ask["permission"], ask["patterns"], ask["always"], ask["humanOnly"]) == (
        "git_metadata", ["git add -A"], ["git add *"], False)


@pytest.mark.parametrize("permission, resource, expected", [
    ("read", "src/main.c", "allow"),
    ("read", ".env", "ask"),
    ("read", "../notes", "ask"),
    ("read", "~/.ssh/id", "deny"),
    ("edit", "new/file", "allow"),
    ("write", "x/../Cargo.lock", "deny"),
    ("list", "..", "ask"),
    ("webfetch", "example.org", "ask"),
    ("external_directory", "C:/Users/example/logs/*", "ask"),
    ("external_directory", "~/shared", "allow"),
])
def test_each_permission_is_judged_as_its_tool_judges_it(zuno, permission, resource, expected):
    zuno.configure(permission={"rules": {"edit": {"Cargo.lock": "deny"},
                                         "external_directory": {"~/shared/*": "allow"}}})
    assert zuno.decide(permission, resource)["effectiveAction"] == expected


@pytest.mark.parametrize("spelling", [
    "C:/build-cache/*", "C:/build-cache", "C:/build-cache/", r"C:\build-cache\sub",
    r"\\?\C:\build-cache\*",
])
def test_a_windows_directory_has_one_spelling(zuno, spelling):
    [ask] = zuno.decide("external_directory", spelling)["asks"]
    assert ask["patterns"] in (["C:/build-cache/*"], ["C:/build-cache/sub/*"])
    for action in ("allow", "deny"):
        zuno.configure(permission={"rules": {"external_directory": {"C:/build-cache/*": action}}})
        assert zuno.decide("external_directory", spelling)["effectiveAction"] == action


@pytest.mark.parametrize("agent", ["deep", "general", "fixer"])
def test_allowing_reads_opens_no_outside_directory(zuno, agent):
    zuno.configure(permission={"rules": {"read": "allow"}})
    [ask] = zuno.decide("read", "~/notes/a", "--agent", agent)["asks"]
    assert (ask["permission"], ask["patterns"]) == ("external_directory", [f"{zuno.home}/notes/*"])


def test_the_resource_tools_are_reported_under_the_read_rules(zuno):
    zuno.configure(permission={"rules": {"read": {"mcp:db:*": "deny"}}})
    assert zuno.decide("read_mcp_resource", "mcp:db:note://1")["effectiveAction"] == "deny"


def test_a_refusal_names_the_tool_and_the_permission_that_really_failed(zuno):
    file = zuno.write(zuno.home / "notes/a", "text")
    zuno.configure(permission={"mode": "allow_all", "rules": {"external_directory": "deny"}})
    result = zuno.session().tool("read", filePath=str(file))
    parts = ("read", "external_directory", f"{file.parent}/*", '"*": "deny"', "zuno.json")
    assert result["status"] == "denied" and all(part in result["output"] for part in parts)


def test_a_catch_all_that_is_written_last_overrides_the_denies_above_it(zuno):
    for rules, expected in [({"*": "ask", "git push*": "deny"}, "deny"),
                            ({"git push*": "deny", "*": "ask"}, "ask")]:
        zuno.configure(permission={"rules": {"shell": rules}})
        assert zuno.decide("shell", "git push")["ruleAction"] == expected


def test_a_deny_of_the_whole_shell_holds_when_nothing_is_asked(zuno):
    zuno.configure(permission={"mode": "allow_all", "rules": {"shell": "deny"}})
    for flags in ([], ["--sandbox", "danger-full-access"]):
        assert zuno.run("exec", *flags, "--", "true").returncode == REFUSED


def test_the_native_backend_keeps_the_mode_and_a_read_only_agents_role(zuno):
    zuno.configure(sandbox={"backend": "native"}, permission={"mode": "strict"})
    assert zuno.json("debug", "permissions")["mode"] == "strict"
    zuno.configure(permission={})
    cases = [("edit", "a", "deny"), ("shell", "rm -rf ~", "deny"), ("shell", "make", "ask"),
             ("shell", "ls", "allow")]
    for permission, resource, expected in cases:
        assert zuno.decide(permission, resource, "--agent", "plan")["effectiveAction"] == expected


def test_without_the_variable_home_is_the_accounts(zuno):
    home = pwd.getpwuid(os.getuid()).pw_dir
    zuno.env |= {"XDG_CONFIG_HOME": str(zuno.config_dir.parent),
                 "XDG_DATA_HOME": str(zuno.data_dir.parent)}
    del zuno.env["HOME"]
    zuno.configure(permission={"mode": "allow_all"})
    for line in ("rm -rf ~/.ssh", f"rm -rf {home}/.ssh"):
        assert zuno.decide("shell", line)["effectiveAction"] == "deny"


@pytest.mark.parametrize("line", ["rm -rf /usr", "rm -rf $HOME", "/usr/bin/rm -rf ~/.ssh"])
def test_catastrophes_are_refused_under_a_shell_that_is_not_bash(zuno, line):
    zuno.configure(shell="/opt/powershell/pwsh", permission={"mode": "allow_all"})
    assert "catastrophic" in zuno.decide("shell", line)["reason"]


def test_a_tool_that_the_contract_does_not_name_is_denied(zuno):
    zuno.configure(permission={"mode": "allow_all", "rules": {"edit": "allow"}})
    decision = zuno.decide("edit", "a", "--agent", "plan")
    assert decision["effectiveAction"] == "deny"
    assert decision["matchedRule"]["source"] == "agent contract"
    report = zuno.json("debug", "permissions", "--agent", "plan")
    assert report["rules"][0] == decision["matchedRule"]
    assert "read" in report["tools"] and "edit" not in report["tools"]


@pytest.mark.parametrize("rules, expected", [
    ({"*": "deny", "shell": {"make *": "allow"}}, "allow"),
    ({"*": "deny", "read": "allow"}, "deny"),
    ({"bg": "deny", "shell": "allow"}, "deny"),
])
def test_bg_comes_with_shell_unless_a_rule_names_it(zuno, rules, expected):
    zuno.configure(permission={"rules": rules})
    assert zuno.decide("bg", "list")["effectiveAction"] == expected


def test_a_session_lends_its_agent_and_workspace_and_is_left_alone(zuno):
    session = zuno.session(agent="plan")
    before = session.get(), session.get("/audit")
    report = zuno.json("debug", "permissions", "--session", session.id, cwd=zuno.root)
    assert (report["agent"], report["directory"]) == ("plan", str(zuno.workspace))
    assert (session.get(), session.get("/audit")) == before
    assert zuno.run("debug", "permissions", "--session", "ses_none").returncode != 0


def test_a_refusal_stops_the_whole_line_and_names_the_rule(zuno):
    zuno.configure(permission={"rules": {"shell": {"date *": "deny"}}})
    done = zuno.run("exec", "--", "sh", "-c", "touch begun; echo $(/bin/date)")
    assert done.returncode == REFUSED
    assert all(part in done.stderr for part in ("shell", "/bin/date", "date *", "zuno.json"))
    assert not (zuno.workspace / "begun").exists()


def test_amending_needs_the_head_that_was_seen(zuno):
    zuno.make_repository()
    zuno.configure(permission={"mode": "allow_all"})
    amend = ["--", "git", "commit", "-q", "--amend", "-m", "Again"]
    head = zuno.git("rev-parse", "HEAD")
    assert zuno.run("exec", *amend).returncode == REFUSED
    assert zuno.run("exec", "--expected-git-head", head, *amend).returncode == 0
    assert zuno.git("log", "--format=%s") == "Again"
    assert zuno.run("exec", "--expected-git-head", head, *amend).returncode == REFUSED


def test_a_line_that_mixes_git_with_other_work_is_told_to_split(zuno):
    zuno.make_repository()
    zuno.configure(permission={"mode": "allow_all"})
    done = zuno.run("exec", "--", "sh", "-c", "touch new && git add new")
    assert done.returncode == REFUSED and "split" in done.stderr
    assert zuno.run("exec", "--", "sh", "-c", "echo x > new && git add new").returncode == 0
    assert zuno.git("status", "--short") == "A  new"


def test_a_refusal_for_want_of_a_person_shows_the_rule_that_would_allow_it(zuno):
    zuno.make_repository()
    refused = zuno.run("exec", "--", "git", "tag", "v1")
    assert refused.returncode == REFUSED
    zuno.configure(permission={"rules": json.loads(refused.stderr.split("permission.rules:")[1])})
    assert zuno.run("exec", "--", "git", "tag", "v1").returncode == 0
