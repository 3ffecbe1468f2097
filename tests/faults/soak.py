"""Makes calls of every kind, and watches the memory and descriptors of daemon and broker."""

import contextlib
import os
import random
import statistics
from collections import Counter

import family
from harness import Account, wait_for
from rig import Call, Client, busy_account, socket_of

SAMPLES = 24
WARM_UP_SAMPLES = 6
# For the allocator's ups and downs; over 100,000 calls it hides about 10 bytes in each. In a short
# run, the daemon's bounded caches are still filling too.
SLACK_KIB, SHORT_RUN_SLACK_KIB, SHORT_RUN_CALLS = 512, 4096, 50_000
SANITIZED_KIB = 1 << 30  # of address space
MODEL_CALLS: list[Call] = [("shell", {"command": "date > made"}), ("read", {"filePath": "made"})]


class Soak:
    def __init__(self, account: Account, client: Client, dice: random.Random) -> None:
        self.account, self.client, self.dice = account, client, dice
        self.session = client.new_session(account.workspace)
        self.counts: Counter[str] = Counter()

    def call(self, tool: str, expected: str = "completed", **arguments: object) -> str:
        result = self.client.tool(self.session, (tool, arguments))
        assert result["status"] == expected, result
        self.counts["calls"] += 1
        self.counts["confined commands"] += expected == "completed" and tool in ("shell", "grep")
        return str(result.get("taskID"))

    def files(self) -> None:
        content = ("one " * 20 + "\n") * self.dice.randint(1, 100) + "two\n"
        self.call("write", filePath="notes", content=content)
        self.call("edit", filePath="notes", oldString="two", newString="three")
        self.call("read", filePath="notes", limit=20)
        self.call("list", path=".")

    def refusals(self) -> None:
        self.call("read", "failed", filePath=f"missing-{self.dice.random()}")
        self.call("shell", "denied", command="touch forbidden")

    def command(self) -> None:
        self.call("shell", command=f"echo {self.dice.random()}; exit {self.dice.randint(0, 1)}")

    def long_output(self) -> None:
        self.call("bg", action="output", taskID=self.call("shell", command="seq 20000"))

    def search(self) -> None:
        self.call("grep", pattern="start")

    def background(self) -> None:
        task = self.call("shell", command="sleep 600", background=True)
        self.call("bg", action="cancel", taskID=task)

    def turn(self) -> None:
        self.client.post(f"{self.session}/prompt", {"prompt": {"text": "go"}})
        turn = self.client.post(f"{self.session}/wait")["turn"]
        assert turn["status"] == "completed", turn
        self.counts.update({"calls": len(MODEL_CALLS), "confined commands": 1, "turns": 1})

    def execute(self) -> None:
        assert (done := self.account.run("exec", "--", "true")).returncode == 0, done.stderr
        self.account.children.clear()
        self.counts.update({"calls": 1, "confined commands": 1, "execs": 1})

    def change_session(self) -> None:
        self.client.data("DELETE", self.session)
        (self.account.workspace / "notes").unlink(missing_ok=True)
        self.session = self.client.new_session(self.account.workspace)
        self.counts["sessions"] += 1

    def work_until(self, calls: int) -> None:
        weights = {self.files: 100, self.refusals: 20, self.command: 45, self.long_output: 2,
                   self.search: 2, self.background: 2, self.turn: 4, self.execute: 4,
                   self.change_session: 2}
        if not self.counts:
            for work in weights:
                work()
        while self.counts["calls"] < calls:
            self.dice.choices(list(weights), list(weights.values()))[0]()
        # Every sample finds the daemon in the same state.
        self.change_session()
        for session in self.client.get("/api/session?kind=exec"):
            self.client.data("DELETE", f"/api/session/{session['id']}")
        wait_for(lambda: not self.client.get("/api/daemon")["busy"])


def measure(pid: int) -> dict[str, int]:
    """Only root may list a sealed process's descriptors, but since Linux 6.2 all can count them."""
    fields = family.status(pid)
    size, resident, swapped = (int(fields[name].split()[0])
                               for name in ("VmSize", "RssAnon", "VmSwap"))
    # AddressSanitizer holds on to what is freed.
    memory = {"KiB": resident + swapped} if size < SANITIZED_KIB else {}
    return memory | {"descriptors": os.stat(f"/proc/{pid}/fd").st_size or int(fields["FDSize"])}


def has_grown(values: list[int], slack: int) -> bool:
    """Spare sandboxes come and go, so the usual late value is held to the highest early one."""
    warm = values[WARM_UP_SAMPLES:]
    third = len(warm) // 3
    return statistics.median_low(warm[-third:]) > max(warm[:third]) + slack


def trial(calls: int, seed: int) -> str:
    series: dict[tuple[str, str], list[int]] = {}
    with (busy_account(lambda: MODEL_CALLS) as account,
          contextlib.closing(Client(socket_of(account))) as client):
        account.configure(permission={"rules": {"shell": {"touch *": "deny"}}})
        soak, daemon = Soak(account, client, random.Random(seed)), client.get("/api/daemon")
        for sample in range(1, SAMPLES + 1):
            soak.work_until(calls * sample // SAMPLES)
            for program, key in (("daemon", "pid"), ("broker", "brokerPid")):
                for unit, value in measure(daemon[key]).items():
                    series.setdefault((program, unit), []).append(value)
    lines = [", ".join(f"{total} {name}" for name, total in soak.counts.items())]
    lines += [f"{program}, {unit}: {values}" for (program, unit), values in series.items()]
    slack = {"KiB": SHORT_RUN_SLACK_KIB if calls < SHORT_RUN_CALLS else SLACK_KIB, "descriptors": 0}
    grown = [key for key, values in series.items() if has_grown(values, slack[key[1]])]
    assert not grown, "\n".join([f"not flat: {grown}", *lines])
    return "\n".join(lines)
