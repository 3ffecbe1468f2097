"""Event streams, read directly, by npm's eventsource, and through nginx."""

import contextlib
import http.client
import itertools
import json
import os
import re
import socket
import ssl
import subprocess
from pathlib import Path

import openapi
from harness import MODULES, PASSWORD, PATIENCE, Api, basic, wait_for
from model import say

LISTENER = """
const { EventSource } = require("eventsource");
const [url, Authorization] = process.argv.slice(1);
const source = new EventSource(url, {
  fetch: (to, init) => fetch(to, { ...init, headers: { ...init.headers, Authorization } }),
});
source.onmessage = (event) => console.log(event.data);
"""


def created(stream, count):
    events = (event for event in stream if event["type"] == "session.created")
    return [event["sessionID"] for event in itertools.islice(events, count)]


def test_a_session_stream_replays_follows_and_ends_with_its_session(zuno):
    session = zuno.session()
    stream = session.api.events(session.path + "/event")
    zuno.session()
    session.shell("true")
    seen = stream.until("call.finished")
    assert seen[0]["type"] == "session.created"
    assert {event["sessionID"] for event in seen} == {session.id}
    session.api.data("DELETE", session.path)
    assert list(stream)[-1]["type"] == "session.deleted"


def test_a_reconnect_has_no_gap_and_no_repeat_across_a_restart(zuno):
    server = zuno.serve()
    zuno.session(server)
    stream = server.events()
    assert [event["type"] for event in stream.until("server.connected")] == ["server.connected"]
    start = stream.id
    made = [zuno.session(server).id for _ in range(300)]
    assert created(stream, 2) == made[:2]
    server.process.kill()
    server.process.wait()

    server = zuno.serve()
    made.append(zuno.session(server).id)
    assert created(server.events(after=stream.id), 299) == made[2:]
    assert created(server.events(f"/api/event?after={start}"), 301) == made


def test_many_streams_each_get_every_event(zuno):
    server = zuno.serve()
    streams = [server.events() for _ in range(200)]
    made = [zuno.session(server).id for _ in range(3)]
    assert all(created(stream, 3) == made for stream in streams)


def test_an_id_that_was_never_given_is_refused(zuno):
    api = zuno.api()
    for cursor in ("x", "-1", "1", "9" * 30):
        assert api.request("GET", "/api/event", headers={"Last-Event-ID": cursor})[0] == 400


def test_a_tcp_client_sees_only_sessions_under_the_roots(zuno):
    server = zuno.serve()
    stream = server.events()
    stream.until("server.connected")
    start = stream.id
    zuno.write(zuno.home / "elsewhere/file", "")
    hidden = zuno.session(location={"directory": str(zuno.home / "elsewhere")})
    shown = zuno.session()
    for session in (hidden, shown):
        session.shell("echo output")
        session.api.data("DELETE", session.path)
    for reader in (stream, server.events(after=start)):
        assert {event["sessionID"] for event in reader.until("session.deleted")} == {shown.id}


def test_previews_keep_their_place_among_stored_events(zuno, model):
    session = zuno.session()
    stream = session.api.events(session.path + "/event")
    model.script(say("the answer"))
    session.prompt("question")
    kinds = [event["type"] for event in stream.until("turn.finished")]
    kinds = [kind for kind, _ in itertools.groupby(kinds) if kind != "session.updated"]
    assert kinds[-4:] == ["turn.started", "text.delta", "message", "turn.finished"]


def test_a_stalled_reader_costs_little_delays_nobody_and_misses_nothing(zuno, model):
    server = zuno.serve()
    session = zuno.session(server)

    def resident():
        text = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", text)[1]) << 10

    prompts, size = 80, 100_000
    for _ in range(prompts):
        session.prompt("x" * size)
    session.post("/wait")
    before = resident()
    stalled = [server.events(session.path + "/event") for _ in range(50)]
    session.shell("true")
    if "sanitized" not in str(server.process.args):  # which never reuses freed memory
        assert resident() - before < len(stalled) * 4 * size
    seen = stalled[0].until("call.finished")
    assert [event["type"] for event in seen].count("prompt.queued") == prompts


def test_npm_eventsource_resumes_across_a_restart(zuno):
    server = zuno.serve()
    argv = ["node", "-e", LISTENER, server.url + "/api/event", basic(PASSWORD)["Authorization"]]
    env = {"PATH": os.environ["PATH"], "NODE_PATH": str(MODULES)}
    node = subprocess.Popen(argv, env=env, stdout=subprocess.PIPE)
    zuno.children.append(node)
    events = map(json.loads, node.stdout)
    assert next(events)["type"] == "server.connected"
    zuno.run("daemon", "stop")
    made = [zuno.session().id]
    server = zuno.serve("--port", str(server.address[1]))
    made.append(zuno.session(server).id)
    assert created(events, 2) == made


@contextlib.contextmanager
def nginx(root, upstream):
    """The documented configuration, on a Unix socket. Yields a function that connects to it."""
    manual = (openapi.SOURCE / "docs/hosting.md").read_text()
    site = re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1]
    site = site.replace("listen 443", f"listen unix:{root}/https").replace("/etc/ssl", str(root))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    places = "".join(f"{kind}_temp_path {root}/{kind};" for kind in kinds)
    (root / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {root}/pid; events {{}}"
        f"http {{ access_log off; {places} {site.replace('http://127.0.0.1:4096', upstream)} }}"
    )
    make = "req -x509 -nodes -newkey ed25519 -subj /CN=zuno.example.org -out zuno.crt"
    subprocess.run(["openssl", *make.split(), "-keyout", "zuno.key"], cwd=root, check=True)
    context = ssl.create_default_context(cafile=root / "zuno.crt")

    def connect():
        connection = http.client.HTTPConnection("zuno.example.org")
        plain = socket.socket(socket.AF_UNIX)
        plain.settimeout(PATIENCE)
        wait_for(lambda: plain.connect_ex(f"{root}/https") == 0)
        connection.sock = context.wrap_socket(plain, server_hostname=connection.host)
        return connection

    with subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-c", root / "nginx.conf"]) as proxy:
        try:
            yield connect
        finally:
            proxy.kill()


def test_the_documented_nginx_configuration_carries_calls_and_events(zuno):
    zuno.configure(server={"allowedHosts": ["zuno.example.org"]})
    with nginx(zuno.root, zuno.serve().url) as connect:
        assert Api(connect).request("GET", "/api/session")[0] == 401
        api = Api(connect, basic(PASSWORD) | {"Origin": "https://zuno.example.org"})
        stream = api.events()
        session = zuno.session(api)
        written = session.tool("write", filePath="big", content="x" * 2_000_000)
        assert written["status"] == "completed"
        assert stream.until("call.finished")[-1]["sessionID"] == session.id
