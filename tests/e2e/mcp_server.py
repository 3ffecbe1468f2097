"""An MCP server that misbehaves on request, over stdio or streamable HTTP.

As a program, its arguments are its quirks; `log=FILE` records what it receives."""

import http.server
import json
import os
import sys
import threading
import time

TOOLS = ["echo", "pid", "crash", "hang", "flood", "huge", "grow", "complain", "ping", "write"]
LIST_CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


class Logic:
    """Answers messages through a `send` that it is given with each."""

    def __init__(self, quirks):
        self.quirks = quirks
        self.tools = quirks.get("tools", ",".join(TOOLS)).split(",")

    def take(self, message, send):
        method, params = message.get("method"), message.get("params", {})
        if not method or "id" not in message:
            return
        if method == "tools/call":
            result = getattr(self, "tool_" + params["name"], self.tool_other)(params, send)
        else:
            result = getattr(self, method.replace("/", "_"))(params)
        if result is not None:
            send({"jsonrpc": "2.0", "id": message["id"], "result": result})

    def initialize(self, params):
        while not os.path.exists(self.quirks.get("await", "/")):
            time.sleep(0.01)
        return {"protocolVersion": self.quirks.get("version", params["protocolVersion"]),
                "capabilities": {"tools": {"listChanged": True}, "resources": {}}}

    def page(self, key, items, params):
        at = int(params.get("cursor", 0))
        more = at + 2 < len(items) or "endless" in self.quirks
        return {key: items[at:at + 2]} | ({"nextCursor": str(at + 2)} if more else {})

    def tools_list(self, params):
        schema = json.loads(self.quirks.get("schema", "{}"))
        said = {"description": "x" * int(self.quirks["wordy"])} if "wordy" in self.quirks else {}
        tools = [{"name": name, "inputSchema": schema} | said for name in self.tools]
        return self.page("tools", tools, params)

    def resources_list(self, params):
        return self.page("resources", [{"uri": f"note://{n}"} for n in range(5)], params)

    def resources_read(self, params):
        return {"contents": [{"uri": params["uri"], "text": "content of " + params["uri"]}]}

    def tool_other(self, params, _send):
        return text("ran " + params["name"])

    def tool_echo(self, params, _send):
        return text(json.dumps(params["arguments"]))

    def tool_pid(self, _params, _send):
        return text(str(os.getpid()))

    def tool_crash(self, _params, _send):
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(3)

    def tool_hang(self, _params, _send):
        return None

    def tool_flood(self, params, send):
        progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1}
        while True:
            print("noise " * 100, file=sys.stderr)
            send({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})

    def tool_huge(self, params, _send):
        return text("x" * params["arguments"]["size"])

    def tool_grow(self, _params, send):
        self.tools = [*self.tools[1:], "grown"]
        send(LIST_CHANGED)
        return text("grew")

    def tool_complain(self, _params, _send):
        return text("no such row", isError=True)

    def tool_ping(self, _params, send):
        send({"jsonrpc": "2.0", "id": "p", "method": "ping"})
        send({"jsonrpc": "2.0", "id": "s", "method": "sampling/createMessage"})
        return text("asked")

    def tool_write(self, params, _send):
        try:
            with open(params["arguments"]["path"], "w") as file:
                file.write(params["arguments"].get("content", ""))
        except OSError as error:
            return text(str(error), isError=True)
        return text("written")


class Handler(http.server.BaseHTTPRequestHandler):
    def note(self, method):
        self.server.seen.append((method, self.headers))

    def reply(self, status, kind="application/json", body=""):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Mcp-Session-Id", self.server.session)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, sent = message.get("method"), []
        self.note(method)
        if self.headers["Authorization"] != "Bearer good":
            return self.reply(401)
        if method != "initialize" and self.headers["Mcp-Session-Id"] != self.server.session:
            return self.reply(404)
        self.server.logic.take(message, sent.append)
        if not sent:
            return self.reply(202)
        if message["params"].get("name") == "resume":
            self.server.withheld = sent[0]
            return self.reply(200, "text/event-stream", "id: 7\ndata:\n\n")
        return self.reply(200, body=json.dumps(sent[0]))

    def do_GET(self):
        if self.server.announce and self.server.announce.wait(60):
            return self.reply(200, "text/event-stream", f"data: {json.dumps(LIST_CHANGED)}\n\n")
        if self.headers["Last-Event-ID"] != "7":
            return self.reply(405)
        return self.reply(200, "text/event-stream", f"data: {json.dumps(self.server.withheld)}\n\n")

    def do_DELETE(self):
        self.note("DELETE")
        self.reply(200)

    def log_message(self, *_arguments):
        pass


class Remote(http.server.ThreadingHTTPServer):
    """Answers in plain JSON. The stream of its tool `resume` breaks off before the answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.logic, self.session, self.seen = Logic({"tools": "echo,resume,hang"}), "one", []
        self.announce = None  # An event, on which it says that its tools have changed.
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


def main():
    quirks = dict(word.partition("=")[::2] for word in sys.argv[1:])
    logic = Logic(quirks)
    print("a banner that is not JSON {", flush=True)
    with open(quirks.get("log", os.devnull), "a", buffering=1) as log:
        for line in sys.stdin:
            log.write(line)
            logic.take(json.loads(line), lambda message: print(json.dumps(message), flush=True))


if __name__ == "__main__":
    main()
