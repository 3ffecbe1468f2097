"""Scripted replies in the Responses and Messages formats, and ways for a server to misbehave."""

import contextlib
import json
import select

from model import call, say, sse

SURFACES = ("chat", "responses", "messages")


def use(zuno, model, surface="chat", facts=None, retry=None, **options):
    entry = model.provider(surface, facts, **options) | {"retry": retry or {}}
    zuno.configure(provider={"test": entry})


def mark(name):
    """Arguments for a shell call that leaves a line in the file `ran`."""
    return {"command": f"echo {name} | tee -a ran"}


def ran(zuno):
    path = zuno.workspace / "ran"
    return path.read_text().split() if path.exists() else []


def turn(zuno, *flags, **options):
    """Run a turn that must succeed, and return its answer."""
    done = zuno.run("run", *flags, "go", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def failed_turn(zuno, *flags, status=1, **options):
    """Run a turn that must fail, and return what the user is told."""
    done = zuno.run("run", *flags, "go", **options)
    assert done.returncode == status, done.stderr
    return done.stderr


def responses(*items, end="completed", **fields):
    events = [
        {"type": f"response.output_item.{step}", "output_index": index, "item": item}
        for index, item in enumerate(items) for step in ("added", "done")
    ]
    return sse(*events, {"type": f"response.{end}", "response": {"output": items} | fields})


def output_text(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content}


def function_call(name):
    return {"type": "function_call", "id": f"fc_{name}", "call_id": f"call_{name}",
            "name": "shell", "arguments": json.dumps(mark(name))}


def messages(*blocks, stop="end_turn", usage=None):
    """Each block is its start, then its deltas."""
    events = [{"type": "message_start", "message": {"usage": usage or {}}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
    return sse(*events, end, {"type": "message_stop"})


def text_block(text):
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}


def tool_use(name):
    start = {"type": "tool_use", "id": f"toolu_{name}", "name": "shell", "input": {}}
    return start, {"type": "input_json_delta", "partial_json": json.dumps(mark(name))}


def saying(surface, text):
    return {"chat": say(text), "responses": responses(output_text(text)),
            "messages": messages(text_block(text))}[surface]


def marking(surface, name):
    return {"chat": call("shell", **mark(name)), "responses": responses(function_call(name)),
            "messages": messages(tool_use(name), stop="tool_use")}[surface]


def refusal(status, message, headers=None, **fields):
    body = json.dumps({"error": {"message": message} | fields}).encode()
    return lambda handler: handler.reply(status, body, headers)


def begin_chunked(handler):
    """Send the headers of a stream, and return a function that sends one piece of it."""
    handler.send_response(200)
    handler.send_header("Content-Type", "text/event-stream")
    handler.send_header("Transfer-Encoding", "chunked")
    handler.end_headers()
    return lambda piece: handler.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))


def until_hung_up(handler, tick=lambda: None):
    handler.close_connection = True
    with contextlib.suppress(OSError):
        while not select.select([handler.connection], [], [], 0.02)[0]:
            tick()


def left_open(start, filler=b": waiting\n\n"):
    """A step that sends `start`, and then `filler` for as long as anyone listens."""
    def step(handler):
        send = begin_chunked(handler)
        send(start)
        until_hung_up(handler, lambda: send(filler))

    return step
