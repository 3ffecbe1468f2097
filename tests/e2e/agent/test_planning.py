"""Subagents, goals, questions and the todo list."""

import threading

import pytest
from harness import Session, processes_with, sleeper, wait_for
from model import Held, call, calls, say


def by_prompt(model, **scripts):
    """Give each session its own script, by its first user message."""

    def step(handler):
        steps = scripts[handler.body["messages"][1]["content"]]
        chosen = steps.pop(0) if steps else say("done")
        return chosen(handler) if callable(chosen) else chosen

    model.otherwise = step


def test_subagents_run_side_by_side(zuno, model):
    both = threading.Barrier(2, timeout=60)

    def meet(answer):
        return lambda _: (both.wait(), say(answer))[1]

    by_prompt(model, go=[calls(("task", {"prompt": "a"}), ("task", {"prompt": "b"}))],
              a=[meet("answer a")], b=[meet("answer b")])
    session = zuno.session(agent="orchestrator")
    assert session.turn()["status"] == "completed"
    first, second = session.texts("tool")
    assert "answer a" in first and "answer b" in second


def test_a_subagent_has_no_more_authority_than_its_parent(zuno, model):
    permission = {"rules": {"shell": {"id*": "deny"}}}
    zuno.configure(agent={"lead": {"tools": ["task", "shell", "read"], "permission": permission}})
    by_prompt(model, go=[call("task", prompt="child", agent="general")],
              child=[call("shell", command="id"), call("write", filePath="made", content="x"),
                     call("report_write", name="r.md", content="x"), call("task", prompt="deeper")])
    session = zuno.session(agent="lead")
    assert session.turn()["status"] == "completed"
    child = Session(session.api, session.api.get("/api/session?kind=task")[0]["id"])
    assert [entry["status"] for entry in child.get("/audit")] == ["denied"] * 4


def test_a_subagents_ask_shows_in_its_parent(zuno, model):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    by_prompt(model, go=[call("task", prompt="child")], child=[call("shell", command="touch a")])
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    assert session.answer("once")["sessionID"] != session.id
    session.post("/wait")
    assert (zuno.workspace / "a").exists()


def test_a_job_resolves_only_for_the_session_that_made_it(zuno, model):
    held = Held(say("the answer"))
    model.script(held)
    session = zuno.session(agent="orchestrator")
    job = session.tool("task", prompt="child", background=True)["jobID"]
    assert zuno.session(agent="orchestrator").tool("job", jobID=job)["status"] == "failed"
    held.release()
    assert "the answer" in session.tool("job", jobID=job)["output"]


def test_a_turn_waits_for_its_background_subagent(zuno, model):
    held, idle = Held(say("late answer")), Held(say("waiting"))
    by_prompt(model, go=[call("task", prompt="child", background=True), idle], child=[held])
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    idle.release()
    wait_for(lambda: "waiting" in session.texts())
    held.release()
    session.post("/wait")
    assert "late answer" in session.texts()[-2] and session.texts()[-1] == "done"


def test_an_interrupt_reaches_subagents(zuno, model):
    command, marker = sleeper()
    by_prompt(model, go=[call("task", prompt="child")], child=[call("shell", command=command)])
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    wait_for(lambda: processes_with(marker))
    session.post("/interrupt")
    assert session.post("/wait")["turn"]["status"] == "interrupted"
    assert not processes_with(marker)


def test_a_subagents_background_commands_end_with_it(zuno, model):
    command, marker = sleeper()
    model.script(call("shell", command=command, background=True), held := Held(say("started")))
    result = zuno.session(agent="orchestrator").begin("task", prompt="child")
    wait_for(lambda: processes_with(marker))
    held.release()
    assert result()["status"] == "completed"
    wait_for(lambda: not processes_with(marker))


def test_a_goal_carries_on_until_it_is_complete(zuno, model):
    model.script(call("goal", action="set", objective="green tests"), say("a start"),
                 call("goal", action="complete"), say("all green"))
    session = zuno.session()
    session.turn()
    assert session.get()["goal"]["status"] == "complete" and len(model.requests) == 4


def test_restating_a_goal_does_not_renew_its_budget(zuno, model):
    for _ in range(9):
        model.script(call("goal", action="set", objective="for ever", maxTurns=3), say("more"))
    session = zuno.session()
    session.turn()
    assert session.get()["goal"]["status"] == "exhausted" and len(model.requests) == 6


@pytest.mark.parametrize("hang_up", [False, True])
def test_a_goal_pauses_on_an_ask_and_resumes_on_its_reply(zuno, model, hang_up):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    held = Held(call("goal", action="complete"))
    model.script(call("goal", objective="x"), call("shell", command="true"), say("so far"), held)
    session = zuno.session()
    session.prompt("go")
    route = f"{session.path}/permission/{session.asked()['id']}/reply"
    assert session.get()["goal"]["status"] == "paused"
    sent = session.api.send("POST", route, {"reply": "once"})
    if hang_up:
        sent.close()
    else:
        assert session.api.receive(sent)[0] == 204
    held.wait()
    assert session.get()["goal"]["status"] == "active"
    held.release()


@pytest.mark.parametrize("ending", ["interrupt", "restart"])
def test_a_goal_stops_with_the_turn_that_asked_and_no_reply_revives_it(zuno, model, ending):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(call("goal", objective="x"), call("shell", command="true"))
    session = zuno.session()
    session.prompt("go")
    session.asked()
    if ending == "interrupt":
        session.post("/interrupt")
    else:
        zuno.kill_daemon()
        session = Session(zuno.api(), session.id)
    session.post("/wait")
    assert session.get()["goal"]["status"] == "stopped"
    session.answer("once")
    model.script(call("shell", command="true"))
    session.prompt("something else")
    session.answer("once")
    session.post("/wait")
    assert session.get()["goal"]["status"] == "stopped" and len(model.requests) == 4


def test_a_goal_goes_on_when_only_the_subagent_that_asked_is_interrupted(zuno, model):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    by_prompt(model, child=[call("shell", command="true")],
              go=[call("goal", objective="x"), call("task", prompt="child"), say("so far"),
                  call("goal", action="complete")])
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    Session(session.api, session.asked()["sessionID"]).post("/interrupt")
    session.post("/wait")
    assert session.get()["goal"]["status"] == "complete"


def test_a_goal_is_paused_for_as_long_as_any_subagent_asks(zuno, model):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    held = Held(call("goal", action="complete"))
    tasks = calls(("task", {"prompt": "a"}), ("task", {"prompt": "b"}))
    by_prompt(model, go=[call("goal", objective="x"), tasks, held],
              a=[call("shell", command="true")], b=[call("shell", command="true")])
    session = zuno.session(agent="orchestrator")
    session.prompt("go")
    wait_for(lambda: len(session.get("/permission")) == 2)
    for expected in ("paused", "active"):
        session.answer("once")
        assert session.get()["goal"]["status"] == expected
    held.release()


def test_a_subagent_named_as_other_agents_tools_do_it_is_the_one_that_runs(zuno, model):
    session = zuno.session(agent="orchestrator")
    job = session.tool("task", prompt="look", subagent_type="explorer")["jobID"]
    assert Session(session.api, job).get()["agent"] == "explorer"


def test_an_interrupt_reaches_a_subagent_that_no_turn_started(zuno, model):
    model.script(held := Held(say("too late")))
    session = zuno.session(agent="orchestrator")
    job = session.tool("task", prompt="child", background=True)["jobID"]
    held.wait()
    session.post("/interrupt")
    assert "interrupted" in session.tool("job", jobID=job)["output"]
    held.release()


@pytest.mark.parametrize("mode", ["standard", "allow_all"])
def test_questions_are_for_plan_alone_and_are_no_approvals(zuno, mode):
    zuno.configure(permission={"mode": mode})
    questions = [{"question": "Which store?", "options": ["SQLite", "files"]}]
    assert zuno.session().tool("question", questions=questions)["status"] == "denied"
    session = zuno.session(agent="plan")
    result = session.begin("question", questions=questions)
    route = f"{session.path}/question/{wait_for(lambda: session.get('/question'))[0]['id']}/reply"
    assert session.get("/permission?all=true") == []
    assert session.api.request("POST", route, {"answers": []})[0] == 400
    assert session.api.request("POST", route, {"answers": [["SQLite"]]})[0] == 204
    assert "SQLite" in result()["output"]


def test_the_todo_list_is_kept_with_the_session(zuno):
    session = zuno.session()
    todos = [{"content": "test", "status": "in_progress"}]
    assert session.tool("todo", todos=todos)["status"] == "completed"
    assert session.tool("todo", todos=[{"content": "x", "status": "soon"}])["status"] == "failed"
    assert session.get()["todos"] == todos
