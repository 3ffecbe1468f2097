"""A model that plays planned turns, in any number of sessions at once.

The prompt and each call's id are marks that name a turn and a step of it, so the last mark in a
request says what comes next, and no request is parsed.
"""

from __future__ import annotations

import itertools
import json
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from isolation import RunFailed
from scripted_model import Json, ModelServer, Request, ToolUse, chat_events, event_stream

MARK = "mark_"
PIECE = 20


@dataclass(frozen=True)
class Call:
    """A tool call, some text that only its result has, and a script that does the same work."""

    tool: str
    input: Json
    proof: str
    plain: str = ""
    argv: Sequence[str] = ()


class PlannedModel(ModelServer):
    def __init__(self) -> None:
        super().__init__()
        self._turns: dict[int, Sequence[Call]] = {}
        self._serials = itertools.count()
        self.reset()

    def plan(self, calls: Sequence[Call]) -> tuple[str, str]:
        """The prompt for a turn of these calls, and the answer that ends it."""
        self._turns[turn := next(self._serials)] = calls
        return f"{MARK}{turn}_0_", f"answer-{turn}."

    def check(self) -> None:
        if self._error:
            raise RunFailed(self._error)

    def reset(self) -> None:
        self._error, self._preamble, self.largest_request = None, "", 0

    def ramble(self, text: str) -> None:
        """Stream this before each answer, a few words at a time."""
        pieces = (text[at:at + PIECE] for at in range(0, len(text), PIECE))
        self._preamble = "".join(next(chat_events(0, piece)) for piece in pieces)

    def _answer(self, connection: socket.socket, request: Request) -> None:
        self.largest_request = max(self.largest_request, request.size)
        answer = self._next(request)
        preamble = [self._preamble] if self._preamble and isinstance(answer, str) else []
        connection.sendall(event_stream(itertools.chain(preamble, chat_events(0, answer))))

    def _next(self, request: Request) -> ToolUse | str:
        at = request.buffer.rfind(MARK.encode(), 0, request.size)
        if at < 0:
            return "There is no plan."
        latest = request.buffer[at:request.size]
        turn, step = map(int, latest.split(b"_", 3)[1:3])
        calls = self._turns[turn]
        if step and calls[step - 1].proof.encode() not in latest:
            self._error = f"a result lacks {calls[step - 1].proof!r}: {bytes(latest[:400])!r}"
        if step == len(calls):
            return f"answer-{turn}."
        return ToolUse(f"{MARK}{turn}_{step + 1}_", calls[step].tool, json.dumps(calls[step].input))
