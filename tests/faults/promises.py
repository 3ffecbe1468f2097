"""What must hold after any kill. Each check raises AssertionError with what it saw."""

import contextlib
import os
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import family
from harness import PATIENCE, Account
from load import COMMANDS_FILE, EDITED_FILES, TOKEN, Acknowledged
from rig import Client, Json, path_of

SPARE_PROCESSES = {"bwrap", "zuno-init", "zuno-worker", "zuno-broker"}
WORKSPACE_FILES = {".git", "README", COMMANDS_FILE, *EDITED_FILES}
# Those of the daemon and of a workspace; none is a session's or a call's.
DATA_FILES = r"zuno\.db(-wal|-shm|-reserve)?|daemon\.(lock|log)|run/zunod\.sock|work/\w+"


def repeated(items: Iterable[object]) -> list[object]:
    return [item for item, count in Counter(items).items() if count > 1]


def query(account: Account, sql: str) -> list[tuple[object, ...]]:
    address = (account.data_dir / "zuno.db").as_uri() + "?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True, timeout=PATIENCE)) as database:
        return database.execute(sql).fetchall()


class Record:
    """What the daemon and the workspace say has happened."""

    def __init__(self, account: Account, client: Client) -> None:
        self.sessions = [path_of(session) for session in client.every("/api/session")]
        self.calls = self.gather(client, "audit")
        self.requests = self.gather(client, "permission", "&all=true")
        self.prompts = [message["parts"][0]["text"] for message in self.gather(client, "message")
                        if message["role"] == "user" and not message.get("synthetic")]
        self.files = {name: (account.workspace / name).read_text()
                      for name in (COMMANDS_FILE, *EDITED_FILES)}
        self.effects = re.findall(TOKEN, "".join(self.files.values()))
        self.by_token = [(token, call) for call in self.calls
                         for token in set(re.findall(TOKEN, str(call.get("input"))))]

    def gather(self, client: Client, route: str, more: str = "") -> list[Json]:
        return [row for path in self.sessions for row in client.every(f"{path}/{route}", more)]


def database_is_whole(account: Account) -> None:
    assert (verdict := query(account, "PRAGMA integrity_check")) == [("ok",)], verdict


def nothing_acknowledged_is_lost(record: Record, acknowledged: Acknowledged) -> None:
    results = {call["id"]: call["status"] for call in record.calls}
    replies = {r["id"]: (r.get("response") or {}).get("reply") for r in record.requests}
    succeeded = {token for token, call in record.by_token if call.get("exit") == 0}
    lost = {
        "sessions": set(acknowledged.sessions) - set(record.sessions),
        "deletions": set(acknowledged.deletions) & set(record.sessions),
        "prompts": set(acknowledged.prompts) - set(record.prompts),
        "results": acknowledged.results.items() - results.items(),
        "replies": acknowledged.replies.items() - replies.items(),
        "execs": set(re.findall(TOKEN, str(acknowledged.execs))) - succeeded,
    }
    assert not any(lost.values()), f"acknowledged, and lost: {lost}"


def nothing_runs_twice(record: Record) -> None:
    for tokens in (record.effects, record.prompts, [token for token, _ in record.by_token]):
        assert not repeated(tokens), f"twice: {repeated(tokens)}"


def the_audit_is_true(record: Record) -> None:
    effects, calls = set(record.effects), dict(record.by_token)
    assert effects <= calls.keys(), f"ran with no record: {effects - calls.keys()}"
    for call in record.calls:
        assert call["status"] != "open", f"still open: {call}"
    for token, call in calls.items():
        if call["status"] == "completed" and (call["tool"] == "edit" or call.get("exit") == 0):
            assert token in effects, f"completed, with no effect: {call}"
        if call["status"] == "denied" or call["decision"]["action"] != "allow":
            assert token not in effects, f"ran without being allowed: {call}"


def edited_files_are_whole(record: Record) -> None:
    for name, original in EDITED_FILES.items():
        assert re.sub(TOKEN + "\n", "", record.files[name]) == original, f"{name} is torn"


def events_have_no_gap_or_repeat(followed: list[Json], replayed: list[Json]) -> None:
    """`followed` was read live and resumed by cursor; `replayed` was read afterwards."""
    assert followed == replayed, [e for e in followed + replayed
                                  if followed.count(e) != replayed.count(e)] or "out of order"
    assert not repeated(event["id"] for event in followed)
    for kind, key in (("call", "callID"), ("turn", "promptID")):
        started, finished = ([e["data"][key] for e in followed if e["type"] == f"{kind}.{moment}"]
                             for moment in ("started", "finished"))
        assert not repeated(started) + repeated(finished), f"a {kind} is told of twice"
        assert set(started) <= set(finished), f"never finished: {set(started) - set(finished)}"


def no_process_is_left(daemon: int | None) -> None:
    """Only the daemon may live, with its broker and the spare sandboxes of that."""
    deadline = time.monotonic() + PATIENCE
    while True:
        everyone = family.descendants(os.getpid())
        kept = family.descendants(daemon) if daemon else {}
        left = {pid: name for pid, name in everyone.items()
                if pid != daemon and kept.get(pid) not in SPARE_PROCESSES}
        if not left:
            return
        assert time.monotonic() < deadline, f"processes are left: {left}"
        time.sleep(0.005)


def no_mount_or_file_is_left(account: Account) -> None:
    """For when every session has been deleted."""
    assert str(account.root) not in Path("/proc/self/mountinfo").read_text(), "a mount is left"
    left = set(os.listdir(account.workspace)) - WORKSPACE_FILES
    for path in account.data_dir.rglob("*"):
        name = str(path.relative_to(account.data_dir))
        if (not path.is_dir() or "ses_" in name) and not re.fullmatch(DATA_FILES, name):
            left.add(str(path))
    assert not left, f"files are left: {left}"
    assert not (changes := account.git("status", "--porcelain", "-uno")), changes
    for table in ("session", "call", "request", "inbox", "doomed"):
        assert not (rows := query(account, f"SELECT * FROM {table}")), f"rows are left: {rows}"
