"""The turn loop: calls, queues, interrupts, switches and long histories."""

import json

from harness import processes_with, sleeper, wait_for
from model import Held, call, calls, chunk, say, sse


def overflow(handler):
    error = {"code": "context_length_exceeded", "message": "maximum context length exceeded"}
    handler.reply(400, json.dumps({"error": error}).encode())


def said(request):
    return json.dumps(request["messages"])


def test_calls_keep_their_order_and_so_do_their_results(zuno, model):
    zuno.write("a", "alpha\n")
    model.script(calls(("shell", {"command": "sleep .1; echo 1 > f"}), ("read", {"filePath": "f"}),
                       ("grep", {"pattern": "alpha"}), ("read", {"filePath": "a"}),
                       ("shell", {"command": "echo 2 >> f; cat f"})))
    assert zuno.session().turn()["status"] == "completed"
    results = model.results()
    assert "1" in results[1] and "alpha" in results[3] and results[4] == "1\n2\n"


def test_reads_of_one_reply_run_side_by_side(zuno, model):
    zuno.configure(permission={"rules": {"read": "ask"}})
    paths = [str(zuno.write(name, name)) for name in "ab"]
    model.script(calls(*(("read", {"filePath": path}) for path in paths)))
    session = zuno.session()
    session.prompt("go")
    wait_for(lambda: len(session.get("/permission")) == 2)


def test_queued_prompts_have_their_turns_and_steering_joins_the_running_one(zuno, model):
    held = Held(call("shell", command="true"))
    model.script(held, say("first answer"), say("second answer"))
    session = zuno.session()
    session.prompt("first")
    held.wait()
    session.prompt("second")
    session.prompt("steering", delivery="steer")
    assert session.get()["status"] == "busy"
    held.release()
    session.post("/wait")
    assert session.texts() == [
        "first", "", "(no output)", "steering", "first answer", "second", "second answer"]


def test_steering_during_the_last_reply_is_not_lost(zuno, model):
    held = Held(say("almost"))
    model.script(held, say("heard"))
    session = zuno.session()
    session.prompt("first")
    held.wait()
    session.prompt("wait", delivery="steer")
    held.release()
    session.post("/wait")
    assert session.texts() == ["first", "almost", "wait", "heard"]


def test_an_interrupt_ends_commands_and_answers_every_call(zuno, model):
    (server, server_marker), (command, marker) = sleeper(), sleeper()
    model.script(calls(("shell", {"command": server, "background": True}),
                       ("shell", {"command": command}), ("shell", {"command": "touch ran"})))
    session = zuno.session()
    session.prompt("go")
    wait_for(lambda: processes_with(marker))
    session.post("/interrupt")
    assert session.post("/wait")["turn"]["status"] == "interrupted"
    wait_for(lambda: not processes_with(marker) and not processes_with(server_marker))
    assert session.turn()["status"] == "completed"
    assert len(model.results()) == 3 and not (zuno.workspace / "ran").exists()


def test_an_interrupt_while_the_model_thinks_ends_the_turn(zuno, model):
    held = Held(call("shell", command="touch ran"))
    model.script(held)
    session = zuno.session()
    session.prompt("go")
    held.wait()
    session.post("/interrupt")
    held.release()
    assert session.turn()["status"] == "completed"
    assert not (zuno.workspace / "ran").exists()


def test_a_model_that_repeats_a_failing_call_is_stopped(zuno, model):
    model.otherwise = lambda _: call("shell", command="exit 1")
    end = zuno.session().turn()
    assert end["status"] == "failed" and "repeated" in end["error"]["message"]
    assert len(model.requests) == 4


def test_a_failing_test_between_edits_is_no_loop(zuno, model):
    for step in range(6):
        model.script(call("shell", command="exit 1"), call("shell", command=f"touch {step}"))
    assert zuno.session().turn()["status"] == "completed"


def test_tokens_and_cost_add_up(zuno, model):
    prices = {"cost": {"input": 1000, "output": 2000}}
    zuno.configure(provider={"test": model.provider(model=prices)})
    session = zuno.session()
    session.turn("one")
    session.turn("two")
    shown = session.get()
    assert (shown["usage"]["input"], shown["usage"]["output"]) == (20, 10)
    assert abs(shown["cost"] - 0.04) < 1e-9 and shown["title"] == "one"


def test_a_switch_takes_hold_in_the_running_turn(zuno, model):
    provider = model.provider()
    provider["models"]["other"] = {}
    zuno.configure(provider={"test": provider})
    held = Held(call("write", filePath="made", content="x"))
    model.script(held)
    session = zuno.session()
    session.prompt("go")
    held.wait()
    session.post("/agent", {"agent": "plan"})
    session.post("/model", {"model": "test/other"})
    held.release()
    session.post("/wait")
    offered = {tool["function"]["name"] for tool in model.requests[-1]["tools"]}
    assert "question" in offered and "write" not in offered
    assert model.requests[-1]["model"] == "other" and not (zuno.workspace / "made").exists()


def test_a_refused_switch_keeps_the_agent(zuno, model):
    session = zuno.session()
    assert session.api.request("POST", session.path + "/agent", {"agent": "nobody"})[0] == 422
    assert session.api.request("POST", session.path + "/model", {"model": "no/where"})[0] == 422
    assert (session.get()["agent"], session.get()["model"]) == ("build", None)


def test_a_nearly_full_context_is_compacted(zuno, model):
    zuno.configure(provider={"test": model.provider(model={"limit": {"context": 10000}})})
    model.script(say("old answer", tokens=9500), say("THE SUMMARY"))
    session = zuno.session()
    session.turn("old question")
    assert session.turn("new question")["status"] == "completed"
    summarizing, after = model.requests[1:]
    assert "old answer" in said(summarizing) and "tools" not in summarizing
    assert "THE SUMMARY" in said(after) and "new question" in said(after)
    assert "old answer" not in said(after) and "old answer" in session.texts()


def test_compaction_on_request(zuno, model):
    model.script(say("old answer"), say("THE SUMMARY"))
    session = zuno.session()
    assert session.api.request("POST", session.path + "/compact", {})[0] == 409
    session.turn("old question")
    session.post("/compact")
    session.turn("next")
    assert "THE SUMMARY" in said(model.requests[2]) and "old answer" not in said(model.requests[2])


def test_an_overflow_is_recovered_from_once(zuno, model):
    model.script(call("shell", command="seq 9000"), overflow, say("THE SUMMARY"), say("recovered"))
    session = zuno.session()
    assert session.turn("count")["status"] == "completed"
    assert len(said(model.requests[2])) < len(said(model.requests[1])) / 4
    model.script(overflow, say("again"), overflow)
    assert session.turn()["error"]["code"] == "context_overflow"


def test_a_failed_compaction_loses_nothing(zuno, model):
    model.script(say("old answer"), sse(chunk({}, "stop"), "[DONE]"))
    session = zuno.session()
    session.turn()
    assert session.api.request("POST", session.path + "/compact", {})[0] >= 500
    session.turn()
    assert "old answer" in said(model.requests[-1])


def test_each_request_extends_the_one_before(zuno, model):
    model.script(call("shell", command="true"))
    session = zuno.session()
    session.turn()
    session.turn()
    zuno.session().turn()
    first, second, third, other = model.requests
    assert third["messages"][:len(second["messages"])] == second["messages"]
    assert other == first and third["tools"] == first["tools"]


def test_an_image_that_no_provider_would_take_never_enters_the_history(zuno, model):
    session = zuno.session()

    def send(data):
        prompt = {"parts": [{"type": "image", "mime": "image/png", "data": data}]}
        return session.api.request("POST", session.path + "/prompt", {"prompt": prompt})[0]

    assert [send(data) for data in ("!!", "bm8gaW1hZ2U=", "R0lGODlh")] == [400, 400, 200]
    session.post("/wait")
    assert session.get("/message")[0]["parts"][0]["mime"] == "image/gif"
