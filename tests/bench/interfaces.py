"""A driver for each way in which users call Zuno, and one for the plain tools.

Each fails unless the work was done, and reads no more of the replies than it takes to know that.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import termios
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from isolation import RunFailed
from planned_model import Call
from rig import CHUNK, Api, Rig

ARGUMENT_MAX = 128 << 10
# What a diff or an undo must come to in the end.
LAST_FILE = "the_last_file"
STATUS_LINE = r"\$0\.00"


def expect(wanted: str, text: str) -> None:
    if wanted not in text:
        raise RunFailed(f"no {wanted!r} in {text[-400:]!r}")


class Interface(ABC):
    """A client of one session. It lasts until the rig stops."""

    def __init__(self, rig: Rig, session: str) -> None:
        self.rig, self.session = rig, session
        self.open()

    def open(self) -> None:
        pass

    @abstractmethod
    def do(self, calls: Sequence[Call]) -> None: ...


class Conversation(Interface):
    """An interface through which a model makes the calls, all in one turn."""

    def do(self, calls: Sequence[Call]) -> None:
        self.turn(*self.rig.model.plan(calls))
        self.rig.model.check()

    @abstractmethod
    def turn(self, prompt: str, answer: str) -> None: ...

    @abstractmethod
    def list_sessions(self) -> None: ...

    def diff(self) -> None:
        raise RunFailed("this interface has no diff")

    def undo(self) -> None:
        raise RunFailed("this interface has no undo")


class Plain(Interface):
    def do(self, calls: Sequence[Call]) -> None:
        for call in calls:
            if len(call.plain) < ARGUMENT_MAX:
                self.rig.run(["bash", "-c", call.plain])
            else:
                self.rig.space.write(script := self.rig.space.root / "script", call.plain)
                self.rig.run(["bash", str(script)])


class Exec(Interface):
    def do(self, calls: Sequence[Call]) -> None:
        prefix = [self.rig.zuno, "exec", "-s", self.session, "--"]
        for call in calls:
            argv = call.argv or ["bash", "-c", call.input["command"]]
            expect(call.proof, self.rig.run([*prefix, *argv]))


class HttpTool(Interface):
    def open(self) -> None:
        self.api = Api(self.rig)

    def do(self, calls: Sequence[Call]) -> None:
        for call in calls:
            body = {"tool": call.tool, "input": call.input}
            reply = self.api.request(f"/session/{self.session}/tool", body)
            expect(call.proof, reply["data"]["output"])


class HttpTurn(Conversation):
    def open(self) -> None:
        self.api = Api(self.rig)

    def turn(self, prompt: str, answer: str) -> None:
        stream = Api(self.rig)
        stream.send(f"/session/{self.session}/run", {"prompt": {"text": prompt}})
        events = takewhile(lambda line: b'"turn.finished"' not in line[:100], stream.replies)
        expect(answer, b"".join(deque(events, maxlen=20)).decode(errors="replace"))

    def list_sessions(self) -> None:
        expect(self.session, self.api.request("/session")["data"][0]["id"])

    def diff(self) -> None:
        route = f"/session/{self.session}/diff"
        page = self.api.request(route)
        while page["next"]:
            page = self.api.request(f"{route}?cursor={page['next']}")
        expect(LAST_FILE, page["data"][-1]["path"])

    def undo(self) -> None:
        reply = self.api.request(f"/session/{self.session}/undo", {})
        expect(LAST_FILE, reply["data"]["restored"][-1])


class Run(Conversation):
    """`zuno run`, and the verbs that go with it."""

    def turn(self, prompt: str, answer: str) -> None:
        expect(answer, self.rig.run([self.rig.zuno, "run", "-s", self.session, prompt]))

    def list_sessions(self) -> None:
        expect(self.session, self.rig.run([self.rig.zuno, "session", "list", "--limit=100"]))

    def diff(self) -> None:
        expect(LAST_FILE, self.rig.run([self.rig.zuno, "diff", "-s", self.session]))

    def undo(self) -> None:
        expect(f"restored  {LAST_FILE}", self.rig.run([self.rig.zuno, "undo", "-s", self.session]))


class StdioServer:
    def __init__(self, rig: Rig, *verb: str) -> None:
        process = rig.spawn([rig.zuno, *verb], subprocess.PIPE, subprocess.PIPE)
        rig.opened.enter_context(process)
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout
        self.last_notices = b""

    def request(self, method: str, **params: object) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.input.write(json.dumps(message).encode() + b"\n")
        self.input.flush()
        while b'"method"' in (line := self.output.readline())[:100]:
            self.last_notices = self.last_notices[-1000:] + line[-1000:]
        if "result" not in (answer := json.loads(line or "{}")):
            raise RunFailed(f"{method}: {line[:400]!r}")
        return answer["result"]


class Mcp(Interface):
    """It makes a session of its own."""

    def open(self) -> None:
        self.server = StdioServer(self.rig, "mcp", "serve")
        self.server.request("initialize", protocolVersion="2025-11-25", capabilities={})

    def do(self, calls: Sequence[Call]) -> None:
        for call in calls:
            result = self.server.request("tools/call", name=call.tool, arguments=call.input)
            expect(call.proof, result["content"][0]["text"])


class Acp(Conversation):
    def open(self) -> None:
        self.server, self.cwd = StdioServer(self.rig, "acp"), str(self.rig.space.repo)
        self.server.request("initialize", protocolVersion=1)
        self.server.request("session/load", sessionId=self.session, cwd=self.cwd, mcpServers=[])

    def turn(self, prompt: str, answer: str) -> None:
        blocks = [{"type": "text", "text": prompt}]
        self.server.request("session/prompt", sessionId=self.session, prompt=blocks)
        expect(answer, self.server.last_notices.decode(errors="replace"))

    def list_sessions(self) -> None:
        listed = self.server.request("session/list", cwd=self.cwd)["sessions"]
        expect(self.session, listed[0]["sessionId"])


class Terminal(Conversation):
    def open(self) -> None:
        self.pty, far_end = os.openpty()
        termios.tcsetwinsize(far_end, (40, 120))
        with open(far_end, "wb"):
            process = self.rig.spawn([self.rig.zuno, "-s", self.session], far_end, far_end)
        self.rig.opened.enter_context(process)
        self.rig.opened.callback(os.close, self.pty)
        self.type("", until=STATUS_LINE)
        self.api = Api(self.rig)

    def type(self, keys: str, until: str) -> None:
        os.write(self.pty, keys.encode())
        shown = b""
        try:
            while not re.search(until.encode(), shown):
                shown = shown[-1000:] + os.read(self.pty, CHUNK)
        except OSError:
            raise RunFailed(f"no {until!r} in {shown[-400:]!r}") from None

    def turn(self, prompt: str, answer: str) -> None:
        self.type(f"{prompt}\r", until=re.escape(answer))
        # The answer shows before the turn's last checkpoint, for which the other interfaces wait.
        self.api.request(f"/session/{self.session}/wait", {})

    def list_sessions(self) -> None:
        self.type("/sessions\r", until="current")
        self.type("\x03", until="Ctrl-C again")

    def diff(self) -> None:
        self.type("/diff\r", until=LAST_FILE)

    def undo(self) -> None:
        self.type("/undo\r", until=f"restored .*{LAST_FILE}")


INTERFACES: dict[str, type[Interface]] = {
    "plain": Plain,
    "exec": Exec,
    "http": HttpTool,
    "mcp": Mcp,
    "http-turn": HttpTurn,
    "run": Run,
    "acp": Acp,
    "terminal": Terminal,
}
