"""The one space that a benchmark measures, named cosines."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bench import database
from bench.measure import PeakMemory, Run, timed


@dataclass(frozen=True)
class Space:
    """Its source has the columns item and tag. `pairs` gives others the same data, and `more` has further arguments."""

    min_count: int = 5
    top_k: int | None = 20
    min_similarity: float = 0
    method: str = "exact"
    pairs: str = "SELECT item, tag FROM annotations"
    source: str = "annotations"
    more: str = "build => true"
    weighting: str = "count"

    def create(self, conn: database.Connection, maintenance: str) -> float:
        """Replaces any earlier space. Returns the seconds that create_space took."""
        database.drop_spaces(conn)
        return timed(
            conn,
            f"""SELECT tagsim.create_space('cosines', '{self.source}', 'item', 'tag', top_k => {self.top_k or "NULL"},
                    min_similarity => {self.min_similarity}, min_count => {self.min_count},
                    maintenance => '{maintenance}', method => '{self.method}', weighting => '{self.weighting}',
                    {self.more})""",
        )

    def measure_build(self, maintenance: str = "worker", settings: Sequence[str] = ()) -> Run:
        """In a new connection, so that no cache or memory of an earlier run helps."""
        details: list[str] = []
        with database.connect() as conn:
            conn.add_notice_handler(lambda notice: details.append(notice.message_detail or ""))
            for setting in settings:
                conn.execute(f"SET {setting}")
            with PeakMemory(conn.info.backend_pid) as memory:
                seconds = self.create(conn, maintenance)
        phases = re.findall(r"(reading|counting|scoring|writing) ([\d.]+) s", " ".join(details))
        return Run(seconds, {phase: float(taken) for phase, taken in phases}, memory.megabytes)


def refresh(conn: database.Connection, strategy: str = "auto") -> float:
    return timed(conn, f"SELECT * FROM tagsim.refresh('cosines', '{strategy}')")


def rebuild(conn: database.Connection) -> float:
    return timed(conn, "SELECT tagsim.rebuild('cosines')")


def applied_items(conn: database.Connection) -> int:
    """The column is null for the moment in which autovacuum shortens the queue."""
    while (items := database.value(conn, "SELECT items FROM tagsim.spaces WHERE space = 'cosines'::regclass")) is None:
        time.sleep(0.005)
    return int(items)


def vocabulary_size(conn: database.Connection) -> int:
    return int(database.value(conn, "SELECT tags FROM tagsim.spaces"))
