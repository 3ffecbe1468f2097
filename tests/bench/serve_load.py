#!/usr/bin/env python3
"""Load `zuno serve` and `opencode serve` with wrk, inside a loopback-only network namespace."""

from __future__ import annotations

import argparse
import base64
import contextlib
import http.client
import json
import os
import re
import resource
import socket
import statistics
import sys
import time
import urllib.parse
from collections.abc import Iterator
from dataclasses import dataclass

import isolation
from contenders import Contender, line_up
from isolation import MIB, RunFailed, Workspace
from options import options
from scripted_model import Json, ScriptedModel
from tables import table

PASSWORD = "bench"
MILLISECONDS = {"us": 0.001, "ms": 1.0, "s": 1000.0}
# Health, and the session list.
ROUTES = {"opencode": ("/global/health", "/session"), "zuno": ("/api/health", "/api/session")}


@dataclass(frozen=True)
class Server:
    """A running server. Only Zuno is asked for a password, because it cannot do without."""

    name: str
    space: Workspace
    port: int

    @property
    def headers(self) -> dict[str, str]:
        login = base64.b64encode(f"zuno:{PASSWORD}".encode()).decode()
        return {"Authorization": f"Basic {login}"} if self.name == "zuno" else {}

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30))

    def fetch(self, route: str, body: Json | None = None, times: int = 1) -> bytes:
        """Return a JSON reply; any other type means that a catch-all page answered."""
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        with self.connect() as client:
            for _ in range(times):
                headers = self.headers | {"Content-Type": "application/json"}
                client.request(method, route, text, headers)
                reply = client.getresponse()
                if reply.status != 200 or "json" not in reply.getheader("Content-Type", ""):
                    raise RunFailed(f"{method} {route} answered {reply.status} without JSON")
                content = reply.read()
        return content

    def wait_until_healthy(self) -> None:
        for _ in range(600):
            with contextlib.suppress(OSError):
                self.fetch(ROUTES[self.name][0])
                return
            time.sleep(0.1)
        raise RunFailed("the server never became healthy")

    def add_sessions(self, count: int) -> None:
        body = {"location": {"directory": str(self.space.repo)}} if self.name == "zuno" else {}
        self.fetch(ROUTES[self.name][1], body, count)

    def wrk(self, route: str, seconds: int, connections: int) -> tuple[float, float]:
        """Return requests per second, and the p99 latency in milliseconds."""
        argv = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s", "--latency"]
        argv += [f"-H{name}: {value}" for name, value in self.headers.items()]
        argv.append(f"http://127.0.0.1:{self.port}{route}")
        report = self.space.run(argv, timeout=seconds + 30).checked().output
        rate = re.search(r"Requests/sec:\s+([\d.]+)", report)
        p99 = re.search(r"99%\s+([\d.]+)(us|ms|s)\b", report)
        if not rate or not p99 or "Non-2xx" in report or "Socket errors" in report:
            raise RunFailed(report)
        return float(rate[1]), float(p99[1]) * MILLISECONDS[p99[2]]

    def load(self, route: str, args: argparse.Namespace) -> tuple[float, ...]:
        """The medians of several runs of wrk."""
        self.wrk(route, min(2, args.seconds), args.connections)  # Warms a JIT.
        runs = [self.wrk(route, args.seconds, args.connections) for _ in range(args.runs)]
        return tuple(map(statistics.median, zip(*runs, strict=True)))


@contextlib.contextmanager
def serving(contender: Contender, args: argparse.Namespace) -> Iterator[Server]:
    with isolation.workspace(args.scratch) as space, ScriptedModel(calls=0) as model:
        contender.configure(space, model.base_url)
        space.env["ZUNO_SERVER_PASSWORD"] = PASSWORD
        with socket.create_server(("127.0.0.1", 0)) as probe:
            server = Server(contender.name, space, probe.getsockname()[1])
        with open(os.devnull, "wb") as quiet:
            space.spawn([contender.program, "serve", "--port", str(server.port)], quiet.fileno())
        server.wait_until_healthy()
        yield server


def rss_mib() -> float:
    return sum(isolation.memory_bytes(pid, "Rss") for pid in isolation.descendants()) / MIB


def compare(contender: Contender, args: argparse.Namespace) -> Json:
    with serving(contender, args) as server:
        server.add_sessions(args.sessions)
        time.sleep(2)
        figures = {"rss_before": rss_mib()}
        for name, route in zip(("health", "list"), ROUTES[server.name], strict=True):
            figures[f"{name}_bytes"] = len(server.fetch(route))
            figures[f"{name}_per_s"], figures[f"{name}_p99"] = server.load(route, args)
        return figures | {"rss_after": rss_mib()}


def hold_streams(server: Server, count: int) -> float:
    """The memory in use with that many streams open, once each has delivered an event."""
    with contextlib.ExitStack() as stack:
        streams = []
        for _ in range(count):
            client = stack.enter_context(server.connect())
            client.request("GET", "/api/event", headers=server.headers)
            streams.append(stack.enter_context(client.getresponse()))
        server.add_sessions(1)
        if not all(any(b"session.created" in line for line in stream) for stream in streams):
            raise RunFailed("a stream missed its event")
        memory = rss_mib()
    return memory


def scale(zuno: Contender, args: argparse.Namespace) -> None:
    with serving(zuno, args) as server:
        memory = hold_streams(server, args.streams)
        print(f"RSS with {args.streams} event streams: {memory:.1f} MiB\n")
        print("| sessions | pages of ten a second | the same, by directory |\n| --- | --- | --- |")
        page = "/api/session?limit=10"
        routes = (page, f"{page}&directory={urllib.parse.quote(str(server.space.repo))}")
        for total, more in ((10, 9), (args.many, args.many - 10)):
            server.add_sessions(more)
            rates = " | ".join(f"{server.load(route, args)[0]:.0f}" for route in routes)
            print(f"| {total} | {rates} |", flush=True)


def main() -> None:
    args = options(
        __doc__,
        seconds=(3, "length of a run"),
        runs=(2, "runs for each route"),
        connections=(32, "connections of wrk's"),
        sessions=(10, "sessions in the list that both servers give"),
        many=(100_000, "sessions among which Zuno finds a page"),
        streams=(1000, "event streams that Zuno holds"),
    ).parse_args()

    isolation.isolate()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    servers = {c.name: c for c in line_up(args.peers, args.zuno) if c.name in ROUTES}
    labels = {
        "health_per_s": "health, requests a second",
        "health_p99": "health, p99 ms",
        "list_per_s": f"{args.sessions} sessions listed, requests a second",
        "list_p99": "that list, p99 ms",
        "list_bytes": "that list, bytes",
        "rss_before": "RSS of all processes before load, MiB",
        "rss_after": "the same after load",
    }
    results = {name: compare(server, args) for name, server in servers.items()}
    print(table("Serving", labels, results), flush=True)
    scale(servers["zuno"], args)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as error:
        sys.exit(f"FAILED: {error}")
