"""The race's headline figures as an SVG of bars, each panel on a linear scale of its own."""

from __future__ import annotations

from scripted_model import Json
from tables import number

PANELS = (
    ("session", "median_ms", "Tool-call turnaround, median ms"),
    ("session", "launch_ms", "Launch to first request, ms"),
    ("session", "pss_mib", "Peak memory, MiB"),
    ("oneshot", "median_ms", "One confined command, ms"),
)
NAMES = {"floor": "bare bash", "bwrap": "bare bwrap", "srt": "sandbox-runtime"}
WIDTH, HEIGHT, LABEL, BAR, ROW = 400, 160, 120, 220, 23


def panel(title: str, values: dict[str, float]) -> str:
    parts = [f'<text x="10" y="24" font-weight="bold">{title}</text>']
    for row, (name, value) in enumerate(sorted(values.items(), key=lambda item: item[1])):
        y, length = 38 + row * ROW, max(1.0, BAR * value / max(values.values()))
        colour = "#2456c9" if name == "zuno" else "#aab0bb"
        parts += [
            f'<text x="{LABEL - 6}" y="{y + 13}" text-anchor="end">{NAMES.get(name, name)}</text>',
            f'<rect x="{LABEL}" y="{y}" width="{length:.1f}" height="17" fill="{colour}"/>',
            f'<text x="{LABEL + length + 6:.1f}" y="{y + 13}">{number(value)}</text>',
        ]
    return "\n".join(parts)


def chart(tables: dict[str, dict[str, Json]]) -> str:
    size = f'width="{2 * WIDTH}" height="{2 * HEIGHT}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="#fff"/>',
    ]
    for index, (table, key, title) in enumerate(PANELS):
        values = {name: row[key] for name, row in tables.get(table, {}).items() if row.get(key)}
        place = f"translate({index % 2 * WIDTH} {index // 2 * HEIGHT})"
        parts.append(f'<g transform="{place}">\n{panel(title, values)}\n</g>')
    return "\n".join([*parts, "</svg>\n"])
