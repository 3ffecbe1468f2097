"""How a model's reasoning goes back to it, and what happens when it is refused."""

import json
import time

import pytest
from chat import A, B, piece, reply, sent, sent_calls
from model import chunk, sse
from streams import (
    failed_turn, function_call, marking, messages, output_text, refusal, responses, saying,
    text_block, tool_use, turn, use,
)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_goes_back_under_its_own_name(zuno, model, field):
    model.script(reply(chunk({field: "I "}), chunk({field: "think"}), piece(A, "shell", id="x")))
    assert turn(zuno) == "done"
    replayed = {key: value for key, value in sent(model, "assistant")[0].items() if "reas" in key}
    assert replayed == {field: "I think"}


def test_content_may_be_a_list_of_thinking_and_text(zuno, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    contents = [[thinking], [thinking, {"type": "text", "text": "The "}], "answer"]
    model.script(reply(*(chunk({"content": content}) for content in contents), finish="stop"))
    session = zuno.session()
    session.turn()
    parts = session.get("/message")[-1]["parts"]
    assert [(part["type"], part["text"]) for part in parts] == [
        ("reasoning", "Hmm.Hmm."), ("text", "The answer")]


def test_signed_reasoning_details_go_back_whole(zuno, model):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "opaque"}
    details = [text | {"text": "I ", "signature": ""}, text | {"text": "think"},
               text | {"signature": "sig"}, sealed]
    model.script(reply(*(chunk({"reasoning_details": [d]}) for d in details), piece(A, "shell")))
    turn(zuno)
    expected = [text | {"text": "I think", "signature": "sig"}, sealed]
    assert sent(model, "assistant")[0]["reasoning_details"] == expected


def test_a_signature_on_a_call_is_returned(zuno, model):
    first, second = ({"google": {"thought_signature": name}} for name in "ab")
    model.script(reply(piece(A, "shell", id="x", extra_content=first), piece(B, "shell", id="y"),
                       chunk({"tool_calls": [{"extra_content": second}]})))
    turn(zuno)
    assert [c["extra_content"] for c in sent_calls(model)] == [first, second]


THINKING = (
    {"type": "thinking", "thinking": ""},
    {"type": "thinking_delta", "thinking": " so\0\n"},
    {"type": "signature_delta", "signature": "si"},
    {"type": "signature_delta", "signature": "gned"},
)
REDACTED = {"type": "redacted_thinking", "data": "opaque"}


def test_thinking_goes_back_exactly_and_only_to_its_model(zuno, model):
    use(zuno, model, "messages")
    model.otherwise = saying("messages", "end")
    model.script(messages(THINKING, text_block("well"), [REDACTED], tool_use("a")))
    turn(zuno)
    blocks = sent(model, "assistant")[0]["content"]
    assert blocks[:3] == [{"type": "thinking", "thinking": " so\0\n", "signature": "signed"},
                          {"type": "text", "text": "well"}, REDACTED]
    turn(zuno, "-c", "-m", "test/other")
    assert [b["type"] for b in sent(model, "assistant")[0]["content"]] == ["text", "tool_use"]


def sealed(name):
    return {"type": "reasoning", "id": f"rs_{name}", "encrypted_content": f"sealed {name}",
            "summary": [{"type": "summary_text", "text": "plan"}]}


def sent_reasoning(request):
    return [item for item in request["input"] if item["type"] == "reasoning"]


@pytest.fixture
def sealing(zuno, model):
    use(zuno, model, "responses", reasoningReplay="encrypted")
    model.otherwise = responses(output_text("end"))
    model.script(responses(sealed("a"), function_call("a")))
    return model


def test_sealed_reasoning_is_asked_for_and_replayed_unchanged(zuno, sealing):
    turn(zuno)
    request = sealing.requests[-1]
    assert request["store"] is False and request["include"] == ["reasoning.encrypted_content"]
    assert request["input"][-3] == sealed("a") and request["input"][-2]["id"] == "fc_a"


def test_refused_reasoning_is_left_out_from_then_on(zuno, sealing):
    sealing.script(refusal(400, "no", code="invalid_encrypted_content"),
                   responses(sealed("b"), function_call("b")))
    turn(zuno)
    turn(zuno, "-c")
    expected = [[], [sealed("a")], [], [sealed("b")], [sealed("b")]]
    assert [sent_reasoning(request) for request in sealing.requests] == expected
    assert "fc_a" not in json.dumps(sealing.requests[2])


def test_refused_reasoning_is_retried_only_once(zuno, sealing):
    sealing.otherwise = refusal(400, "no", code="invalid_encrypted_content")
    assert "invalid_encrypted_content" in failed_turn(zuno)
    assert len(sealing.requests) == 3


def test_old_reasoning_is_left_out(zuno, sealing):
    use(zuno, sealing, "responses", reasoningReplay="encrypted", reasoningReplayMaxAge=200)
    sealing.script(lambda _: time.sleep(0.25) or responses(function_call("b")))
    turn(zuno)
    assert sent_reasoning(sealing.requests[-1]) == []


def test_reasoning_goes_on_without_summaries_that_the_account_may_not_see(zuno, model):
    use(zuno, model, "responses", reasoningEffort="high")
    model.script(refusal(400, "Your organization must be verified to generate reasoning summaries"),
                 saying("responses", "end"))
    assert turn(zuno) == "end" and model.requests[1]["reasoning"] == {"effort": "high"}


def test_a_model_that_takes_tools_only_without_reasoning_is_used_so(zuno, model):
    model.script(refusal(400, "use /v1/responses or set reasoning_effort to 'none'."))
    done = zuno.run("run", "go")
    assert done.returncode == 0 and '"surface": "responses"' in done.stderr
    assert [request.get("reasoning_effort") for request in model.requests] == [None, "none"]


def test_thinking_that_is_refused_as_modified_is_left_out(zuno, model):
    use(zuno, model, "messages")
    thinking = {"type": "content_block_start", "index": 9,
                "content_block": {"type": "redacted_thinking", "data": "the-seal"}}
    model.script(sse(thinking) + marking("messages", "a"),
                 refusal(400, "`thinking` or `redacted_thinking` blocks cannot be modified"),
                 saying("messages", "end"))
    assert turn(zuno) == "end"
    assert ["the-seal" in json.dumps(sent) for sent in model.requests] == [False, True, False]
