"""What a TCP client must show, and what it is held to."""

import time

import openapi
from harness import PASSWORD, Api, basic


def code(api, headers, path="/api/session"):
    status, reply = api.request("GET", path, headers=headers)
    return status if status == 200 else (status, reply["error"]["code"])


def create(api, directory):
    return api.request("POST", "/api/session", {"location": {"directory": str(directory)}})


def test_every_route_but_health_needs_the_password(zuno):
    server = zuno.serve()
    assert server.address[0] == "127.0.0.1"
    stranger = Api(server.connect)
    for method, path, operation in openapi.operations():
        target = path.replace("{", "").replace("}", "")
        status, reply = stranger.request(method, target)
        assert status == (200 if path == "/api/health" else 401), path
        assert status == 200 or "ZUNO_SERVER_PASSWORD" in reply["error"]["message"]
        if operation.get("x-local"):
            assert server.request(method, target)[0] == 403, path


def test_wrong_credentials_are_refused_slowly(zuno):
    server = zuno.serve()
    wrong = [basic(PASSWORD + "x"), basic(PASSWORD[:-1]), basic(""), basic(PASSWORD, "root")]
    wrong += [{"Authorization": value} for value in ("Basic", "Basic !!", f"Bearer {PASSWORD}")]
    began = time.monotonic()
    sent = [server.send("GET", "/api/session", headers=headers) for headers in wrong]
    assert {server.receive(connection)[0] for connection in sent} == {401}
    assert time.monotonic() - began > 0.4
    assert server.get("/api/session") == []


def test_guessing_on_many_connections_is_throttled(zuno):
    server = zuno.serve()
    sent = [server.send("GET", "/api/session", headers=basic(n)) for n in range(700)]
    assert {connection.getresponse().status for connection in sent} == {401, 429}


def test_a_generated_password_is_private_and_kept(zuno):
    server = zuno.serve(password="")
    file = zuno.data_dir / "server-password"
    password = file.read_text().strip()
    assert len(password) >= 32 and file.stat().st_mode & 0o777 == 0o600
    assert str(file) in Api(server.connect).request("GET", "/api/session")[1]["error"]["message"]
    assert code(server, basic(password)) == 200
    zuno.run("daemon", "stop")
    assert password not in server.process.stderr.read()

    file.write_bytes(b"\xef\xbb\xbfchosen\r\n")
    file.chmod(0o644)
    assert code(zuno.serve(password=""), basic("chosen")) == 200
    assert file.stat().st_mode & 0o777 == 0o600


def test_the_password_reaches_no_command_log_or_file(zuno):
    server = zuno.serve("--sandbox-backend", "native")
    assert PASSWORD not in zuno.session(server).shell("env")["output"]
    zuno.run("daemon", "stop")
    assert PASSWORD not in server.process.stderr.read()
    files = [path for path in zuno.data_dir.rglob("*") if path.is_file()]
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_foreign_hosts_and_origins_are_refused_until_they_are_listed(zuno):
    server = zuno.serve()
    for name in ("localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9"):
        assert code(server, {"Host": name}) == 200
    for name in ("zuno.example", "localhost.example", "localhost:1@example", "192.0.2.1", ""):
        assert code(server, {"Host": name}, "/api/health") == (403, "foreign_host")
    assert code(server, {"Origin": server.url}) == 200
    for origin in ("https://app.example", "null", "http://127.0.0.1:1"):
        assert code(server, {"Origin": origin}) == (403, "foreign_origin")

    listed = {"allowedHosts": ["zuno.example"], "allowedOrigins": ["https://app.example"]}
    zuno.configure(server=listed)
    assert code(server, {"Host": "zuno.example:8443", "Origin": "https://zuno.example:8443"}) == 200
    assert code(server, {"Origin": "https://app.example"}) == 200


def test_a_client_works_only_under_the_roots(zuno):
    inside, outside = zuno.write("sub/file", "").parent, zuno.home / "project-2"
    outside.mkdir()
    (zuno.workspace / "link").symlink_to(outside)
    server = zuno.serve()
    assert create(server, inside)[0] == 200
    assert create(server, inside / "missing")[0] == 400
    for directory in (outside, outside / "missing", zuno.workspace / "link", inside / "../.."):
        assert create(server, directory)[0] == 403, directory

    hidden = create(zuno.api(), outside)[1]["data"]["id"]
    assert hidden not in [session["id"] for session in server.get("/api/session")]
    for route in ("", "/event", "/message"):
        assert server.request("GET", f"/api/session/{hidden}{route}")[0] == 404

    zuno.configure(server={"roots": [str(outside)]})
    assert [session["id"] for session in server.get("/api/session")] == [hidden]
    assert create(server, inside)[0] == 403


def test_a_client_can_only_narrow(zuno):
    server = zuno.serve()
    session = zuno.session(server)

    def call(command, **invocation):
        body = {"tool": "shell", "input": {"command": command}, "invocation": invocation}
        return server.request("POST", session.path + "/tool", body)

    assert call("true", sandbox="danger-full-access")[0] == 403
    assert call("true", sandboxBackend="native")[0] == 403
    assert call("true", sandboxOnUnavailable="run-unconfined")[0] == 403
    assert call("echo ${MINE-unset}", env=["MINE=1"])[1]["data"]["output"].strip() == "unset"
    assert call("touch refused", sandbox="read-only")[1]["data"]["exit"] != 0
    assert call("touch made", sandbox="workspace-write")[1]["data"]["exit"] == 0
