"""What the trials stand on: a scratch account, a model that keeps calling, and a lean client."""

import contextlib
import http.client
import json
import select
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness import Account, UnixConnection, temporary_account
from model import Model, calls, say

Json = dict[str, Any]
Call = tuple[str, Json]


class Gone(Exception):
    """The daemon died or is leaving, so the request may or may not have taken effect."""


@contextlib.contextmanager
def outages() -> Iterator[None]:
    try:
        yield
    except (ConnectionError, FileNotFoundError, http.client.HTTPException) as error:
        raise Gone from error


def tool_request(call: Call) -> Json:
    return {"tool": call[0], "input": call[1]}


class Client:
    """One kept-alive connection. Unlike the harness's, it spends no time on the API's schema."""

    def __init__(self, socket: str) -> None:
        self.connection = UnixConnection(socket)

    def send(self, method: str, path: str, body: Json | None = None) -> None:
        with outages():
            self.connection.request(method, path, None if body is None else json.dumps(body))

    def is_answered(self) -> bool:
        return bool(select.select([self.connection.sock], [], [], 0)[0])

    def receive(self) -> tuple[int, Any]:
        with outages():
            reply = self.connection.getresponse()
            text = reply.read()
        body = json.loads(text) if text else {"data": None}
        if body.get("error", {}).get("code") in ("unavailable", "daemon_replaced"):
            raise Gone
        return reply.status, body

    def request(self, method: str, path: str, body: Json | None = None) -> tuple[int, Any]:
        self.send(method, path, body)
        return self.receive()

    def data(self, method: str, path: str, body: Json | None = None) -> Any:
        status, reply = self.request(method, path, body)
        assert status in (200, 204), f"{method} {path}: {reply}"
        return reply["data"]

    def get(self, path: str) -> Any:
        return self.data("GET", path)

    def post(self, path: str, body: Json | None = None) -> Any:
        return self.data("POST", path, body or {})

    def every(self, path: str, query: str = "") -> list[Json]:
        """All pages of a list."""
        rows: list[Json] = []
        cursor = ""
        while True:
            status, page = self.request("GET", f"{path}?limit=1000{query}{cursor}")
            assert status == 200, f"{path}: {page}"
            rows += page["data"]
            if not page["next"]:
                return rows
            cursor = f"&cursor={page['next']}"

    def new_session(self, directory: Path) -> str:
        """Returns the session's path in the API."""
        return path_of(self.post("/api/session", {"location": {"directory": str(directory)}}))

    def tool(self, session: str, call: Call) -> Any:
        return self.post(f"{session}/tool", tool_request(call))

    def close(self) -> None:
        self.connection.close()


def path_of(session: Json) -> str:
    return f"/api/session/{session['id']}"


def id_of(path: str) -> str:
    return path.rpartition("/")[2]


@contextlib.contextmanager
def modelled_account(answer: Callable[[Any], bytes]) -> Iterator[Account]:
    """Its model replies with what `answer` makes of the request's handler."""
    with temporary_account() as account, Model() as model:
        model.otherwise = answer
        account.configure(model="test/m", provider={"test": model.provider()})
        try:
            yield account
        finally:
            model.shutdown()


@contextlib.contextmanager
def busy_account(next_calls: Callable[[], list[Call]]) -> Iterator[Account]:
    """Its workspace is a repository, and its model answers each prompt with `next_calls`."""

    def answer(handler: Any) -> Any:
        handler.server.requests.clear()
        handler.server.headers.clear()
        prompted = handler.body["messages"][-1]["role"] == "user"
        return calls(*next_calls()) if prompted else say("done")

    with modelled_account(answer) as account:
        account.make_repository()
        yield account


def socket_of(account: Account) -> str:
    """Starts the daemon if need be."""
    return str(account.json("debug", "paths")["socket"])
