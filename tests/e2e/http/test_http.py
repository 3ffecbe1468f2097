"""The HTTP server: the protocol, its limits, and the route table."""

import contextlib
import http.client
import json
import re
import resource
import socket
import subprocess

import openapi
import pytest
from harness import PASSWORD, PATIENCE, basic, wait_for

HEADERS = f"Host: localhost\r\nAuthorization: {basic(PASSWORD)['Authorization']}\r\n"
HEALTH = f"GET /api/health HTTP/1.1\r\n{HEADERS}\r\n"
CREATE = f"POST /api/session HTTP/1.1\r\n{HEADERS}"


class Wire:
    """A connection on which a test spells out its own bytes."""

    def __init__(self, server, text=""):
        self.socket = socket.create_connection(server.address, PATIENCE)
        self.input = self.socket.makefile("rb")
        self.send(text)

    def send(self, text):
        self.socket.sendall(text.encode("latin-1"))

    def head(self):
        return int(self.input.readline().split()[1]), http.client.parse_headers(self.input)

    def reply(self):
        status, headers = self.head()
        text = self.input.read(int(headers.get("Content-Length", 0)))
        return status, json.loads(text) if text else None

    def ended(self):
        return self.input.read() == b""


def post(body, head=CREATE):
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}"


@pytest.fixture
def server(zuno):
    return zuno.serve()


@pytest.fixture
def creation(zuno):
    return json.dumps({"location": {"directory": str(zuno.workspace)}, "title": "made"})


def test_the_table_and_the_document_list_the_same_routes():
    table = (openapi.SOURCE / "daemon/http/routes.c").read_text()
    rows = re.findall(r'\tROUTE\((\w+),\s+"(.*?)",([^)]*)\)', table)
    assert len(rows) == table.count("\tROUTE(")
    routed = {(method, path, not re.search("REMOTE|PUBLIC", rest)) for method, path, rest in rows}
    assert routed == {(m, p, bool(o.get("x-local"))) for m, p, o in openapi.operations()}


def test_the_document_is_served_and_its_references_resolve(server):
    assert server.request("GET", "/openapi.json") == (200, openapi.DOCUMENT)
    for reference in re.findall(r'"\$ref": "(.*?)"', json.dumps(openapi.DOCUMENT)):
        assert openapi.resolve(reference), reference


def test_unknown_routes_and_methods_are_told_apart(server):
    assert server.request("GET", "/api/nothing")[0] == 404
    status, headers = Wire(server, f"DELETE /api/event HTTP/1.1\r\n{HEADERS}\r\n").head()
    assert (status, headers["Allow"]) == (405, "GET")


def test_pipelined_requests_are_answered_in_order(zuno, server, creation):
    call = json.dumps({"tool": "shell", "input": {"command": "echo slow"}})
    slow = post(call, f"POST {zuno.session(server).path}/tool HTTP/1.1\r\n{HEADERS}")
    missing = post("{}", f"POST /nothing HTTP/1.1\r\n{HEADERS}")
    wire = Wire(server, slow + missing + post(creation) + HEALTH * 1000)
    assert wire.reply()[1]["data"]["output"].strip() == "slow"
    assert wire.reply()[0] == 404
    assert wire.reply()[1]["data"]["title"] == "made"
    assert {wire.reply()[0] for _ in range(1000)} == {200}


def test_a_chunked_body_is_read_in_any_pieces(server, creation):
    chunks = "".join(f"{len(c):x};note=1\r\n{c}\r\n" for c in (creation[:7], creation[7:]))
    wire = Wire(server)
    wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in f"{CREATE}Transfer-Encoding: chunked\r\n\r\n{chunks}0\r\nX: y\r\n\r\n{HEALTH}":
        wire.send(byte)
    assert wire.reply()[1]["data"]["title"] == "made"
    assert wire.reply()[0] == 200


def test_a_body_is_invited_only_after_the_checks(server, creation):
    waiting = f"Expect: 100-continue\r\nContent-Length: {len(creation)}\r\n\r\n"
    wire = Wire(server, CREATE + waiting)
    assert wire.reply() == (100, None)
    wire.send(creation)
    assert wire.reply()[0] == 200
    stranger = Wire(server, f"POST /api/session HTTP/1.1\r\nHost: localhost\r\n{waiting}")
    assert stranger.reply()[0] == 401 and stranger.ended()


def test_head_has_no_body_and_http_1_0_closes(server):
    wire = Wire(server, HEALTH.replace("GET", "HEAD") + "GET /api/health HTTP/1.0\r\n\r\n")
    assert wire.head()[0] == 200
    assert wire.reply()[1]["data"]["healthy"] and wire.ended()


def test_a_client_that_has_finished_sending_gets_its_answers(zuno, model, server):
    head = f"POST {zuno.session(server).path}/prompt HTTP/1.1\r\n{HEADERS}"
    wire = Wire(server, post('{"prompt": {"text": "synced first"}}', head) + HEALTH)
    wire.socket.shutdown(socket.SHUT_WR)
    assert (wire.reply()[0], wire.reply()[0], wire.ended()) == (200, 200, True)


BAD_REQUESTS = {
    "\x16\x03\x01 not HTTP\r\n\r\n": 400,
    "GET /api/health HTTP/1.1\nHost: localhost\n\n": 400,
    "GET /api/health HTTP/1.1\r\n\r\n": 400,
    f"{CREATE}X: a\r\n folded\r\n\r\n": 400,
    f"{CREATE}Host: other\r\n\r\n": 400,
    f"{CREATE}Content-Length: 2\r\nContent-Length: 3\r\n\r\n": 400,
    f"{CREATE}Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n": 400,
    f"{CREATE}Transfer-Encoding: gzip\r\n\r\n": 400,
    f"{CREATE}Transfer-Encoding: chunked\r\n\r\nxyz\r\n": 400,
    f"{CREATE}Content-Length: {(32 << 20) + 1}\r\n\r\n": 413,
    f"{CREATE}Transfer-Encoding: chunked\r\n\r\n{33 << 20:x}\r\n{' ' * (33 << 20)}": 413,
    f"GET /{'a' * 17000} HTTP/1.1\r\n": 414,
    f"{CREATE}X: {'a' * 17000}": 431,
    "GET /api/health HTTP/2.0\r\nHost: localhost\r\n\r\n": 505,
}


def test_a_bad_request_ends_only_its_own_connection_and_is_logged(server):
    bystander = Wire(server)
    for text, expected in BAD_REQUESTS.items():
        wire = Wire(server, text)
        status, reply = wire.reply()
        assert (status, wire.ended()) == (expected, True), text[:200]
        assert any(reply["error"]["message"] in line for line in server.process.stderr)
        bystander.send(HEALTH)
        assert bystander.reply()[0] == 200


def test_a_bad_body_is_refused_and_the_connection_lives_on(server, creation):
    wire = Wire(server)
    for body, expected, cause in [
        ("{", 400, "invalid JSON"),
        ("{} {}", 400, "invalid JSON"),
        ("[]", 400, "object"),
        ('{"a":' + "[" * 100 + "]" * 100 + "}", 400, "deeper than 64"),
        (json.dumps({"a": [0] * 100_001}), 413, "100000 values"),
    ]:
        wire.send(post(body))
        status, reply = wire.reply()
        assert status == expected and cause in reply["error"]["message"]
    wire.send(post("\xef\xbb\xbf" + creation + "\r\n"))
    assert wire.reply()[0] == 200


def test_slow_requests_time_out_while_a_quiet_stream_gets_heartbeats(server):
    stream = server.events()
    silent, slow_head = Wire(server), Wire(server, "GET /api/he")
    slow_body = Wire(server, f"{CREATE}Content-Length: 9\r\n\r\n{{")
    assert (slow_head.reply()[0], slow_body.reply()[0], silent.ended()) == (408, 408, True)
    assert b": heartbeat\n" in stream.reply


def test_connections_are_limited_without_locking_anyone_out(zuno):
    server = zuno.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)))
    silent = [Wire(server) for _ in range(40)]
    streams = [server.events() for _ in range(40)]
    assert all(wire.ended() for wire in silent)
    status, reply = Wire(server).reply()
    assert (status, reply["error"]["code"]) == (503, "too_many_connections")
    assert zuno.api().get("/api/daemon")["clients"] == 41
    streams.pop().close()

    def served():
        with contextlib.suppress(OSError):
            return server.request("GET", "/api/health")[0] == 200

    wait_for(served)


def test_curl_works_on_both_sockets(zuno, server, creation):
    def curl(*args):
        argv = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", *args]
        return json.loads(subprocess.check_output(argv, timeout=PATIENCE))["data"]

    login = ["-u", f"zuno:{PASSWORD}", "--http2", "-H", "Expect: 100-continue"]
    made = curl(*login, "-d", creation, server.url + "/api/session")
    local = ["--unix-socket", zuno.json("debug", "paths")["socket"]]
    query = ["-G", "--data-urlencode", f"directory={zuno.workspace}"]
    assert [s["id"] for s in curl(*local, *query, "http://localhost/api/session")] == [made["id"]]


def test_it_listens_on_ipv6(zuno):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("no IPv6 loopback")
    server = zuno.serve("--hostname", "::1")
    assert server.url.startswith("http://[::1]:") and server.get("/api/session") == []
