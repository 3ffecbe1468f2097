"""Choosing and reaching a provider: options, keys, proxies, certificates, and a foreign server."""

import base64
import contextlib
import json
import re
import ssl
import subprocess
import time

import mcp_server
import pytest
from harness import MODULES
from model import Handler, Model, call, chunk, say, sse
from streams import (
    SURFACES, begin_chunked, failed_turn, left_open, mark, marking, messages, output_text, ran,
    refusal, responses, saying, text_block, turn, until_hung_up, use,
)

ONCE = {"max_attempts": 1}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


@pytest.fixture
def other():
    """A second server, which no configuration names."""
    with Model() as server:
        yield server
        server.shutdown()


def at_path(path, stream):
    return lambda handler: stream if handler.path == path else handler.reply(404, b"")


def test_without_a_model_three_lines_say_how_to_set_one(zuno):
    said = failed_turn(zuno, status=2)
    assert len(said.splitlines()) == 3 and "OPENAI_API_KEY" in said and "zuno.json" in said


def test_openai_variables_are_enough(zuno, other):
    other.script(at_path("/v1/chat/completions", say("hi")))
    assert turn(zuno, env={"OPENAI_API_KEY": "key\n", "OPENAI_BASE_URL": other.url + "/"}) == "hi"
    assert other.headers[0]["Authorization"] == "Bearer key"


@pytest.mark.parametrize("suffix", ["", "/v1"])
def test_anthropic_variables_are_enough(zuno, other, suffix):
    other.script(at_path("/v1/messages", saying("messages", "hi")))
    base = other.url.removesuffix("/v1") + suffix
    assert turn(zuno, env={"ANTHROPIC_API_KEY": "key", "ANTHROPIC_BASE_URL": base}) == "hi"
    assert other.headers[0]["x-api-key"] == "key" and other.headers[0]["anthropic-version"]


def test_a_catalog_key_goes_to_no_other_provider(zuno, model):
    use(zuno, model, apiKey="")
    turn(zuno, env={"OPENAI_API_KEY": "not for this server"})
    assert "Authorization" not in model.headers[0]


@pytest.mark.parametrize("flags, options, words", [
    (["-m", "plain"], {}, "PROVIDER/MODEL"),
    (["-m", "nobody/m"], {}, 'unknown provider "nobody"'),
    ([], {"baseURL": "localhost:8080"}, "baseURL"),
    ([], {"baseURL": ""}, "baseURL"),
    ([], {"apiKey": "a\nX-Injected: 1"}, "more than one line"),
    ([], {"reasoningReplay": "encrypted"}, "responses"),
])
def test_bad_settings_are_named_before_any_request(zuno, model, flags, options, words):
    use(zuno, model, **options)
    assert words in failed_turn(zuno, *flags, status=2)
    assert not model.requests


def test_a_gateway_entry_sends_no_token_limit(zuno, model):
    use(zuno, model, "responses", {"limit": {"output": 99}},
        {"max_attempts": 3, "recovery_window_ms": 660000}, maxTokens=None, timeout=False,
        headerTimeout=330000, chunkTimeout=330000, reasoningReplayMaxAge=86400000)
    model.script(at_path("/v1/responses", saying("responses", "hi")))
    assert turn(zuno) == "hi"
    assert not {"max_output_tokens", "include"} & set(model.requests[0])


@pytest.mark.parametrize("surface, limit", zip(SURFACES, ("max_tokens", "max_output_tokens",
                                                          "max_tokens")))
def test_options_reach_the_request(zuno, model, surface, limit):
    use(zuno, model, surface, {"options": {"maxTokens": 7}}, maxTokens=9, reasoningEffort="xlow",
        body={"temperature": 0.5, "tools": None}, headers={"X-Team": "blue"},
        baseURL=model.url + "?version=1")
    model.script(lambda handler: saying(surface, handler.path))
    assert re.fullmatch(r"/v1/[a-z/]+\?version=1", turn(zuno))
    request = model.requests[0]
    assert request[limit] == 7 and request["temperature"] == 0.5 and "tools" not in request
    assert "xlow" in json.dumps(request) and model.headers[0]["X-Team"] == "blue"


@pytest.mark.parametrize("mode, texts", [("multiple", ["a\n", " b"]), ("single", ["a\n\n\n b"])])
def test_text_blocks_are_joined_only_on_request(zuno, model, mode, texts):
    use(zuno, model, "responses", responsesTextBlocks=mode)
    model.otherwise = saying("responses", "end")
    session = zuno.session()
    session.post("/prompt", {"prompt": {"text": "a\n", "parts": [{"type": "text", "text": " b"}]}})
    session.post("/wait")
    assert [block["text"] for block in model.requests[0]["input"][-1]["content"]] == texts


def test_text_on_both_sides_of_an_image_is_never_flattened(zuno, model):
    use(zuno, model, "responses", responsesTextBlocks="single")
    parts = [{"type": "image", "mime": "image/png", "data": "iVBORw0KGgo="},
             {"type": "text", "text": "after"}]
    session = zuno.session()
    session.post("/prompt", {"prompt": {"text": "before", "parts": parts}})
    error = session.post("/wait")["turn"]["error"]["message"]
    assert "unsupported_content_block_projection" in error and not model.requests


@pytest.mark.parametrize("surface", SURFACES)
def test_an_attached_image_reaches_the_model(zuno, model, surface):
    use(zuno, model, surface)
    model.script(saying(surface, "end"))
    turn(zuno, "-f", zuno.write("shot.png", PNG))
    assert base64.b64encode(PNG).decode() in json.dumps(model.requests[0])


@pytest.mark.parametrize("surface", SURFACES)
def test_a_refused_image_does_not_end_the_session(zuno, model, surface):
    use(zuno, model, surface)
    reason = "At least one of the image dimensions exceed max allowed size: 8000 pixels"
    model.script(refusal(400, reason), saying(surface, "end"))
    done = zuno.run("run", "-f", zuno.write("shot.png", PNG), "go")
    assert done.returncode == 0 and reason in done.stderr
    again = json.dumps(model.requests[1])
    assert base64.b64encode(PNG).decode() not in again and "image is left out" in again


@pytest.mark.parametrize("options, step, words", [
    ({"headerTimeout": 100}, until_hung_up, "headerTimeout"),
    ({"timeout": 300}, left_open(b"\n", sse(chunk({"content": "on "}))), "timed out"),
])
def test_deadlines_end_an_attempt(zuno, model, options, step, words):
    use(zuno, model, retry=ONCE, **options)
    model.script(step)
    assert words in failed_turn(zuno)


def test_the_recovery_window_bounds_waits_and_silent_attempts(zuno, model):
    use(zuno, model, retry={"recovery_window_ms": 500}, headerTimeout=False)
    model.script(refusal(429, "later", {"Retry-After": "3600"}))
    assert "3600 s" in failed_turn(zuno)
    model.script(refusal(503, "busy", {"Retry-After": "0"}), until_hung_up)
    assert "recovery_window_ms" in failed_turn(zuno)


@pytest.mark.parametrize("surface, stream", [
    ("chat", sse(chunk({"content": "hi"}, "stop", usage={
        "prompt_tokens": 1110, "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 100}}))),
    ("responses", responses(output_text("hi"), usage={
        "input_tokens": 1110, "output_tokens": 5,
        "input_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 100}})),
    ("messages", messages(text_block("hi"), usage={
        "input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100})),
], ids=SURFACES)
def test_usage_is_priced_alike_on_every_surface(zuno, model, surface, stream):
    prices = {"input": 3, "output": 20, "cacheRead": 0.5, "cacheWrite": 4}
    use(zuno, model, surface, {"cost": prices})
    model.script(stream)
    session = zuno.session()
    session.prompt("go")
    session.post("/wait")
    message = session.get("/message")[-1]
    assert message["usage"] == {"input": 10, "output": 5, "cacheRead": 1000, "cacheWrite": 100,
                                "reasoning": 0}
    assert message["cost"] == pytest.approx((30 + 100 + 500 + 400) / 1e6)


def test_a_history_carries_over_from_surface_to_surface(zuno, model):
    zuno.configure(provider={name: model.provider(name) for name in SURFACES})
    for count, surface in enumerate(SURFACES * 2):
        model.script(marking(surface, f"n{count}"), saying(surface, "end"))
        turn(zuno, "-m", f"{surface}/m", *(["-c"] if count else []))
        history = json.dumps(model.requests[-1])
        opened = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "([^"]+)"', history)
        assert sorted(opened) == sorted([*set(opened)] * 2) and len(opened) == 2 * (count + 1)


def test_one_connection_serves_a_turn_although_bodies_end_late(zuno, model):
    def ends_late(handler):
        send = begin_chunked(handler)
        send(call("shell", command="until [ -e ended ]; do sleep 0.01; done"))
        time.sleep(0.02)
        send(b"")
        zuno.write("ended", "")

    model.script(ends_late)
    zuno.run("run", "x" * (1 << 16), input="y" * (1 << 20))
    assert len(model.requests) == 2 and len(model.clients) == 1
    assert "Expect" not in model.headers[0]


def test_a_connection_that_died_while_idle_costs_no_attempt(zuno, model):
    use(zuno, model, retry=ONCE)
    model.script(call("shell", **mark("a")), lambda h: setattr(h, "close_connection", True))
    assert turn(zuno) == "done" and model.requests[1] == model.requests[2]


def test_the_key_reaches_no_message_log_or_redirect(zuno, model, other):
    use(zuno, model, apiKey="sk-very-secret", baseURL=model.url + "?key=also-secret")
    model.script(refusal(401, "sk-very-secret is wrong, as is also-secret"),
                 refusal(307, "moved", {"Location": other.url + "/chat/completions"}))
    said = failed_turn(zuno) + failed_turn(zuno)
    assert "is wrong" in said and "redirects are not followed" in said and not other.requests
    stored = b"".join(path.read_bytes() for path in zuno.data_dir.glob("zuno.db*"))
    assert "-secret" not in said + zuno.log() and b"-secret" not in stored


def test_a_page_that_is_no_stream_is_explained(zuno, model):
    model.script(lambda handler: handler.reply(200, b"<html>", {"Content-Type": "text/html"}))
    assert "not an event stream" in failed_turn(zuno)


def test_each_invocation_brings_its_own_proxy(zuno, model, other):
    other.otherwise = lambda handler: say(handler.path)
    proxy = {"http_proxy": other.url.removesuffix("/v1")}
    use(zuno, model, retry=ONCE, baseURL="http://model.invalid/v1")
    assert turn(zuno, env=proxy) == "http://model.invalid/v1/chat/completions"
    assert turn(zuno, env=proxy | {"NO_PROXY": "other.invalid"}).startswith("http://model.invalid")
    for broken in ("bad://me:hunter2@127.0.0.1:1", "http://me:hunter2@[x"):
        said = failed_turn(zuno, env={"ALL_PROXY": broken})
        assert "proxy" in said and "hunter2" not in said


def test_a_provider_on_loopback_is_not_proxied(zuno, model, other):
    proxy = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], other.url.removesuffix("/v1"))
    for host in ("127.0.0.1", "localhost", "LocalHost.", "llm.localhost", "127.1", "2130706433",
                 "0x7f.0.0.1", "0.0.0.0", "me:word@localhost"):
        use(zuno, model, retry=ONCE, baseURL=model.url.replace("127.0.0.1", host))
        assert turn(zuno, env=proxy) == "done"
        assert not other.requests, host


def test_an_mcp_server_on_loopback_is_not_proxied(zuno, other):
    with mcp_server.Remote() as remote:
        headers = {"Authorization": "Bearer good"}
        zuno.configure(mcp={"near": {"url": remote.url, "headers": headers}})
        proxy = {"http_proxy": other.url.removesuffix("/v1")}
        (server,) = zuno.json("mcp", "list", "--format", "json", env=proxy)
        remote.shutdown()
    assert server["tools"] and not other.requests


def test_https_asks_the_proxy_for_a_tunnel_without_the_key(zuno, model, other, monkeypatch):
    asked = []

    def refuse_tunnel(handler):
        asked.append((handler.path, handler.headers["Authorization"]))
        handler.reply(403, b"")

    monkeypatch.setattr(Handler, "do_CONNECT", refuse_tunnel, raising=False)
    use(zuno, model, retry=ONCE, baseURL="https://model.invalid/v1")
    assert "403" in failed_turn(zuno, env={"HTTPS_PROXY": other.url.removesuffix("/v1")})
    assert asked == [("model.invalid:443", None)]


def test_each_invocation_brings_its_own_authorities(zuno, model, monkeypatch):
    key, certificate = zuno.root / "key.pem", zuno.root / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
                    "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def serve_tls(connection, *rest):
        with contextlib.suppress(OSError), context.wrap_socket(connection, True) as secure:
            Handler(secure, *rest)

    monkeypatch.setattr(model, "RequestHandlerClass", serve_tls)
    use(zuno, model, baseURL=model.url.replace("http:", "https:"))
    assert turn(zuno, env={"SSL_CERT_FILE": str(certificate)}) == "done"
    assert "SSL_CERT_FILE" in failed_turn(zuno)
    assert len(model.requests) == 1


@pytest.fixture(scope="module")
def aimock(tmp_path_factory):
    """A model server that others wrote. Yields its URL."""
    calls = [{"name": "shell", "arguments": json.dumps(mark(name))} for name in "ab"]
    fixtures = tmp_path_factory.mktemp("aimock") / "fixtures.json"
    fixtures.write_text(json.dumps({"fixtures": [
        {"match": {"hasToolResult": True}, "response": {"content": "Both ran, naïvely."}},
        {"match": {"userMessage": "go"}, "response": {"toolCalls": calls, "reasoning": "Hm."}},
    ]}))
    # The CommonJS build, since the other does not load on Debian 12's Node 18.
    command = ["node", MODULES / "@copilotkit/aimock/dist/cli.cjs", "-p", "0", "-c", "3", "-f"]
    with subprocess.Popen([*command, fixtures], stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stdout)
            yield next(match[0] for match in found if match) + "/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("surface", SURFACES)
def test_a_turn_completes_against_aimock(zuno, model, aimock, surface):
    use(zuno, model, surface, baseURL=aimock)
    assert turn(zuno) == "Both ran, naïvely."
    assert ran(zuno) == ["a", "b"]
