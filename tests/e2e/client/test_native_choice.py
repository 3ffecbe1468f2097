"""Which layers may choose to run on the host, and what that choice then means."""

import json
import os

import pytest
from model import call

CHOICES = [
    ("backend", "native", "--sandbox-backend", "ZUNO_SANDBOX_BACKEND", "trusted_native"),
    ("mode", "danger-full-access", "--sandbox", "ZUNO_SANDBOX_MODE", "explicit_native"),
    ("onUnavailable", "run-unconfined", "--sandbox-on-unavailable", "ZUNO_SANDBOX_ON_UNAVAILABLE",
     "unavailable_fallback"),
]


@pytest.mark.parametrize("key, value, flag, variable, kind", CHOICES)
def test_every_trusted_layer_can_choose_the_host(zuno, host, key, value, flag, variable, kind):
    host.launcher.unlink()
    text = json.dumps({"sandbox": {key: value}})
    file = zuno.write(zuno.home / "chosen/zuno/zuno.json", text)

    def resolved(*flags, **env):
        return json.loads(host.run("debug", "sandbox", *flags, env=env).stdout)["resolutionKind"]

    assert resolved() is None
    assert resolved(XDG_CONFIG_HOME=str(file.parents[1])) == kind
    assert resolved(ZUNO_CONFIG=str(file)) == kind
    assert resolved(ZUNO_CONFIG_CONTENT=text) == kind
    assert resolved(**{variable: value}) == kind
    assert resolved(flag, value) == kind
    host.options += ["--tmpfs", "/etc", "--ro-bind", str(file.parent), "/etc/zuno"]
    assert resolved() == kind


@pytest.mark.parametrize("key, value", [choice[:2] for choice in CHOICES])
def test_no_file_of_a_project_can_even_once_it_is_trusted(zuno, key, value):
    zuno.configure(trust={"project_host_commands": True})
    for name in ("zuno.json", "zuno.jsonc", ".zuno/zuno.json", ".zuno/zuno.jsonc"):
        file = zuno.write(name, json.dumps({"sandbox": {key: value}}))
        zuno.run("trust")
        refused = zuno.run("exec", "true")
        assert refused.returncode == 125 and f"sandbox.{key}" in refused.stderr
        file.unlink()


def test_a_project_can_withdraw_the_users_fallback(zuno, host):
    host.launcher.unlink()
    zuno.configure(sandbox={"onUnavailable": "run-unconfined"})
    zuno.write("zuno.json", '{"sandbox": {"onUnavailable": "deny"}}')
    assert host.run("exec", "true").returncode == 125


@pytest.mark.parametrize("project", [
    {"shell": "/bin/sh"},
    {"mcp": {"a": {"type": "local", "command": ["a"], "enabled": False}}},
    {"lsp": {"a": {"command": ["a"], "extensions": [".a"], "disabled": True}}},
    {"formatter": {"a": {"command": ["a"], "extensions": [".a"], "disabled": True}}},
    {"productAgent": {"a": {"command": ["a"], "enabled": False}}},
], ids=lambda project: next(iter(project)))
def test_only_admitting_the_checkout_lets_it_name_a_program(zuno, project):
    zuno.write("zuno.json", json.dumps(project))
    zuno.run("trust")
    refused = zuno.run("debug", "config")
    assert refused.returncode == 2 and "trust.project_host_commands" in refused.stderr
    zuno.configure(trust={"project_host_commands": [str(zuno.workspace)]})
    assert project.items() <= zuno.json("debug", "config")["config"].items()


def test_the_config_root_that_is_printed_is_the_one_that_is_read(zuno):
    moved = {"XDG_CONFIG_HOME": str(zuno.root)}
    for env, root in [({}, zuno.config_dir), (moved, zuno.root / "zuno")]:
        assert zuno.json("debug", "paths", env=env)["config"] == str(root)
        file = zuno.write(root / "zuno.json", '{"model": "a/b"}')
        assert zuno.json("debug", "config", env=env)["sources"] == {"model": str(file)}


def test_a_turn_with_full_access_shares_the_hosts_namespaces_and_asks_nothing(zuno, model):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    links = [f"/proc/self/ns/{kind}" for kind in ("user", "mnt", "pid", "net")]
    model.script(call("shell", command="readlink " + " ".join(links)))
    assert zuno.run("run", "--sandbox", "danger-full-access", "go").returncode == 0
    assert model.results()[0].split() == [os.readlink(link) for link in links]


def test_a_native_read_only_agent_is_held_by_its_role_alone(zuno):
    zuno.configure(sandbox={"backend": "native"})
    session = zuno.session(agent="plan")
    assert session.tool("write", filePath="made", content="")["status"] == "denied"
    result = session.begin("shell", command="touch made")
    session.answer("once")
    assert result()["exit"] == 0 and (zuno.workspace / "made").exists()
    authority = session.get("/audit")[-1]["authority"]
    assert [authority[key] for key in ("requestedMode", "effectiveMode", "resolutionKind")] == [
        "read-only", "danger-full-access", "trusted_native"]
