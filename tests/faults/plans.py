"""The steps of a history, drawn from a seed. A step that does not fit the tree just fails, so any
part of a plan is a plan too."""

import fcntl
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rig import Call

# Each of these is a file, a directory or a link by turns. There are few, so that steps collide.
PATHS = ("a", "a", "b", "c", "d", "d/a", "d/b", "d/e", "d/e/a")
IGNORABLE_PATHS = ("local.ini", "d/x.log", "data", "data/a", "build", "build/a")
IGNORE_RULES = ("local.ini", "*.log", "data/", "build/", "/a", "e/")
NAMES = {name for path in PATHS + IGNORABLE_PATHS for name in path.split("/")} | {
    ".gitignore", "notes", "swap"}
# A command that reads this FIFO waits there for the test.
MEETING = "~/meeting"
EVENTS = {"create": fcntl.DN_CREATE, "write": fcntl.DN_MODIFY, "rename": fcntl.DN_RENAME,
          "delete": fcntl.DN_DELETE}

PLAIN_KINDS = ("tools", "pauses", "shapes", "git")
# With these, the outcome can depend on the tree between two calls, so a reply makes only one.
DOUBTFUL_KINDS = ("ignored", "large", "meddling", "sessions", "renames", "kills")
KINDS = (*PLAIN_KINDS, *DOUBTFUL_KINDS, "checkpoints")


@dataclass
class User:
    script: str


@dataclass
class Pause:
    seconds: float


@dataclass
class Reply:
    """The model's next calls. It begins a turn if the session has none."""
    session: int
    calls: list[Call]


@dataclass
class Meddle:
    """The user edits while a command runs."""
    session: int
    command: str
    script: str


@dataclass
class Rename:
    """The workspace is renamed while a command runs, and renamed back once all turns are over."""
    session: int
    command: str


@dataclass
class Kill:
    """The daemon is killed some time after the model has made a call."""
    session: int
    call: Call
    delay: float


@dataclass
class End:
    session: int


@dataclass(repr=False)
class Revert:
    """`undo` or `redo`, or `restore` of the checkpoint whose place among all is `choice`."""
    verb: str
    session: int = 0
    choice: int = 0
    paths: tuple[str, ...] = ()  # Those that are left out, or for `restore` the only ones.
    dry_run: bool = False
    writing: str | None = None  # The user has this open for writing.
    kill_at: tuple[str, str] | None = None  # The first such event in that directory.
    repeat: bool = False  # After that kill.

    def __repr__(self) -> str:
        usual = vars(Revert(""))
        given = (f"{key}={value!r}" for key, value in vars(self).items() if value != usual[key])
        return f"Revert({', '.join(given)})"


Step = User | Pause | Reply | Meddle | Rename | Kill | End | Revert


def shell(command: str) -> Call:
    return "shell", {"command": command}


def edit(path: str, old: str, new: str) -> Call:
    return "edit", {"filePath": path, "oldString": old, "newString": new}


class Planner:
    """Each history uses only some of the kinds, which makes their rare meetings common."""

    def __init__(self, seed: int, kinds: tuple[str, ...]) -> None:
        self.dice = random.Random(seed)
        self.kinds = {kind for kind in kinds
                      if self.dice.random() < (0.3 if kind in DOUBTFUL_KINDS else 0.7)}
        if "large" in self.kinds:
            self.kinds.discard("git")  # Git would spend seconds on compressing them.
        self.paths = PATHS + (IGNORABLE_PATHS if "ignored" in self.kinds else ())
        self.numbers = itertools.count(10)

    def sometimes(self, kind: str, chance: float) -> bool:
        return kind in self.kinds and self.dice.random() < chance

    def path(self) -> str:
        return self.dice.choice(self.paths)

    def word(self) -> str:
        """Half of them have been used before, at this path or another."""
        return f"w{self.dice.choice([self.dice.randrange(3), next(self.numbers)])}"

    def session(self) -> int:
        return int(self.sometimes("sessions", 0.5))

    def ignoring(self, *always: str) -> str:
        rules = [*always, *self.dice.sample(IGNORE_RULES, self.dice.randrange(3))]
        return "printf '" + "".join(rule + r"\n" for rule in rules) + "' > .gitignore"

    def change(self) -> str:
        """One program, so that no path goes through a state that the test does not see."""
        a, b, word = self.path(), self.path(), self.word()
        forms = [rf"printf 'top\n{word}\n' > {a}"] * 3 + [
            f"echo {word} >> {a}", f"rm -f {a}", f"mv -fT {a} {b}", f"cp -T {a} {b}"]
        if "shapes" in self.kinds:
            mode = self.dice.choice(["u-w", "u+w", "go-rx", "a+x"])
            forms += [f"chmod {mode} {a}", f"ln -sT {b} {a}", f"ln -T {a} {b}", f"mkdir -p {a}",
                      f"rm -rf {a}", f": > {a}"]
        if "ignored" in self.kinds:
            forms += [self.ignoring(), f"mv -fT {self.dice.choice(IGNORABLE_PATHS)} {a}"]
        if "large" in self.kinds:
            forms += [f"truncate -s 65M {a}", f"truncate -s 4 {a}"]
        return self.dice.choice(forms)

    def command(self) -> str:
        a, b = self.path(), self.path()
        forms = [self.change(), self.change(), "; ".join(self.change() for _ in range(4)),
                 f"mv -T {a} swap && mv -T {b} {a}; mv -T swap {b}"]
        if "shapes" in self.kinds:
            forms += [f"rm -rf {a}; mkdir -p {a}; echo {self.word()} > {a}/a",
                      f"rm -rf {a}; echo {self.word()} > {a}", f"rm -rf {a}; ln -sT {b} {a}"]
        return self.dice.choice(forms)

    def call(self) -> Call:
        if not self.sometimes("tools", 0.5):
            return shell(self.command())
        a, b, word = self.path(), self.path(), self.word()
        # A tool that puts back the very bytes that it found leaves no trace for the test to see.
        added = f"+top\n+{word}" + f" {word}" * (a == b)
        patch = self.dice.choice([f"*** Delete File: {a}\n*** Add File: {b}\n{added}",
                                  f"*** Update File: {a}\n*** Move to: {b}\n@@\n top\n+{word}"])
        return self.dice.choice([
            ("write", {"filePath": a, "content": f"top\n{word}\n"}),
            edit(a, "top\n", f"top\n{word}\n"),
            ("apply_patch", {"patchText": f"*** Begin Patch\n{patch}\n*** End Patch"}),
        ])

    def round_trip(self) -> list[Call]:
        """Calls that leave the tree as it was, if they all succeed."""
        a, word = self.path(), self.word()
        trips = [(shell(f"echo {word} >> {a}"), shell(f"truncate -s -{len(word) + 1} {a}")),
                 (shell(f"mv -T {a} swap"), shell(f"mv -T swap {a}"))]
        if "tools" in self.kinds:
            trips.append((edit(a, "top\n", f"top\n{word}\n"), edit(a, f"top\n{word}\n", "top\n")))
        if "git" in self.kinds:
            trips.append((shell("git stash"), shell("git stash pop")))
        there, back = self.dice.choice(trips)
        between: list[list[Call]] = [[], [shell("true")], [self.call()]]
        return [there, *self.dice.choice(between), back]

    def pause(self) -> Iterator[Step]:
        if self.sometimes("pauses", 0.7):
            yield Pause(self.dice.choice([0.01, 0.05, 0.4, 0.4]))

    def turn(self) -> Iterator[Step]:
        session = self.session()
        calls = [call for _ in range(self.dice.randint(1, 4)) for call in
                 (self.round_trip() if self.dice.random() < 0.3 else [self.call()])]
        if shell("git stash") in calls:
            # Whether a change to Git's own data alone makes a step is left open.
            calls.append(shell(f"echo {next(self.numbers)} > notes"))
        while calls:
            count = self.dice.choice([1, 1, 1, 3]) if self.kinds.isdisjoint(DOUBTFUL_KINDS) else 1
            yield Reply(session, calls[:count])
            del calls[:count]
            yield from self.pause()
            if self.sometimes("meddling", 0.25):
                yield User(self.change())
                yield from self.pause()
            if self.sometimes("meddling", 0.1):
                yield Meddle(session, self.command(), self.change())
            if self.sometimes("sessions", 0.2):
                other = 1 - session
                steps: list[Step] = [Reply(other, [self.call()]), End(other), Revert("undo", other)]
                yield self.dice.choice(steps)
        if self.sometimes("renames", 0.4):
            yield Rename(session, self.command())
        elif self.sometimes("kills", 0.3):
            yield Kill(session, self.call(), self.dice.choice([0, 0.001, 0.003, 0.01, 0.1]))
        else:
            yield End(session)

    def revert(self, verb: str, session: int) -> Revert:
        step = Revert(verb, session, dry_run=self.sometimes("checkpoints", 0.4))
        if verb == "restore":
            step.choice = self.dice.randrange(100)
        if self.sometimes("checkpoints", 0.3):
            step.paths = tuple(sorted({self.path() for _ in range(3)}))
        if self.sometimes("meddling", 0.15):
            step.writing = self.path()
        if self.sometimes("kills", 0.5):
            step.kill_at = self.dice.choice([*EVENTS]), self.dice.choice(["", "", "d", "d/e"])
            step.repeat = self.dice.random() < 0.5
        return step

    def reverts(self) -> Iterator[Step]:
        session = self.session()
        verbs = ["undo", "undo", "undo redo", "undo undo", "undo undo redo redo", "undo redo undo",
                 "redo"] + ["restore", "undo restore"] * ("checkpoints" in self.kinds)
        for verb in self.dice.choice(verbs).split():
            if self.dice.random() < 0.15:
                yield User(self.change())
            yield self.revert(verb, session)

    def between_turns(self) -> Iterator[Step]:
        yield User(self.change())

    def setting(self) -> Iterator[Step]:
        yield User("mkdir -p d/e" + " data build" * ("ignored" in self.kinds))
        if "ignored" in self.kinds:
            yield User(self.ignoring(*IGNORE_RULES[:4]))
        files = [path for path in dict.fromkeys(self.paths) if self.dice.random() < 0.8]
        yield User("; ".join(rf"printf 'top\n{self.word()}\n' > {path}" for path in files))
        if "git" in self.kinds:
            yield User("git init -q --template=; git add .; git commit -qm Start")
            yield User(f"echo {self.word()} >> a")

    def plan(self) -> list[Step]:
        parts: list[Callable[[], Iterator[Step]]] = [self.setting, self.turn]
        parts += self.dice.choices([self.turn, self.reverts, self.between_turns], [3, 3, 1], k=4)
        return [step for part in (*parts, self.reverts) for step in part()]
