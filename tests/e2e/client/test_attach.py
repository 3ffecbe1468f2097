"""`zuno attach`: history, shared sessions, and links that drop."""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess

import pytest
from harness import PASSWORD, ZUNO, serve_in_background, wait_for
from model import Held, call, say
from tmux import ARMED

LOGIN = {"ZUNO_SERVER_PASSWORD": PASSWORD}


class Relay(socketserver.ThreadingTCPServer):
    """Stands between client and server, perhaps with TLS. It can be cut, and it records."""

    daemon_threads = True

    def __init__(self, upstream, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.tls, self.up, self.heard = upstream, tls, True, b""
        self.url = f"http{'s' if tls else ''}://localhost:{self.server_address[1]}"
        serve_in_background(self)

    def finish_request(self, request, _address):
        with contextlib.suppress(OSError), socket.create_connection(self.upstream) as far:
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as near:
                while self.up:
                    for end in select.select([near, far], [], [], 0.02)[0]:
                        if not (data := end.recv(1 << 16)):
                            return
                        self.heard += data
                        (far if end is near else near).sendall(data)

    def __exit__(self, *exception):
        self.up = False
        self.shutdown()
        super().__exit__(*exception)


def test_history_comes_first_and_leaving_does_not_stop_the_turn(zuno, model, tmux):
    held = Held(say("late answer"))
    model.script(call("shell", command="echo out$((40 + 2))"), say("old answer"), held)
    session = zuno.session()
    session.turn("old prompt")
    pane = tmux.start("attach")
    pane.enter("new prompt")
    text = pane.expect("› new prompt\n")
    assert text.index("old prompt") < text.index("out42") < text.index("old answer")
    held.wait()
    pane.expect("Working")
    pane.press("C-d")
    assert pane.status() == 0 and f"zuno attach {session.id}" in pane.text("-J")
    held.release()
    assert session.post("/wait")["turn"]["status"] == "completed"


def test_only_the_end_of_a_long_history_is_fetched(zuno, model, tmux):
    session = zuno.session()
    for n in range(100):
        session.prompt(f"prompt {n}.")
    session.post("/wait")
    text = tmux.start("attach", session.id).expect("prompt 99.")
    assert "Earlier messages are left out" in text and "prompt 0." not in text


def test_an_ask_answered_in_one_client_clears_in_the_others(zuno, model, tmux):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(call("shell", command="touch made"))
    first = tmux.start("--sandbox-backend", "native")
    first.enter("go")
    first.expect(ARMED)
    second = tmux.start("attach")
    assert "NATIVE" in second.expect(ARMED)
    second.press("y")
    text = first.expect("done")
    assert "Allowed once in another client" in text and "Yes, once" not in text
    second.enter("/plan")
    first.expect("plan · test/m")


def test_auto_answers_the_asks_of_another_client_s_call(zuno, tmux):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    session = zuno.session()
    result = session.begin("shell", command="true")
    session.asked()
    tmux.start("attach", "--auto")
    assert result()["status"] == "completed"


def test_a_dropped_link_resumes_with_no_gap_and_no_repeat(zuno, model, tmux):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(say("before"), say("meanwhile"), call("shell", command="touch made"))
    server = zuno.serve()
    session = zuno.session(server)
    session.turn("one")
    with Relay(server.address) as relay:
        pane = tmux.start("attach", "--url", relay.url, env=LOGIN | {"MY_KEY": "stays-here"})
        pane.expect("before")
        relay.up = False
        pane.expect("Reconnecting")
        session.turn("two")
        session.prompt("three")
        session.asked()
        relay.up = True
        pane.answer("y")
        text = pane.expect("done")
        assert [text.count(word) for word in ("before", "meanwhile", "Reconnecting")] == [1, 1, 0]
        pane.enter("from afar")
        pane.expect("done", 2)
        assert b"from afar" in relay.heard and b"stays-here" not in relay.heard


def test_https_needs_a_certificate_that_is_trusted_and_names_the_host(zuno, model, tmux):
    make = "req -x509 -nodes -newkey ed25519 -subj /CN=localhost -out tls.crt -keyout tls.key"
    subprocess.run(["openssl", *make.split()], cwd=zuno.root, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(zuno.root / "tls.crt", zuno.root / "tls.key")
    trusting = LOGIN | {"SSL_CERT_FILE": str(zuno.root / "tls.crt")}
    with Relay(zuno.serve().address, tls) as relay:
        misnamed = relay.url.replace("localhost", "127.0.0.1")
        for url, env in ((relay.url, LOGIN), (misnamed, trusting)):
            refused = tmux.spawn(ZUNO, "attach", "--url", url, env=env)
            assert refused.status() == 1 and "is not trusted" in refused.text("-J")
        assert not relay.heard
        pane = tmux.start("attach", "--url", relay.url, "--dir", str(zuno.workspace), env=trusting)
        pane.paste("long " * 100_000)
        pane.press("Enter")
        pane.expect("done")


@pytest.mark.parametrize("args, password, status, message", [
    ([], PASSWORD, 1, "no session yet"),
    (["ses_missing"], PASSWORD, 1, "ses_missing"),
    ([], "wrong", 1, "ZUNO_SERVER_PASSWORD"),
    ([], "", 2, "ZUNO_SERVER_PASSWORD"),
    (["--url", "ftp://localhost"], PASSWORD, 2, "--url must be"),
    (["--url", "http://zuno:x@localhost"], PASSWORD, 2, "take the login out"),
])
def test_a_failed_attach_says_why(zuno, terminal, args, password, status, message):
    url = zuno.serve().url
    child = terminal.start("attach", "--url", url, *args, env={"ZUNO_SERVER_PASSWORD": password})
    assert terminal.finish(child) == status and message.encode() in terminal.screen


def test_a_server_that_is_down_is_said_to_be_unreachable(zuno, terminal):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        child = terminal.start("attach", "--url", "%s:%d" % unheard.getsockname(), env=LOGIN)
        assert terminal.finish(child) == 1 and b"cannot reach the server" in terminal.screen


def test_a_crashed_daemon_is_started_again_and_a_stopped_one_is_not(zuno, model, tmux):
    held = Held(None)
    model.script(held)
    pane = tmux.start()
    pane.enter("go")
    held.wait()
    pane.wait(lambda text: "› go\n" in text and "Working" in text)
    zuno.kill_daemon()
    held.release()
    pane.wait(lambda text: "Working" not in text and "Reconnecting" not in text)
    zuno.run("daemon", "stop")
    pane.expect("The daemon has stopped")
    pane.enter("again")
    assert pane.expect("done").count("› go") == 1


def test_a_deleted_session_makes_way_for_a_new_one(zuno, model, tmux):
    session = zuno.session()
    session.turn("old")
    pane = tmux.start("attach")
    pane.expect("done")
    session.api.data("DELETE", session.path)
    pane.expect("The session was deleted")
    pane.enter("new")
    wait_for(lambda: [s["title"] for s in session.api.get("/api/session")] == ["new"])


def test_a_broken_configuration_keeps_nobody_from_answering(zuno, tmux):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    session = zuno.session()
    result = session.begin("shell", command="true")
    session.asked()
    pane = tmux.spawn(ZUNO, "attach", env={"ZUNO_CONFIG_CONTENT": "{"})
    pane.answer("y")
    assert result()["status"] == "completed" and "ZUNO_CONFIG_CONTENT" in pane.text()
