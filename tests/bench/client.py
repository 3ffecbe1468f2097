"""The daemon's API, as the benchmarks call it."""

from __future__ import annotations

import json
import socket
from typing import Any

from isolation import RunFailed, Workspace


class Client:
    """A session on one kept-alive connection. Python's own HTTP client would outweigh a call."""

    def __init__(self, path: str, space: Workspace) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.replies = self.socket.makefile("rb")
        self.session = self.post("/api/session", {"location": {"directory": str(space.repo)}})["id"]

    def post(self, path: str, body: object) -> Any:
        return self.request("POST", path, json.dumps(body))

    def request(self, method: str, path: str, text: str = "") -> Any:
        head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
        self.socket.sendall(f"{method} {path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode())
        size = 0
        while line := self.replies.readline().strip().lower():
            if line.startswith(b"content-length:"):
                size = int(line.split(b":")[1])
        return json.loads(self.replies.read(size))["data"]

    def tool(self, tool: str, **arguments: object) -> None:
        result = self.post(f"/api/session/{self.session}/tool", {"tool": tool, "input": arguments})
        if result["status"] != "completed":
            raise RunFailed(result["output"])
