"""Asks, replies, and what an "always" is worth."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Session, wait_for
from model import Held, call


@pytest.fixture
def session(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    return zuno.session()


def approve(session, command, reply):
    result = session.begin("shell", command=command)
    request = session.answer(reply)
    assert result()["status"] == "completed"
    return request


def awaited(session):
    return wait_for(lambda: [r for r in session.get("/permission") if not r["abandoned"]])[0]


def assert_asks(session, command="touch again"):
    result = session.begin("shell", command=command)
    session.post(f"/permission/{awaited(session)['id']}/reply", {"reply": "reject"})
    assert result()["status"] == "denied"


def test_once_admits_one_call(zuno, session):
    request = approve(session, "echo first && touch a", "once")
    assert (request["permission"], request["patterns"]) == ("shell", ["touch a"])
    assert (zuno.workspace / "a").exists()
    assert_asks(session, "touch a")


def test_a_rejection_carries_its_message_and_runs_nothing(zuno, session):
    result = session.begin("shell", command="touch a")
    session.answer("reject", message="use make instead")
    result = result()
    assert result["status"] == "denied" and "use make instead" in result["output"]
    assert not (zuno.workspace / "a").exists()


def test_always_covers_its_own_session_and_leaves_a_standing_row(zuno, session):
    approve(session, "touch a", "always")
    assert session.shell("touch b")["status"] == "completed"
    rows = session.get("/permission?all=true")
    assert rows[1]["response"] == {"reply": "once", "source": "standing"}
    assert rows[1]["patterns"] == ["touch b"]
    assert_asks(zuno.session())


def test_the_permission_report_counts_no_grant(zuno, session):
    approve(session, "touch a", "always")
    assert zuno.decide("shell", "touch a", "--session", session.id)["effectiveAction"] == "ask"


def test_a_later_deny_outranks_a_grant(zuno, session):
    approve(session, "touch a", "always")
    zuno.configure(permission={"rules": {"shell": {"touch *": "deny"}}})
    assert session.shell("touch a")["status"] == "denied"


def test_one_grant_of_a_directory_serves_the_shell_and_the_file_tools(zuno, session):
    file = zuno.write(zuno.home / "notes/a", "text")
    assert approve(session, f"cat {file}", "always")["always"] == [f"{file.parent}/*"]
    assert session.tool("read", filePath=str(file))["status"] == "completed"
    for tool, more in {"grep": {"pattern": "text"}, "glob": {"pattern": "*"}, "list": {}}.items():
        assert session.tool(tool, path=str(file.parent), **more)["status"] == "completed"


def test_an_approved_command_is_confined_like_any_other(zuno, session):
    file = zuno.write(zuno.home / "notes/a", "old")
    assert approve(session, f"echo new > {file}", "always")["permission"] == "external_directory"
    assert file.read_text() == "old"


def test_always_lets_a_call_through_that_was_waiting_already(session):
    first = session.begin("shell", command="touch a")
    second = session.begin("shell", command="touch b")
    wait_for(lambda: len(session.get("/permission")) == 2)
    session.answer("always")
    assert first()["status"] == second()["status"] == "completed"


def test_a_grant_survives_a_dropped_stream(session):
    stream = session.api.send("GET", session.path + "/event")
    stream.getresponse()
    approve(session, "touch a", "always")
    stream.close()
    assert session.shell("touch b")["status"] == "completed"


def test_a_grant_does_not_survive_an_archive(session):
    approve(session, "touch a", "always")
    session.api.post("/api/session/prune",
                     {"action": "archive", "apply": True, "sessionIDs": [session.id]})
    session.post("/restore")
    assert_asks(session)


def test_deleting_a_session_withdraws_its_grants_and_no_others(zuno, session):
    assert zuno.run("exec", "true").returncode == 0
    deleted = Session(session.api, session.api.get("/api/session?kind=exec")[0]["id"])
    for each in (deleted, session):
        approve(each, "touch a", "always")
    assert zuno.run("exec", "touch", "b").returncode == 0
    session.api.post("/api/session/prune",
                     {"action": "delete", "apply": True, "sessionIDs": [deleted.id]})
    assert zuno.run("exec", "touch", "c").returncode == 126
    assert zuno.run("exec", "-s", deleted.id, "touch", "c").returncode == 125
    assert session.shell("touch d")["status"] == "completed"


def test_a_grant_holds_for_every_client_of_its_session_until_serve_restarts(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    session = zuno.session(zuno.serve())
    approve(session, "touch a", "always")
    assert zuno.run("exec", "-s", session.id, "touch", "b").returncode == 0
    assert zuno.run("exec", "touch", "b").returncode == 126
    zuno.run("daemon", "stop")
    assert_asks(Session(zuno.serve(), session.id))


def test_a_grant_does_not_survive_a_restart(zuno, session):
    approve(session, "touch a", "always")
    zuno.run("daemon", "stop")
    assert_asks(Session(zuno.api(), session.id))


def test_strict_asks_afresh_for_every_side_effect(zuno):
    zuno.configure(permission={"mode": "strict"})
    session = zuno.session()
    approve(session, "touch a", "always")
    assert_asks(session, "touch a")


def test_a_confirmation_without_patterns_saves_nothing(zuno):
    zuno.make_repository()
    session = zuno.session()
    for _ in range(2):
        result = session.begin("shell", command="git clean -fd")
        requests = [session.answer("always")]
        while session.get("/permission"):
            requests.append(session.answer("always"))
        assert result()["status"] == "completed"
        assert [r["always"] for r in requests if r["humanOnly"]] == [[]]


def test_auto_answers_ordinary_asks_and_no_human_only_one(zuno, session):
    zuno.make_repository()

    def send(command):
        body = {"tool": "shell", "input": {"command": command}, "asks": "auto"}
        return session.api.send("POST", session.path + "/tool", body)

    assert session.api.receive(send("touch a"))[1]["data"]["status"] == "completed"
    sent = send("git clean -fd")
    assert session.answer("reject")["humanOnly"]
    assert session.api.receive(sent)[1]["data"]["status"] == "denied"
    assert (zuno.workspace / "a").exists()


@pytest.mark.parametrize("ending", ["interrupt", "restart"])
def test_a_late_reply_reaches_the_session_and_grants_nothing(zuno, session, model, ending):
    model.script(call("shell", command="touch a"))
    session.prompt("go")
    request = session.asked()
    if ending == "interrupt":
        session.post("/interrupt")
        session.post("/wait")
    else:
        zuno.kill_daemon()
        session = Session(zuno.api(), session.id)
    session.post(f"/permission/{request['id']}/reply", {"reply": "always", "message": "fine by me"})
    assert session.get("/permission?all=true")[0]["response"]["reply"] == "always"
    assert session.turn("and now?")["status"] == "completed"
    assert "fine by me" in str(model.requests[-1]["messages"])
    assert not (zuno.workspace / "a").exists()
    assert_asks(session)


def test_a_late_reply_that_waits_in_the_inbox_survives_a_crash(zuno, session, model):
    model.script(call("shell", command="touch a"), held := Held(None))
    session.prompt("go")
    request = session.asked()
    session.post("/interrupt")
    session.prompt("think")
    held.wait()
    session.post(f"/permission/{request['id']}/reply", {"reply": "once", "message": "fine by me"})
    zuno.kill_daemon()
    held.release()
    Session(zuno.api(), session.id).turn("and now?")
    assert str(model.requests[-1]["messages"]).count("fine by me") == 1


def test_an_abandoned_request_leaves_the_list_with_the_next_turn(session, model):
    model.script(call("shell", command="touch a"))
    session.prompt("go")
    request = session.asked()
    session.post("/interrupt")
    session.post("/wait")
    assert session.asked()["abandoned"]
    assert session.get("/audit")[0]["decision"]["action"] == "ask"
    session.turn("never mind")
    assert session.get("/permission") == []
    session.post(f"/permission/{request['id']}/reply", {"reply": "reject"})
    assert session.get("/permission?all=1")[0]["response"]["reply"] == "reject"


def test_a_committed_reply_is_final_although_its_connection_dropped(session):
    result = session.begin("shell", command="touch a")
    route = f"{session.path}/permission/{session.asked()['id']}/reply"
    sent = session.api.send("POST", route, {"reply": "always"})
    sent.sock.shutdown(socket.SHUT_RDWR)
    sent.close()
    assert result()["status"] == "completed"
    assert session.shell("touch b")["status"] == "completed"
    assert session.api.request("POST", route, {"reply": "reject"})[0] == 404


def test_of_replies_at_once_exactly_one_wins(session):
    result = session.begin("shell", command="touch a")
    route = f"{session.path}/permission/{session.asked()['id']}/reply"
    replies = ["once", "reject"] * 4
    with ThreadPoolExecutor(len(replies)) as pool:
        answers = pool.map(lambda r: session.api.request("POST", route, {"reply": r}), replies)
    statuses = [status for status, _ in answers]
    assert sorted(statuses) == [204] + [404] * 7
    winner = replies[statuses.index(204)]
    assert result()["status"] == {"once": "completed", "reject": "denied"}[winner]


def test_a_malformed_or_misaddressed_reply_leaves_the_request_pending(zuno, session):
    result = session.begin("shell", command="touch a")
    tail = f"/permission/{session.asked()['id']}/reply"
    for body in ({}, {"reply": "yes"}, {"reply": "once", "message": 7}):
        assert session.api.request("POST", session.path + tail, body)[0] == 400
    assert session.api.request("POST", zuno.session().path + tail, {"reply": "once"})[0] == 404
    session.answer("once")
    assert result()["status"] == "completed"


def test_the_audit_names_who_decided_and_under_what_authority(zuno):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask", "curl *": "deny"}}})
    session = zuno.session()
    approve(session, "touch a", "once")
    session.shell("curl x")
    approved, denied = session.get("/audit")
    assert approved["decision"]["approvals"][0]["client"]
    assert (approved["status"], approved["exit"]) == ("completed", 0)
    assert approved["authority"]["requestedMode"] == "workspace-write"
    assert approved["authority"]["resolutionKind"] == "confined"
    assert (denied["status"], denied["decision"]["rule"]["pattern"]) == ("denied", "curl *")
