"""A workspace in mid-history: its sessions, their open turns, and the plain copy of every step."""

import contextlib
import os
import queue
import subprocess
import time
from collections import Counter
from collections.abc import Iterator

import family
import promises
from harness import PATIENCE, Account, wait_for
from model import calls, say
from plain_copy import Checkpoint, Tree
from plans import MEETING, shell
from rig import Call, Client, Json, id_of, socket_of
from undo_order import Order

TICK = 0.011  # Before Linux 6.13, change times that are closer than this can be equal.


class Turn:
    """An open turn, whose model waits for the history to give it each reply."""

    def __init__(self, socket: str) -> None:
        self.checkpoint = Checkpoint("turn")
        self.requests: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.waiter = Client(socket)

    def asks_again(self) -> bool:
        """Waits for the next request to the model. False if the turn ends instead."""
        deadline = time.monotonic() + PATIENCE
        while not self.waiter.is_answered():
            assert time.monotonic() < deadline, "the turn is stuck"
            with contextlib.suppress(queue.Empty):
                self.requests.get(timeout=0.05)
                return True
        return False

    def close(self) -> None:
        self.replies.put(say("done"))
        self.waiter.close()


def actor(made: list[Call]) -> str:
    kinds = {"command" if tool == "shell" else "tool" for tool, _ in made}
    return kinds.pop() if len(kinds) == 1 else "both"


class History:
    """With `plain`, it knows nothing of checkpoints but what undo and redo do to the tree."""

    def __init__(self, account: Account, prompts: list[Turn], plain: bool) -> None:
        self.account, self.prompts, self.plain = account, prompts, plain
        self.root = account.workspace
        self.tree = Tree(self.root)
        self.turns: dict[int, Turn] = {}
        self.latest: Turn | None = None
        self.checkpoints: list[Checkpoint] = []
        self.cut_turns: list[Checkpoint] = []
        self.orders = Order(), Order()
        self.totals: Counter[str] = Counter()
        self.meeting = account.home / MEETING.removeprefix("~/")
        os.mkfifo(self.meeting)
        self.connect()
        self.sessions = [self.client.new_session(self.root) for _ in range(2)]

    def connect(self) -> None:
        self.socket = socket_of(self.account)
        self.client = Client(self.socket)
        self.daemon = self.client.get("/api/daemon")["pid"]

    def hand_to(self, turn: Turn | None) -> None:
        """Keeps the change times of a turn's calls apart from anybody else's."""
        if turn is not self.latest and self.turns:
            time.sleep(TICK)
        self.latest = turn

    def look(self, owner: Turn | None = None, by: str = "command") -> None:
        """Tells each open turn what has happened since the last look, and whether it did that."""
        before, self.tree = self.tree, Tree(self.root)
        for turn in self.turns.values():
            turn.checkpoint.witness(by if turn is owner else "other", before, self.tree)

    def run_as_user(self, script: str) -> None:
        subprocess.run(["sh", "-c", script], cwd=self.root, env=self.account.env, check=False,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def rows(self) -> list[Json]:
        rows = self.client.every("/api/checkpoint", f"&directory={self.account.workspace}")
        ids = [int(row["id"]) for row in rows]
        assert len(set(ids)) == len(ids), f"an id is used twice: {rows}"
        return rows

    def adopt(self, checkpoint: Checkpoint, session: int | None = None) -> bool:
        """Finds the row of a step that is over. False if it made none."""
        needed = [path for path, change in checkpoint.changes().items() if change.sure]
        if not self.plain:
            rows = {row["id"]: row for row in self.rows()}
            for known in self.checkpoints:
                assert rows.pop(known.id, None), f"checkpoint {known.id} is gone"
            new = [row["id"] for row in rows.values() if row["kind"] == checkpoint.kind
                   and (session is None or row["sessionID"] == id_of(self.sessions[session]))]
            assert len(new) <= 1, f"one {checkpoint.kind} made the checkpoints {new}"
            assert new or not needed, f"no checkpoint for a {checkpoint.kind} of {needed}"
            checkpoint.id = new[0] if new else None
        if checkpoint.id or needed:
            self.checkpoints.append(checkpoint)
        return bool(checkpoint.id or needed)

    def adopt_crash(self, turn: Checkpoint) -> None:
        """It keeps what changed after the last scan of a turn that was cut short."""
        known = {checkpoint.id for checkpoint in self.checkpoints}
        for row in self.rows():
            if row["kind"] == "crash" and row["id"] not in known:
                self.checkpoints.append(Checkpoint("crash", row["id"], touches=turn.touches))

    def begin(self, session: int, made: list[Call]) -> Turn:
        """Makes the calls, in a new turn if need be, and does not wait for them."""
        if session not in self.turns:
            turn = Turn(self.socket)
            for other in self.turns.values():
                turn.checkpoint.uncaptured_inodes |= other.checkpoint.uncaptured_inodes
            self.turns[session] = turn
            self.prompts.append(turn)
            path = self.sessions[session]
            self.client.post(f"{path}/prompt", {"prompt": {"text": f"#{len(self.prompts) - 1}"}})
            turn.waiter.send("POST", f"{path}/wait", {})
            assert turn.asks_again(), f"the turn did not begin: {turn.waiter.receive()}"
        turn = self.turns[session]
        self.hand_to(turn)
        turn.replies.put(calls(*made))
        self.totals["calls"] += len(made)
        return turn

    def await_calls(self, turn: Turn, by: str = "command") -> None:
        assert turn.asks_again(), f"the turn ended early: {turn.waiter.receive()}"
        self.look(turn, by)

    @contextlib.contextmanager
    def running(self, session: int, command: str) -> Iterator[Turn]:
        """The command has done its work, and does not exit until the block ends."""
        def meet() -> int:
            with contextlib.suppress(OSError):
                return os.open(self.meeting, os.O_WRONLY | os.O_NONBLOCK)
            return 0

        turn = self.begin(session, [shell(f"{command}; cat {MEETING}")])
        held = wait_for(meet)
        try:
            self.look(turn)
            yield turn
        finally:
            os.close(held)

    def finish(self, session: int) -> None:
        """Lets the session's turn end, if it has one."""
        if turn := self.turns.get(session):
            turn.replies.put(say("done"))
            ending = turn.waiter.receive()[1]["data"]["turn"]
            assert turn.checkpoint.cut_short or ending["status"] == "completed", ending

    def file_turns(self, *sessions: int) -> None:
        for session in sorted(self.turns.keys() & sessions):
            turn = self.turns.pop(session)
            turn.close()
            self.totals["turns"] += 1
            is_kept = self.adopt(turn.checkpoint, session)
            if turn.checkpoint.cut_short:
                self.cut_turns.append(turn.checkpoint)
                self.adopt_crash(turn.checkpoint)
            if is_kept or turn.checkpoint.is_doubtful():
                self.orders[session].add(turn.checkpoint, is_kept)

    def end(self, *sessions: int) -> None:
        for session in sessions:
            self.finish(session)
            self.file_turns(session)

    def cut_turns_short(self) -> None:
        for turn in self.turns.values():
            turn.checkpoint.cut_short = True

    def rename(self, session: int, command: str) -> None:
        with self.running(session, command):
            self.root = self.root.rename(self.root.with_name("away"))
        self.cut_turns_short()
        self.finish(session)
        self.finish(1 - session)
        self.root = self.root.rename(self.account.workspace)
        self.file_turns(0, 1)
        self.look()
        self.totals["renames"] += 1

    def kill(self, session: int, call: Call, delay: float) -> None:
        turn = self.begin(session, [call])
        time.sleep(delay)
        assert family.kill(self.daemon), "the daemon had died already"
        self.recover(turn, actor([call]))
        self.totals["kills in turns"] += 1

    def recover(self, owner: Turn | None = None, by: str = "command") -> None:
        """Starts the next daemon after a kill, and looks at the tree once that has tidied up."""
        promises.no_process_is_left(None)
        self.client.close()
        self.connect()
        self.cut_turns_short()
        self.rows()
        self.look(owner, by)
        self.file_turns(0, 1)

    def close(self) -> None:
        for turn in self.turns.values():
            turn.close()
        self.client.close()
