"""What real model servers do to their streams, and how a turn copes."""

import json
import re
import time

import pytest
from chat import A, B, piece, reply, sent, sent_calls
from harness import wait_for
from model import call, chunk, say, sse
from streams import (
    SURFACES, begin_chunked, failed_turn, function_call, left_open, mark, marking, messages, ran,
    refusal, responses, saying, tool_use, turn, until_hung_up, use,
)

NOW = {"Retry-After": "0"}


@pytest.mark.parametrize("pieces", [
    pytest.param([piece(A[:5], "shell", id="x"), piece(A[5:]),
                  piece(B[:5], "shell", id="y"), piece(B[5:])], id="no index"),
    pytest.param([piece(A[:5], "shell", id="x", index=0), piece(A[5:], index=0),
                  piece(B[:5], "shell", id="y", index=0), piece(B[5:], index=0)], id="all 0"),
    pytest.param([piece(A[:5], "shell", index=0), piece(B[:5], "shell", index=1),
                  piece(A[5:], index=0), piece(B[5:], index=1)], id="interleaved, no ids"),
    pytest.param([piece(A[:5], "shell", id="x", index=0), piece(A[5:], "", id="", index=0),
                  piece(B[:5], "shell", id="y", index=1), piece(B[5:], id=None, index=1)],
                 id="empty and null"),
    pytest.param([piece(A[:5], "shell", id="x", index=0), piece(A[5:], "shell", id="x", index=0),
                  piece(B[:5], "shell", id="x", index=1), piece(B[5:], "other", index=1)],
                 id="repeated"),
    pytest.param([piece(mark("a"), "shell", id="x"), piece({}, "shell", id="y"), piece(B)],
                 id="objects"),
])
def test_parallel_calls_are_told_apart(zuno, model, pieces):
    model.script(reply(*pieces))
    turn(zuno)
    assert ran(zuno) == ["a", "b"]
    ids = [c["id"] for c in sent_calls(model)]
    assert [m["tool_call_id"] for m in sent(model, "tool")] == ids and len(set(ids)) == 2


def test_missing_and_reused_ids_become_nine_letters_and_digits(zuno, model):
    model.script(reply(piece(A, "shell", id="same")), reply(piece(A, "shell")))
    turn(zuno)
    earlier = [c["id"] for c in sent_calls(model)]
    model.script(reply(piece(B, "shell", id="same")))
    turn(zuno, "-c")
    ids = [c["id"] for c in sent_calls(model)]
    assert ids[:2] == earlier and ids[0] == "same" and len(set(ids)) == 3
    assert all(re.fullmatch("[a-zA-Z0-9]{9}", made) for made in ids[1:])
    assert [m["tool_call_id"] for m in sent(model, "tool")] == ids


def test_a_server_that_refuses_its_own_ids_gets_short_ones(zuno, model):
    model.script(reply(piece(A, "shell", id="call_too_long")),
                 refusal(400, "Tool call id was call_too_long but must have a length of 9."))
    turn(zuno)
    assert re.fullmatch("[a-zA-Z0-9]{9}", sent(model, "tool")[0]["tool_call_id"])


@pytest.mark.parametrize("arguments", ["", None, "null", {}])
def test_empty_arguments_are_an_empty_object(zuno, model, arguments):
    zuno.write("listed.txt", "")
    model.script(reply(piece(arguments, "list", id="x")))
    turn(zuno)
    assert sent_calls(model)[0]["function"]["arguments"] == "{}"
    assert "listed.txt" in model.results()[0]


def test_calls_decide_whether_the_turn_goes_on(zuno, model):
    model.script(reply(piece(A, "shell", id="x"), finish="stop"), reply(chunk({"content": "end"})))
    assert turn(zuno) == "end"
    assert ran(zuno) == ["a"] and len(model.requests) == 2


@pytest.mark.parametrize("surface, stream", [
    ("chat", reply(piece(A, "shell", id="x"), piece(B[:-2], "shell", id="y"), finish="length")),
    ("chat", reply(piece(A, "shell", id="x"), piece(B, "shell", id="y"), finish="length")),
    ("responses", responses(function_call("a"), function_call("b") | {"arguments": B[:-2]},
                            end="incomplete")),
    ("messages", messages(tool_use("a"), tool_use("b")[:1], stop="max_tokens")),
], ids=["chat", "chat, closed by the server", "responses", "messages"])
def test_a_call_cut_off_at_the_token_limit_never_runs(zuno, model, surface, stream):
    use(zuno, model, surface)
    model.script(stream, saying(surface, "end"))
    turn(zuno)
    history = json.dumps(model.requests[-1])
    assert ran(zuno) == ["a"] and "cut off" in history and "echo b" not in history


@pytest.mark.parametrize("arguments", [
    A + "}", "[1]", A[:-1] + ', "n": NaN}', A[:-1] + ', "n": ' + "[" * 60 + "]" * 60 + "}",
], ids=["trailing text", "array", "NaN", "deep"])
def test_broken_arguments_stay_out_of_the_history(zuno, model, arguments):
    model.script(reply(piece(arguments, "shell", id="x")))
    turn(zuno)
    assert not ran(zuno) and "arguments" in model.results()[0]
    assert sent_calls(model)[0]["function"]["arguments"] == "{}"


def test_chunks_without_choices_give_their_usage(zuno, model):
    usage = {"choices": [], "usage": {"prompt_tokens": 123, "completion_tokens": 45}}
    model.script(sse({}, {"choices": None}, chunk({"content": "hi"}, "stop"), usage, "[DONE]"))
    session = zuno.session()
    session.prompt("go")
    session.post("/wait")
    counted = session.get("/message")[-1]["usage"]
    assert (counted["input"], counted["output"]) == (123, 45)


@pytest.mark.parametrize("surface", SURFACES)
def test_a_stream_may_be_split_anywhere(zuno, model, surface):
    stream = saying(surface, "TEXT").replace(b"TEXT", "é€🙂".encode())
    stream = (b": hello\n\n" + stream.replace(b"\n\n", b"\n: more\n\n")).replace(b"\n", b"\r\n")

    def trickle(handler):
        send = begin_chunked(handler)
        for at in range(len(stream) - 1):
            send(stream[at:at + 1])
            time.sleep(0.0002)
        until_hung_up(handler)

    use(zuno, model, surface)
    model.script(trickle)
    assert turn(zuno) == "é€🙂"


def test_a_character_split_between_events_is_whole(zuno, model):
    stream = reply(chunk({"content": "X"}), chunk({"content": "Y"}), finish="stop")
    model.script(stream.replace(b"X", "€".encode()[:1]).replace(b"Y", "€".encode()[1:]))
    assert turn(zuno) == "€"


def unfinished(surface):
    """A whole call, without the events that end its reply."""
    events = marking(surface, "lost").split(b"\n\n")
    return b"\n\n".join(events[:-3 if surface == "chat" else -2]) + b"\n\n"


@pytest.mark.parametrize("surface, ending", [
    *((surface, b"") for surface in SURFACES),
    ("chat", sse({"error": {"message": "upstream fell over"}}, "[DONE]")),
    ("chat", sse(chunk({}, "error"), "[DONE]")),
    ("chat", b'data: {"choices": [{"del'),
    ("responses", sse({"type": "response.failed", "response": {"error": {"message": "down"}}})),
    ("messages", sse({"type": "error", "error": {"type": "overloaded_error"}})),
], ids=lambda value: value if isinstance(value, str) else len(value))
def test_a_broken_stream_runs_nothing_and_is_tried_again(zuno, model, surface, ending):
    use(zuno, model, surface)
    model.script(unfinished(surface) + ending, marking(surface, "a"), saying(surface, "end"))
    assert turn(zuno) == "end"
    assert ran(zuno) == ["a"] and model.requests[0] == model.requests[1]


def test_the_turn_fails_when_attempts_run_out(zuno, model):
    use(zuno, model, retry={"max_attempts": 2})
    model.otherwise = unfinished("chat") + sse({"error": {"message": "upstream fell over"}})
    assert "upstream fell over" in failed_turn(zuno)
    assert len(model.requests) == 2 and not ran(zuno)


@pytest.mark.parametrize("filler", [b": ping\n\n", sse({"type": "ping"}), sse(chunk({}))],
                         ids=["comment", "event", "empty delta"])
def test_keep_alives_are_no_progress(zuno, model, filler):
    use(zuno, model, retry={"max_attempts": 1}, chunkTimeout=200)
    model.script(left_open(sse(chunk({"content": "so"})), filler))
    assert "chunkTimeout" in failed_turn(zuno)


@pytest.mark.parametrize("surface", SURFACES)
def test_the_last_event_ends_a_reply_whose_body_stays_open(zuno, model, surface):
    use(zuno, model, surface, chunkTimeout=False)
    model.script(left_open(marking(surface, "a")), left_open(saying(surface, "end")))
    assert turn(zuno) == "end"


def test_a_finish_reason_is_enough_without_a_last_event(zuno, model):
    model.script(sse(piece(A, "shell"), chunk({}, "stop")).rstrip(),
                 left_open(sse(chunk({"content": "end"}, "stop"))))
    assert turn(zuno) == "end" and ran(zuno) == ["a"]


@pytest.mark.parametrize("headers, least", [({"Retry-After": "1"}, 1), ({}, 0.25)])
def test_throttling_is_waited_out(zuno, model, headers, least):
    times = []

    def throttle(handler):
        times.append(time.monotonic())
        refusal(429, "slow down", headers)(handler)

    model.script(throttle, lambda _: times.append(time.monotonic()) or say("end"))
    done = zuno.run("run", "go")
    assert done.stdout.strip() == "end" and "slow down" in done.stderr
    assert times[1] - times[0] >= least


def test_spent_quota_is_not_tried_again(zuno, model):
    model.script(refusal(429, "add funds", NOW, code="insufficient_quota"))
    assert "add funds" in failed_turn(zuno)
    assert len(model.requests) == 1


@pytest.mark.parametrize("cause", ["interrupt", "crash"])
def test_every_call_has_a_result_after_a_stop(zuno, model, cause):
    slow = json.dumps({"command": "echo a > ran; sleep 600"})
    model.script(reply(piece(slow, "shell", id="x"), piece(B, "shell", id="y")))
    session = zuno.session()
    session.prompt("go")
    wait_for(lambda: ran(zuno))
    if cause == "crash":
        zuno.kill_daemon()
    else:
        session.post("/interrupt")
        session.post("/wait")
    turn(zuno, "-s", session.id)
    assert [m["tool_call_id"] for m in sent(model, "tool")] == ["x", "y"] and ran(zuno) == ["a"]


def test_calls_that_failed_the_providers_schema_check_do_not_run(zuno, model):
    use(zuno, model, "messages")
    broken = marking("messages", "a").replace(b'"stop_reason": "', b'"stop_reason": '
                                              b'"schema_enforcement_failed", "was": "')
    model.script(broken, saying("messages", "end"))
    assert turn(zuno) == "end" and not ran(zuno)


def test_a_server_that_says_not_to_retry_is_believed(zuno, model):
    model.script(refusal(503, "gone for good", NOW | {"x-should-retry": "false"}))
    assert "gone for good" in failed_turn(zuno) and len(model.requests) == 1


def test_a_strict_chat_template_gets_alternating_roles(zuno, model):
    model.script(refusal(400, "unrelated"), refusal(500, "Conversation roles must alternate"))
    failed_turn(zuno)
    turn(zuno, "-c")
    roles = [message["role"] for message in model.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


def test_many_small_deltas_arrive_whole(zuno, model):
    model.script(sse(chunk({"content": "ab"})) * 100_000 + say("!"))
    assert turn(zuno) == "ab" * 100_000 + "!"


@pytest.mark.parametrize("start, filler", [
    (b"data: ", b"x" * (4 << 20)), (b"\n", sse(chunk({"content": "x" * (4 << 20)})))
], ids=["event", "reply"])
def test_an_endless_answer_is_cut_short(zuno, model, start, filler):
    model.script(left_open(start, filler.replace(b"content", b"reasoning")))
    assert "larger than 32 MiB" in failed_turn(zuno)


def test_a_filtered_reply_runs_nothing(zuno, model):
    model.script(reply(piece(A, "shell"), finish="content_filter"), call("shell", **mark("b")))
    assert "content filter" in failed_turn(zuno)
    assert not ran(zuno)
