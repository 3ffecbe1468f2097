"""Sessions that work at the same time do not disturb each other."""

import concurrent.futures
import json
import threading
import time

from harness import done
from model import call, calls, say

ROUNDS = 3


def follow_prompt(handler):
    """A turn's prompt names the file to make, and a subagent makes a second one."""
    messages = handler.body["messages"]
    start = max(index for index, message in enumerate(messages) if message["role"] == "user")
    name = messages[start]["content"].split()[-1]
    steps = [calls(("read", {"filePath": "README"}), ("grep", {"pattern": "start"}),
                   ("shell", {"command": f"cat .env; git status -s; echo 1 > {name}"}))]
    if not name.endswith("-child"):
        steps += [call("task", prompt=f"{name}-child", agent="general"),
                  call("write", filePath=f"{name}.txt", content="x")]
    taken = sum(message["role"] == "assistant" for message in messages[start:])
    return steps[taken] if taken < len(steps) else say("done")


def test_turns_undos_and_config_edits_in_several_workspaces(zuno, model):
    model.otherwise = follow_prompt
    shared = zuno.home / "shared"
    shared.mkdir()
    zuno.configure(agent={"lead": {"tools": ["task", "shell", "read", "grep", "write"]}},
                   permission={"mode": "strict"},
                   sandbox={"writableRoots": [str(shared)]})
    workspaces = [zuno.home / name for name in ("one", "two", "three")]
    for workspace in workspaces:
        zuno.workspace = workspace
        zuno.make_repository()
        zuno.write(".env", "API_TOKEN=k3jH8sLq0vXw72Zp\n")
        zuno.write("AGENTS.md", "Be brief.\n")
    api = zuno.api()
    sessions, finished = [], threading.Event()

    def open_session(workspace):
        sessions.append(
            session := zuno.session(api, agent="lead", location={"directory": str(workspace)}))
        return session

    def take_turns(workspace):
        session = open_session(workspace)
        for number in range(ROUNDS):
            made = [workspace / f"f{number}{suffix}" for suffix in ("", "-child", ".txt")]
            assert session.turn(f"f{number}")["status"] == "completed"
            assert all(path.exists() for path in made), session.texts("tool")
            session.post("/undo")
            assert not any(path.exists() for path in made)
        assert not any("k3jH8sLq0vXw72Zp" in text for text in session.texts())

    def call_directly(workspace):
        session = open_session(workspace)
        invocation = {"directory": str(workspace), "env": [f"HOME={zuno.home}"]}
        while not finished.is_set():
            assert "start" in done(session.tool("read", filePath="README"))
            done(session.shell(f"echo 1 >> {shared}/log"))
            assert session.post("/tool/list")
            api.post("/api/trust", {"action": "show", "invocation": invocation})

    def approve():
        while not all(other.done() for other in others):
            for session in list(sessions):
                for request in session.get("/permission"):
                    session.post(f"/permission/{request['id']}/reply", {"reply": "once"})
            time.sleep(0.01)

    def edit_config():
        draft, limit = zuno.config_dir / "draft", 100_000
        while not finished.wait(0.2):
            limit += 1
            draft.write_text(json.dumps(zuno.config | {"shellTimeout": limit}))
            draft.rename(zuno.config_dir / "zuno.json")

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        others = [pool.submit(edit_config), *(pool.submit(call_directly, w) for w in workspaces)]
        approver = pool.submit(approve)
        try:
            list(pool.map(take_turns, workspaces))
        finally:
            finished.set()
        for other in (*others, approver):
            other.result()
