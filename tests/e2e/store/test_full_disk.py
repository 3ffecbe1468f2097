"""A data directory or a workspace on a disk that fills up."""

import contextlib
import os

import pytest
from harness import Session, wait_for
from model import Held, call, say
from small_disk import SmallDisk


@pytest.fixture
def data_disk(zuno):
    with contextlib.closing(SmallDisk(zuno, zuno.data_dir, "64m")) as disk:
        yield disk


@pytest.fixture
def workspace_disk(zuno):
    with contextlib.closing(SmallDisk(zuno, zuno.workspace, "1m")) as disk:
        yield disk


def assert_goes_on(session):
    """With space again, the same daemon has every call and turn closed, and works."""
    session.post("/wait")
    assert "open" not in [entry["status"] for entry in session.get("/audit")]
    assert session.turn("afterwards")["status"] == "completed"
    with contextlib.closing(session.api.events(session.path + "/event")) as stream:
        events = []
        while not any("afterwards" in str(event) for event in events):
            events += stream.until("turn.finished")
    kinds = [event["type"] for event in events]
    assert kinds.count("turn.finished") >= kinds.count("turn.started")
    assert kinds.count("call.finished") >= kinds.count("call.started")


def test_a_prompt_that_cannot_be_stored_is_refused(zuno, model, data_disk):
    session = zuno.session(data_disk.api())
    data_disk.fill()
    status, reply = session.api.request("POST", session.path + "/prompt", {"prompt": {"text": "x"}})
    assert (status, reply["error"]["code"]) == (507, "disk_full") and not model.requests
    data_disk.clear()
    assert_goes_on(session)
    assert session.texts("user") == ["afterwards"]


@pytest.mark.parametrize("reply", [say("lost"), call("shell", command="touch ran")],
                         ids=["text", "call"])
def test_while_the_model_thinks_the_turn_fails_and_no_prompt_is_lost(zuno, model, data_disk, reply):
    model.script(held := Held(reply))
    session = zuno.session(data_disk.api())
    session.prompt("first")
    held.wait()
    session.prompt("queued")
    with contextlib.closing(session.api.events()) as stream:
        data_disk.fill()
        held.release()
        assert stream.until("turn.finished")[-1]["data"]["error"]["code"] == "disk_full"
    session.api.request("POST", session.path + "/wait", {})
    data_disk.clear()
    assert_goes_on(session)
    assert session.texts("user") == ["first", "queued", "afterwards"]
    assert not (zuno.workspace / "ran").exists()


def test_waiting_tells_that_the_turns_end_could_not_be_stored(zuno, model, data_disk):
    session = zuno.session(data_disk.api())
    assert session.turn()["status"] == "completed"
    model.script(held := Held(say("lost")))
    session.prompt("second")
    held.wait()
    data_disk.fill()
    held.release()
    assert session.api.request("POST", session.path + "/wait", {})[0] == 507


def test_an_ask_stays_open_until_its_reply_can_be_stored(zuno, model, data_disk):
    zuno.configure(permission={"rules": {"shell": "ask"}})
    model.script(call("shell", command="echo ran >> count"))
    session = zuno.session(data_disk.api())
    session.prompt("first")
    route = f"{session.path}/permission/{session.asked()['id']}/reply"
    data_disk.fill()
    assert session.api.request("POST", route, {"reply": "once"})[0] == 507
    assert not (zuno.workspace / "count").exists()
    data_disk.clear()
    session.answer("once")
    assert session.post("/wait")["turn"]["status"] == "completed"
    assert (zuno.workspace / "count").read_text() == "ran\n"


def test_a_call_whose_result_cannot_be_stored_is_uncertain(zuno, model, data_disk):
    os.mkfifo(zuno.workspace / "go")
    model.script(call("shell", command="echo ran >> count; cat go; seq 100000"))
    session = zuno.session(data_disk.api())
    session.prompt("first")
    with open(zuno.workspace / "go", "w"):
        data_disk.fill()
    session.api.request("POST", session.path + "/wait", {})
    data_disk.clear()
    assert_goes_on(session)
    assert [entry["status"] for entry in session.get("/audit")] == ["uncertain"]
    assert "may or may not have run" in model.results()[0]
    assert (zuno.workspace / "count").read_text() == "ran\n"


@pytest.mark.parametrize("daemon", ["running", "stopped", "killed"])
def test_pruning_frees_a_full_disk(zuno, model, data_disk, daemon):
    api = data_disk.api()
    large = zuno.session(api)
    small = [zuno.session(api) for _ in range(100)]
    kept = zuno.session(api)
    for session in (large, large, large, kept):
        session.turn("x" * 1_000_000)
    model.script(held := Held(say("never")))
    if daemon == "stopped":
        data_disk.run("daemon", "stop")
    elif daemon == "killed":
        kept.prompt("open")
        held.wait()
        zuno.kill_daemon(api)
    data_disk.fill()

    api = data_disk.api()
    doomed = [session.id for session in (*small, large)]
    body = {"action": "delete", "apply": True, "sessionIDs": doomed}
    assert api.post("/api/session/prune", body)["selected_session_ids"] == doomed
    assert data_disk.free_bytes() > 2_000_000
    held.release()
    assert Session(api, kept.id).texts()[:2] == ["x" * 1_000_000, "done"]
    assert_goes_on(Session(api, kept.id))


def test_pruning_works_after_the_database_itself_filled_the_disk(zuno, model, data_disk):
    session = zuno.session(data_disk.api())
    data_disk.fill()
    os.truncate(data_disk.path / "filler", (data_disk.path / "filler").stat().st_size - 3_000_000)
    for size in (200_000, 1):
        prompt = {"prompt": {"text": "x" * size}}
        while session.api.request("POST", session.path + "/prompt", prompt)[0] == 200:
            session.api.request("POST", session.path + "/wait", {})
    wait_for(lambda: not session.api.get("/api/daemon")["busy"])
    session.api.data("DELETE", session.path)
    assert data_disk.free_bytes() > 2_000_000


def test_a_full_workspace_fails_each_change_and_spoils_no_file(zuno, model, workspace_disk):
    before = "line\n" * 5000 + "end\n"
    (workspace_disk.path / "file").write_text(before)
    workspace_disk.fill()
    model.script(call("read", filePath="file", limit=1),
                 call("edit", filePath="file", oldString="end", newString="longer\n" * 5000),
                 call("write", filePath="new/file", content="text"),
                 call("shell", command="seq 9999 >> filler"))
    session = zuno.session(workspace_disk.api())
    assert session.turn()["status"] == "completed"
    assert all("No space left" in result for result in model.results()[1:])
    assert sorted(os.listdir(workspace_disk.path)) == ["file", "filler"]
    assert (workspace_disk.path / "file").read_text() == before


def test_an_undo_that_finds_no_space_can_be_repeated(zuno, model, workspace_disk):
    (workspace_disk.path / "file").write_text(before := "line\n" * 5000)
    model.script(call("shell", command="echo short > file"))
    session = zuno.session(workspace_disk.api())
    session.turn()
    workspace_disk.fill()
    assert "No space left" in str(session.api.request("POST", session.path + "/undo", {})[1])
    assert (workspace_disk.path / "file").read_text() == "short\n"
    workspace_disk.clear()
    assert session.post("/undo")["restored"] == ["file"]
    assert (workspace_disk.path / "file").read_text() == before
