"""A session with one of everything that a client shows beside the messages."""

from harness import wait_for
from model import call, say


def eventful_session(zuno, model):
    zuno.write("a.txt", "old\n")
    model.script(call("edit", filePath="a.txt", oldString="old", newString="new"),
                 call("shell", command="exit 3"),
                 call("read", filePath="absent"),
                 call("shell", command="exit 4", background=True),
                 say("finished"))
    session = zuno.session()
    session.turn("work")
    wait_for(lambda: "background.finished" in [e["type"] for e in session.get("/transcript")])
    session.post("/undo", {})
    return session
