"""The page of `zuno serve`, in Chromium."""

import os
import shutil

import pytest
from eventful import eventful_session
from harness import PASSWORD, processes_with, sleeper, wait_for
from model import call, say
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --no-proxy-server"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def visit(self, server, session=None):
        self.driver.get("about:blank")
        url = server.url.replace("//", f"//zuno:{PASSWORD}@").rstrip("/")
        self.driver.get(f"{url}/#{session.id if session else ''}")

    def script(self, source):
        return self.driver.execute_script(source)

    def text(self, selector="body"):
        return self.script(f"return document.querySelector('{selector}')?.innerText ?? ''")

    def shows(self, text, selector="body"):
        wait_for(lambda: text in self.text(selector))

    def press(self, label):
        """By keyboard, once the button can be used."""
        path = f"//button[text()='{label}' and not(@disabled) and not(@hidden)]"
        wait_for(lambda: self.driver.find_elements("xpath", path))[0].send_keys(Keys.ENTER)

    def type(self, *keys):
        self.driver.find_element("id", "prompt").send_keys(*keys)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(browser):
    browser.set_window_size(1100, 760)
    yield Page(browser)
    browser.get("about:blank")
    assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]


def test_a_session_from_its_first_prompt_to_its_audit(zuno, model, page):
    zuno.configure(permission={"rules": {"edit": "ask"}})
    model.script(call("write", filePath="notes", content="new line\n"), say("It is **written**."))
    server = zuno.serve()
    page.visit(server)
    wait_for(lambda: page.script("return directory.value"))
    page.press("New")
    page.shows("New session", "#title")
    page.type("write notes", Keys.ENTER)
    page.shows("+new line", ".ask")
    assert not (zuno.workspace / "notes").exists()
    page.press("Allow once")
    page.shows("It is written.")
    assert (zuno.workspace / "notes").exists() and not page.text("#asks")
    page.shows("write notes", "#sessions")
    page.press("Audit")
    page.shows("completed", "#audit")


def test_text_stays_text(zuno, model, page):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(say(MARKUP), call("shell", command=f"echo '{MARKUP}\u202e\U000e0041'"))
    server = zuno.serve()
    session = zuno.session(server, title=MARKUP)
    session.turn(MARKUP)
    session.prompt("again")
    page.visit(server, session)
    page.shows(MARKUP + "\\u202e\\udb40\\udc41", ".ask")
    page.shows(MARKUP, "#sessions")
    assert page.text("#transcript").count(MARKUP) == 3
    assert page.script("return document.querySelectorAll('img, b').length") == 0
    session.answer("reject")
    wait_for(lambda: not page.text("#asks"))


def test_an_ask_shows_every_field(zuno, page):
    zuno.configure(permission={"rules": {"shell": {"touch *": "ask"}}})
    (zuno.workspace / "sub").mkdir()
    server = zuno.serve()
    session = zuno.session(server)
    result = session.begin("shell", command="true && touch made", workdir="sub")
    page.visit(server, session)
    for piece in ("Run this command?", f"workdir {zuno.workspace}/sub", "always touch *", "source"):
        page.shows(piece, ".ask")
    assert page.text(".ask mark") == "touch made"
    page.press("Reject")
    assert result()["status"] == "denied"


def test_a_reloaded_page_shows_all_that_a_live_one_did(zuno, model, page):
    server = zuno.serve()
    page.visit(server, eventful_session(zuno, model))
    for piece in ("+new", "exit 3", "ended with status 4.", "were undone.\nrestore a.txt"):
        page.shows(piece, "#transcript")


def test_a_phone_answers_a_question_and_interrupts(zuno, model, page):
    command, marker = sleeper()
    model.script(call("question", questions=[{"question": "Which?", "options": ["this", "that"]}]),
                 call("shell", command=f"echo {'long' * 99}; {command}"))
    server = zuno.serve()
    session = zuno.session(server, agent="plan")
    page.driver.set_window_size(380, 700)
    page.visit(server, session)
    page.shows("plan", "#facts")
    page.type("go", Keys.ENTER)
    page.shows("Which?")
    page.driver.find_element("css selector", "input[value=that]").send_keys(Keys.SPACE)
    page.press("Answer")
    page.shows("longlong", "details[open] > pre")
    assert '["that"]' in model.results()[0]
    assert page.script("return scroller.scrollWidth <= innerWidth")
    page.press("Interrupt")
    page.shows("Interrupted.")
    assert not processes_with(marker)


def test_the_page_needs_the_password_and_allows_only_its_own_files(zuno):
    server = zuno.serve()
    assert server.request("GET", "/", headers={"Authorization": ""})[0] == 401
    policy = server.send("GET", "/").getresponse().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert server.request("GET", "/page/missing.js")[0] == 404
