"""Listing, pruning and restoring sessions."""

from harness import Session, sleeper


def prune(api, action, *sessions, **more):
    body = {"action": action, "sessionIDs": [session.id for session in sessions]} | more
    return api.post("/api/session/prune", body)


def listed(api, query=""):
    return [session["id"] for session in api.get("/api/session" + query)]


def stored_bytes(zuno):
    return sum(path.stat().st_size for path in zuno.data_dir.rglob("*") if path.is_file())


def test_pages_hold_every_session_once_newest_first(zuno):
    api = zuno.api()
    made = [zuno.session(api, title='a "title"\n').id for _ in range(7)]
    seen, query = [], ""
    while query is not None:
        page = api.request("GET", "/api/session?limit=3" + query)[1]
        seen += [session["id"] for session in page["data"]]
        query = page["next"] and f"&cursor={page['next']}"
    assert seen == made[::-1]
    assert api.request("GET", "/api/session?limit=many")[0] == 400


def test_a_session_needs_a_real_directory(zuno):
    api = zuno.api()
    for body in ({}, {"location": {"directory": "relative"}}, {"location": {"directory": 5}},
                 {"location": {"directory": str(zuno.root / "missing")}}):
        assert api.request("POST", "/api/session", body)[0] == 400
    assert listed(api) == []


def test_pruning_previews_unless_applied(zuno):
    session = zuno.session()
    api = session.api
    assert api.get("/api/session/prune?olderThan=0")["selected_session_ids"] == [session.id]
    assert api.get("/api/session/prune?olderThan=1")["selected_session_ids"] == []
    assert prune(api, "delete", session)["selected_session_ids"] == [session.id]
    for body in ({"action": "delete", "apply": True}, {"apply": True, "olderThan": 0},
                 {"action": "delete", "apply": True, "olderThan": "old"}):
        assert api.request("POST", "/api/session/prune", body)[0] == 400
    assert listed(api) == [session.id]


def test_an_archived_session_rests_until_it_is_restored(zuno, model):
    session = zuno.session(agent="orchestrator")
    child = session.tool("task", prompt="child")["jobID"]
    api = session.api
    assert prune(api, "archive", session, apply=True)["selected_session_ids"] == [session.id, child]
    assert listed(api) == [] and set(listed(api, "?archived=true")) == {session.id, child}
    assert api.request("POST", session.path + "/prompt", {"prompt": {"text": "x"}})[0] == 409
    session.post("/restore")
    assert Session(api, child).texts() == ["child", "done"] and len(listed(api)) == 2


def test_a_busy_session_is_left_alone(zuno):
    session = zuno.session()
    session.shell(sleeper()[0], background=True)
    result = prune(session.api, "delete", session, apply=True)
    assert result["selected_session_ids"] == []
    assert result["excluded"] == [{"id": session.id, "reason": "busy"}]
    assert session.api.request("DELETE", session.path)[0] == 409


def test_deleting_gives_the_space_back(zuno, model):
    kept, session = zuno.session(), zuno.session()
    kept.turn("keep me")
    session.shell("seq 300000 | tee /tmp/private")
    for _ in range(3):
        session.turn("x" * 1_000_000)
    assert stored_bytes(zuno) > 6_000_000
    session.api.data("DELETE", session.path)
    assert stored_bytes(zuno) < 500_000
    assert session.api.request("GET", session.path)[0] == 404
    assert kept.texts() == ["keep me", "done"]
