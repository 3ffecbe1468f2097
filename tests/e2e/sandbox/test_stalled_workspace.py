"""A workspace whose disk has stopped answering holds up nothing but its own work."""

import contextlib
import os

import pytest
from dead_mounts import DeadMounts
from harness import done

MORE_THAN_THE_POOL = 5


@pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="needs /dev/fuse")
@pytest.mark.parametrize("dead", [".", "deep/share"])
def test_stalled_workspaces_delay_no_other_session(zuno, dead):
    zuno.write("file", "content\n")
    with contextlib.closing(DeadMounts(zuno)) as mounts:
        waiting = []
        for number in range(MORE_THAN_THE_POOL):
            workspace = zuno.home / f"stalled{number}"
            (workspace / dead).mkdir(parents=True)
            stalled = zuno.session(mounts.api, location={"directory": str(workspace)})
            mounts.mount(workspace / dead)
            body = {"tool": "shell", "input": {"command": "true"}}
            waiting.append(mounts.api.send("POST", stalled.path + "/tool", body))
            mounts.wait_until_stalled()

        session = zuno.session(mounts.api)
        assert "content" in done(session.tool("read", filePath="file"))
        assert "content" in done(session.shell("cat file"))
        assert stalled.get()["id"] == stalled.id
    # Each ends, one way or the other, once its mount fails.
    assert {mounts.api.receive(sent)[0] for sent in waiting} <= {200, 400}


@pytest.mark.skipif(not os.access("/dev/fuse", os.R_OK | os.W_OK), reason="needs /dev/fuse")
def test_stalled_instructions_delay_no_other_session(zuno, model):
    (skill := zuno.config_dir / "skills/shared").mkdir(parents=True)
    zuno.write(zuno.home / "other/file", "content\n")
    with contextlib.closing(DeadMounts(zuno)) as mounts:
        stalled = zuno.session(mounts.api)
        mounts.mount(skill)
        stalled.prompt("go")
        mounts.wait_until_stalled()
        other = zuno.session(mounts.api, location={"directory": str(zuno.home / "other")})
        assert "content" in done(other.tool("read", filePath="file"))
        assert not model.requests
    assert stalled.post("/wait")["turn"]["status"] == "completed"
