"""Time and memory."""

import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.database import Connection

REPEAT_BUDGET_SECONDS = 30
MEMORY_SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Run:
    seconds: float
    phases: dict[str, float]
    megabytes: float

    def describe_phases(self) -> str:
        return ", ".join(f"{seconds:.2f}" for seconds in self.phases.values())


def timed(conn: Connection, statement: str) -> float:
    start = time.perf_counter()
    conn.execute(statement)
    return time.perf_counter() - start


def median_runs(runs: int, attempts: Sequence[Callable[[], Run]]) -> list[Run]:
    """They take turns, since a virtual core's speed drifts with its neighbours' load. Slow ones are repeated less."""
    results: list[list[Run]] = [[] for _ in attempts]
    for _ in range(runs):
        for attempt, done in zip(attempts, results, strict=True):
            if sum(run.seconds for run in done) < REPEAT_BUDGET_SECONDS:
                done.append(attempt())
    return [sorted(done, key=lambda run: run.seconds)[(len(done) - 1) // 2] for done in results]


def processor_seconds(pid: int) -> float:
    """Of all the threads that a process has had."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class PeakMemory:
    """Samples a process's private memory. The kernel's own peak would include shared buffers and libraries."""

    def __init__(self, pid: int) -> None:
        self.megabytes = 0.0
        self._status = Path(f"/proc/{pid}/status")
        self._finished = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> "PeakMemory":
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._sampler.join()

    def _sample(self) -> None:
        while not self._finished.wait(MEMORY_SAMPLE_SECONDS):
            try:
                status = self._status.read_text()
            except OSError:  # The process has ended.
                return
            if resident := re.search(r"RssAnon:\s*(\d+) kB", status):
                self.megabytes = max(self.megabytes, int(resident[1]) / 1024)
