"""`zuno mcp serve`, driven by the protocol's own SDK."""

import base64
import json
import signal

import pytest
from harness import Session, processes_with, sleeper, wait_for

GREETING = {"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"}}
ASK_TOUCH = {"rules": {"shell": {"touch *": "ask"}}}


def begin(client, tool, **arguments):
    return client.begin("tools/call", name=tool, arguments=arguments)


def outcome(client, number):
    result = client.result(number)
    return result["isError"], result["content"][0]["text"]


def use(client, tool, **arguments):
    return outcome(client, begin(client, tool, **arguments))


def greeted(clients, *flags, **capabilities):
    client = clients.bare("mcp", *flags)
    client.request("initialize", **GREETING | {"capabilities": capabilities})
    return client


def session_of(zuno):
    api = zuno.api()
    (shown,) = api.get("/api/session?kind=mcp")
    return Session(api, shown["id"])


def test_the_tools_are_the_daemons_own_and_work(zuno, clients):
    client = clients.sdk("mcp")
    assert client.greeting["serverInfo"]["name"] == "zuno"
    listed = {tool["name"]: tool for tool in client.request("tools/list")["tools"]}
    assert set(listed) == {"shell", "bg", "read", "write", "edit", "apply_patch", "list", "grep",
                           "glob"}
    offered = {tool["name"]: tool for tool in session_of(zuno).post("/tool/list")}
    for name, tool in listed.items():
        assert tool["inputSchema"] == offered[name]["parameters"]
        assert tool["annotations"]["readOnlyHint"] == (name in {"read", "list", "grep", "glob"})

    assert not use(client, "write", filePath="a.txt", content="one\n")[0]
    assert not use(client, "edit", filePath="a.txt", oldString="one", newString="twø")[0]
    assert use(client, "shell", command="cat a.txt") == (False, "twø\n")
    failed = client.result(begin(client, "shell", command=r"printf '\377'; exit 3"))
    assert failed["isError"] and failed["_meta"]["zuno/result"]["exit"] == 3
    assert '"command" is required' in use(client, "shell")[1]
    picture = zuno.write("a.gif", b"GIF89a\1\0\1\0").read_bytes()
    assert client.result(begin(client, "read", filePath="a.gif"))["content"][1] == {
        "type": "image", "mimeType": "image/gif", "data": base64.b64encode(picture).decode()}
    assert len(session_of(zuno).get("/audit")) == 6


def test_calls_meet_the_rules_the_sandbox_and_the_agents_contract(zuno, clients):
    zuno.configure(permission={"rules": {"shell": {"rm *": "deny"}}})
    kept = zuno.write("kept", "")
    escape = zuno.write("escape.sh", "echo > ../outside")
    client = greeted(clients)
    assert "refused" in use(client, "shell", command="rm kept")[1]
    assert use(client, "shell", command=f"bash {escape.name}")[0]
    assert kept.exists() and not (zuno.home / "outside").exists()
    assert client.error("tools/call", name="task", arguments={})["code"] == -32602

    reader = greeted(clients, "--agent", "review")
    assert "write" not in [tool["name"] for tool in reader.request("tools/list")["tools"]]
    assert use(reader, "write", filePath="new", content="")[0]
    assert use(reader, "shell", command="touch new")[0] and not (zuno.workspace / "new").exists()


def test_an_ask_goes_by_elicitation(zuno, clients):
    zuno.configure(permission=ASK_TOUCH)
    client = clients.sdk("mcp", elicitation={})
    for name, answer, runs in [
        ("declined", {"result": {"action": "decline"}}, False),
        ("dismissed", {"result": {"action": "cancel"}}, False),
        ("broken", {"error": {"message": "no window"}}, False),
        ("rejected", {"result": {"action": "accept", "content": {"reply": "reject"}}}, False),
        ("once", {"result": {"action": "accept", "content": {}}}, True),
        ("always", {"result": {"action": "accept", "content": {"reply": "always"}}}, True),
    ]:
        number = begin(client, "shell", command=f"touch {name}")
        asked = client.expect("elicitation/create")
        assert f"touch {name}" in asked["params"]["message"]
        client.send(id=asked["id"], **answer)
        assert outcome(client, number)[0] != runs
        assert (zuno.workspace / name).exists() == runs
    assert not use(client, "shell", command="touch unasked")[0]


def test_an_elicitation_is_taken_back_when_it_is_settled_elsewhere(zuno, clients):
    zuno.configure(permission=ASK_TOUCH)
    client = greeted(clients, elicitation={"form": {}})
    first, second = (begin(client, "shell", command=f"touch {name}") for name in "ab")
    asked = {client.expect("elicitation/create")["id"] for _ in "ab"}
    client.send(method="notifications/cancelled", params={"requestId": first})
    asked.remove(client.expect("notifications/cancelled")["params"]["requestId"])
    assert session_of(zuno).answer("once")["title"] == "touch b"
    assert {client.expect("notifications/cancelled")["params"]["requestId"]} == asked
    assert not outcome(client, second)[0] and not (zuno.workspace / "a").exists()
    assert not session_of(zuno).get("/permission")


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
def test_without_elicitation_an_ask_waits_only_for_an_attached_client(zuno, clients, capabilities):
    zuno.configure(permission=ASK_TOUCH)
    client = greeted(clients, **capabilities)
    session = session_of(zuno)
    refused, why = use(client, "shell", command="touch alone")
    assert refused and f"zuno attach {session.id}" in why

    attached = session.api.events(session.path + "/event")
    number = begin(client, "shell", command="touch attended")
    session.answer("once")
    assert not outcome(client, number)[0]

    number = begin(client, "shell", command="touch deserted")
    session.asked()
    attached.close()
    assert "nobody is here" in outcome(client, number)[1]
    assert [path.name for path in zuno.workspace.iterdir()] == ["attended"]


def test_a_long_call_reports_progress_blocks_no_other_and_can_be_cancelled(clients):
    command, marker = sleeper()
    client = clients.sdk("mcp")
    number = begin(client, "shell", command=command)
    client.expect("progress")
    wait_for(lambda: processes_with(marker))
    assert use(client, "shell", command="echo beside") == (False, "beside\n")
    client.send(method="abort", params={"id": number})
    wait_for(lambda: not processes_with(marker))


@pytest.mark.parametrize("ending", ["input", "signal"])
def test_commands_end_with_the_server(clients, ending):
    (foreground, one), (background, other) = sleeper(), sleeper()
    client = greeted(clients)
    assert not use(client, "shell", command=background, background=True)[0]
    begin(client, "shell", command=foreground)
    wait_for(lambda: processes_with(one) and processes_with(other))
    if ending == "signal":
        client.process.send_signal(signal.SIGTERM)
        client.process.wait()
    assert client.close() == 0
    wait_for(lambda: not processes_with(one) and not processes_with(other))


def test_it_outlasts_the_daemon_and_its_session(zuno, clients):
    client = greeted(clients)
    assert zuno.run("daemon", "stop").returncode == 0
    assert use(client, "shell", command="echo a") == (False, "a\n")
    assert zuno.run("session", "delete", session_of(zuno).id).returncode == 0
    assert use(client, "shell", command="echo b") == (False, "b\n")
    assert zuno.run("session", "prune", "--apply", session_of(zuno).id).returncode == 0
    assert client.request("tools/list")["tools"]


def test_it_leaves_no_empty_session_and_starts_no_configured_server(zuno, clients):
    zuno.configure(mcp={"other": {"command": ["touch", str(zuno.root / "started")]}})
    client = greeted(clients)
    client.request("tools/list")
    assert client.close() == 0
    assert not zuno.api().get("/api/session") and not (zuno.root / "started").exists()


def test_bad_messages_get_errors_and_the_server_goes_on(zuno):
    def request(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    lines = [
        "{not json", request(1, "tools/list"), request(2, "initialize"),
        request(3, "initialize", protocolVersion="1999-01-01"), request(4, "prompts/list"),
        request(5, "tools/call", name="shell", arguments=[]), request("six", "ping"),
    ]
    done = zuno.run("mcp", "serve", input="\r\n".join(lines))
    answers = {answer["id"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    assert answers.pop(3)["result"]["protocolVersion"] == "2025-11-25"
    assert answers.pop("six")["result"] == {} and done.returncode == 0
    assert {number: answer["error"]["code"] for number, answer in answers.items()} == {
        None: -32700, 1: -32600, 2: -32602, 4: -32601, 5: -32602}
