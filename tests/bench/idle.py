#!/usr/bin/env python3
"""Count how often Zuno's processes wake up when there is nothing to do."""

from __future__ import annotations

import time
from collections import Counter

from interfaces import INTERFACES
from isolation import isolate
from jobs import PROVE, shell
from options import options
from rig import new_rig, processes, status_field
from tables import markdown

SETTLE_SECONDS = 1
COMPANIES = {"none": ["run"], "`mcp serve`, `acp` and a terminal": ["mcp", "acp", "terminal"]}


def switches() -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, process in processes():
        for thread in process.glob("task/*"):
            counts[name] += status_field(thread, "voluntary_ctxt_switches")
    return counts


def main() -> None:
    args = options(__doc__, seconds=(15, "how long to watch")).parse_args()
    isolate()
    rows = [["Clients", f"Wake-ups in {args.seconds} s"]]
    for label, interfaces in COMPANIES.items():
        with new_rig(args.scratch, args.zuno) as rig:
            rig.start({})
            for name in interfaces:
                INTERFACES[name](rig, rig.new_session()).do([shell(PROVE)])
            time.sleep(SETTLE_SECONDS)
            before = switches()
            time.sleep(args.seconds)
            woken = switches() - before
            rows.append([label, ", ".join(f"`{name}` {n}" for name, n in woken.items()) or "0"])
            rig.stop()
    print(markdown(rows))


if __name__ == "__main__":
    main()
