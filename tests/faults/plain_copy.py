"""Plain copies of a workspace, and what they show that a checkpoint must hold."""

import os
import stat
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

LARGEST = 64 << 20
SAMPLE = 256


class Entry(NamedTuple):
    """What is at a path. A large file is a hole but for its ends, which stand for it."""
    mode: int = 0
    content: bytes = b""
    size: int = 0

    def __repr__(self) -> str:
        content = f"{self.size} bytes" if self.is_large else repr(self.content)
        return f"<{stat.filemode(self.mode)} {content}>" if self.mode else "<nothing>"

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        """A link counts."""
        return bool(self.mode) and not self.is_directory

    @property
    def is_large(self) -> bool:
        return self.size > LARGEST


NOTHING = Entry()


def is_within(path: str, directory: str) -> bool:
    return f"{path}/".startswith(f"{directory}/")


def ancestors(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def read_entry(path: str, status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return Entry(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return Entry(status.st_mode, os.fsencode(os.readlink(path)))
    with open(path, "rb", buffering=0) as file:
        if status.st_size <= LARGEST:
            return Entry(status.st_mode, file.read(), status.st_size)
        ends = (os.pread(file.fileno(), SAMPLE, at) for at in (0, status.st_size - SAMPLE))
        return Entry(status.st_mode, b"".join(ends), status.st_size)


class Tree:
    """A workspace at one moment, without `.git`. A path's stamp moves whenever it is touched."""

    def __init__(self, root: Path) -> None:
        self.entries: dict[str, Entry] = {}
        self.stamps: dict[str, tuple[int, int]] = {"": (0, root.stat().st_ctime_ns)}
        self.add(str(root), "")

    def add(self, directory: str, prefix: str) -> None:
        for name in set(os.listdir(directory)) - {".git"}:
            place, path = f"{directory}/{name}", prefix + name
            status = os.lstat(place)
            self.entries[path] = read_entry(place, status)
            self.stamps[path] = status.st_ino, status.st_ctime_ns
            if self[path].is_directory:
                self.add(place, f"{path}/")

    def __getitem__(self, path: str) -> Entry:
        return self.entries.get(path, NOTHING)

    def changed(self, later: "Tree") -> set[str]:
        return {path for path, _ in self.entries.items() ^ later.entries.items()}

    def touched(self, later: "Tree") -> set[str]:
        restamped = {path for path, _ in self.stamps.items() ^ later.stamps.items()}
        return restamped | self.changed(later)

    def below(self, directory: str) -> list[str]:
        return [path for path in self.entries if path.startswith(f"{directory}/")]


class Touch(NamedTuple):
    by: str  # "tool", "command", "both" in one reply, or "other" for anybody but the step itself.
    before: Entry
    after: Entry


@dataclass
class Change:
    """What a step did to a path. Where the manual says that Zuno cannot tell, there is more than
    one right answer, and the path may be left."""
    olds: set[Entry]
    news: set[Entry]
    sure: bool = True
    real: bool = True  # The step itself made a difference.

    def reversed(self) -> "Change":
        return Change(self.news, self.olds, self.sure, self.real)


@dataclass(eq=False)
class Checkpoint:
    """What happened in the workspace while one step lasted."""
    kind: str
    id: str | None = None
    cut_short: bool = False  # By a kill, or by the loss of the workspace.
    was_left_halfway: bool = False  # By a kill in an undo or a redo of it.
    ignores_build: bool = False
    touches: dict[str, list[Touch]] = field(default_factory=lambda: defaultdict(list))
    writers: dict[tuple[int, int], str] = field(default_factory=dict)  # By stamp.
    linked: set[str] = field(default_factory=set)  # It may have been changed by another name.
    uncaptured_inodes: set[int] = field(default_factory=set)
    moved_in: set[str] = field(default_factory=set)  # Where such an inode went.

    def witness(self, by: str, before: Tree, after: Tree) -> None:
        touched = before.touched(after) - {""}
        for path in touched:
            writer = self.apparent_writer(path, by, before, after)
            if writer == "other" != by:
                self.touches[path] += [Touch(writer, tree[path], tree[path])
                                       for tree in (before, after)]
            self.touches[path].append(Touch(by, before[path], after[path]))
            if by == "other" != writer:
                self.touches[path].append(Touch("command", after[path], after[path]))
        self.suspect_calls()
        self.linked |= {path for path in touched & before.stamps.keys()
                        if list(before.stamps.values()).count(before.stamps[path]) > 1}
        self.ignores_build |= any(b"build/" in tree[".gitignore"].content
                                  for tree in (before, after))
        self.uncaptured_inodes |= {before.stamps[path][0] for path, entry in before.entries.items()
                                   if entry.is_large or self.is_rebuildable(path)}
        self.moved_in |= {path for tree in (before, after) for path in touched & tree.entries.keys()
                          if tree.stamps[path][0] in self.uncaptured_inodes}

    def apparent_writer(self, path: str, by: str, before: Tree, after: Tree) -> str:
        """What moves with its directory keeps the change time that its last writer gave it, and so
        do the directories that move along above it."""
        if not after[path].mode:
            return by
        moved = after.stamps[path] in before.stamps.values()
        along = [above for above in ancestors(path)
                 if moved and before.stamps.get(above, (0, 0))[0] != after.stamps[above][0]]
        writers = [self.writers.setdefault(after.stamps[each], by) for each in (path, *along)]
        return next((writer for writer in writers if (writer == "other") != (by == "other")), by)

    def suspect_calls(self) -> None:
        """What is gone has no change time, and a directory's moves with its entries. So another's
        change of these may be taken for a call's, unless a scan came between the two."""
        for touches in self.touches.values():
            by, before, after = touches[-1]
            if by == "other" and before != after and not after.is_file:
                touches.append(Touch("command", after, after))

    def is_rebuildable(self, path: str) -> bool:
        return self.ignores_build and is_within(path, "build")

    def is_uncaptured(self, path: str) -> bool:
        return self.is_rebuildable(path) or path in self.moved_in or any(
            touch.before.is_large or touch.after.is_large for touch in self.touches[path])

    def decisive_touches(self, path: str) -> list[Touch]:
        """A file tool sees the edit of another that it builds on, so undo goes back no further."""
        touches = self.touches[path]
        at = max((n + 1 for n, touch in enumerate(touches) if touch.by == "other"), default=0)
        if self.cut_short or self.is_uncaptured(path) or at == len(touches):
            return touches
        by, before, after = touches[at]
        is_fresh = all(touch.after != before for touch in touches[:at] if touch.by != "other")
        lasts = before not in (after, touches[-1].after) and not after.is_directory
        return touches[at:] if by == "tool" and is_fresh and lasts else touches

    def change(self, path: str) -> Change | None:
        if self.kind == "crash":
            _, befores, afters = zip(*self.touches[path])
            return Change(set(befores), set(afters), sure=False, real=False)
        touches = self.decisive_touches(path)
        own = [touch for touch in touches if touch.by != "other"]
        if not own:
            return None
        first, last = own[0].before, own[-1].after
        theirs = [after for by, before, after in touches if by == "other" and before != after]
        if self.is_uncaptured(path):
            olds = {touch.before for touch in touches}
        elif len(own) < len(touches):
            # A scan can find a file between its truncation and its first write.
            seen = [touch.after for touch in touches if touch.by == "other"]
            olds = {touches[0].before, *seen, *(Entry(entry.mode) for entry in seen)}
        elif self.cut_short:
            olds = {first}
        else:
            return Change({first}, {last}) if first != last else None
        news = {touch.after for touch in own}
        return Change(olds, news, sure=False, real=last not in (touches[0].before, *theirs))

    def is_doubtful(self) -> bool:
        return self.cut_short or any(not change.sure for change in self.changes().values())

    def changes(self) -> dict[str, Change]:
        return {path: change for path in self.touches if (change := self.change(path))}
