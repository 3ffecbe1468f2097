"""A language server that misbehaves on request: the file's text says how.

It gives no versions with its diagnostics, and has one for each line that holds BAD.
"""

import json
import os
import sys
import time

texts, heard = {}, []
START = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 1}}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def receive():
    header = sys.stdin.buffer.readline()
    if not header:
        sys.exit()
    sys.stdin.buffer.readline()
    return json.loads(sys.stdin.buffer.read(int(header.split()[1])))


def ask(method, params):
    send(id="asked", method=method, params=params)
    while (message := receive()).get("id") != "asked":
        handle(message)
    return message.get("result", message.get("error"))


def publish(uri, text):
    texts[uri] = text
    if "SILENT" in text:
        return
    if "CRASH" in text:
        sys.exit("the parser gave up")
    if "HANG" in text:
        time.sleep(600)
    for _ in range(20000 * ("FLOOD" in text)):
        send(method="window/logMessage", params={"type": 4, "message": "x" * 200})
    found = [{"range": {"start": {"line": number, "character": 0}}, "message": "bad\n\x1b[2Jline"}
             for number, line in enumerate(text.splitlines()) if "BAD" in line]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": found})


def attempt(action):
    try:
        return action()
    except OSError as problem:
        return problem.strerror


def report(uri):
    """What a hover tells: facts about this process and how its own requests were answered."""
    edit = {"changes": {uri: [{"range": START, "newText": "EDITED"}]}}
    return {
        "instance": INSTANCE,
        "heard": heard,
        "edit": ask("workspace/applyEdit", {"edit": edit}),
        "settings": ask("workspace/configuration", {"items": [{"section": "a.b"}, {}]}),
        "unknown": ask("window/showDocument", {"uri": uri}),
        "write": attempt(lambda: open("made", "w").close()),
        "secret": attempt(lambda: open("secret").read()),
        "variable": os.environ.get("FLAVOUR"),
    }


def handle(message):
    method, params = message["method"], message.get("params") or {}
    document = params.get("textDocument", {})
    if method == "initialize":
        send(id=message["id"], result={"capabilities": {"textDocumentSync": 1}})
    elif method == "textDocument/didOpen":
        publish(document["uri"], document["text"])
    elif method == "textDocument/didChange":
        publish(document["uri"], params["contentChanges"][0]["text"])
    elif method == "workspace/didChangeWatchedFiles":
        heard.extend([os.path.basename(each["uri"]), each["type"]] for each in params["changes"])
    elif method == "textDocument/hover":
        send(id=message["id"], result={"contents": json.dumps(report(document["uri"]))})
    elif method == "textDocument/references":
        send(id=message["id"], result=json.loads(texts[document["uri"]]))
    elif "id" in message:
        send(id=message["id"], error={"code": -32601, "message": "not supported"})


INSTANCE = os.urandom(8).hex()
while True:
    handle(receive())
