"""The webfetch tool, against a server on loopback."""

import gzip
import http.server

import pytest
from harness import QuietHandler, serve_in_background

PAGE = """<!doctype html><title>Café</title><style>p {color: red}</style><script>hidden()</script>
<h2>Use</h2><p>One &amp;
  two <a href="/next">more</a><ul><li>first<li> second</ul><pre>a
  b</pre>"""


class Handler(QuietHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"].rpartition(":")[0], self.path))
        status, headers, body = self.server.pages[self.path]
        self.reply(status, body, headers)


class Site(http.server.ThreadingHTTPServer):
    def __init__(self, address, port=0):
        super().__init__((address, port), Handler)
        self.pages, self.seen = {}, []
        serve_in_background(self)

    def page(self, body=b"text", status=200, host=None, **headers):
        path = f"/{len(self.pages)}"
        self.pages[path] = status, {k.replace("_", "-"): v for k, v in headers.items()}, body
        return f"http://{host or self.server_address[0]}:{self.server_port}{path}"

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()


@pytest.fixture
def site():
    with Site("127.0.0.1") as server:
        yield server


def session_with(zuno, rules, **more):
    zuno.configure(permission={"rules": {"webfetch": rules}, **more})
    return zuno.session()


@pytest.fixture
def session(zuno):
    return session_with(zuno, {"127.0.0.1": "allow"})


@pytest.mark.parametrize("charset, declared", [("utf-8", ""), ("latin-1", "; charset=ISO-8859-1")])
def test_html_comes_back_as_text(session, site, charset, declared):
    url = site.page(PAGE.encode(charset), Content_Type="text/html" + declared)
    assert session.tool("webfetch", url=url)["output"] == (
        "Café\n\n## Use\n\nOne & two more (/next)\n\n- first\n- second\n\n```\na\n  b\n```")


def test_endless_nesting_is_cut_short(session, site):
    url = site.page(b"seen" + b"<div></b>" * 400_000, Content_Type="text/html")
    assert "nested deeper" in session.tool("webfetch", url=url)["output"]


def test_a_host_is_asked_for_before_anything_is_sent(zuno, site):
    session = zuno.session()
    result = session.begin("webfetch", url=site.page(host="LocalHost."))
    assert session.answer("reject")["patterns"] == ["localhost"]
    assert result()["status"] == "denied" and not site.seen


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_local_address_needs_a_rule_of_its_own(zuno, site, host):
    zuno.write("zuno.json", '{"permission": {"rules": {"webfetch": {"127.0.0.1": "allow"}}}}')
    session = session_with(zuno, "allow", mode="allow_all")
    result = session.tool("webfetch", url=site.page(host=host))
    assert result["status"] == "denied" and "rule of its own" in result["output"]
    assert not site.seen


def test_every_redirect_is_checked(zuno, site):
    session = session_with(zuno, {"*": "allow", "127.0.0.1": "allow"})
    near = site.page(status=302, Location=site.page(b"arrived"))
    assert session.tool("webfetch", url=near)["output"] == "arrived"
    with Site("127.0.0.2") as other:
        far = site.page(status=302, Location=other.page())
        assert session.tool("webfetch", url=far)["status"] == "denied" and not other.seen
    to_file = site.page(status=302, Location=zuno.write("secret", "the-secret").as_uri())
    assert "the-secret" not in session.tool("webfetch", url=to_file)["output"]
    loop = site.page(status=302, Location=f"/{len(site.pages)}")
    assert "redirects" in session.tool("webfetch", url=loop)["output"]


def test_a_redirect_to_a_host_that_would_ask_is_handed_back(session, site):
    target = site.page(host="localhost")
    result = session.tool("webfetch", url=site.page(status=301, Location=target))
    assert target in result["output"] and len(site.seen) == 1


def test_the_size_limit_counts_decoded_bytes(session, site):
    url = site.page(gzip.compress(b"x" * (6 << 20)), Content_Encoding="gzip")
    assert session.tool("webfetch", url=url)["code"] == "too_large"


def test_a_long_page_is_read_on_with_bg(session, site):
    result = session.tool("webfetch", url=site.page(b"line\n" * 100_000))
    assert len(result["output"]) < 40_000
    assert session.tool("bg", action="output", taskID=result["taskID"])["more"]


def test_only_http_is_fetched_and_errors_are_told(session, site):
    for url in ("file:///etc/passwd", "ftp://127.0.0.1/", "127.0.0.1", "http://a:b@127.0.0.1/"):
        assert "http or https" in session.tool("webfetch", url=url)["output"]
    result = session.tool("webfetch", url=site.page(b"no such page", status=404))
    assert result["output"] == "no such page\nthe server answered 404"
