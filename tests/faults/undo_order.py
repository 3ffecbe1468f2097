"""Which of a session's turns the next undo or redo may take."""

from plain_copy import Checkpoint

TAKES = {"undo": "done", "redo": "undone"}
LEAVES = {"undo": "undone", "redo": "done"}


class Order:
    """A turn with a checkpoint has the standings that it may be in: done, undone, or gone for good.
    After a kill there are several. Undo and redo may always stop at a turn without one, to say what
    it could not capture."""

    def __init__(self) -> None:
        self.turns: list[Checkpoint] = []
        self.standings: dict[Checkpoint, set[str]] = {}

    def add(self, turn: Checkpoint, is_kept: bool) -> None:
        for standings in self.standings.values():
            if "undone" in standings:
                standings.add("gone")
                if is_kept:
                    standings.remove("undone")
        self.turns.append(turn)
        if is_kept:
            self.standings[turn] = {"done"}

    def candidates(self, verb: str) -> list[Checkpoint | None]:
        """None stands for a refusal."""
        found: list[Checkpoint | None] = []
        for turn in reversed(self.turns) if verb == "undo" else self.turns:
            standings = self.standings.get(turn)
            if standings is None or TAKES[verb] in standings:
                found.append(turn)
            if standings == {TAKES[verb]}:
                return found
        return [*found, None]

    def took(self, verb: str, turn: Checkpoint, surely: bool) -> None:
        if turn in self.standings:
            self.standings[turn] = {LEAVES[verb]} | (set() if surely else self.standings[turn])
