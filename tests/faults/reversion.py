"""Plays one undo, redo or restore of a history, and holds it to its promises."""

import contextlib
import dataclasses
import fcntl
import os
import signal
import stat
from typing import Any

import undo_promises
from history import History
from plain_copy import Checkpoint, Touch, Tree
from plans import EVENTS, Revert
from rig import Gone, Json
from undo_promises import Outcome


def files_of(step: Checkpoint) -> set[str]:
    return {path for path, change in step.changes().items()
            if change.sure and any(entry.is_file for entry in change.olds | change.news)}


class Reversion:
    def __init__(self, history: History, step: Revert) -> None:
        self.history, self.before = history, history.tree
        mode = self.before[step.writing or ""].mode
        can_write = stat.S_ISREG(mode) and mode & stat.S_IWUSR
        self.step = dataclasses.replace(step, writing=step.writing if can_write else None)
        env = [f"{name}={value}" for name, value in history.account.env.items()]
        self.body: Json = {"invocation": {"directory": str(history.root), "env": env}}
        self.candidates: list[Checkpoint | None]
        if step.verb == "restore":
            self.step.choice %= len(history.checkpoints)
            chosen = history.checkpoints[self.step.choice]
            self.candidates, self.route = [chosen], f"/api/checkpoint/{chosen.id}/restore"
        else:
            self.candidates = history.orders[step.session].candidates(step.verb)
            self.route = f"{history.sessions[step.session]}/{step.verb}"
        if step.paths:
            # One path that the step did not change would have the whole request refused.
            changed = first.changes() if (first := self.candidates[0]) else {}
            self.step.paths = tuple(path for path in step.paths if path in changed) or step.paths
            self.body["paths" if step.verb == "restore" else "except"] = self.step.paths

    def nothing_is_touched(self, by: str) -> None:
        touched = self.before.touched(Tree(self.history.root))
        assert not touched, f"{by} touched the workspace: {touched}"

    def dry_run(self) -> tuple[int, Any]:
        rows, body = self.history.rows(), self.body | {"dryRun": True}
        status, reply = self.history.client.request("POST", self.route, body)
        self.nothing_is_touched("a dry run")
        assert self.history.rows() == rows, "a dry run changed the checkpoints"
        if status == 200 and self.step.verb != "restore":
            self.body["step"] = reply["data"]["step"]
        self.history.totals["dry runs"] += 1
        return status, reply

    def source(self, result: Json) -> Checkpoint:
        """The step that a result is of. One that has no checkpoint must change nothing."""
        steps = [step for step in self.candidates if step]
        for step in steps:
            if step.id == result.get("step") or self.history.plain:
                return step
        is_known = any(step.id == result.get("step") for step in self.history.checkpoints)
        assert not is_known and any(step.id is None for step in steps), (
            f"out of turn: the steps to take are {[step.id for step in steps]}")
        return Checkpoint("turn")

    def keep(self, outcome: Outcome) -> str | None:
        """Returns the id of the checkpoint that this made. That is written before the files are, so
        after a kill it may hold some that were not reached."""
        checkpoint = Checkpoint(self.step.verb)
        for path in outcome.changed | (outcome.wanted.keys() if outcome.killed else set()):
            touch = Touch("command", outcome.before[path], outcome.after[path])
            if outcome.is_beside(path):
                continue
            checkpoint.touches[path] = [touch] if path in outcome.changed else [
                touch._replace(by="other"), touch]
        self.history.adopt(checkpoint)
        return checkpoint.id

    def check_refusal(self, status: int) -> None:
        self.nothing_is_touched("a refusal")
        if status == 404:
            assert any(step and not files_of(step).issuperset(self.step.paths)
                       for step in self.candidates), "refused: its checkpoint must have these paths"
        else:
            assert status == 409 and None in self.candidates, f"refused: {status}"

    def check(self, outcome: Outcome, result: Json) -> None:
        undo_promises.paths_get_only_what_they_had(outcome)
        undo_promises.all_goes_back_or_is_named(outcome, result)
        undo_promises.restored_is_true(outcome, result)
        if not self.history.plain:
            undo_promises.each_action_is_true(outcome, result)
            undo_promises.tools_are_told_from_commands(outcome, result)
            assert self.keep(outcome) == result.get("checkpoint"), "not the checkpoint that it made"
        self.history.totals.update({f"{self.step.verb} steps": 1, "paths": len(outcome.changed),
                                    "conflicts": len(result["conflicts"])})

    def arm(self, stack: contextlib.ExitStack, event: str, directory: str) -> None:
        """Has the kernel kill the daemon as it returns from the call that causes the event."""
        if not self.before[directory].is_directory:
            directory = ""
        watch = os.open(self.history.root / directory, os.O_RDONLY)
        stack.callback(os.close, watch)
        fcntl.fcntl(watch, fcntl.F_SETOWN, self.history.daemon)
        fcntl.fcntl(watch, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(watch, fcntl.F_NOTIFY, EVENTS[event])

    def judge_kill(self, dry: Json) -> None:
        self.history.recover()
        outcome = Outcome(self.step, self.source(dry), self.before, self.history.tree, killed=True)
        undo_promises.paths_get_only_what_they_had(outcome)
        self.keep(outcome)
        self.note(outcome)
        outcome.checkpoint.was_left_halfway = True
        self.history.totals[f"kills in {self.step.verb}"] += 1
        if self.step.repeat:
            Reversion(self.history, dataclasses.replace(self.step, kill_at=None)).play()
            whole = Outcome(self.step, outcome.checkpoint, self.before, self.history.tree)
            undo_promises.all_goes_back_or_is_named(whole, dry)

    def note(self, outcome: Outcome) -> None:
        if self.step.verb != "restore":
            order = self.history.orders[self.step.session]
            order.took(self.step.verb, outcome.checkpoint, surely=not outcome.killed)

    def judge(self, status: int, reply: Json, dry: tuple[int, Any] | None) -> None:
        assert not dry or dry[0] == status, f"the dry run differs: {dry}"
        if status != 200:
            self.check_refusal(status)
            return
        self.history.look()
        outcome = Outcome(self.step, self.source(reply["data"]), self.before, self.history.tree)
        self.check(outcome, reply["data"])
        if dry:
            undo_promises.the_dry_run_foretold_it(dry[1]["data"], reply["data"])
        self.note(outcome)

    def play(self) -> None:
        step, client = self.step, self.history.client
        self.history.hand_to(None)
        with contextlib.ExitStack() as stack:
            if step.writing:
                stack.enter_context(open(self.history.root / step.writing, "ab"))
            # A kill takes the answer along, so only a dry run can tell which step was meant.
            dry = self.dry_run() if step.dry_run or step.kill_at else None
            if step.kill_at:
                self.arm(stack, *step.kill_at)
            try:
                status, reply = client.request("POST", self.route, self.body)
            except Gone:
                assert step.kill_at and dry, "the daemon died"
                stack.close()
                self.judge_kill(dry[1]["data"])
                return
        try:
            self.judge(status, reply, dry)
        except AssertionError as error:
            error.add_note(f"{step.verb} answered {status} {reply}")
            raise
