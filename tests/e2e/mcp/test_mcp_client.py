"""Using MCP servers: the reference server on both transports, and one of ours that misbehaves."""

import json
import re
import shutil
import subprocess
import threading

import pytest

import mcp_server
from harness import BIN, MODULES, processes_with, wait_for
from model import call, calls, say
from own_mcp import local, received

EVERYTHING = str(MODULES / "@modelcontextprotocol/server-everything/dist/index.js")
NODE = shutil.which("node")
# The reference server listens on every interface, and cannot be asked for a free port.
ON_LOOPBACK = """
const net = require("net"), listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
    return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};
"""


def running(zuno):
    return processes_with(str(zuno.home / "server.py"))


def states(zuno, **options):
    listed = zuno.json("mcp", "list", "--format", "json", **options)
    return {server["name"]: server for server in listed}


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


def sent(log, method):
    return wait_for(lambda: [m for m in received(log) if m.get("method") == method])[0]


def in_session(zuno, session, servers, tool):
    invocation = {"env": [f"{k}={v}" for k, v in zuno.env.items()], "mcp": servers}
    return session.api.request("POST", session.path + "/tool",
                               {"tool": tool, "invocation": invocation})


@pytest.fixture(params=["stdio", "http"])
def everything(zuno, request):
    if request.param == "stdio":
        zuno.configure(mcp={"all": {"type": "local", "command": [NODE, EVERYTHING, "stdio"]}})
        yield
        return
    node_18 = 'globalThis.crypto ??= require("crypto").webcrypto;\n'
    preload = zuno.write("first.cjs", node_18 + ON_LOOPBACK)
    argv = [NODE, "-r", preload, EVERYTHING, "streamableHttp"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        port = next(line for line in server.stdout if line.startswith("port")).split()[1]
        zuno.configure(mcp={"all": {"type": "remote", "url": f"http://127.0.0.1:{port}/mcp"}})
        yield
        server.kill()


@pytest.fixture
def remote(zuno):
    with mcp_server.Remote() as server:
        headers = {"Authorization": "Bearer good"}
        zuno.configure(mcp={"far": {"url": server.url, "headers": headers}})
        yield server
        server.shutdown()


def test_the_reference_server_gives_tools_images_progress_and_resources(zuno, model, everything):
    model.script(call("all_get-sum", a=2, b=40), say("42"))
    session = zuno.session()
    assert session.turn()["status"] == "completed"
    assert "42" in session.texts("tool")[0]
    assert offered(model.requests[1])["all_echo"]["parameters"]["required"] == ["message"]
    assert session.tool("all_get-tiny-image")["images"][0]["mime"] == "image/png"
    assert session.tool("all_get-sum", a="two")["status"] == "failed"

    events = session.api.events()
    slow = session.begin("all_trigger-long-running-operation", duration=0.2, steps=2)
    assert events.until("output.delta")[-1]["data"]["text"] == "1/2\n"
    assert slow()["status"] == "completed"

    uri = re.search(r'"uri":"([^"]*architecture.md)"', session.tool("list_mcp_resources")["output"])
    assert "Architecture" in session.tool("read_mcp_resource", server="all", uri=uri[1])["output"]
    assert "{resourceId}" in session.tool("list_mcp_resource_templates", server="all")["output"]
    assert session.tool("read_mcp_resource", server="all", uri="demo://no")["status"] == "failed"


def test_a_slow_server_delays_only_the_calls_that_need_it(zuno, model):
    ready = zuno.root / "ready"
    zuno.configure(mcp={"db": local(zuno, f"await={ready}")})
    model.script(call("db_echo", row=1))
    session = zuno.session()
    events = session.api.events()
    session.prompt("go")
    events.until("call.started")
    assert "db_echo" not in offered(model.requests[0])
    assert "db is starting" in model.requests[0]["messages"][0]["content"]
    ready.touch()
    session.post("/wait")
    assert session.texts("tool") == ['{"row": 1}']
    assert {f"db_{name}" for name in mcp_server.TOOLS} <= set(offered(model.requests[1]))


def test_a_changed_list_reaches_the_next_request(zuno, model):
    zuno.configure(mcp={"db": local(zuno)})
    model.script(call("db_grow"), calls(("db_grown", {}), ("db_echo", {})))
    session = zuno.session()
    session.turn()
    assert "db_grown" in offered(model.requests[1]) and "db_echo" not in offered(model.requests[1])
    assert session.texts("tool")[1] == "ran grown"
    assert 'no tool named "db_echo"' in session.texts("tool")[2]


@pytest.mark.parametrize("combinator", ["allOf", "anyOf", "oneOf"])
def test_a_schema_is_offered_as_a_plain_object_with_the_properties_of_its_branches(
        zuno, model, combinator):
    kinds = [{"const": kind} for kind in "abc"]
    branches = [{"properties": {"kind": kind, "id": {"type": "string"}}} for kind in kinds]
    schema = {"properties": {"own": {}}, combinator: [*branches, {"required": ["own"]}]}
    zuno.configure(mcp={"db": local(zuno, "schema=" + json.dumps(schema))})
    assert states(zuno)["db"]["tools"]
    zuno.run("run", "go")
    assert offered(model.requests[0])["db_echo"]["parameters"] == {
        "type": "object",
        "properties": {"own": {}, "kind": {"anyOf": kinds}, "id": {"type": "string"}}}


def test_names_are_made_safe_and_never_those_of_built_ins(zuno):
    names = ["a.b", "a_b", "patch", "x" * 70 + "1", "x" * 70 + "2"]
    zuno.configure(mcp={"apply": local(zuno, "tools=" + ",".join(names)),
                        "git": local(zuno, "tools=metadata")})
    listed = states(zuno)
    tools = listed["apply"]["tools"] + listed["git"]["tools"]
    assert all(re.fullmatch(r"[\w-]{1,64}", tool) for tool in tools)
    assert tools[1] == "apply_a_b" and not {"apply_patch", "git_metadata"} & set(tools)
    session = zuno.session()
    assert [session.tool(t)["output"] for t in tools] == [f"ran {n}" for n in names + ["metadata"]]


def test_rules_govern_tools_by_their_runtime_names(zuno, model):
    log = zuno.root / "log"
    rules = {"db_*": "deny", "db_echo": "ask", "db_pid": "allow"}
    zuno.configure(mcp={"db": local(zuno, f"log={log}")}, permission={"rules": rules})
    session = zuno.session()
    assert session.tool("db_crash")["status"] == "denied"
    result = session.begin("db_echo", row=1)
    request = session.answer("reject")
    assert request["permission"] == "db_echo" and '{"row":1}' in request["title"]
    assert result()["status"] == "denied"
    assert session.tool("db_pid")["status"] == "completed"
    assert [m["params"]["name"] for m in received(log) if m["method"] == "tools/call"] == ["pid"]
    session.turn()
    assert [t for t in offered(model.requests[0]) if t.startswith("db_")] == ["db_echo", "db_pid"]
    assert [row["tool"] for row in session.get("/audit")] == ["db_crash", "db_echo", "db_pid"]


def test_strict_mode_asks_for_tools_but_not_for_resources(zuno):
    zuno.configure(mcp={"db": local(zuno)}, permission={"mode": "strict"})
    session = zuno.session()
    assert session.tool("list_mcp_resources")["output"].count("note://") == 5
    result = session.begin("db_echo")
    assert session.answer("once")["always"] == []
    assert result()["status"] == "completed"


def test_read_rules_govern_resources(zuno):
    rules = {"read": {"mcp:db:note://1": "deny"}}
    zuno.configure(mcp={"db": local(zuno)}, permission={"rules": rules})
    session = zuno.session()
    for uri, status in (("note://0", "completed"), ("note://1", "denied"),
                        (f"file://{zuno.home}/%2Essh/id_rsa", "denied")):
        assert session.tool("read_mcp_resource", server="db", uri=uri)["status"] == status
    assert "are: db" in session.tool("read_mcp_resource", server="x", uri="y")["output"]


def test_a_read_only_agent_has_only_the_tools_that_its_contract_names(zuno, model):
    agents = {"auditor": {"readOnly": True, "tools": ["*", "db_echo"]}}
    zuno.configure(mcp={"db": local(zuno)}, agent=agents, permission={"mode": "allow_all"})
    plan, auditor = zuno.session(agent="plan"), zuno.session(agent="auditor")
    assert plan.tool("db_echo")["status"] == "denied"
    assert auditor.tool("db_pid")["status"] == "denied"
    assert auditor.tool("db_echo")["status"] == "completed"
    plan.turn(), auditor.turn()
    named = [[t for t in offered(r) if "mcp" in t or t.startswith("db_")] for r in model.requests]
    assert named == [[], ["db_echo"]]


def test_a_subagent_gets_no_tool_that_its_parent_lacks(zuno, model):
    zuno.configure(mcp={"db": local(zuno)}, agent={"boss": {"tools": ["task", "db_echo"]}})
    model.script(calls(("db_echo", {}), ("db_pid", {})))
    zuno.session(agent="boss").tool("task", prompt="go")
    echo, pid = (m["content"] for m in model.requests[1]["messages"] if m["role"] == "tool")
    assert echo == "{}" and 'contract of agent "boss"' in pid


def test_a_crash_costs_one_call_and_the_next_starts_the_server_again(zuno, model):
    zuno.configure(mcp={"db": local(zuno)})
    model.script(calls(("db_pid", {}), ("db_crash", {}), ("db_pid", {})))
    session = zuno.session()
    assert session.turn()["status"] == "completed"
    before, crash, after = session.texts("tool")
    assert "exited with status 3" in crash and "out of cheese" in crash
    assert int(before) != int(after)


def test_a_late_or_interrupted_call_is_cancelled_at_the_server(zuno):
    late, stopped = zuno.root / "late", zuno.root / "stopped"
    zuno.configure(mcp={"a": local(zuno, f"log={late}", timeout=50),
                        "b": local(zuno, f"log={stopped}")})
    session = zuno.session()
    assert "timed out" in session.tool("a_hang")["output"]
    result = session.begin("b_hang")
    sent(stopped, "tools/call")
    session.post("/interrupt")
    assert result()["output"] == "interrupted"
    for log in (late, stopped):
        cancelled = sent(log, "notifications/cancelled")
        assert cancelled["params"]["requestId"] == sent(log, "tools/call")["id"]
    assert session.tool("b_echo")["status"] == "completed"


def test_a_flood_costs_only_its_own_call(zuno):
    zuno.configure(mcp={"loud": local(zuno), "brief": local(zuno, timeout=50), "db": local(zuno)})
    session = zuno.session()
    events = session.api.events()
    flood = session.begin("loud_flood")
    events.until("output.delta")
    assert session.tool("db_echo")["status"] == "completed"
    assert session.shell("echo alive")["output"] == "alive\n"
    assert "timed out" in session.tool("brief_flood")["output"]
    session.post("/interrupt")
    assert flood()["status"] == "failed"


def test_results_are_bounded_and_errors_are_failures(zuno):
    zuno.configure(mcp={"db": local(zuno)})
    session = zuno.session()
    large = session.tool("db_huge", size=1 << 20)
    assert large["status"] == "completed" and len(large["output"]) < 64 << 10
    assert "more than 32 MiB" in session.tool("db_huge", size=33 << 20)["output"]
    complaint = session.tool("db_complain")
    assert complaint["status"] == "failed" and "no such row" in complaint["output"]


def test_a_ping_is_answered_and_sampling_is_refused(zuno):
    log = zuno.root / "log"
    zuno.configure(mcp={"db": local(zuno, f"log={log}")})
    session = zuno.session()
    session.tool("db_ping"), session.tool("db_echo")
    answers = {m["id"]: m for m in received(log) if "method" not in m}
    assert answers["p"]["result"] == {} and answers["s"]["error"]["code"] == -32601


def test_list_shows_each_state_and_a_turn_warns_of_failures(zuno, model):
    zuno.configure(mcp={"good": local(zuno), "off": local(zuno, enabled=False),
                        "missing": {"command": ["no-such-server"]},
                        "old": local(zuno, "version=1999"), "endless": local(zuno, "endless")})
    wait_for(lambda: all(server["status"] != "starting" for server in states(zuno).values()))
    listed = states(zuno)
    assert [server["status"] for server in listed.values()] == [
        "connected", "disabled", "failed", "failed", "failed"]
    assert "no-such-server" in listed["missing"]["error"] and "1999" in listed["old"]["error"]
    assert "no end" in listed["endless"]["error"]
    model.script(call("missing_tool"))
    done = zuno.run("run", "go")
    assert done.returncode == 0 and "MCP server missing failed" in done.stderr


def test_list_prints_text(zuno):
    assert "No MCP server" in zuno.run("mcp", "list").stdout
    zuno.configure(mcp={"db": local(zuno, "tools=query")})
    assert zuno.run("mcp", "list").stdout == "db (local): connected, 1 tool\n  db_query\n"


def test_sessions_share_a_server_which_ends_with_the_daemon(zuno):
    zuno.configure(mcp={"db": local(zuno)})
    assert zuno.session().tool("db_pid")["output"] == zuno.session().tool("db_pid")["output"]
    assert running(zuno) and not zuno.api().get("/api/daemon")["busy"]
    zuno.kill_daemon()
    wait_for(lambda: not running(zuno))


def test_a_server_gets_its_own_variables_and_no_other_secret(zuno):
    zuno.env |= {"OTHER_API_KEY": "other", "WANTED_TOKEN": "wanted"}
    script = 'echo "[$OTHER_API_KEY] [$TOKEN] $PWD" >&2'
    entry = {"command": ["sh", "-c", script], "environment": {"TOKEN": "{env:WANTED_TOKEN}"}}
    zuno.configure(mcp={"db": entry})
    assert f"[] [wanted] {zuno.workspace}" in states(zuno)["db"]["error"]


def test_a_server_is_native_unless_its_entry_asks_for_the_sandbox(zuno):
    zuno.configure(mcp={"host": local(zuno), "held": local(zuno, sandbox=True)})
    session, outside = zuno.session(), zuno.home / "outside"
    assert session.tool("held_write", path="inside")["status"] == "completed"
    assert session.tool("held_write", path=str(outside))["status"] == "failed"
    assert not outside.exists()
    assert session.tool("host_write", path=str(outside))["status"] == "completed"
    native = states(zuno, env={"ZUNO_SANDBOX_BACKEND": "native"})
    assert "no sandbox" in native["held"]["error"]


def test_a_project_config_that_a_tool_writes_awaits_trust(zuno):
    zuno.configure(mcp={"db": local(zuno)})
    session = zuno.session()
    rules = json.dumps({"permission": {"rules": {"db_echo": "deny"}}})
    session.tool("db_write", path="zuno.json", content=rules)
    assert session.tool("db_echo")["status"] == "completed"


def test_a_confined_only_broker_refuses_native_servers(zuno):
    zuno.configure(mcp={"host": local(zuno), "held": local(zuno, sandbox=True)})
    with subprocess.Popen([BIN / "zunod", "--confined-only"], env=zuno.env) as daemon:
        wait_for(lambda: zuno.json("daemon", "status", "--format", "json")["running"])
        listed = states(zuno)
        daemon.terminate()
    assert "--confined-only" in listed["host"]["error"]
    assert listed["held"]["status"] != "failed"


def test_a_checkout_cannot_name_a_server(zuno):
    zuno.write("zuno.json", json.dumps({"mcp": {"db": {"command": ["touch", "ran"]}}}))
    done = zuno.run("mcp", "list")
    assert done.returncode == 2 and "trust.project_host_commands" in done.stderr
    assert not (zuno.workspace / "ran").exists()


def test_a_local_client_brings_servers_for_one_session(zuno):
    servers = {"ed": local(zuno, environment={"KEY": "hush-hush"})}
    one, other = zuno.session(), zuno.session()
    pids = [in_session(zuno, s, servers, "ed_pid")[1]["data"]["output"] for s in (one, one, other)]
    assert pids[0] == pids[1] != pids[2]
    assert "no tool named" in one.tool("ed_pid")["output"]
    assert in_session(zuno, one, {"ed": {"command": "text"}}, "ed_pid")[0] == 400
    assert all(b"hush-hush" not in path.read_bytes() for path in zuno.data_dir.glob("zuno.db*"))
    one.api.data("DELETE", one.path)
    wait_for(lambda: running(zuno) == [int(pids[2])])


def test_a_client_can_do_without_the_configured_servers(zuno):
    zuno.configure(mcp={"db": local(zuno)})
    session = zuno.session(invocation={"env": [f"HOME={zuno.home}"], "mcp": False})
    assert "no tool named" in in_session(zuno, session, False, "db_pid")[1]["data"]["output"]
    assert not running(zuno)


def test_a_tcp_client_cannot_bring_servers(zuno):
    session = zuno.session(zuno.serve())
    assert in_session(zuno, session, {"ed": local(zuno)}, "ed_pid")[0] == 403
    assert not running(zuno)


def test_a_remote_server_gets_headers_and_its_session_is_renewed(zuno, remote):
    session = zuno.session()
    assert session.tool("far_echo", n=1)["output"] == '{"n": 1}'
    methods = [method for method, _ in remote.seen]
    assert methods[:3] == ["initialize", "notifications/initialized", "tools/list"]
    assert remote.seen[-1][1]["MCP-Protocol-Version"] == "2025-11-25"
    remote.session = "two"
    assert session.tool("far_echo", n=2)["output"] == '{"n": 2}'
    wait_for(lambda: "DELETE" in dict(remote.seen))


def test_a_broken_stream_is_resumed_and_a_missing_answer_fails(zuno, remote):
    session = zuno.session()
    assert session.tool("far_resume")["output"] == "ran resume"
    assert "without an answer" in session.tool("far_hang")["output"]
    assert [method for method, _ in remote.seen].count("tools/call") == 2


def test_bad_credentials_are_explained(zuno, remote):
    headers = {"Authorization": "Bearer {env:TOKEN}"}
    zuno.configure(mcp={"far": {"url": remote.url, "headers": headers}})
    assert states(zuno, env={"TOKEN": "good"})["far"]["status"] == "connected"
    assert "HTTP 401" in states(zuno, env={"TOKEN": "bad"})["far"]["error"]
    assert "line break" in states(zuno, env={"TOKEN": "x\r\nHost: y"})["far"]["error"]


def test_a_remote_server_that_goes_away_shows_as_failed(zuno, remote):
    session = zuno.session()
    assert session.tool("far_echo")["status"] == "completed"
    remote.shutdown()
    remote.server_close()
    assert session.tool("far_echo")["status"] == "failed"
    assert states(zuno)["far"]["status"] == "failed"


def test_a_remote_server_announces_new_tools_on_its_own_stream(zuno, remote):
    remote.announce = threading.Event()
    assert "far_fresh" not in states(zuno)["far"]["tools"]
    remote.logic.tools.append("fresh")
    remote.announce.set()
    wait_for(lambda: "far_fresh" in states(zuno)["far"]["tools"])


def test_a_description_that_is_cut_is_said_to_be(zuno, model):
    zuno.configure(mcp={"own": local(zuno, "tools=echo", "wordy=17000")})
    states(zuno)
    assert "cut at 16 KiB, such as that of own_echo" in zuno.run("run", "go").stderr
    assert offered(model.requests[0])["own_echo"]["description"].endswith("is cut here]")
