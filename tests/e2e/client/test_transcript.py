"""A stored session shows all that a live one did. test_page.py has the page's part."""

import contextlib
import json
import sqlite3

import pytest
from harness import Session
from eventful import eventful_session
from test_acp import Thread, diffs

SECRET = "hunter2-Qx81zLk0"


@pytest.fixture
def stored(zuno, model):
    session = eventful_session(zuno, model)
    zuno.run("daemon", "stop")
    return session.id


def test_session_show_and_export_have_it_all(zuno, stored):
    shown = zuno.run("session", "show", stored).stdout
    for piece in ("  | -old\n  | +new\n", "  exit 3\n", "  ! ", "ended with status 4.",
                  "were undone.\n  restored a.txt\n"):
        assert piece in shown
    events = zuno.json("session", "export", stored)["events"]
    assert {"call.finished", "background.finished", "undo.finished", "turn.finished"} <= {
        event["type"] for event in events}


def test_an_editor_that_loads_a_session_is_shown_it_all(zuno, stored, clients):
    client = clients.bare("acp")
    client.request("initialize", protocolVersion=1, clientCapabilities={})
    thread = Thread(client, zuno, load=stored)
    edit, failed = thread.calls()[:2]
    assert diffs(edit) == [("a.txt", "old\n", "new\n")]
    assert (failed["status"], failed["rawOutput"]["exit"]) == ("failed", 3)
    assert "ended with status 4." in thread.said() and "- restored a.txt" in thread.said()


def test_a_resumed_terminal_shows_it_all(stored, tmux):
    shown = tmux.start("-c").expect("restored a.txt")
    assert all(piece in shown for piece in ("+1 -1", "│ +new", "exit 3", "ended with status 4."))


def test_the_model_is_sent_none_of_it(zuno, model, stored):
    Session(zuno.api(), stored).turn("again")
    sent = json.dumps(model.requests[-1]["messages"])
    assert not any(piece in sent for piece in ("@@ -", "hunks", "were undone", "with status 4."))


def test_a_diff_that_is_stored_as_text_is_sent_as_hunks_too(zuno, stored):
    with contextlib.closing(sqlite3.connect(zuno.data_dir / "zuno.db")) as database:
        assert not database.execute("SELECT 1 FROM event WHERE data LIKE '%hunks%'").fetchall()
    events = Session(zuno.api(), stored).get("/transcript")
    (edit,) = (event["data"] for event in events if "diff" in event["data"])
    assert edit["hunks"] == [{"oldPath": "a.txt", "newPath": "a.txt", "oldStart": 1, "oldLines": 1,
                              "newStart": 1, "newLines": 1, "lines": ["-old\n", "+new\n"]}]


def test_hunks_are_masked_like_their_diff(zuno):
    zuno.write(".env", f"API_TOKEN={SECRET}\n")
    zuno.write("a.txt", f"token {SECRET}\nold\n")
    zuno.configure(permission={"rules": {"edit": "ask"}})
    session = zuno.session()
    result = session.begin("edit", filePath="a.txt", oldString="old", newString="new")
    asked = session.answer("once")
    assert result()["status"] == "completed"
    for shown in map(json.dumps, (asked["fields"], session.get("/transcript"))):
        assert '" token [masked:' in shown and SECRET not in shown
