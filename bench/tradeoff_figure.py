"""Our version of the hash paper's Figure 1."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bench.database import Connection

SERIES = {
    "grid": ("order by topic", {"color": "#1f5fa8", "s": 2, "linewidths": 0}),
    "grid_by_value": ("order by value", {"color": "#e8b465", "s": 1, "linewidths": 0}),
    "default_setting": ("the default", {"color": "#d62728", "s": 70, "marker": "*"}),
}


def draw(conn: Connection, thresholds: list[float], title: str, path: Path) -> None:
    """A panel for each threshold, and a dot for each row of the tables that SERIES names."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels = figure.subplots(2, len(thresholds) // 2, sharex=True, sharey=True)
    for panel, threshold in zip(panels.flat, thresholds, strict=True):
        for table, (label, style) in SERIES.items():
            rows = conn.execute(f"SELECT computed_share, skipped_share FROM {table} WHERE threshold = %s", [threshold])
            panel.scatter(*zip(*rows, strict=True), label=label, **style)
        panel.set(title=f"cosines above {threshold}", xlim=(0, 1), ylim=(0, 1))
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    for handle in panels.flat[-1].legend().legend_handles:
        handle.set_sizes([40])
    figure.suptitle(title)
    figure.supxlabel("pairs computed")
    figure.supylabel("high cosines skipped")
    figure.savefig(path, dpi=90)
