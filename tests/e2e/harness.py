"""A scratch user account for the real binaries: home, workspace, daemon and API."""

import base64
import contextlib
import http.client
import http.server
import json
import os
import secrets
import select
import signal
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path

import openapi

BIN = Path(os.environ.get("ZUNO_BIN", Path(__file__).parents[2] / "build/release")).resolve()
ZUNO = str(BIN / "zuno")
MODULES = Path(os.environ.get("ZUNO_MODULES", BIN.parent / "modules/node_modules"))
PATIENCE = 60
PASSWORD = "open: sesame"
PRIVATE_PLACES = (Path("/tmp"), Path("/var/tmp"))


def wait_for(condition, seconds=PATIENCE):
    """Return condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


def processes_with(marker):
    """The live processes whose command line contains marker."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if marker.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return found


def sleeper():
    """A command that is easy to find among the host's processes."""
    seconds = f"600.{secrets.randbelow(10**12)}"
    return f"sleep {seconds}", seconds


class QuietHandler(http.server.BaseHTTPRequestHandler):
    """The base of the servers that tests play."""

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


def serve_in_background(server):
    """The short poll is what lets server.shutdown() return quickly."""
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()


def done(result):
    """The output of a tool call that must have completed."""
    assert result["status"] == "completed", result
    return result["output"]


def failed(result):
    """The output of one that must have failed."""
    assert result["status"] == "failed", result
    return result["output"]


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost", timeout=PATIENCE)
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(self.path)


class Events:
    """An event stream. `id` is that of the latest event that had one."""

    def __init__(self, connection):
        self.reply = connection.getresponse()
        assert self.reply.status == 200, self.reply.read()
        assert self.reply.getheader("Content-Type") == "text/event-stream"
        self.id = None

    def __iter__(self):
        for line in self.reply:
            field, _, value = line.decode().rstrip("\n").partition(": ")
            if field == "id":
                self.id = value
            elif field == "data":
                event = json.loads(value)
                openapi.check_event(event)
                yield event

    def until(self, kind):
        """The events up to and including the next one of a type."""
        seen = []
        for event in self:
            seen.append(event)
            if event["type"] == kind:
                return seen
        raise AssertionError(f"the stream ended before {kind}: {seen}")

    def close(self):
        self.reply.close()


class Api:
    """The HTTP API, over connections that `connect` makes. Each reply is held to openapi.json."""

    def __init__(self, connect, headers=None):
        self.connect = connect
        self.headers = headers or {}

    def send(self, method, path, body=None, headers=None):
        """Return the connection with the request sent and its reply unread."""
        connection = self.connect()
        headers = {"Content-Type": "application/json"} | self.headers | (headers or {})
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        connection.asked = (method, path)
        return connection

    @staticmethod
    def receive(connection):
        with contextlib.closing(connection):
            reply = connection.getresponse()
            text = reply.read()
        body = json.loads(text) if text else None
        openapi.check_reply(*connection.asked, reply.status, body)
        return reply.status, body

    def request(self, method, path, body=None, headers=None):
        """Return the status and the decoded body."""
        return self.receive(self.send(method, path, body, headers))

    def data(self, method, path, body=None):
        status, reply = self.request(method, path, body)
        assert status in (200, 204), reply
        return reply and reply["data"]

    def get(self, path):
        return self.data("GET", path)

    def post(self, path, body=None):
        return self.data("POST", path, body or {})

    def events(self, path="/api/event", after=None):
        return Events(self.send("GET", path, headers=after and {"Last-Event-ID": after}))


def basic(password, user="zuno"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Server(Api):
    """The API of a `zuno serve` process, over TCP."""

    def __init__(self, process, password):
        self.process = process
        line = process.stdout.readline()
        assert line, process.stderr.read()
        self.url = line.split()[-1]
        parts = urllib.parse.urlsplit(self.url)
        self.address = (parts.hostname, parts.port)
        super().__init__(
            lambda: http.client.HTTPConnection(*self.address, timeout=PATIENCE), basic(password)
        )


class Session:
    def __init__(self, api, identifier):
        self.api = api
        self.id = identifier
        self.path = f"/api/session/{identifier}"

    def get(self, route=""):
        return self.api.get(self.path + route)

    def post(self, route, body=None):
        return self.api.post(self.path + route, body)

    def begin(self, tool, **arguments):
        """Start a call, and return a function that waits for its result."""
        sent = self.api.send("POST", self.path + "/tool", {"tool": tool, "input": arguments})

        def result():
            status, reply = self.api.receive(sent)
            assert status == 200, reply
            return reply["data"]

        return result

    def tool(self, tool, **arguments):
        return self.begin(tool, **arguments)()

    def shell(self, command, **arguments):
        return self.tool("shell", command=command, **arguments)

    def asked(self):
        """Wait for a pending permission request."""
        return wait_for(lambda: self.get("/permission"))[0]

    def answer(self, reply, **more):
        """Answer the next permission request, and return it."""
        request = self.asked()
        self.post(f"/permission/{request['id']}/reply", {"reply": reply, **more})
        return request

    def prompt(self, text, **more):
        return self.post("/prompt", {"prompt": {"text": text}, **more})

    def turn(self, text="go", **more):
        """Run a turn, and return how it ended."""
        self.prompt(text, **more)
        return self.post("/wait")["turn"]

    def texts(self, role=None):
        """The text of each message, or of each in one role."""
        messages = self.get("/message?limit=1000")
        return ["".join(part.get("text", "") for part in message["parts"])
                for message in messages if role in (None, message["role"])]


class Account:
    """Runs `zuno` with a home, workspace and daemon of its own."""

    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.workspace = self.home / "project"
        self.config_dir = self.home / ".config/zuno"
        self.data_dir = self.home / ".local/share/zuno"
        self.runtime = root / "run"
        for directory in (self.workspace, self.config_dir, self.runtime):
            directory.mkdir(mode=0o700, parents=True)
        self.env = {
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.runtime),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }
        self.config = {}
        self.children = []

    def write(self, name, content):
        """Make a file, relative to the workspace."""
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, **keys):
        """Set top-level keys of the global config."""
        self.config |= keys
        self.write(self.config_dir / "zuno.json", json.dumps(self.config))

    def git(self, *args, cwd=None):
        """Run Git on the host, and return its output."""
        settings = self.home / ".gitconfig"
        identity = "[user]\nname = Test\nemail = test@example.invalid\n"
        # A rewrite empties the file for a moment, and a confined Git may be reading it.
        if not settings.exists() or settings.read_text() != identity:
            self.write(settings, identity)
        options = {"cwd": cwd or self.workspace, "env": self.env, "text": True}
        return subprocess.check_output(["git", *args], **options).strip()

    def make_repository(self):
        self.write("README", "start\n")
        for step in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            self.git(*step)

    def start(self, *args, env=None, wrapper=(), **options):
        """Start the client. By default it has no input and no terminal, and its output is piped."""
        defaults = {
            "cwd": self.workspace,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        argv = [*wrapper, ZUNO, *args]
        child = subprocess.Popen(argv, env=self.env | (env or {}), **(defaults | options))
        self.children.append(child)
        return child

    def run(self, *args, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        child = self.start(*args, **options)
        output = child.communicate(input, PATIENCE)
        return subprocess.CompletedProcess(args, child.returncode, *output)

    def json(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def decide(self, permission, resource, *flags):
        """The gate's decision on a call, which does not run."""
        query = ["--permission", permission, "--resource", resource]
        return self.json("debug", "permissions", *query, *flags)["decision"]

    def sh(self, script, *flags, **options):
        """Run a script under `zuno exec`. It travels in a variable, unread by the first gate."""
        env = options.pop("env", {}) | {"SCRIPT": script}
        return self.run("exec", *flags, "--", "bash", "-c", 'eval "$SCRIPT"', env=env, **options)

    def api(self):
        """The API on the Unix socket, of a daemon that this starts if need be."""
        path = self.json("debug", "paths")["socket"]
        return Api(lambda: UnixConnection(path))

    def serve(self, *args, password=PASSWORD, **options):
        """Start `zuno serve` on a free port. Its roots default to the workspace."""
        env = {"ZUNO_SERVER_PASSWORD": password} | options.pop("env", {})
        return Server(self.start("serve", "--port", "0", *args, env=env, **options), password)

    def session(self, api=None, **fields):
        api = api or self.api()
        body = {"location": {"directory": str(self.workspace)}} | fields
        return Session(api, api.post("/api/session", body)["id"])

    def kill_daemon(self, api=None):
        pid = (api or self.api()).get("/api/daemon")["pid"]
        gone = os.pidfd_open(pid)
        os.kill(pid, signal.SIGKILL)
        select.select([gone], [], [], PATIENCE)
        os.close(gone)

    def log(self):
        path = self.data_dir / "daemon.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def close(self):
        self.run("daemon", "stop")
        log = self.log()
        for child in self.children:
            with child:
                child.kill()
                if "serve" in child.args and child.stderr and not child.stderr.closed:
                    log += str(child.stderr.read())
        assert "Sanitizer" not in log and "runtime error" not in log, log


def scratch_parent():
    """A place that sandboxes see as they see a real home: outside the temporary directories."""
    home = Path.home().resolve()
    usable = home.is_dir() and not any(home.is_relative_to(place) for place in PRIVATE_PLACES)
    return home if usable else "/var/tmp"


@contextlib.contextmanager
def temporary_account():
    root = Path(tempfile.mkdtemp(prefix=".zt", dir=scratch_parent()))
    account = Account(root)
    try:
        with contextlib.closing(account):
            yield account
    finally:
        subprocess.run(["chmod", "-Rf", "u+rwX", root], check=False)
        subprocess.run(["rm", "-rf", root], check=True)
