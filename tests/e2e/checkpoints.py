"""Running turns that change files, and reading what undo makes of them."""

import os
import stat
import subprocess
import time

from model import call, say


def tree(root, skip=(".git",)):
    """Every path below root, with its mode and its bytes or target."""
    found = {}
    for directory, subdirectories, files in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name not in skip]
        for path in (os.path.join(directory, name) for name in subdirectories + files):
            mode, content = os.lstat(path).st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (oct(mode), content)
    return found


def host(zuno, script):
    zuno.git("--version")  # Gives the account an identity.
    subprocess.run(["bash", "-ec", script], cwd=zuno.workspace, env=zuno.env, check=True)


def shell(script):
    return call("shell", command=script)


def paced(seconds, *steps):
    """The steps of a model that thinks before each."""
    return [lambda _, step=step: time.sleep(seconds) or step for step in steps]


def turn(session, model, *steps):
    model.script(*steps, say("done"))
    assert session.turn()["status"] == "completed"
    assert not model.steps


def changed(session, query=""):
    return {item["path"]: item["status"] for item in session.get("/diff?limit=1000" + query)}


def checkpoints(zuno):
    return zuno.api().get(f"/api/checkpoint?directory={zuno.workspace}")


def restore(zuno, checkpoint, **body):
    body["directory"] = str(zuno.workspace)
    return zuno.api().post(f"/api/checkpoint/{checkpoint}/restore", body)


def refusal(session, route):
    status, reply = session.api.request("POST", session.path + route, {})
    return status, reply["error"]["message"]


def gaps(result):
    return "\n".join(result["notCaptured"])


def stored(zuno):
    return b"".join(path.read_bytes() for path in zuno.data_dir.glob("checkpoints/*"))
