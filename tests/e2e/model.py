"""A scripted model server: the only part of these tests that is not real."""

import http.server
import itertools
import json
import sys
import threading

from harness import QuietHandler, serve_in_background

CALL_IDS = itertools.count(1)


def sse(*events):
    texts = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return "".join(f"data: {text}\n\n" for text in texts).encode()


def chunk(delta, finish=None, **more):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}


def say(text, tokens=10):
    """A Chat Completions reply that ends the turn."""
    usage = {"prompt_tokens": tokens, "completion_tokens": 5}
    return sse(chunk({"content": text}), chunk({}, "stop", usage=usage), "[DONE]")


def calls(*pairs):
    """A reply that calls each (tool, arguments)."""
    deltas = [
        {"index": index, "id": f"c{next(CALL_IDS)}", "type": "function",
         "function": {"name": name, "arguments": json.dumps(arguments)}}
        for index, (name, arguments) in enumerate(pairs)
    ]
    return sse(chunk({"tool_calls": deltas}), chunk({}, "tool_calls"), "[DONE]")


def call(tool, **arguments):
    return calls((tool, arguments))


class Held:
    """A step that is answered only when the test releases it."""

    def __init__(self, stream):
        self.stream, self.reached, self.released = stream, threading.Event(), threading.Event()

    def __call__(self, _handler):
        self.reached.set()
        self.released.wait(60)
        return self.stream

    def wait(self):
        assert self.reached.wait(60)

    def release(self):
        self.released.set()


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(text := self.rfile.read(size)) < size:
            raise ConnectionResetError
        self.body = json.loads(text)
        model = self.server
        model.requests.append(self.body)
        model.headers.append(self.headers)
        model.clients.add(self.client_address)
        step = model.steps.pop(0) if model.steps else model.otherwise
        if stream := step(self) if callable(step) else step:
            self.reply(200, stream, {"Content-Type": "text/event-stream"})


class Model(http.server.ThreadingHTTPServer):
    """Answers each request with the next step: a stream, or a function of the handler that
    returns a stream or answers by itself."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.steps, self.requests, self.headers, self.clients = [], [], [], set()
        self.otherwise = say("done")
        serve_in_background(self)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # An interrupted turn hangs up.
            super().handle_error(request, client_address)

    def script(self, *steps):
        self.steps += steps

    def provider(self, surface="chat", model=None, **options):
        """The config entry that reaches this server, with one model named `m`."""
        return {
            "transport": "anthropic" if surface == "messages" else "openai",
            "surface": surface,
            "options": {"baseURL": self.url, "apiKey": "test-key"} | options,
            "models": {"m": model or {}},
        }

    def results(self):
        """The tool results in the latest Chat Completions request."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]
