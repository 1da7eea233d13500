"""A whole create_space call against the peer's total, as a row of a table."""

from dataclasses import replace

from bench import database, peer
from bench.check import check
from bench.markdown import Table
from bench.measure import median_run
from bench.options import Options
from bench.space import Space, vocabulary_size


class Race:
    def __init__(self, title: str, options: Options, runs: int) -> None:
        self.options, self.runs = options, runs
        self.table = Table(
            title,
            "Phases are reading, counting, scoring and writing. Memory is the peak of the process's private memory.",
            [
                *("Data", "Tags", "tagsim (s)", "Peer (s)", "Lead", "tagsim (MB)", "Peer (MB)"),
                *("Phases of the call (s)", "Phases of the peer (s)", "Library of peer"),
            ],
        )

    def run(self, conn: database.Connection, label: object, space: Space) -> None:
        database.settle(conn)
        ours = median_run(self.runs, space.measure_build)
        if self.options.check:
            check(conn, space)
        # The peer needs a limit, so it is told the lowest that loses nothing.
        top_k = space.top_k or database.value(conn, "SELECT coalesce(max(rank), 1) FROM cosines")
        library, theirs = peer.fastest(
            replace(space, top_k=top_k), self.options.libraries, self.options.threads, self.runs
        )
        self.table.row(
            label,
            f"{vocabulary_size(conn):,}",
            f"{ours.seconds:.3f}",
            f"{theirs.seconds:.3f}",
            f"{theirs.seconds / ours.seconds:.1f}x",
            f"{ours.megabytes:.0f}",
            f"{theirs.megabytes:.0f}",
            ours.describe_phases(),
            theirs.describe_phases(),
            library,
        )
