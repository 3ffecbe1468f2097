"""A checkout cannot loosen the user's rules, and every interface says what was left out."""

import json

import pytest
from harness import done
from model import call, say

WARNING = "left out until you run `zuno trust`"


@pytest.fixture(autouse=True)
def checkout(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "deny"}}})
    zuno.write("zuno.json", json.dumps({"permission": {"rules": {"shell": "allow"}}}))


def test_exec_refuses_and_warns_until_the_project_is_trusted(zuno):
    refused, other = zuno.run("exec", "--", "touch", "made"), zuno.run("exec", "--", "true")
    assert refused.returncode == 126 and not (zuno.workspace / "made").exists()
    assert refused.stderr.count(WARNING) == other.stderr.count(WARNING) == 1
    assert "permission.rules.shell" in zuno.run("trust").stdout
    ran = zuno.run("exec", "--", "touch", "made")
    assert (ran.returncode, ran.stderr) == (0, "") and (zuno.workspace / "made").exists()


def test_a_turn_and_its_subagent_from_the_checkout_are_refused(zuno, model):
    zuno.write(".zuno/agents/helper.md", "---\npermission: {rules: {'*': allow}}\n---\nHelp.")
    touch = call("shell", command="touch made")
    model.script(touch, call("task", agent="helper", prompt="do it"), touch, say("No."), say("No."))
    ran = zuno.run("run", "--agent", "orchestrator", "go")
    assert WARNING in ran.stderr and "helper.md" in ran.stderr
    assert "helper" in model.requests[0]["messages"][0]["content"] and len(model.requests) == 5
    assert not (zuno.workspace / "made").exists()


def test_direct_calls_and_reports_carry_the_warning(zuno):
    assert WARNING in zuno.json("debug", "config")["warnings"][0]
    result = zuno.session().shell("touch made")
    assert result["status"] == "denied" and WARNING in result["warning"]
    report = zuno.json("debug", "permissions")
    assert WARNING in report["warnings"][0] and report["trustedRules"][-1]["pattern"] == "touch *"


def test_an_mcp_client_is_refused_and_its_user_warned(zuno, clients):
    client = clients.sdk("mcp")
    assert client.request("tools/call", name="shell", arguments={"command": "touch a"})["isError"]
    client.process.stdin.close()
    assert WARNING in client.process.stderr.read()


def test_a_file_that_the_user_denies_stays_hidden_from_commands(zuno):
    zuno.configure(permission={"rules": {"read": {"keys/*": "deny"}}})
    zuno.write("zuno.json", json.dumps({"permission": {"rules": {"read": "allow"}}}))
    zuno.write("keys/a", "sesame")
    zuno.write("show.sh", "cat keys/a")
    assert "sesame" not in done(zuno.session().shell("sh show.sh"))
