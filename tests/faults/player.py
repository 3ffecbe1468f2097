"""Takes the steps of one plan, against a daemon of its own."""

import contextlib
import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any

import undo_promises
from checkpoint_store import Store
from history import History, Turn, actor
from plain_copy import Entry
from plans import End, Kill, Meddle, Pause, Rename, Reply, Revert, Step, User
from reversion import Reversion
from rig import modelled_account


def take(history: History, step: Step) -> None:
    match step:
        case User(script):
            history.hand_to(None)
            history.run_as_user(script)
            history.look()
        case Pause(seconds):
            time.sleep(seconds)
        case Reply(session, made):
            history.await_calls(history.begin(session, made), actor(made))
        case Meddle(session, command, script):
            with history.running(session, command) as turn:
                history.run_as_user(script)
            history.await_calls(turn)
        case Rename(session, command):
            history.rename(session, command)
        case Kill(session, call, delay):
            history.kill(session, call, delay)
        case End(session):
            history.end(session)
        case Revert(verb, session):
            history.end(*((0, 1) if verb == "restore" else (session,)))
            if verb != "restore" or history.checkpoints:
                Reversion(history, step).play()


def epilogue(history: History) -> Iterator[Step]:
    """Whatever any step overwrote or deleted must come back, into an emptied workspace too."""
    yield from (End(0), End(1))
    recovered: set[tuple[str, Entry]] = set()
    for choice in range(0 if history.plain else len(history.checkpoints)):
        yield User("chmod -R u+w .; rm -rf ./* .gitignore*")
        yield Revert("restore", choice=choice)
        recovered |= history.tree.entries.items()
    for turn in history.cut_turns:
        undo_promises.a_cut_turn_loses_nothing(turn, recovered)


def play(plan: list[Step], plain: bool) -> Counter[str]:
    prompts: list[Turn] = []

    def answer(handler: Any) -> bytes:
        said = [message for message in handler.body["messages"] if message["role"] == "user"]
        turn = prompts[int(re.findall(r"#(\d+)", str(said))[-1])]
        turn.requests.put(None)
        return turn.replies.get()

    with modelled_account(answer) as account:
        # Nobody is there to answer the ask before a large file is removed.
        account.configure(permission={"mode": "allow_all"})
        account.git("--version")  # Gives the account an identity.
        store = Store(account)
        with contextlib.closing(History(account, prompts, plain)) as history:
            for part in plan, epilogue(history):
                for number, step in enumerate(part, 1):
                    try:
                        take(history, step)
                        undo_promises.no_draft_is_left(history.tree)
                        if not plain:
                            store.check()
                    except Exception as error:
                        where = f"step {number}" if part is plan else "the end"
                        error.add_note(f"at {where}: {step}\n{account.log()}".strip())
                        raise
            assert plain or any(store.checked) or not history.checkpoints, "no store was found"
            return history.totals
