"""Draws speed-ups as bars on a logarithmic scale."""

import math
from html import escape

ROW, LABELS, DOUBLING = 18, 150, 80


def draw(speed_ups: dict[str, float]) -> str:
    powers = range(min(-1, math.floor(math.log2(min(speed_ups.values())))), int(math.log2(max(speed_ups.values()))) + 2)
    width, height = LABELS + DOUBLING * len(powers), ROW * (len(speed_ups) + 2)

    def place(ratio: float) -> float:
        return round(LABELS + DOUBLING * (math.log2(ratio) - powers[0]), 1)

    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for power in powers:
        x = place(2**power)
        shapes.append(f'<path d="M{x} {ROW}V{height}" stroke="{"#ddd" if power else "#444"}"/>')
        shapes.append(f'<text x="{x}" y="13" text-anchor="middle">{2**power:g}&#215;</text>')
    for row, (name, ratio) in enumerate(sorted(speed_ups.items(), key=lambda item: -item[1]), start=2):
        y, (left, right) = ROW * row, sorted((place(1), place(ratio)))
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        shapes.append(f'<text x="{LABELS - 10}" y="{y}" text-anchor="end">{escape(name)}</text>')
        shapes.append(f'<rect x="{left}" y="{y - 11}" width="{right - left:.1f}" height="13" fill="{colour}"/>')
        shapes.append(f'<text x="{right + 4:.1f}" y="{y}">{ratio:.2f}</text>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-size="12"'
    return "\n".join([f'{head} font-family="sans-serif">', *shapes, "</svg>\n"])
