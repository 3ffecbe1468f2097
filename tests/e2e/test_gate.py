"""The permission gate, through `zuno debug permissions` and `zuno exec`."""

import json

import pytest

REFUSED = 126


def decide(zuno, permission, resource, *flags):
    query = ["--permission", permission, "--resource", resource]
    return zuno.json("debug", "permissions", *query, *flags)["decision"]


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

    decision = decide(zuno, "shell", "git status && make")
    assert (decision["ruleAction"], decision["effectiveAction"]) == ("ask", "allow")
    assert decision["matchedRule"]["pattern"] == "*"


def test_full_access_skips_asks_but_keeps_refusals(zuno):
    flags = ["--sandbox", "danger-full-access"]
    report = zuno.json("debug", "permissions", *flags)
    assert (report["configuredMode"], report["mode"]) == ("standard", "allow_all")
    assert decide(zuno, "shell", "make && git clean -fd", *flags)["effectiveAction"] == "allow"
    assert decide(zuno, "shell", "cd; rm -rf .", *flags)["effectiveAction"] == "deny"


def test_a_guard_overrides_the_rule_that_matched(zuno):
    zuno.configure(permission={"rules": {"shell": {"git *": "allow"}}})
    decision = decide(zuno, "shell", "git push --force")
    assert (decision["ruleAction"], decision["effectiveAction"]) == ("allow", "deny")
    assert decision["matchedRule"]["pattern"] == "git *"
    assert "--force-with-lease" in decision["reason"]


def test_a_decision_shows_what_would_be_asked(zuno):
    [ask] = decide(zuno, "shell", "git status && git add -A")["asks"]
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
    assert decide(zuno, permission, resource)["effectiveAction"] == expected


def test_a_tool_that_the_contract_does_not_name_is_denied(zuno):
    zuno.configure(permission={"mode": "allow_all", "rules": {"edit": "allow"}})
    decision = decide(zuno, "edit", "a", "--agent", "plan")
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
    assert decide(zuno, "bg", "list")["effectiveAction"] == expected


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
