"""Draws the column Lead of a page's tables: python -m bench.chart docs/benchmarks.md docs/leads.png"""

import sys
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

TICKS = (0.5, 1, 2, 3, 5, 10, 20)


def leads(page: str) -> Iterator[tuple[str, float]]:
    column = None
    for line in page.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if not line.startswith("|"):
            column = None
        elif "Lead" in cells:
            column = cells.index("Lead")
        elif column is not None and cells[column].endswith("x"):
            yield cells[0], float(cells[column][:-1])


def main(page: str, picture: str) -> None:
    labels, ratios = zip(*leads(Path(page).read_text()), strict=True)
    figure = Figure(figsize=(8, 0.26 * len(labels) + 1), layout="constrained")
    axes = figure.subplots()
    colours = ["#2b6cb0" if ratio >= 1 else "#c53030" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3, fontsize=8)
    axes.set(xscale="log", xticks=TICKS, xlabel="The peer's total time over that of create_space")
    axes.xaxis.set_major_formatter(FormatStrFormatter("%gx"))
    axes.minorticks_off()
    axes.margins(y=0.01)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
