"""A command gets the resource limits and the niceness of its caller."""

import json
import os
import re
import resource

import pytest
from harness import ZUNO, Session, done, processes_with, sleeper, wait_for
from model import call
from stdio_client import Client

SHOW = "cat /proc/self/limits; nice"
BRIEFLY = "ulimit -Sn; ulimit -Hn; nice"
TIGHT = ["prlimit", "--nofile=200:300", "--cpu=500:600", "--fsize=90000000:", "--core=0:0",
         "--nproc=3000:4000", "--stack=4000000:5000000", "--memlock=4096:8192", "--locks=7:8",
         "--sigpending=900:", "--msgqueue=5000:", "--rttime=1:2", "nice", "-n", "3"]
OWN_NICENESS = os.nice(0)
TIGHT_BRIEFLY = ["200", "300", str(OWN_NICENESS + 3)]
OWN_BRIEFLY = [*map(str, resource.getrlimit(resource.RLIMIT_NOFILE)), str(OWN_NICENESS)]


def daemon(zuno):
    status = zuno.json("daemon", "status", "--format=json")
    return status["pid"], status["brokerPid"]


def on_the_host(wrapper):
    with os.popen(f"{' '.join(wrapper)} sh -c '{SHOW}'") as output:
        return output.read()


@pytest.mark.parametrize("backend", ["auto", "native"])
def test_each_command_gets_all_of_its_callers(zuno, backend):
    zuno.configure(sandbox={"limits": {"processes": 0}})
    zuno.sh("true")
    first = daemon(zuno)
    for wrapper in (TIGHT, [], TIGHT, []):  # Each finds a spare that the one before has left.
        shown = zuno.sh(SHOW, "--sandbox-backend", backend, wrapper=wrapper)
        assert shown.stdout == on_the_host(wrapper) and "tighter" not in shown.stderr
    assert daemon(zuno) == first


def test_they_reach_commands_through_every_client(zuno, model, clients):
    zuno.sh("true")
    model.script(call("shell", command=BRIEFLY))
    assert zuno.run("run", "go", wrapper=TIGHT).returncode == 0
    assert model.results()[0].split() == TIGHT_BRIEFLY

    clients.started += [Client(zuno, [*TIGHT, ZUNO, *verb]) for verb in (["acp"], ["mcp", "serve"])]
    editor, agent = clients.started
    model.script(call("shell", command=f"echo acp; {BRIEFLY}"))
    editor.request("initialize", protocolVersion=1)
    session = editor.request("session/new", cwd=str(zuno.workspace), mcpServers=[])["sessionId"]
    editor.request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    assert model.results()[0].split() == ["acp", *TIGHT_BRIEFLY]
    agent.request("initialize", protocolVersion="2025-06-18")
    result = agent.request("tools/call", name="shell", arguments={"command": BRIEFLY})
    assert result["content"][0]["text"].split() == TIGHT_BRIEFLY


@pytest.mark.parametrize("wrapper", [["prlimit", "--nofile=300"], ["prlimit", "--cpu=900"],
                                     ["prlimit", "--nice=0", "nice", "setpriv", "--no-new-privs"]])
def test_a_looser_caller_replaces_an_idle_daemon_once(zuno, wrapper):
    if "nice" in wrapper and os.geteuid() == 0:  # Root's daemon would lower its own niceness.
        wrapper = [*wrapper, "--bounding-set=-sys_nice"]
    zuno.sh("true", wrapper=wrapper)
    first = daemon(zuno)
    zuno.json("session", "list", "--format=json")
    assert daemon(zuno) == first
    shown = zuno.sh("ulimit -t; " + BRIEFLY)
    assert (shown.stdout.split(), shown.stderr) == (["unlimited", *OWN_BRIEFLY], "")
    second = daemon(zuno)
    assert not set(first) & set(second)
    zuno.sh("true", wrapper=wrapper)
    zuno.sh("true")
    assert daemon(zuno) == second


def test_a_busy_daemon_stays_and_warns(zuno, model, clients):
    command, marker = sleeper()
    busy = zuno.start("exec", "--", *command.split(), wrapper=["prlimit", "--nofile=300"])
    wait_for(lambda: len(processes_with(marker)) > 1)
    first = daemon(zuno)
    shown = zuno.sh("ulimit -Hn")
    assert shown.stdout == "300\n" and re.search("tighter.* nofile 300 .*busy", shown.stderr)
    events = map(json.loads, zuno.run("run", "--format=json", "go").stdout.splitlines())
    assert any(e["type"] == "warning" and "nofile 300" in e["data"]["message"] for e in events)
    agent = clients.bare("mcp")
    agent.request("initialize", protocolVersion="2025-06-18")
    result = agent.request("tools/call", name="shell", arguments={"command": "true"})
    assert "nofile 300" in result["_meta"]["zuno/result"]["warning"]
    assert daemon(zuno) == first and busy.poll() is None


def test_a_server_stays_and_its_remote_clients_set_no_limits(zuno):
    server = zuno.serve(wrapper=["prlimit", "--nofile=250:300"])
    first = daemon(zuno)
    shown = zuno.sh("ulimit -Sn")
    assert shown.stdout == "300\n" and "Restart it" in shown.stderr and daemon(zuno) == first
    assert zuno.sh("true", wrapper=["prlimit", "--nofile=300:"]).stderr == ""
    body = {"tool": "shell", "input": {"command": "ulimit -Sn"},
            "invocation": {"env": [], "limits": "nofile=280:290"}}
    remote = zuno.session(server)
    assert done(remote.post("/tool", body)) == "250\n"
    local = Session(zuno.api(), remote.id)
    assert done(local.post("/tool", body)) == "280\n"
    for bad in ("nofile=9:8", "nofile=-1:5", "nofile=5", "files=1:2", "niceness=20", 7, {}):
        body["invocation"]["limits"] = bad
        assert local.api.request("POST", local.path + "/tool", body)[0] == 400


@pytest.mark.skipif(os.geteuid() == 0, reason="the kernel does not hold root to RLIMIT_NPROC")
def test_the_sandbox_still_caps_processes(zuno):
    zuno.configure(sandbox={"limits": {"processes": 50}})
    assert zuno.sh("ulimit -Su; ulimit -Hu").stdout.split() == ["51", "51"]
