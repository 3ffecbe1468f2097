"""`sandbox.allowedDomains` and `sandbox.loopback`, with the tools that people use."""

import functools
import http.server
import json
import socket
import zipfile

import pytest
from harness import serve_in_background, wait_for


@pytest.fixture
def site(zuno):
    """The URL of a listed server on the host, whose files are in root/"site"."""
    (zuno.root / "site").mkdir()
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=zuno.root / "site")
    zuno.configure(sandbox={"allowedDomains": ["localhost", "127.0.0.1"]})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        serve_in_background(server)
        yield f"http://localhost:{server.server_port}"
        server.shutdown()


def test_git_reaches_a_listed_name(zuno, site):
    zuno.make_repository()
    zuno.git("clone", "-q", "--bare", ".", str(zuno.root / "site/repo"))
    zuno.git("update-server-info", cwd=zuno.root / "site/repo")
    done = zuno.sh(f"git clone -q {site}/repo /tmp/copy && cat /tmp/copy/README")
    assert done.stdout == "start\n", done.stderr


def test_npm_reaches_a_listed_name(zuno, site):
    versions = {"1.2.3": {"name": "thing", "version": "1.2.3"}}
    package = {"name": "thing", "dist-tags": {"latest": "1.2.3"}, "versions": versions}
    zuno.write(zuno.root / "site/thing", json.dumps(package))
    done = zuno.sh(f"npm view --no-update-notifier --registry {site} thing version")
    assert done.stdout == "1.2.3\n", done.stderr


def test_pip_reaches_a_listed_name(zuno, site):
    with zipfile.ZipFile(zuno.root / "site/thing-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("thing-1.dist-info/METADATA", "Name: thing\nVersion: 1\n")
        wheel.writestr("thing-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    done = zuno.sh(f"/usr/bin/python3 -m pip download --no-index --find-links {site}/ thing")
    assert (zuno.workspace / "thing-1-py3-none-any.whl").exists(), done.stderr


def test_a_refusal_is_told_and_recorded(zuno, site):
    zuno.configure(sandbox={"allowedDomains": ["listed.invalid"]})
    session = zuno.session()
    result = session.shell(f"curl -fs {site}/; true")
    assert "refused a connection to localhost" in result["output"]
    assert "refused a connection to localhost" in json.dumps(session.get("/audit"))
    assert "sandbox.allowedDomains" in zuno.sh(f"curl -fs {site}/; true").stderr


def test_a_background_server_answers_the_next_command_and_not_the_host(zuno):
    zuno.configure(sandbox={"loopback": True})
    zuno.write("page", "served")
    session = zuno.session()
    # The host holds the same port, and the two never meet.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        session.shell(f"python3 -m http.server -b 127.0.0.1 {port}", background=True)
        wait_for(lambda: "served" in session.shell(f"curl -s 127.0.0.1:{port}/page")["output"])
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))
    assert zuno.session().shell(f"curl -s 127.0.0.1:{port}/page")["exit"] != 0
