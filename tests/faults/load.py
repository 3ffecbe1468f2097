"""The work that goes on while something is killed, and what Zuno acknowledged of it.

Every effect leaves a token of its own in a file, so the files tell what ran, and how often.
"""

import contextlib
import itertools
import random
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from harness import PATIENCE, Account
from rig import Call, Client, Gone, Json, tool_request

TOKEN = r"T\d+T"
COMMANDS_FILE = "ran"
# One small enough to be overwritten in place, and one that is replaced.
EDITED_FILES = {"small": "END\n", "large": "filler\n" * 30_000 + "END\n"}
ASKING_RULES = {"rules": {"shell": {"touch *": "ask"}}}
NUMBERS = itertools.count()


def token() -> str:
    return f"T{next(NUMBERS)}T"


def script(then: str = "true") -> str:
    return f"echo {token()} >> {COMMANDS_FILE}; {then}"


def shell(then: str = "true", **more: bool) -> Call:
    return "shell", {"command": script(then), **more}


def model_calls() -> list[Call]:
    return [shell(), ("read", {"filePath": "README"}), shell("sleep 0.01")]


@dataclass
class Acknowledged:
    sessions: list[str] = field(default_factory=list)
    deletions: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)  # tokens
    results: dict[str, str] = field(default_factory=dict)  # by call id
    replies: dict[str, str] = field(default_factory=dict)  # by request id
    execs: list[str] = field(default_factory=list)  # scripts that ended with status 0

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))


class Load:
    """Each kind of work repeats in a thread of its own, until `stopping` or the daemon's end."""

    def __init__(self, account: Account, socket: str, dice: random.Random) -> None:
        self.account, self.socket = account, socket
        self.acknowledged = Acknowledged()
        self.clients: list[subprocess.Popen[str]] = []
        self.stopping = threading.Event()
        self.errors: list[Exception] = []
        with contextlib.closing(Client(socket)) as client:
            works = [self.prompt, self.command, self.edit, self.background, self.prune,
                     self.ask, self.run]
            chosen = [self.execute, *dice.sample(works, 4)]
            pairs = [(work, self.new_session(client)) for work in chosen]
        self.threads = [
            threading.Thread(target=self.repeat, args=(*pair, random.Random(dice.random())),
                             daemon=True)
            for pair in pairs
        ]
        for thread in self.threads:
            thread.start()

    def repeat(self, work: Callable[[Client, str, random.Random], None], session: str,
               dice: random.Random) -> None:
        with contextlib.closing(Client(self.socket)) as client:
            try:
                while not self.stopping.is_set():
                    work(client, session, dice)
            except Gone:
                pass
            except Exception as error:
                self.errors.append(error)

    def finish(self) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join(PATIENCE)
            assert not thread.is_alive(), "a request was never answered"
        if self.errors:
            raise self.errors[0]

    def new_session(self, client: Client) -> str:
        self.acknowledged.sessions.append(session := client.new_session(self.account.workspace))
        return session

    def call(self, client: Client, session: str, call: Call) -> Json:
        result: Json = client.tool(session, call)
        self.acknowledged.results[result["callID"]] = result["status"]
        return result

    def client_succeeds(self, *args: str) -> bool:
        self.clients.append(process := self.account.start(*args))
        process.communicate(timeout=PATIENCE)
        self.account.children.remove(process)
        return bool(process.returncode == 0)

    def prompt(self, client: Client, session: str, dice: random.Random) -> None:
        for delivery in dice.choices(["queue", "steer"], k=dice.randint(1, 3)):
            text = token()
            client.post(f"{session}/prompt", {"prompt": {"text": text}, "delivery": delivery})
            self.acknowledged.prompts.append(text)
        client.post(f"{session}/wait")

    def command(self, client: Client, session: str, dice: random.Random) -> None:
        then = dice.choice(["true", "sleep 0.02", "seq 30000", "sleep 600 & sleep 0.01"])
        self.call(client, session, shell(then))

    def edit(self, client: Client, session: str, dice: random.Random) -> None:
        name = dice.choice(list(EDITED_FILES))
        self.call(client, session, ("read", {"filePath": name, "limit": 1}))
        change = {"filePath": name, "oldString": "END", "newString": f"{token()}\nEND"}
        self.call(client, session, ("edit", change))

    def background(self, client: Client, session: str, dice: random.Random) -> None:
        task = self.call(client, session, shell("sleep 600", background=True)).get("taskID")
        time.sleep(dice.uniform(0, 0.05))
        if task:
            self.call(client, session, ("bg", {"action": "cancel", "taskID": task}))

    def prune(self, client: Client, _session: str, _dice: random.Random) -> None:
        session = client.new_session(self.account.workspace)
        client.tool(session, ("shell", {"command": "seq 30000 | tee /tmp/private"}))
        client.data("DELETE", session)
        self.acknowledged.deletions.append(session)

    def execute(self, _client: Client, _session: str, dice: random.Random) -> None:
        text = script(dice.choice(["true", "sleep 0.03"]))
        if self.client_succeeds("exec", "--", "bash", "-c", text):
            self.acknowledged.execs.append(text)

    def run(self, _client: Client, _session: str, _dice: random.Random) -> None:
        if self.client_succeeds("run", text := token()):
            self.acknowledged.prompts.append(text)

    def ask(self, client: Client, session: str, dice: random.Random) -> None:
        with contextlib.closing(Client(self.socket)) as asker:
            asker.send("POST", f"{session}/tool", tool_request(shell("touch README")))
            while not (pending := client.get(f"{session}/permission")):
                if asker.is_answered():
                    return
                time.sleep(0.002)
            request, reply = pending[0]["id"], dice.choice(["once", "once", "reject"])
            client.post(f"{session}/permission/{request}/reply", {"reply": reply})
            self.acknowledged.replies[request] = reply
            asker.receive()
