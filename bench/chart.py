"""Draws the kernels' speed-ups as SVG, with a panel for each JSON file that is named."""

import json
import math
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

ROW, LABELS, DOUBLING = 16, 125, 50
POWERS = range(-1, 6)
PANEL = LABELS + DOUBLING * len(POWERS)


def place(ratio: float) -> float:
    return round(LABELS + DOUBLING * (math.log2(ratio) - POWERS[0]), 1)


def read(path: str) -> dict[str, float]:
    cases = json.loads(Path(path).read_text())["cases"]
    return {name: case["speedup"] for name, case in cases.items() if case["section"] == "kernel" and case["speedup"]}


def bars(speed_ups: dict[str, float]) -> Iterator[str]:
    for power in POWERS:
        x = place(2**power)
        yield f'<path d="M{x} {ROW}v{ROW * (len(speed_ups) + 1)}" stroke="{"#ddd" if power else "#444"}"/>'
        yield f'<text x="{x}" y="12" text-anchor="middle">{2**power:g}&#215;</text>'
    for row, (name, ratio) in enumerate(sorted(speed_ups.items(), key=lambda item: -item[1]), start=2):
        y, (left, right) = ROW * row, sorted((place(1), place(ratio)))
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        yield f'<text x="{LABELS - 6}" y="{y}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{left}" y="{y - 10}" width="{right - left:.1f}" height="12" fill="{colour}"/>'
        yield f'<text x="{right + 4:.1f}" y="{y}">{ratio:.2f}</text>'


def main() -> None:
    panels = [read(path) for path in sys.argv[1:]]
    width, height = PANEL * len(panels), ROW * (max(map(len, panels)) + 2)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-size="11">')
    print(f'<rect width="{width}" height="{height}" fill="white"/>')
    for index, panel in enumerate(panels):
        print(f'<g transform="translate({index * PANEL})" font-family="sans-serif">', *bars(panel), "</g>", sep="\n")
    print("</svg>")


if __name__ == "__main__":
    main()
