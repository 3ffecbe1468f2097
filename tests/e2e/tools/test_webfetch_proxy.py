"""webfetch behind a proxy. The daemon has a network of its own, with nothing in it but that."""

import http.server
import socket
import ssl
import subprocess
import sys

import pytest
from harness import ZUNO, Api, QuietHandler, UnixConnection, done, serve_in_background

HOSTS = """203.0.113.7 public.test other.test dual.test
2001:db8::7 dual.test
10.0.0.7 private.test
"""
# Hands a listening socket out of the namespace, and starts the daemon in it.
INSIDE = """
import fcntl, socket, struct, subprocess, sys
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
for name in ("hosts", "nsswitch.conf"):
    subprocess.run(["mount", "--bind", name, "/etc/" + name], check=True)
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
listener = socket.create_server(("127.0.0.1", 0))
subprocess.run([sys.argv[1], "debug", "paths"], stdin=subprocess.DEVNULL, check=True)
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
"""


class Handler(QuietHandler):
    """Plays the proxy, and then the far end of its tunnel."""

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_response(403 if self.server.refuses else 200)
        self.end_headers()
        if self.server.refuses:
            return
        if self.path.endswith(":443"):
            with self.server.tls.wrap_socket(self.connection, True) as secure:
                Handler(secure, self.client_address, self.server)
        else:
            self.close_connection = False

    def do_GET(self):
        target = self.path.partition("?to=")[2]
        body = f"{self.headers['Host']} {self.headers['Proxy-Authorization']}".encode()
        self.reply(302 if target else 200, body, {"Location": target})


class Proxy(http.server.ThreadingHTTPServer):
    def __init__(self, zuno, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.zuno, self.socket, self.tunnels, self.refuses = zuno, listener, [], False
        (path,) = zuno.runtime.rglob("*.sock")
        self.session = zuno.session(Api(lambda: UnixConnection(str(path))))
        serve_in_background(self)

    def fetch(self, url, **variables):
        variables |= self.zuno.env | {"ALL_PROXY": "http://me:secret@%s:%d" % self.server_address}
        invocation = {"directory": str(self.zuno.workspace), "umask": 0o022,
                      "env": [f"{name}={value}" for name, value in variables.items()]}
        body = {"tool": "webfetch", "input": {"url": url}, "invocation": invocation}
        return self.session.post("/tool", body)


@pytest.fixture
def proxy(zuno):
    zuno.configure(sandbox={"backend": "native"},
                   permission={"rules": {"webfetch": {"*": "allow", "127.0.0.1": "allow"}}})
    zuno.write("hosts", HOSTS)
    zuno.write("nsswitch.conf", "hosts: files\n")
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run(["unshare", "-Urmn", sys.executable, "-c", INSIDE, ZUNO], env=zuno.env,
                       cwd=zuno.workspace, stdin=theirs, stdout=subprocess.DEVNULL, check=True)
        (listener,) = socket.recv_fds(ours, 1, 1)[1]
    with Proxy(zuno, socket.socket(fileno=listener)) as server:
        yield server
        server.shutdown()


def test_the_proxy_gets_the_checked_address_and_the_host_its_name(proxy):
    assert done(proxy.fetch("http://public.test/?to=http://other.test:81/")) == "other.test:81 None"
    assert done(proxy.fetch("http://203.0.113.8/")).startswith("203.0.113.8")
    assert proxy.tunnels[:2] == ["203.0.113.7:80", "203.0.113.7:81"]


def test_the_certificate_is_checked_against_the_name(zuno, proxy):
    key, certificate = zuno.root / "key.pem", zuno.root / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=DNS:public.test", "-keyout", key,
                    "-out", certificate], check=True, capture_output=True)
    proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    proxy.tls.load_cert_chain(certificate, key)
    assert "public.test" in done(proxy.fetch("https://public.test/", SSL_CERT_FILE=certificate))
    wrong = proxy.fetch("https://other.test/", SSL_CERT_FILE=certificate)
    assert wrong["status"] == "failed" and "certificate" in wrong["output"]


def test_the_proxy_is_no_way_to_a_private_address(proxy):
    for url in ("http://private.test/", "http://10.0.0.7/",
                "http://public.test/?to=http://private.test/"):
        assert "rule of its own" in proxy.fetch(url)["output"]
    assert proxy.tunnels == ["203.0.113.7:80"]


def test_local_addresses_and_no_proxy_go_direct(proxy):
    assert done(proxy.fetch("http://%s:%d/" % proxy.server_address)).endswith(" None")
    assert proxy.fetch("http://public.test/", NO_PROXY="public.test")["status"] == "failed"
    assert not proxy.tunnels


def test_a_failure_names_its_step(proxy):
    assert "must resolve on this machine" in proxy.fetch("http://unknown.test/")["output"]
    proxy.refuses = True
    said = proxy.fetch("http://dual.test/")["output"]
    assert "tunnel" in said and "403" in said and "secret" not in said
    assert "203.0.113.7:80" in proxy.tunnels
    assert set(proxy.tunnels) <= {"203.0.113.7:80", "[2001:db8::7]:80"}
