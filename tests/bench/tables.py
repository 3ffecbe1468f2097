"""Figures as Markdown tables: plain ones, and with ratios to the best peer and the floor."""

from __future__ import annotations

from collections.abc import Sequence

from contenders import PEERS
from scripted_model import Json


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """A table with no padding, whose first row is its head."""
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return "".join([lines[0], "|---" * len(rows[0]) + "|\n", *lines[1:]])


def cell(name: str, key: str, results: dict[str, Json]) -> str:
    value = results[name].get(key)
    if value is None:
        return "FAILED" if "error" in results[name] else "-"
    peers = [results[peer][key] for peer in PEERS if results.get(peer, {}).get(key)]
    best = max if key.endswith("_per_s") else min
    bases = (best(peers, default=None), results.get("floor", {}).get(key))
    ratios = " / ".join(f"{number(value / base)}x" if base else "-" for base in bases)
    return f"{number(value)} ({ratios})"


def table(title: str, labels: dict[str, str], results: dict[str, Json]) -> str:
    rows = [["value (to best peer / to floor)", *results]]
    rows += [[label, *(cell(n, key, results) for n in results)] for key, label in labels.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"### {title}", ""]
    lines += ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    for name, figures in results.items():
        if "error" in figures:
            lines.append(f"\n{name} FAILED: {figures['error']}")
        if hidden := figures.get("pss_unreadable_processes"):
            lines.append(f"\n{name}: PSS omits {hidden} unreadable process(es); rerun as root")
    return "\n".join(lines) + "\n"
