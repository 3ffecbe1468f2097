"""`zuno acp`, driven by the protocol's own SDK and held to its schema."""

import base64
import json
import shutil
import threading

import jsonschema
import pytest
from harness import MODULES, PATIENCE, Session, processes_with, sleeper, wait_for
from model import Held, call, calls, chunk, say, sse

GIF = base64.b64encode(b"GIF89a\1\0\1\0").decode()
ASK_TOUCH = {"rules": {"shell": {"touch *": "ask"}}}
SHAPES = {"session/update": "SessionNotification", "elicitation/create": "CreateElicitationRequest",
          "session/request_permission": "RequestPermissionRequest"}


def text(words):
    return {"type": "text", "text": words}


class Thread:
    """One session in an editor."""

    def __init__(self, client, zuno, load=None, servers=()):
        self.client = client
        place = {"cwd": str(zuno.workspace), "mcpServers": servers}
        self.opened = (client.request("session/load", sessionId=load, **place) if load
                       else client.request("session/new", **place))
        self.id = load or self.opened["sessionId"]

    def begin(self, *blocks):
        return self.client.begin("session/prompt", sessionId=self.id, prompt=blocks or [text("go")])

    def end(self, number):
        return self.client.result(number)["stopReason"]

    def turn(self, *blocks):
        return self.end(self.begin(*blocks))

    def updates(self, kind=""):
        updates = [message["params"]["update"] for message in self.client.heard
                   if message.get("method") == "session/update"
                   and message["params"]["sessionId"] == self.id]
        return [update for update in updates if update["sessionUpdate"].startswith(kind)]

    def said(self, kind="agent_message"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))

    def calls(self):
        """Each call as the editor shows it after all its updates."""
        shown = {}
        for update in self.updates("tool_call"):
            assert (update["sessionUpdate"] == "tool_call") != (update["toolCallId"] in shown)
            shown.setdefault(update["toolCallId"], {}).update(update)
        return list(shown.values())

    def choose(self, kind):
        asked = self.client.expect("session/request_permission")
        options = {option["kind"]: option["optionId"] for option in asked["params"]["options"]}
        outcome = {"outcome": "selected", "optionId": options[kind]} if kind else {
            "outcome": "cancelled"}
        self.client.send(id=asked["id"], result={"outcome": outcome})
        return asked["params"]["toolCall"]

    def cancel(self):
        self.client.send(method="session/cancel", params={"sessionId": self.id})


@pytest.fixture
def editor(clients):
    """A bare client. The SDK drops what it cannot read, so this one checks against the schema."""
    client = clients.bare("acp")
    client.request("initialize", protocolVersion=1, clientCapabilities={})
    yield client
    path = MODULES / "@agentclientprotocol/sdk/schema/v1/schema.json"
    definitions = json.loads(path.read_text())["$defs"]
    for message in client.heard:
        if shape := SHAPES.get(message.get("method")):
            schema = {"$ref": f"#/$defs/{shape}", "$defs": definitions}
            jsonschema.Draft202012Validator(schema).validate(message["params"])


@pytest.fixture
def thread(zuno, model, editor):
    return Thread(editor, zuno)


def diffs(shown):
    return [(item["path"].rpartition("project/")[2], item["oldText"], item["newText"])
            for item in shown["content"] if item["type"] == "diff"]


def test_the_sdk_follows_a_turn_and_loads_it_again(zuno, model, clients):
    zuno.configure(permission=ASK_TOUCH)
    todos = [{"content": "look", "status": "in_progress"}]
    model.script(
        calls(("todo", {"todos": todos}), ("write", {"filePath": "a", "content": "one\n"}),
              ("shell", {"command": "touch b; echo ran"})),
        sse(chunk({"reasoning_content": "hmm"}), chunk({"content": "all "}),
            chunk({"content": "döne"}), chunk({}, "stop"), "[DONE]"))
    client = clients.sdk("acp")
    assert client.greeting["agentCapabilities"]["loadSession"]
    thread = Thread(client, zuno)
    number = thread.begin(text("work"))
    assert thread.choose("allow_once")["title"] == "touch b; echo ran"
    assert thread.end(number) == "end_turn"
    assert diffs(thread.calls()[1]) == [("a", None, "one\n")]
    client.close()
    zuno.run("daemon", "stop")

    client = clients.sdk("acp")
    (listed,) = client.request("session/list", cwd=str(zuno.workspace))["sessions"]
    loaded = Thread(client, zuno, load=listed["sessionId"])
    assert loaded.said("user_message") == "work"
    for view in (thread, loaded):
        assert (view.said("agent_thought"), view.said()) == ("hmm", "all döne")
        assert [(shown["kind"], shown["status"]) for shown in view.calls()] == [
            ("think", "completed"), ("edit", "completed"), ("execute", "completed")]
        assert view.calls()[2]["content"][0]["content"]["text"] == "```\nran\n```"
        assert view.updates("plan")[-1]["entries"] == [todos[0] | {"priority": "medium"}]
    assert loaded.turn(text("again")) == "end_turn"
    assert "all döne" in [message["content"] for message in model.requests[-1]["messages"]]


def test_text_and_output_arrive_while_they_are_being_made(zuno, model, thread):
    seen = threading.Event()

    def haltingly(handler):
        first, rest = sse(chunk({"content": "first"})), say(" second")
        handler.reply(200, first, {"Content-Length": len(first + rest)})
        seen.wait(PATIENCE)
        handler.wfile.write(rest)

    waiting = "echo '```'early; until [ -e go ]; do sleep 0.01; done; exit 3"
    model.script(haltingly, call("shell", command=waiting))
    number = thread.begin()
    thread.client.claim(lambda _: thread.said() == "first")
    seen.set()
    assert thread.end(number) == "end_turn" and thread.said() == "first second"

    number = thread.begin()
    thread.client.claim(lambda _: any("content" in shown for shown in thread.calls()))
    assert thread.calls()[0]["status"] == "in_progress"
    assert thread.calls()[0]["content"][0]["content"]["text"] == "````\n```early\n````"
    zuno.write("go", "")
    thread.end(number)
    assert (thread.calls()[0]["status"], thread.calls()[0]["rawOutput"]["exit"]) == ("failed", 3)


def test_a_reply_that_outruns_the_editor_still_arrives_whole(model, thread):
    pieces = [f"{number:0999} " for number in range(600)]
    model.script(sse(*(chunk({"content": piece}) for piece in pieces), chunk({}, "length")))
    assert thread.turn() == "max_tokens"
    assert thread.said().startswith("".join(pieces) + "\n\nWarning from Zuno: the reply was cut")


def test_blocks_keep_their_bytes_and_order(model, thread):
    link = {"type": "resource_link", "name": "a b.c", "uri": "file:///src/a%20b.c#L1:2"}
    embedded = {"type": "resource", "resource": {"uri": "file:///n", "text": "x\r\n"}}
    image = {"type": "image", "mimeType": "image/png", "data": GIF}
    thread.turn(text(" see\t"), link, text(""), text("\r\né\0 "), image, embedded)
    sent = model.requests[0]["messages"][-1]["content"]
    assert [part.get("text") or part["image_url"]["url"] for part in sent] == [
        " see\t", "[a b.c](file:///src/a%20b.c#L1:2)", "\r\né\0 ", f"data:image/gif;base64,{GIF}",
        '<attachment name="file:///n">\nx\r\n</attachment>']


def test_changes_come_as_diffs_also_in_an_ask(zuno, model, thread):
    lines = [f"line {number}\n" for number in range(20)]
    zuno.write("long", "-- old\n" + "".join(lines) + "last old")
    zuno.write("gone", "bye\r\n")
    patch = "*** Begin Patch\n*** Delete File: gone\n*** Add File: a/new\n++ x\n*** End Patch"
    zuno.configure(permission={"rules": {"edit": {"*long": "ask"}}})
    model.script(call("edit", filePath="long", oldString="old", newString="new", replaceAll=True),
                 call("apply_patch", patchText=patch))
    number = thread.begin()
    asked = thread.choose("allow_once")
    thread.end(number)
    edit, patched = thread.calls()
    head, tail = "".join(lines[:3]), "".join(lines[-3:])
    assert diffs(asked) == diffs(edit) == [("long", f"-- old\n{head}", f"-- new\n{head}"),
                                           ("long", f"{tail}last old", f"{tail}last new")]
    assert edit["locations"] == [{"path": f"{zuno.workspace}/long", "line": n} for n in (1, 19)]
    assert diffs(patched) == [("gone", "bye\r\n", ""), ("a/new", None, "+ x\n")]


def test_each_answer_to_an_ask_has_its_effect(zuno, model, thread):
    zuno.configure(permission=ASK_TOUCH)
    model.script(*(call("shell", command=f"touch {name}") for name in "abcde"))
    number = thread.begin()
    for kind in ("reject_once", None, "allow_once", "allow_always"):
        thread.choose(kind)
    assert thread.end(number) == "end_turn"
    assert sorted(path.name for path in zuno.workspace.iterdir()) == ["c", "d", "e"]
    assert [shown["status"] for shown in thread.calls()] == ["failed"] * 2 + ["completed"] * 3


def test_a_subagents_ask_reaches_the_editor(zuno, model, thread):
    zuno.configure(permission=ASK_TOUCH)
    thread.client.request("session/set_mode", sessionId=thread.id, modeId="orchestrator")
    model.script(call("task", agent="general", prompt="do it"), call("shell", command="touch a"))
    number = thread.begin()
    thread.choose("allow_once")
    assert thread.end(number) == "end_turn" and (zuno.workspace / "a").exists()
    assert [shown["status"] for shown in thread.calls()] == ["completed"] * 2


def test_cancelling_ends_the_command_the_ask_and_the_queue(zuno, model, thread):
    zuno.configure(permission=ASK_TOUCH)
    command, marker = sleeper()
    model.script(call("shell", command=command), call("shell", command="touch a"))
    running, queued = thread.begin(), thread.begin()
    wait_for(lambda: processes_with(marker))
    thread.cancel()
    assert (thread.end(running), thread.end(queued)) == ("cancelled", "cancelled")
    assert not processes_with(marker) and thread.calls()[0]["status"] == "failed"

    number = thread.begin()
    asked = thread.client.expect("session/request_permission")
    thread.client.send(method="$/cancel_request", params={"requestId": number})
    assert thread.end(number) == "cancelled"
    assert thread.client.expect("$/cancel_request")["params"]["requestId"] == asked["id"]
    late = {"outcome": "selected", "optionId": "once"}
    thread.client.send(id=asked["id"], result={"outcome": late})
    assert thread.turn() == "end_turn" and not (zuno.workspace / "a").exists()


def test_sessions_work_side_by_side_and_closing_ends_a_turn(zuno, model, thread):
    model.script(held := Held(say("late")), say("prompt"))
    number = thread.begin()
    held.wait()
    other = Thread(thread.client, zuno)
    assert other.turn() == "end_turn" and other.said() == "prompt"
    thread.client.request("session/close", sessionId=thread.id)
    assert thread.end(number) == "cancelled" and not thread.said()
    assert Session(zuno.api(), thread.id).post("/wait")["turn"]["status"] == "interrupted"
    held.release()


def test_modes_are_agents(zuno, model, clients):
    client = clients.sdk("acp", "--agent", "review")
    thread = Thread(client, zuno)
    modes = thread.opened["modes"]
    assert modes["currentModeId"] == "review"
    assert {"build", "plan"} <= {mode["id"] for mode in modes["availableModes"]}
    assert "nobody" in client.error("session/set_mode", sessionId=thread.id, modeId="nobody")[
        "message"]
    for mode, writes in (("plan", False), ("build", True)):
        client.request("session/set_mode", sessionId=thread.id, modeId=mode)
        model.script(call("write", filePath="a", content=""))
        thread.turn()
        assert (zuno.workspace / "a").exists() == writes
    assert [update["currentModeId"] for update in thread.updates("current_mode")] == [
        "plan", "build"]


def test_questions_come_as_a_form_or_are_declined(zuno, model, clients, thread):
    question = call("question", questions=[
        {"question": "Which?", "options": ["a", "b"]},
        {"question": "Where?", "options": ["x", "y"], "multiple": True}])
    model.script(question, say("planned"), question)
    client = clients.sdk("acp", "--agent", "plan", elicitation={"form": {}})
    number = Thread(client, zuno).begin()
    asked = client.expect("elicitation/create")
    assert asked["params"]["requestedSchema"]["properties"]["2"]["items"]["enum"] == ["x", "y"]
    client.send(id=asked["id"], result={"action": "accept", "content": {"1": "b", "2": ["x", "y"]}})
    client.result(number)
    assert 'Which? ["b"]' in model.results()[0] and 'Where? ["x","y"]' in model.results()[0]

    thread.client.request("session/set_mode", sessionId=thread.id, modeId="plan")
    assert thread.turn() == "end_turn" and "safe default" in model.results()[0]


def test_the_editors_mcp_servers_serve_its_session_alone(zuno, model, thread):
    script = str(MODULES / "@modelcontextprotocol/server-everything/dist/index.js")
    server = {"name": "my tools", "command": shutil.which("node"), "args": [script, "stdio"],
              "env": [{"name": "FROM_EDITOR", "value": "marker-17"}]}
    model.script(call("my_tools_get-env"), say("done"), call("my_tools_get-env"))
    assert Thread(thread.client, zuno, servers=[server]).turn() == "end_turn"
    assert "marker-17" in model.results()[0]
    thread.turn()
    assert "no tool named" in model.results()[0]


def test_failures_are_errors_that_say_why_and_the_session_goes_on(zuno, model, thread):
    client = thread.client
    for cause, method, params in [
        ("absolute", "session/new", {"cwd": "here"}),
        ("missing", "session/new", {"cwd": str(zuno.root / "missing")}),
        ("MCP server 1", "session/new", {"cwd": "/", "mcpServers": [{"type": "sse", "name": "a"}]}),
        ("no session", "session/load", {"cwd": "/", "sessionId": "ses_0"}),
        ("open it there", "session/load", {"cwd": str(zuno.root), "sessionId": thread.id}),
        ("not open", "session/prompt", {"sessionId": "ses_0", "prompt": [text("go")]}),
        ("empty", "session/prompt", {"prompt": []}),
        ("block 2", "session/prompt", {"prompt": [text("go"), {"type": "audio"}]}),
        ("PNG", "session/prompt", {"prompt": [{"type": "image", "data": "AAAA"}]}),
    ]:
        error = client.error(method, **{"sessionId": thread.id} | params)
        assert cause in error["message"] and error["code"] == -32602, error

    model.script(lambda handler: handler.reply(401, b'{"error": {"message": "bad key"}}'),
                 held := Held(say("late")))
    assert "bad key" in client.answer_to(thread.begin())["error"]["message"]
    number = thread.begin()
    held.wait()
    zuno.kill_daemon()
    assert "daemon" in client.answer_to(number)["error"]["message"]
    held.release()
    assert thread.turn() == "end_turn"


def test_an_editor_that_leaves_takes_its_turn_along(model, thread):
    command, marker = sleeper()
    model.script(call("shell", command=command))
    thread.begin()
    wait_for(lambda: processes_with(marker))
    assert thread.client.close() == 0
    wait_for(lambda: not processes_with(marker))


def test_sessions_are_listed_past_the_first_page(zuno, clients):
    api = zuno.api()
    made = {zuno.session(api).id for _ in range(501)}
    client = clients.bare("acp")
    client.request("initialize", protocolVersion=1)
    first = client.request("session/list")
    rest = client.request("session/list", cursor=first["nextCursor"])
    assert {s["sessionId"] for s in first["sessions"] + rest["sessions"]} == made
    assert "nextCursor" not in rest
