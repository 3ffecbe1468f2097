"""Chat Completions replies built chunk by chunk, and what a request sends back of them."""

import json

from model import chunk, sse
from streams import mark

A, B = json.dumps(mark("a")), json.dumps(mark("b"))


def piece(arguments=None, name=None, **fields):
    return chunk({"tool_calls": [fields | {"function": {"name": name, "arguments": arguments}}]})


def reply(*chunks, finish="tool_calls"):
    return sse(*chunks, chunk({}, finish), "[DONE]")


def sent(model, role):
    return [message for message in model.requests[-1]["messages"] if message["role"] == role]


def sent_calls(model):
    return [c for message in sent(model, "assistant") for c in message.get("tool_calls", [])]
