"""The client's end of `zuno acp` and `zuno mcp serve`: bare, or through the protocol's own SDK."""

import itertools
import json
import os
import queue
import subprocess
import threading
from pathlib import Path

from harness import MODULES, PATIENCE, ZUNO

VERBS = {"acp": ["acp"], "mcp": ["mcp", "serve"]}


class Client:
    """`heard` holds every message so far."""

    def __init__(self, zuno, argv, env=None):
        self.process = subprocess.Popen(
            argv, cwd=zuno.workspace, env=zuno.env | (env or {}), start_new_session=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.ids = itertools.count(1)
        self.heard, self.unclaimed, self.lines = [], [], queue.SimpleQueue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self):
        for line in self.process.stdout:
            self.lines.put(line)
        self.lines.put(None)

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0"} | message), file=self.process.stdin, flush=True)

    def claim(self, matches):
        """Wait for the first message that matches and has not been claimed before."""
        while not (found := next(filter(matches, self.unclaimed), None)):
            line = self.lines.get(timeout=PATIENCE)
            assert line, self.process.stderr.read()
            self.heard.append(json.loads(line))
            self.unclaimed.append(self.heard[-1])
        self.unclaimed.remove(found)
        return found

    def expect(self, method):
        return self.claim(lambda message: message.get("method") == method)

    def begin(self, method, **params):
        self.send(id=(number := next(self.ids)), method=method, params=params)
        return number

    def answer_to(self, number):
        return self.claim(lambda message: "method" not in message and message["id"] == number)

    def result(self, number):
        answer = self.answer_to(number)
        assert "result" in answer, answer
        return answer["result"]

    def request(self, method, **params):
        return self.result(self.begin(method, **params))

    def error(self, method, **params):
        return self.answer_to(self.begin(method, **params))["error"]

    def close(self):
        """End the input, and return the exit status."""
        if not self.process.stdin.closed:
            self.process.stdin.close()
            self.process.wait(PATIENCE)
            with self.process.stderr as stream:
                remarks = stream.read()
            assert all(line.startswith("zuno: ") for line in remarks.splitlines()), remarks
        return self.process.returncode


class Clients:
    def __init__(self, zuno):
        self.zuno, self.started = zuno, []

    def bare(self, protocol, *flags):
        self.started.append(Client(self.zuno, [ZUNO, *VERBS[protocol], *flags]))
        return self.started[-1]

    def sdk(self, protocol, *flags, **capabilities):
        """A client that has been through `initialize`, whose answer is its `greeting`."""
        bridge = ["node", Path(__file__).with_name("sdk_client.cjs"), protocol]
        env = {"PATH": os.environ["PATH"], "NODE_PATH": str(MODULES)}
        argv = [*bridge, json.dumps(capabilities), ZUNO, *VERBS[protocol], *flags]
        self.started.append(client := Client(self.zuno, argv, env))
        client.greeting = client.expect("connected")["params"]
        return client

    def close(self):
        for client in self.started:
            client.close()
