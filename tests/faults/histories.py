"""Plays many random histories of turns and undos side by side, and shortens one that fails."""

import functools
import time
import traceback
from collections import Counter
from concurrent.futures import Executor, ProcessPoolExecutor

import family
import player
from plans import KINDS, PLAIN_KINDS, Planner, Step

# Most of a history's time goes on pauses, so this many keep two cores busy.
SIDE_BY_SIDE = 16
SHORTENING_SECONDS = 60


def attempt(plan: list[Step], plain: bool) -> Counter[str] | str:
    """The totals of a history, or why it failed."""
    try:
        return player.play(plan, plain)
    except Exception as error:
        if isinstance(error, AssertionError):
            return "\n".join([str(error), *getattr(error, "__notes__", [])])
        return f"{error!r}: " + "".join(traceback.format_exception(error))
    finally:
        family.bury_orphans()


def shorten(pool: Executor, plan: list[Step], failure: str, plain: bool) -> tuple[list[Step], str]:
    """Drops ever smaller runs of steps, as long as the same promise is broken."""
    promise = failure.partition(":")[0]
    deadline = time.monotonic() + SHORTENING_SECONDS
    size = len(plan) // 2
    while size and time.monotonic() < deadline:
        shorter = [plan[:at] + plan[at + size:] for at in reversed(range(0, len(plan), size))]
        results = pool.map(functools.partial(attempt, plain=plain), shorter)
        for candidate, result in zip(shorter, results):
            if isinstance(result, str) and result.partition(":")[0] == promise:
                plan, failure = candidate, result
                break
        else:
            size //= 2
    return plan, failure


def listing(plan: list[Step], failure: str) -> str:
    return "".join(f"{number:3} {step}\n" for number, step in enumerate(plan, 1)) + failure


def trial(count: int, seed: int, plain: bool = False) -> str:
    """Each history has a seed of its own, counted up from `seed`, which fixes its steps."""
    plans = {number: Planner(number, PLAIN_KINDS if plain else KINDS).plan()
             for number in range(seed, seed + count)}
    totals = Counter(histories=count)
    failures: dict[int, str] = {}
    with ProcessPoolExecutor(SIDE_BY_SIDE, initializer=family.adopt_orphans) as pool:
        results = pool.map(functools.partial(attempt, plain=plain), plans.values())
        for number, result in zip(plans, results):
            if isinstance(result, str):
                failures[number] = result
                print(f"seed {number}: {result.splitlines()[0]}", flush=True)
            else:
                totals += result
        for number, failure in list(failures.items())[:1]:
            print(f"\nSeed {number}:\n{listing(plans[number], failure)}", flush=True)
            print(f"\nShortened:\n{listing(*shorten(pool, plans[number], failure, plain))}")
    assert not failures, f"{len(failures)} of {count} histories failed"
    return ", ".join(f"{total} {name}" for name, total in sorted(totals.items()))
