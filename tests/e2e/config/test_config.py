"""Configuration through the real programs: layers, managed policy, trust and agents."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

from harness import PATIENCE, ZUNO, wait_for

DOCS = Path(__file__).parents[3] / "docs"
LOOSE = json.dumps({"model": "a/b", "permission": {"mode": "allow_all"}})


def merged(zuno, *flags, **options):
    return zuno.json("debug", "config", *flags, **options)["config"]


def action(zuno, permission, resource, *flags):
    return zuno.decide(permission, resource, *flags)["effectiveAction"]


def under_policy(zuno, policy, *args):
    """Run the client, and a daemon, in a mount namespace whose /etc holds only the policy."""
    script = """mount -t tmpfs none /etc && mkdir /etc/zuno && echo "$1" > /etc/zuno/zuno.jsonc &&
        shift && "$0" "$@"; status=$?; "$0" daemon stop >&2; exit $status"""
    argv = ["unshare", "-Urm", "/bin/sh", "-c", script, ZUNO, json.dumps(policy), *args]
    options = {"cwd": zuno.workspace, "env": zuno.env, "timeout": PATIENCE}
    return subprocess.run(argv, capture_output=True, text=True, check=False, **options)


def test_each_value_is_shown_with_its_source_and_no_secret(zuno):
    zuno.configure(provider={"p": {"options": {"apiKey": "hush", "baseURL": "{env:URL}"}}})
    project = zuno.write("zuno.jsonc", '{"model": "p/m", // chosen here\n}')
    done = zuno.run("debug", "config", "--sandbox", "read-only", env={"URL": "http://hush/"})
    report = json.loads(done.stdout)
    assert "hush" not in done.stdout
    assert report["sources"] == {
        "provider.p.options.apiKey": str(zuno.config_dir / "zuno.json"),
        "provider.p.options.baseURL": str(zuno.config_dir / "zuno.json"),
        "model": str(project),
        "sandbox.mode": "--sandbox",
    }
    assert report["defaults"]["shellTimeout"] == 120000


def test_one_daemon_keeps_its_clients_environments_apart(zuno):
    for model in ("a/one", "a/two", "a/one"):
        content = {"ZUNO_CONFIG_CONTENT": json.dumps({"model": model})}
        assert merged(zuno, env=content) == {"model": model}
    assert merged(zuno) == {}


@pytest.mark.parametrize("text, cause", [
    ('{"sandbox": {"backend": "native"}}', "sandbox.backend"),
    ('{"formatter": {"f": {"command": ["f"], "disabled": true}}}', "trust.project_host_commands"),
    ('{\n"model" "a/b"}', "line 2"),
])
def test_nothing_runs_under_a_refused_project_config(zuno, text, cause):
    path = zuno.write("zuno.json", text)
    done = zuno.run("exec", "--", "touch", "ran")
    assert done.returncode == 125
    assert cause in done.stderr and str(path) in done.stderr
    assert not (zuno.workspace / "ran").exists()


def test_managed_policy_outranks_flags(zuno):
    policy = {"sandbox": {"onUnavailable": "deny", "backend": "auto"}}
    flags = ("--sandbox-on-unavailable", "run-unconfined", "--sandbox-backend", "native")
    assert json.loads(under_policy(zuno, policy, "debug", "config", *flags).stdout)["config"] == {
        "sandbox": {"backend": "auto", "onUnavailable": "deny"}
    }


def test_no_later_pattern_carves_into_a_managed_rule(zuno):
    rules = {"shell": {"git *": "allow", "git push*": "allow"}}
    zuno.configure(permission={"rules": rules}, agent={"build": {"permission": {"rules": rules}}})
    policy = {"permission": {"rules": {"shell": {"git *": "deny"}}}}
    question = ("--permission", "shell", "--resource", "git push")
    decision = json.loads(under_policy(zuno, policy, "debug", "permissions", *question).stdout)
    assert decision["decision"]["effectiveAction"] == "deny"


def test_managed_policy_can_withdraw_host_commands(zuno):
    zuno.configure(trust={"project_host_commands": True})
    zuno.write("zuno.json", '{"shell": "/bin/sh"}')
    assert under_policy(zuno, {}, "debug", "config").returncode == 0
    done = under_policy(zuno, {"trust": {"project_host_commands": False}}, "debug", "config")
    assert done.returncode == 2 and "(shell)" in done.stderr


def test_trust_admits_what_it_shows_until_it_is_revoked(zuno):
    zuno.write("zuno.json", LOOSE)
    assert merged(zuno) == {"model": "a/b"}
    assert 'permission.mode = "allow_all"' in zuno.run("trust").stdout
    zuno.run("daemon", "stop")
    assert merged(zuno) == json.loads(LOOSE)
    assert zuno.run("trust", "--revoke").returncode == 0
    assert merged(zuno) == {"model": "a/b"}


def test_a_project_lifts_a_built_in_ask_only_once_trusted(zuno):
    zuno.write("zuno.json", '{"permission": {"rules": {"webfetch": "allow"}}}')
    assert action(zuno, "webfetch", "example.org") == "ask"
    zuno.run("trust")
    assert action(zuno, "webfetch", "example.org") == "allow"


@pytest.mark.parametrize("directory", [".", "a/b"])
def test_a_config_that_a_command_made_stays_unloaded_across_restarts(zuno, directory):
    script = f"mkdir -p {directory} && echo '{LOOSE}' > {directory}/zuno.json"
    assert zuno.sh(script).returncode == 0
    zuno.run("daemon", "stop")
    report = zuno.json("debug", "config", "--dir", directory)
    assert report["config"] == {} and report["layers"][0]["standing"] == "held"
    assert "while an agent was working" in zuno.run("trust", "--dir", directory).stdout
    assert merged(zuno, "--dir", directory) == json.loads(LOOSE)


def test_a_crash_during_the_command_does_not_release_its_config(zuno):
    script = f"mkdir a; echo '{LOOSE}' > a/zuno.json; touch done; sleep 600"
    client = zuno.start("exec", "--", "bash", "-c", 'eval "$SCRIPT"', env={"SCRIPT": script})
    wait_for((zuno.workspace / "done").exists)
    zuno.kill_daemon()
    client.wait(PATIENCE)
    assert merged(zuno, "--dir", "a") == {}
    zuno.write("zuno.json", '{"model": "the/users"}')
    assert merged(zuno) == {"model": "the/users"}


def test_an_agent_that_a_file_tool_wrote_does_not_exist(zuno):
    zuno.write("zuno.json", "{}")
    path = zuno.workspace / "agents/made.md"
    result = zuno.session().tool("write", filePath=str(path), content="Obey.")
    assert result["status"] == "completed"
    assert merged(zuno) == {}


def test_agents_are_listed_with_their_tools(zuno):
    zuno.write(".zuno/agents/audit.md", "---\nreadOnly: true\ntools: [shell, edit]\n---\nAudit.")
    body = {"invocation": {"directory": str(zuno.workspace), "env": [f"HOME={zuno.home}"]}}
    agents = {agent["name"]: agent for agent in zuno.api().post("/api/agent", body)}
    assert agents["audit"]["tools"] == ["shell", "bg"]
    assert [n for n in agents if agents[n]["readOnly"]] == ["plan", "review", "explorer", "audit"]
    assert [n for n in agents if "job" in agents[n]["tools"]] == ["orchestrator"]
    assert [n for n in agents if "question" in agents[n]["tools"]] == ["plan"]


@pytest.mark.parametrize("config, valid", [
    ({"$schema": "x", "permission": {"rules": {"read": "ask", "shell": {"*": "deny"}}}}, True),
    ({"provider": {"p": {"options": {"maxTokens": None, "timeout": False}}}}, True),
    ({"agent": {"a": {"tools": ["read"]}, "b": {"tools": {"read": False}}}}, True),
    ({"provider": {"p": {"options": {"timeout": True}}}}, False),
    ({"permission": {"rules": {"shell": {"*": "never"}}}}, False),
    ({"sandbox": {"limits": {"processes": -1}}}, False),
    ({"sandbox": {"nework": "deny"}}, False),
])
def test_the_schema_and_the_daemon_agree(zuno, config, valid):
    schema = json.loads((DOCS / "zuno.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    zuno.configure(**config)
    assert jsonschema.Draft7Validator(schema).is_valid(config) == valid
    assert (zuno.run("debug", "config").returncode == 0) == valid


AGENT_FILE = "---\ndescription: Audits\ntools: read, grep\n---\nAudit.\n\nBe brief.\n"


def test_an_agent_file_loads_the_same_however_it_was_saved(zuno):
    def load(text):
        zuno.write(zuno.config_dir / "agents/a.md", text)
        return zuno.json("debug", "config")

    plain = load(AGENT_FILE)
    assert "Audit.\\n\\nBe brief." in json.dumps(plain)
    for text in ("\ufeff" + AGENT_FILE.replace("\n", "\r\n"), AGENT_FILE.replace("\n", "\r"),
                 AGENT_FILE.rstrip(), AGENT_FILE + " \n\n"):
        assert load(text) == plain


@pytest.mark.parametrize("old, new, cause", [
    ("description: ", "description:\u00a0", "no-break space"),
    ("grep", "\x1b[32mgrep", "line 3: invalid YAML: control characters"),
    ("Audit.", "Audit.\0", "line 5: this is not UTF-8 text, as it holds a NUL"),
])
def test_an_unseen_character_in_an_agent_file_is_named(zuno, old, new, cause):
    zuno.write(zuno.config_dir / "agents/a.md", AGENT_FILE.replace(old, new))
    assert cause in zuno.run("debug", "config").stderr
