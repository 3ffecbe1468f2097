#!/usr/bin/env python3
"""Time what `zuno mcp serve` and `zuno acp` add to the same work done over the socket."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import quantiles
from typing import IO, Any, cast

from client import Client
from contenders import configure_zuno
from isolation import RunFailed, Workspace, add_scratch_option, positive, resolved, workspace
from scripted_model import FINAL_TEXT, RequestReader, ToolUse, chat_events, event_stream

COMMAND = {"command": "true"}
# Time for the broker to build the next sandbox, which a model would give it.
PAUSE = 0.020
# On a busy machine the median is mostly the wait for a core.
PERCENTILES = {"p10": 0, "p50": 4}


def play_model(listener: socket.socket) -> None:
    """Give every turn one shell call and then an answer."""
    serials = itertools.count()
    while True:
        connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        reader = RequestReader(connection, bytearray())
        with connection, contextlib.suppress(EOFError, ConnectionError):
            while reader.read():
                n = next(serials)
                use = ToolUse(f"c{n}", "shell", json.dumps(COMMAND))
                connection.sendall(event_stream(chat_events(n, FINAL_TEXT if n % 2 else use)))


class Server:
    """A stdio server. Only answers are decoded, as only the last event is over the socket."""

    def __init__(self, space: Workspace, argv: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, env=space.env, stdin=pipe, stdout=pipe)
        self.input = cast(IO[bytes], self.process.stdin)
        self.output = cast(IO[bytes], self.process.stdout)

    def request(self, method: str, **params: object) -> Any:
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.input.write(json.dumps(message).encode() + b"\n")
        self.input.flush()
        answer = json.loads(next(line for line in self.output if b'"method"' not in line))
        if "error" in answer or answer["result"].get("isError"):
            raise RunFailed(str(answer))
        return answer["result"]

    def cpu_ms(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e6


def run_turn(path: str, session: str, invocation: object) -> None:
    text = json.dumps({"prompt": {"text": "go"}, "invocation": invocation})
    head = f"POST /api/session/{session}/run HTTP/1.1\r\nHost: localhost"
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as events:
        connection.connect(path)
        connection.sendall(f"{head}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
        if b'"completed"' not in (end := next(e for e in events if b'"turn.finished"' in e)):
            raise RunFailed(end.decode())


def deciles_ms(shots: int, *rivals: Callable[[], object]) -> list[list[float]]:
    """They take turns, so noise hits all alike."""
    samples: list[list[float]] = [[] for _ in rivals]
    for _ in range(shots):
        for act, seconds in zip(rivals, samples, strict=True):
            time.sleep(PAUSE)
            started = time.monotonic()
            act()
            seconds.append(time.monotonic() - started)
    return [[cut * 1000 for cut in quantiles(seconds, n=10)] for seconds in samples]


def measure(space: Workspace, zuno: str, shots: int) -> None:
    path = json.loads(space.run([zuno, "debug", "paths"]).checked().output)["socket"]
    client, talker = Client(path, space), Client(path, space)
    invocation = {"env": [f"{name}={value}" for name, value in space.env.items()]}
    call = {"tool": "shell", "input": COMMAND, "invocation": invocation}
    mcp, acp = Server(space, [zuno, "mcp", "serve"]), Server(space, [zuno, "acp"])
    mcp.request("initialize", protocolVersion="2025-11-25", capabilities={"elicitation": {}})
    acp.request("initialize", protocolVersion=1)
    session = acp.request("session/new", cwd=str(space.repo), mcpServers=[])["sessionId"]
    prompt = [{"type": "text", "text": "go"}]

    print("| work | at | `bash -c true`, ms | socket, ms | stdio, ms | added, floors | CPU, ms |")
    print("|---|---|---|---|---|---|---|")
    rows: dict[str, tuple[Callable[[], object], ...]] = {
        "`mcp serve`: a `shell` call": (
            lambda: client.post(f"/api/session/{client.session}/tool", call),
            lambda: mcp.request("tools/call", name="shell", arguments=COMMAND),
        ),
        "`acp`: a turn with one": (
            lambda: run_turn(path, talker.session, invocation),
            lambda: acp.request("session/prompt", sessionId=session, prompt=prompt),
        ),
    }
    for server, (name, rivals) in zip((mcp, acp), rows.items(), strict=True):
        before = server.cpu_ms()
        timings = deciles_ms(
            shots, lambda: os.waitpid(space.spawn(["bash", "-c", "true"], 2), 0), *rivals
        )
        cpu = (server.cpu_ms() - before) / shots
        for label, index in PERCENTILES.items():
            floor, direct, served = (deciles[index] for deciles in timings)
            figures = (floor, direct, served, (served - direct) / floor, cpu)
            print(f"| {name} | {label} |", *(f"{figure:.2f} |" for figure in figures))
        server.process.communicate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zuno", required=True, type=resolved, help="the zuno executable")
    parser.add_argument("--peers", help="not used")
    parser.add_argument("--shots", type=positive, default=200, help="timings of each")
    add_scratch_option(parser)
    args = parser.parse_args()
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=play_model, args=(listener,), daemon=True).start()
    with workspace(args.scratch) as space:
        configure_zuno(space, f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        try:
            measure(space, str(args.zuno), args.shots)
        finally:
            space.run([str(args.zuno), "daemon", "stop"])


if __name__ == "__main__":
    main()
