"""Puts what the benchmarks printed into the manual: publish.py DOCS_FOLDER < OUTPUT.

Each table replaces the text between the same markers in whichever page has them. That of the
workloads is also drawn, as speed.svg.
"""

import math
import re
import sys
from pathlib import Path

TABLE = re.compile(r"<!-- (?P<name>[\w ]+) -->\n(?P<body>.*?)<!-- /(?P=name) -->", re.DOTALL)

# Middle tones, which show on light and dark pages alike. Shapes tell the peers apart where colours do not.
INK = "#768390"
MARKS = {
    "Eigen": ("#d9822b", "M-4.5 -4.5h9v9h-9z"),
    "xtensor": ("#8b949e", "M0 6L6 -5h-12z"),
    "XLA": ("#2ea36b", "M0 -6L6 5h-12z"),
    "torch.compile": ("#c061cb", "M0 -6L6 0L0 6L-6 0z"),
    "weft": ("#2f81f7", "M-6.5 0a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0 -13 0"),
}
WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 125, 700, 66, 24


def read_rows(table):
    heading, _rule, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(heading, row, strict=True)) for row in rows]


def text(x, y, words, anchor="start", style=""):
    return f'<text x="{x:.0f}" y="{y + 4.5}" text-anchor="{anchor}"{style}>{words}</text>'


def line(x1, y1, x2, y2, opacity):
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{INK}" stroke-opacity="{opacity}"/>'


def mark(contender, x, y):
    colour, outline = MARKS[contender]
    return f'<path transform="translate({x:.1f} {y})" d="{outline}" fill="{colour}"/>'


def chart(rows):
    """A row of marks for each workload, on a logarithmic axis of time."""
    contenders = [name for name in MARKS if name in rows[0]]
    powers = [math.log2(float(row[name])) for row in rows for name in contenders if row[name]]
    low, high = min(-1, math.floor(min(powers))), math.ceil(max(powers))
    bottom = TOP + PITCH * len(rows)

    def x_of(ratio):
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    title = "Time on one core, as a multiple of a hand-written SIMD loop’s. Further left is faster."
    parts = [f"<title>{title}</title>", text(LEFT, 12, title), text(WIDTH - 8, TOP - 24, "weft", "end")]
    x = LEFT + 6
    for name in sorted(contenders, key=lambda name: name != "weft"):
        parts += [mark(name, x, 36), text(x + 12, 36, name)]
        x += 44 + 7 * len(name)
    for ratio in (2.0**power for power in range(low, high + 1)):
        parts.append(line(x_of(ratio), TOP - 12, x_of(ratio), bottom - 4, 1 if ratio == 1 else 0.2))
        parts.append(text(x_of(ratio), bottom + 8, f"{ratio:g}×", "middle"))
    for number, row in enumerate(rows):
        is_mean = row is rows[-1]
        y = TOP + PITCH * number + 6 * is_mean
        style = ' font-weight="bold"' * is_mean
        parts += [line(LEFT, y, RIGHT, y, 0.2), text(LEFT - 10, y, row["Workload"], "end", style)]
        parts += [mark(name, x_of(float(row[name])), y) for name in contenders if row[name]]
        parts.append(text(WIDTH - 8, y, row["weft"], "end", style))
    size = f'width="{WIDTH}" height="{bottom + 22}" viewBox="0 0 {WIDTH} {bottom + 22}"'
    font = f'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *parts, "</svg>\n"])


def main():
    docs = Path(sys.argv[1])
    tables = {match["name"]: match for match in TABLE.finditer(sys.stdin.read())}
    for page in docs.glob("*.md"):
        page.write_text(TABLE.sub(lambda old: tables.get(old["name"], old)[0], page.read_text()))
    if "workloads" in tables:
        (docs / "speed.svg").write_text(chart(read_rows(tables["workloads"]["body"])))


if __name__ == "__main__":
    main()
