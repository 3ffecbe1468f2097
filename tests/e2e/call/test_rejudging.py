"""A call that has waited acts on the present: its agent, its rules, its sandbox and its guards."""

import pytest
from harness import done, failed, wait_for
from model import Held, call, calls, say
from own_mcp import local, received

ASK = {"shell": "ask", "edit": "ask", "read": "ask", "grep": "ask", "list": "ask"}


def rule(zuno, mode="standard", **rules):
    zuno.configure(permission={"mode": mode, "rules": rules})


def switch(session, agent):
    session.post("/agent", {"agent": agent})


def history(session):
    return [(row["permission"], row["patterns"]) for row in session.get("/permission?all=true")]


@pytest.fixture
def session(zuno):
    rule(zuno, **ASK)
    return zuno.session()


def test_credentials_that_appear_during_an_ask_are_hidden(zuno, session):
    zuno.write("deploy.sh", "cat ~/.aws/credentials; echo ran")
    result = session.begin("shell", command="sh deploy.sh")
    session.asked()
    zuno.write(zuno.home / ".aws/credentials", "open sesame")
    session.answer("once")
    output = done(result())
    assert "ran" in output and "sesame" not in output and len(history(session)) == 1


@pytest.mark.parametrize("in_turn", [False, True])
@pytest.mark.parametrize("tool, arguments", [
    ("shell", {"command": "touch made"}), ("write", {"filePath": "made", "content": "x"})])
def test_a_switch_to_plan_stops_the_write(zuno, model, session, tool, arguments, in_turn):
    model.script(call(tool, **arguments), say("Done."))
    result = session.prompt("go") if in_turn else session.begin(tool, **arguments)
    session.asked()
    switch(session, "plan")
    session.answer("once")
    session.post("/wait") if in_turn else result()
    assert not (zuno.workspace / "made").exists()


@pytest.mark.parametrize("tool, key, arguments", [
    ("shell", "shell", {"command": "cat a"}),
    ("read", "read", {"filePath": "a"}),
    ("edit", "edit", {"filePath": "a", "oldString": "sesame", "newString": "b"}),
    ("grep", "grep", {"pattern": "."}),
    ("list", "list", {}),
    ("webfetch", "webfetch", {"url": "http://name.invalid/"}),
])
def test_a_deny_that_is_added_during_an_ask_holds(zuno, session, tool, key, arguments):
    file = zuno.write("a", "sesame")
    result = session.begin(tool, **arguments)
    session.asked()
    rule(zuno, **{key: "deny"})
    session.answer("always")
    result = result()
    assert result["status"] == "denied" and "by the rule" in result["output"]
    assert file.read_text() == "sesame"


def test_a_search_leaves_out_what_was_denied_meanwhile(zuno, session):
    zuno.write("a.txt", "sesame")
    zuno.write("b.key", "sesame")
    result = session.begin("grep", pattern="sesame")
    session.asked()
    rule(zuno, grep="ask", read={"*.key": "deny"})
    session.answer("once")
    assert done(result()).split() == ["a.txt:1:sesame"]


def test_only_what_is_new_is_asked(zuno):
    rule(zuno, shell={"touch *": "ask"})
    session = zuno.session()
    result = session.begin("shell", command="touch a && mkdir b")
    session.asked()
    rule(zuno, shell={"touch *": "ask", "mkdir *": "ask"})
    session.answer("once")
    second = session.answer("once")
    assert (second["patterns"], second["always"]) == (["mkdir b"], ["mkdir *"])
    assert "mkdir b" in second["reason"]
    done(result())
    assert len(history(session)) == 2


def test_each_of_several_asks_is_followed_by_a_new_judgement(zuno, session):
    file = zuno.write(zuno.home / "notes/a", "sesame")
    result = session.begin("read", filePath=str(file))
    session.asked()
    rule(zuno, read="deny")
    assert session.answer("once")["permission"] == "external_directory"
    assert len(history(session)) == 1 and result()["status"] == "denied"


def test_an_ask_that_a_rule_has_lifted_is_not_put(zuno, session):
    result = session.begin("read", filePath=str(zuno.write(zuno.home / "notes/a", "sesame")))
    session.asked()
    rule(zuno)
    session.answer("once")
    assert not session.get("/permission") and "sesame" in done(result())


def test_strict_mode_does_not_ask_again_for_what_a_person_answered(zuno, session):
    result = session.begin("shell", command="touch a")
    session.asked()
    rule(zuno, "strict", **ASK)
    session.answer("once")
    assert not session.get("/permission") and result()["status"] == "completed"


def test_work_that_appears_during_an_ask_needs_a_confirmation_of_its_own(zuno):
    zuno.make_repository()
    session = zuno.session()
    result = session.begin("shell", command="git checkout README")
    assert not session.asked()["humanOnly"]
    edited = zuno.write("README", "edited meanwhile\n")
    session.answer("once")
    assert session.answer("reject")["humanOnly"] and result()["status"] == "denied"
    assert edited.read_text() == "edited meanwhile\n"


def test_an_answer_is_for_the_directory_that_was_shown(zuno, session):
    for name in "ab":
        (zuno.workspace / name).mkdir()
    (link := zuno.workspace / "link").symlink_to("a")
    result = session.begin("shell", command="touch made", workdir="link")
    session.asked()
    link.unlink()
    link.symlink_to("b")
    session.answer("once")
    assert not (zuno.workspace / "b/made").exists()
    assert session.answer("reject")["preview"] == {"workdir": str(zuno.workspace / "b")}
    assert result()["status"] == "denied"


def test_revoked_trust_and_a_broken_configuration_count(zuno):
    rule(zuno, shell={"touch *": "deny"})
    zuno.write("zuno.json", '{"permission": {"rules": {"shell": "ask"}}}')
    session = zuno.session()
    for change, status in [(lambda: zuno.run("trust", "--revoke"), "denied"),
                           (lambda: zuno.write("zuno.json", "{"), "failed")]:
        zuno.run("trust")
        result = session.begin("shell", command="touch made")
        session.asked()
        change()
        session.answer("once")
        assert result()["status"] == status and not (zuno.workspace / "made").exists()


def test_the_later_calls_of_a_reply_follow_a_switch(zuno, model):
    rule(zuno, shell={"true": "ask"})
    model.script(calls(("shell", {"command": "true"}), ("shell", {"command": "touch made"})))
    session = zuno.session()
    session.prompt("go")
    session.asked()
    switch(session, "plan")
    session.answer("once")
    session.post("/wait")
    assert "Read-only" in session.texts("tool")[1]


@pytest.mark.parametrize("asks", [False, True])
def test_a_subagent_is_held_to_its_parents_present_agent(zuno, model, asks):
    rule(zuno, shell="ask" if asks else "allow")
    model.script(call("task", prompt="do it"), held := Held(call("shell", command="touch made")))
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    held.wait()
    if asks:
        held.release()
        session.asked()
    switch(session, "plan")
    session.answer("once") if asks else held.release()
    session.post("/wait")
    assert "Read-only" in str(model.requests[2]) and not (zuno.workspace / "made").exists()


def test_a_product_agent_that_loses_its_sandbox_is_asked_about_again(zuno):
    entry = {"command": ["touch", "made"]}
    zuno.configure(productAgent={"other": entry | {"sandbox": True}})
    session = zuno.session(agent="orchestrator")
    result = session.begin("task", agent="other", prompt="go")
    session.asked()
    zuno.configure(productAgent={"other": entry})
    session.answer("once")
    assert "no sandbox" in session.answer("reject")["reason"]
    assert result()["status"] == "denied"


@pytest.mark.parametrize("tool, key, arguments", [
    ("db_echo", "db_echo", {}), ("read_mcp_resource", "read", {"server": "db", "uri": "a://b"})])
def test_a_deny_that_is_added_while_a_server_starts_holds(zuno, tool, key, arguments):
    ready, log = zuno.root / "ready", zuno.root / "log"
    zuno.configure(mcp={"db": local(zuno, f"await={ready}", f"log={log}")})
    session = zuno.session()
    events = session.api.events()
    result = session.begin(tool, **arguments)
    events.until("call.started")
    rule(zuno, **{key: "deny"})
    ready.touch()
    assert result()["status"] == "denied"
    assert not {"tools/call", "resources/read"} & {m.get("method") for m in received(log)}


def test_a_server_that_is_removed_during_an_ask_is_not_called(zuno):
    zuno.configure(mcp={"db": local(zuno)}, permission={"rules": {"db_*": "ask"}})
    session = zuno.session()
    result = session.begin("db_echo")
    session.asked()
    zuno.configure(mcp={})
    session.answer("once")
    assert "no tool named" in failed(result())


def test_an_edit_that_waited_for_anothers_formatter_is_judged_again(zuno):
    script = "touch begun; until [ -e go ]; do sleep 0.02; done"
    zuno.configure(formatter={"f": {"command": ["sh", "-c", script], "timeout": 60000}})
    file = zuno.write("f", "a b\n")
    session = zuno.session()
    first = session.begin("edit", filePath="f", oldString="a", newString="A")
    wait_for((zuno.workspace / "begun").exists)
    events = session.api.events()
    second = session.begin("edit", filePath="f", oldString="b", newString="B")
    events.until("call.started")
    switch(session, "plan")
    zuno.write("go", "")
    assert (first()["status"], second()["status"]) == ("completed", "denied")
    assert file.read_text() == "A b\n"


def test_a_deny_that_is_added_while_the_sandbox_is_probed_holds(zuno, host):
    begun, go = zuno.root / "begun", zuno.root / "go"
    host.replace_launcher(
        f'touch {begun}; until [ -e {go} ]; do sleep 0.05; done; exec /real-bin/bwrap "$@"')
    session = zuno.session(host.serve())
    result = session.begin("shell", command="touch made")
    wait_for(begun.exists)
    rule(zuno, shell="deny")
    go.touch()
    assert result()["status"] == "denied"


def test_exec_is_judged_again(zuno, session, terminal):
    child = terminal.start("exec", "--", "touch", "made")
    terminal.expect("N] ")
    rule(zuno, shell="deny")
    terminal.type("y\r")
    assert terminal.finish(child) == 126 and not (zuno.workspace / "made").exists()


def test_an_mcp_clients_approval_is_judged_again(zuno, session, clients):
    client = clients.sdk("mcp", elicitation={})
    number = client.begin("tools/call", name="shell", arguments={"command": "touch made"})
    asked = client.expect("elicitation/create")
    rule(zuno, shell="deny")
    client.send(id=asked["id"], result={"action": "accept", "content": {}})
    assert client.result(number)["isError"] and not (zuno.workspace / "made").exists()


@pytest.mark.parametrize("tool, arguments", [
    ("shell", {"command": "echo x > kept/a"}),
    ("shell", {"command": "echo x > kept/a", "background": True}),
    ("write", {"filePath": "kept/b", "content": "x"}),
    ("apply_patch", {"patchText": "*** Begin Patch\n*** Delete File: kept/a\n*** End Patch"})])
def test_a_path_that_is_protected_during_an_ask_is_not_written(zuno, session, tool, arguments):
    file = zuno.write("kept/a", "sesame")
    result = session.begin(tool, **arguments)
    session.asked()
    zuno.configure(permission={"rules": ASK}, sandbox={"protectedPaths": [str(file.parent)]})
    session.answer("once")
    if task := result().get("taskID"):
        assert session.begin("bg", action="wait", taskID=task)()["commandExit"]
    assert [f.read_text() for f in file.parent.iterdir()] == ["sesame"]


def test_a_file_that_appears_during_an_ask_is_not_overwritten(zuno, session):
    result = session.begin("write", filePath="new", content="x")
    session.asked()
    file = zuno.write("new", "sesame")
    session.answer("once")
    failed(result())
    assert file.read_text() == "sesame"


def test_a_secret_that_appears_during_an_ask_is_masked(zuno, session):
    result = session.begin("shell", command="grep -rh DB_ .")
    session.asked()
    zuno.write(".env", "DB_PASSWORD=open-sesame-123\n")
    session.answer("once")
    assert done(result()) == "DB_PASSWORD=[masked:DB_PASSWORD]\n"


def test_an_approved_commit_is_stopped_by_a_switch_to_plan(zuno):
    zuno.make_repository()
    session = zuno.session()
    head = zuno.workspace / ".git/logs/HEAD"
    before = head.read_text()
    result = session.begin("shell", command="git commit --allow-empty -m more")
    session.asked()
    switch(session, "plan")
    session.answer("always")
    result()
    assert head.read_text() == before


def test_an_unrelated_change_during_an_ask_brings_no_second_one(zuno):
    rule(zuno, edit="ask")
    session = zuno.session()
    file = zuno.write("a", "old\n")
    result = session.begin("edit", filePath="a", oldString="old", newString="new")
    session.asked()
    rule(zuno, edit="ask", webfetch="deny")
    zuno.write("b", "")
    zuno.write(zuno.home / ".aws/credentials", "open sesame")
    session.answer("once")
    done(result())
    assert file.read_text() == "new\n" and len(history(session)) == 1
