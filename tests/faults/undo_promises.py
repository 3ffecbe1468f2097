"""What must hold of an undo, a redo or a restore, as docs/undo.md has it. Each check raises
AssertionError with what it saw."""

import re
import stat
from dataclasses import dataclass

from plain_copy import NOTHING, Change, Checkpoint, Entry, Tree, ancestors, is_within
from plans import NAMES, Revert
from rig import Json

BESIDE = ".before-turn"


@dataclass
class Outcome:
    step: Revert
    checkpoint: Checkpoint
    before: Tree
    after: Tree
    killed: bool = False

    def __post_init__(self) -> None:
        self.forced = self.step.verb == "restore"
        self.changed = self.before.changed(self.after)
        self.wanted: dict[str, Change] = {
            path: change.reversed() if self.step.verb == "redo" else change
            for path, change in self.checkpoint.changes().items()
            if not (self.forced and self.step.paths) or self.is_listed(path)}

    def is_listed(self, path: str) -> bool:
        return any(is_within(path, listed) for listed in self.step.paths)

    def is_spared(self, path: str) -> bool:
        """The user left it out, or has it open under this name or another."""
        writing = self.step.writing
        if writing and stat.S_ISREG(self.before[writing].mode) and self.before[path].is_file:
            if self.before.stamps[path] == self.before.stamps[writing]:
                return True
        return not self.forced and path in self.step.paths

    def is_beside(self, path: str) -> bool:
        """It is a new file for the earlier version of one that has to stay."""
        return path.endswith(BESIDE) and path not in self.wanted and self.before[path] == NOTHING

    def makes_way(self, path: str) -> bool:
        """A restored path needs directories above it, and `restore` clears its place."""
        if self.after[path].is_directory and not self.before[path].is_directory:
            is_needed = not self.changed.isdisjoint(self.after.below(path))
            return is_needed and (self.forced or self.before[path] == NOTHING)
        return self.forced and self.after[path] == NOTHING and any(
            above in self.wanted and self.after[above].is_file for above in ancestors(path))

    def is_obstructed(self, path: str) -> bool:
        """What stays above or below it keeps it from going back."""
        return bool(self.after.below(path)) or any(
            not self.after[above].is_directory or not self.before[above].mode & stat.S_IWUSR
            and self.before[above] == self.after[above] for above in ancestors(path))

    def may_stay(self, path: str, change: Change) -> bool:
        changed_since = not self.forced and self.before[path] not in change.news
        return (not change.sure or changed_since or self.is_spared(path) or self.is_obstructed(path)
                or self.before[path].is_large or not self.forced and self.is_listed(path))

    def describe(self, path: str) -> str:
        return (f"{path} was {self.before[path]} and is {self.after[path]}; "
                f"the {self.checkpoint.kind} saw {self.checkpoint.touches.get(path)}")


def no_draft_is_left(tree: Tree) -> None:
    strays = [path for path in tree.entries
              if path.rpartition("/")[2].replace(BESIDE, "") not in NAMES]
    assert not strays, f"left over: {strays}"


def paths_get_only_what_they_had(outcome: Outcome) -> None:
    for path in sorted(outcome.changed):
        before, after = outcome.before[path], outcome.after[path]
        assert not outcome.is_spared(path), f"not spared: {outcome.describe(path)}"
        assert not before.is_large or before.content == after.content, (
            f"destroyed with no copy: {outcome.describe(path)}")
        if outcome.makes_way(path):
            continue
        is_beside = outcome.is_beside(path)
        change = outcome.wanted.get(path.removesuffix(BESIDE) if is_beside else path)
        assert change, f"not the step's to change: {outcome.describe(path)}"
        # A directory cannot take a file's place in one move, nor the reverse.
        kinds = {entry.is_directory for entry in (*change.olds, *change.news, before) if entry.mode}
        halfway = {NOTHING} if len(kinds) > 1 else set()
        # A directory gets its mode once it is filled.
        is_unfinished = after in halfway or after.is_directory and True in kinds
        assert after in change.olds or outcome.killed and is_unfinished, (
            f"wrong content: {outcome.describe(path)}")
        # One that is to go has nothing in it, so its mode alone does not keep it.
        is_void = before in halfway or before.is_directory and (
            not after.is_directory or outcome.checkpoint.was_left_halfway)
        assert outcome.forced or is_beside or before in change.news or is_void, (
            f"a later edit is overwritten: {outcome.describe(path)}")


def is_named(path: str, result: Json) -> bool:
    """A directory's name stands for all below it."""
    names = {*result["conflicts"], *re.findall(r"[\w./-]*\w", " ".join(result["notCaptured"])),
             *(row["path"] for row in result.get("files", ()) if row["action"] == "leave")}
    return not names.isdisjoint([path, *ancestors(path)])


def all_goes_back_or_is_named(outcome: Outcome, result: Json) -> None:
    for path, change in sorted(outcome.wanted.items()):
        if outcome.after[path] in change.olds or not change.real:
            continue
        assert outcome.may_stay(path, change), f"left for no reason: {outcome.describe(path)}"
        if outcome.checkpoint.cut_short and result["notCaptured"]:
            continue
        if outcome.forced and outcome.step.paths and not change.sure:
            continue  # A restore of chosen paths does not tell of the step's gaps.
        if any(entry.is_file for entry in change.olds | change.news):
            assert is_named(path, result), f"left without a word: {outcome.describe(path)}"


def restored_is_true(outcome: Outcome, result: Json) -> None:
    files = {path for path in outcome.changed if not outcome.is_beside(path)
             and (outcome.before[path].is_file or outcome.after[path].is_file)}
    assert not (silent := files - set(result["restored"])), f"changed without a word: {silent}"
    assert not (idle := set(result["restored"]) - outcome.changed), f"not restored: {idle}"
    assert not (moved := set(result["conflicts"]) & outcome.changed), f"not left: {moved}"


def each_action_is_true(outcome: Outcome, result: Json) -> None:
    rows = {row["path"]: row for row in result["files"]}
    assert len(rows) == len(result["files"]), "a path is listed twice"
    for path, row in rows.items():
        action = ("leave" if path not in outcome.changed else
                  "delete" if outcome.after[path] == NOTHING else "restore")
        assert row["action"] == action, f"not a {row['action']}: {outcome.describe(path)}"
        assert bool(row.get("reason")) == (action == "leave"), f"the reason is amiss: {row}"
    for key, actions in ("restored", ("restore", "delete")), ("deleted", ("delete",)):
        listed = [path for path, row in rows.items() if row["action"] in actions]
        assert sorted(result[key]) == sorted(listed), f"`{key}` and `files` disagree"
    assert set(result["conflicts"]) <= rows.keys(), "`conflicts` and `files` disagree"


def tools_are_told_from_commands(outcome: Outcome, result: Json) -> None:
    for row in result["files"]:
        path = row["path"]
        change = outcome.wanted.get(path)
        if outcome.checkpoint.kind != "turn" or not change or not change.sure:
            continue
        touches = outcome.checkpoint.touches[path]
        if all(touch.by == "command" for touch in touches):
            assert not row["byTool"], f"no tool touched it: {outcome.describe(path)}"
        elif all(touch.by == "tool" and not touch.after.is_directory for touch in touches):
            assert row["byTool"] or path in outcome.checkpoint.linked, (
                f"a tool touched it: {outcome.describe(path)}")


def the_dry_run_foretold_it(dry: Json, real: Json) -> None:
    foretold = {key: real[key] for key in real.keys() - {"checkpoint", "id", "message"}}
    assert dry == foretold, f"the dry run differs: {dry}"


def a_cut_turn_loses_nothing(turn: Checkpoint, recovered: set[tuple[str, Entry]]) -> None:
    """Undo may not know its last changes, but some checkpoint has what they replaced."""
    for path, touches in turn.touches.items():
        first, last = touches[0].before, touches[-1].after
        is_own = all(touch.by != "other" for touch in touches)
        if is_own and first.is_file and first != last and not turn.is_uncaptured(path):
            assert (path, first) in recovered, f"lost: {path}, of which the turn saw {touches}"
