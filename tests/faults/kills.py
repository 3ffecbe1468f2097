"""Kills one of Zuno's processes at a random moment under load, again and again."""

import contextlib
import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import family
import promises
from harness import Account, wait_for
from load import ASKING_RULES, COMMANDS_FILE, EDITED_FILES, Load, model_calls, shell
from rig import Client, Gone, Json, busy_account, id_of, outages, path_of, socket_of, tool_request

VICTIMS = ("daemon", "broker", "init", "client")
BACKENDS = ("auto", "native")
LONGEST_WAIT = 0.25


def events(socket: str, path: str) -> Iterator[Json]:
    """The stored events of a stream, each with its `id`, until the daemon goes."""
    with contextlib.closing(Client(socket)) as client, contextlib.suppress(Gone), outages():
        client.send("GET", path)
        cursor = None
        for line in client.connection.getresponse():
            if line.startswith(b"id: "):
                cursor = line[4:].decode().strip()
            elif line.startswith(b"data: ") and line.endswith(b"\n") and cursor:
                yield json.loads(line[6:]) | {"id": cursor}
                cursor = None


def ends_round(event: Json) -> bool:
    return event["type"] == "session.updated" and bool(event["data"]["time"]["archived"])


def follow(socket: str, cursor: str, seen: list[Json]) -> None:
    """Adds what comes after `seen`, up to the archiving that marks the end of a round."""
    if seen and ends_round(seen[-1]):
        return
    for event in events(socket, f"/api/event?after={seen[-1]['id'] if seen else cursor}"):
        if event["type"] != "server.connected":
            seen.append(event)
        if ends_round(event):
            return


class Round:
    """One kill. It begins and ends with a daemon that has no session."""

    def __init__(self, account: Account, victim: str, dice: random.Random) -> None:
        self.account, self.victim, self.dice = account, victim, dice
        for name, content in (EDITED_FILES | {COMMANDS_FILE: ""}).items():
            account.write(name, content)
        self.connect()

    def connect(self) -> None:
        self.socket = socket_of(self.account)
        self.client = Client(self.socket)
        self.daemon = self.client.get("/api/daemon")

    def candidates(self, load: Load) -> list[int]:
        if self.victim == "client":
            return [client.pid for client in load.clients if client.returncode is None]
        if self.victim == "init":
            return [pid for pid, name in family.descendants(self.daemon["brokerPid"]).items()
                    if name in ("bwrap", "zuno-init", "zuno-worker")]
        return [self.daemon["pid" if self.victim == "daemon" else "brokerPid"]]

    def strike(self, load: Load) -> None:
        time.sleep(self.dice.uniform(0, LONGEST_WAIT))
        wait_for(lambda: (pids := self.candidates(load)) and family.kill(self.dice.choice(pids)))
        time.sleep(self.dice.uniform(0, LONGEST_WAIT / 5))
        load.finish()
        if self.victim in ("daemon", "broker"):
            wait_for(lambda: family.status(self.daemon["pid"]).get("State", "Z")[0] == "Z")
            self.client.close()
            self.connect()

    def come_to_rest(self) -> None:
        for session in self.client.every("/api/session"):
            self.client.post(f"{path_of(session)}/wait")
        wait_for(lambda: not self.client.get("/api/daemon")["busy"])

    def play(self) -> Counter[str]:
        cursor = next(events(self.socket, "/api/event"))["id"]
        followed: list[Json] = []
        with ThreadPoolExecutor(1) as pool, contextlib.closing(Client(self.socket)) as holder:
            following = pool.submit(follow, self.socket, cursor, followed)
            try:
                held = self.client.new_session(self.account.workspace)
                holder.send("POST", f"{held}/tool", tool_request(shell("sleep 600")))
                wait_for((self.account.workspace / COMMANDS_FILE).read_text)
                load = Load(self.account, self.socket, self.dice)
                self.strike(load)
                holder.close()
                self.come_to_rest()
                record = promises.Record(self.account, self.client)
                if self.victim in ("daemon", "broker"):
                    (call,) = self.client.get(f"{held}/audit")
                    assert call["status"] == "uncertain", f"was open, and is now {call}"
                self.prune("archive", [held])
            except BaseException:
                self.account.run("daemon", "stop")
                raise
            following.result()
        self.check_events(cursor, followed, record)
        promises.database_is_whole(self.account)
        promises.nothing_acknowledged_is_lost(record, load.acknowledged)
        promises.nothing_runs_twice(record)
        promises.the_audit_is_true(record)
        promises.edited_files_are_whole(record)
        promises.no_process_is_left(self.daemon["pid"])
        self.prune("delete", record.sessions)
        promises.no_mount_or_file_is_left(self.account)
        self.client.close()
        return Counter(acknowledged=len(load.acknowledged), effects=len(record.effects),
                       events=len(followed),
                       uncertain=sum(call["status"] == "uncertain" for call in record.calls))

    def prune(self, action: str, sessions: list[str]) -> None:
        ids = list(map(id_of, sessions))
        self.client.post("/api/session/prune", {"action": action, "apply": True, "sessionIDs": ids})

    def check_events(self, cursor: str, followed: list[Json], record: promises.Record) -> None:
        replayed: list[Json] = []
        follow(self.socket, cursor, followed)
        follow(self.socket, cursor, replayed)
        # A deleted session takes its events along.
        kept = set(map(id_of, record.sessions))
        followed, replayed = ([event for event in seen if event["sessionID"] in kept]
                              for seen in (followed, replayed))
        stored = promises.query(self.account, "SELECT 1 FROM event JOIN session ON session = id")
        assert len(followed) == len(stored), f"{len(followed)} of {len(stored)} events arrived"
        promises.events_have_no_gap_or_repeat(followed, replayed)


def trial(kills: int, seed: int) -> str:
    """The seed fixes the victims, the work and the waits. The scheduler adds its own chance."""
    totals: Counter[str] = Counter()
    with busy_account(model_calls) as account:
        for number in range(kills):
            victim = VICTIMS[number % len(VICTIMS)]
            backend = BACKENDS[number // len(VICTIMS) % len(BACKENDS)]
            account.configure(permission=ASKING_RULES, sandbox={"backend": backend})
            try:
                totals += Round(account, victim, random.Random(f"{seed} {number}")).play()
            except Exception as error:
                error.add_note(f"kill {number}, seed {seed}: {victim}, {backend}\n{account.log()}")
                raise
            totals[f"{victim} kills"] += 1
            family.bury_orphans()
        account.run("daemon", "stop")
        promises.no_process_is_left(None)
    return ", ".join(f"{total} {name}" for name, total in sorted(totals.items()))
