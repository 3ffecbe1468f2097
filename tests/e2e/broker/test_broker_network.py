"""Sockets: the fence around the host's, the session's loopback, and the egress proxy."""

import http.server
import select
import socket

import pytest
from frames import python, without
from harness import QuietHandler, serve_in_background

KERNELS = {
    "this": [],
    "no-landlock": without("landlock_create_ruleset"),
    "no-supervision": without("landlock_create_ruleset", "pidfd_getfd"),
}
NETWORKS = [{}, {"network": 1}, {"loopback": 1}]

CONNECT = """
    import errno, socket, sys
    for name in sys.argv[1:]:
        try:
            if name.isdigit():
                socket.create_connection(("127.0.0.1", int(name)))
            else:
                socket.socket(socket.AF_UNIX).connect(name.replace("@", "\\0"))
            print("connected")
        except OSError as error:
            print(errno.errorcode[error.errno])
"""


def listener(family, address, kind=socket.SOCK_STREAM):
    server = socket.socket(family, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def reached(*servers):
    return bool(select.select(servers, [], [], 0)[0])


@pytest.mark.parametrize("kernel", KERNELS)
def test_host_unix_sockets_are_unreachable(zuno, brokers, kernel):
    broker = brokers.start(wrapper=KERNELS[kernel])
    brokers.tmp.mkdir(parents=True)
    abstract = f"@{zuno.root.name}"
    places = [zuno.runtime / "s", zuno.workspace / "s", brokers.tmp / "s"]
    servers = [listener(socket.AF_UNIX, str(name).replace("@", "\0"))
               for name in (*places, abstract)]
    (zuno.workspace / "link").symlink_to(places[0])
    for network in NETWORKS:
        names = (places[0], "s", "/tmp/s", "link", abstract)
        answers = broker.output(python(CONNECT, *names), **network).split()
        assert len(answers) == len(names) and "connected" not in answers
    assert not reached(*servers)
    for server in servers:
        server.close()


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_datagram_reaches_the_host(zuno, brokers, kernel):
    source = """
        import contextlib, socket, sys
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW, socket.SOCK_SEQPACKET):
            with contextlib.suppress(OSError):
                socket.socket(socket.AF_UNIX, kind).sendto(b"x", sys.argv[1])
            with contextlib.suppress(OSError):
                socket.socketpair(socket.AF_UNIX, kind)[0].sendto(b"x", sys.argv[1])
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            socket.socketpair(socket.AF_UNIX, kind)
    """
    broker = brokers.start(wrapper=KERNELS[kernel])
    with listener(socket.AF_UNIX, str(zuno.runtime / "s"), socket.SOCK_DGRAM) as server:
        for network in NETWORKS:
            broker.output(python(source, zuno.runtime / "s"), **network)
        assert not reached(server)


@pytest.fixture(params=["this", "no-landlock"])
def with_sockets(request, brokers):
    broker = brokers.start(wrapper=KERNELS[request.param])
    if "unix_socket_pairs_only" in broker.probe()["capabilities"]:
        pytest.skip("this kernel allows only socket pairs")
    return broker


@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_sockets_made_inside_work(zuno, with_sockets, network):
    source = """
        import ctypes, os, socket, sys, threading
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # undumpable, as ssh-agent makes itself
        os.mkdir("sub"), os.chdir("sub")
        long_way = f"/proc/self/fd/{os.open('.', os.O_PATH)}/t"
        for name in ("s", "/tmp/s", "/var/tmp/s", long_way, "\\0" + sys.argv[1]):
            server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
            server.bind(name), server.listen()
            threading.Thread(target=client.connect, args=[name]).start()
            server.settimeout(30)
            server.accept()
        try:
            socket.socket(socket.AF_UNIX).connect("s")
        except ConnectionRefusedError:
            print("stale")
    """
    assert with_sockets.output(python(source, zuno.root.name), **network) == "stale"


def test_a_waiting_connection_holds_up_no_other(with_sockets):
    source = """
        import os, socket, threading
        def connect(name):
            socket.socket(socket.AF_UNIX).connect(name)
        full, free = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        full.bind("full"), full.listen(0), free.bind("free"), free.listen(99)
        connect("full")
        waiting = threading.Thread(target=connect, args=["full"])
        waiting.start()
        for _ in range(50):
            connect("free")
        os._exit(not waiting.is_alive())
    """
    assert with_sockets.run(python(source)).ok


def test_bad_arguments_to_connect_get_the_kernels_answers(with_sockets):
    source = """
        import ctypes, errno, socket
        libc, local = ctypes.CDLL(None, use_errno=True), socket.socket(socket.AF_UNIX)
        fd, name = local.fileno(), b"\\1\\0\\0name"
        for call in [(999, name, 7), (1, name, 7), (fd, None, 7), (fd, name, -1), (fd, name, 1),
                     (fd, b"\\1\\0" + b"x" * 108, 110), (fd, b"\\1\\0.", 3), (fd, name, 7)]:
            print(libc.connect(*call), errno.errorcode[ctypes.get_errno()])
    """
    assert with_sockets.output(python(source)) == with_sockets.output(python(source), native=True)


def test_swapping_a_path_under_a_connection_never_reaches_the_host(zuno, with_sockets):
    source = """
        import contextlib, os, socket, sys, threading
        own = socket.socket(socket.AF_UNIX)
        own.bind("own"), own.listen(999)
        def swap():
            while True:
                for destination in ("own", sys.argv[1]):
                    os.symlink(destination, "next"), os.rename("next", "s")
        threading.Thread(target=swap, daemon=True).start()
        for _ in range(300):
            with contextlib.suppress(OSError):
                socket.socket(socket.AF_UNIX).connect("s")
    """
    with listener(socket.AF_UNIX, str(zuno.runtime / "s")) as server:
        assert with_sockets.run(python(source, zuno.runtime / "s")).ok
        assert not reached(server)


@pytest.mark.parametrize("kernel", KERNELS)
def test_tcp_follows_the_network_setting(brokers, kernel):
    broker = brokers.start(wrapper=KERNELS[kernel])
    with listener(socket.AF_INET, ("127.0.0.1", 0)) as server:
        words = python(CONNECT, server.getsockname()[1])
        answers = [broker.output(words, **network) for network in NETWORKS]
    assert answers == ["EPERM", "connected", "ECONNREFUSED"]


def test_a_sessions_commands_share_a_loopback_of_their_own(broker):
    source = """
        import socket, time
        server = socket.create_server(("127.0.0.1", 0))
        print(server.getsockname()[1])
        time.sleep(600)
    """
    broker.policy["loopback"] = 1
    words = python(CONNECT, broker.start(python(source)).line())
    assert broker.output(words) == "connected"
    assert broker.output(words, session="other") == "ECONNREFUSED"
    assert broker.output(["readlink", "/proc/self/ns/net"]) != broker.output(
        ["readlink", "/proc/self/ns/net"], native=True)


def test_a_loopback_that_cannot_be_had_is_refused(brokers):
    command = brokers.start(wrapper=without("setns")).run("true", loopback=1)
    assert command.kind == "not_run" and "sandbox.loopback" in command.reason


class Echo(QuietHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.seen.append((self.path, dict(self.headers)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body or b"hello")

    do_GET = do_POST


@pytest.fixture
def site():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen = []
        serve_in_background(server)
        yield server
        server.shutdown()


@pytest.mark.parametrize("how", ["", "--proxytunnel"], ids=["plain", "tunnel"])
@pytest.mark.parametrize("loopback", [0, 1])
def test_a_listed_name_is_reached_through_the_proxy(zuno, broker, site, how, loopback):
    sent = zuno.write("sent", bytes(range(256)) * 2048)
    url = f"http://localhost:{site.server_port}/a?b"
    command = broker.run(f"curl -fsS {how} --data-binary @sent -o back '{url}'",
                         domains=["LocalHost", "127.0.0.1"], loopback=loopback)
    assert command.ok and not command.notes
    assert (zuno.workspace / "back").read_bytes() == sent.read_bytes()
    [(path, headers)] = site.seen
    assert path == "/a?b" and "Proxy-Connection" not in headers


@pytest.mark.parametrize("how", ["", "--proxytunnel"], ids=["plain", "tunnel"])
@pytest.mark.parametrize(
    "domains, reason",
    [
        (["listed.invalid", "127.0.0.1"], "not in sandbox.allowedDomains"),
        (["localhost:1", "127.0.0.1"], "not in sandbox.allowedDomains"),
        (["localhost"], "loopback, private or link-local"),
    ],
)
def test_each_refusal_is_told_once(broker, site, how, domains, reason):
    fetch = f"curl -fsS {how} http://localhost:{site.server_port}/"
    command = broker.run(f"{fetch}; {fetch}", domains=domains)
    assert command.output.count("403") == 2 and not site.seen
    [note] = command.notes
    assert "localhost" in note and reason in note


def test_the_proxy_is_the_only_way_out(broker, site):
    words = python(CONNECT, site.server_port)
    assert broker.output(words, domains=["127.0.0.1"]) == "ECONNREFUSED"


def test_the_proxy_survives_a_bad_request(broker, site):
    script = f"""
        exec 3<> /dev/tcp/127.0.0.1/${{http_proxy##*:}}
        printf 'nonsense\\r\\n\\r\\n' >&3; head -n1 <&3
        curl -fsS http://127.0.0.1:{site.server_port}/
    """
    assert broker.output(script, domains=["127.0.0.1"]) == "HTTP/1.1 400 Bad Request\r\nhello"
