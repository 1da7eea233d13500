"""The background worker under a steady stream of photos."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench import database
from bench.check import check, verify
from bench.datasets import Dataset
from bench.markdown import Table
from bench.measure import PeakMemory, processor_seconds
from bench.options import Options
from bench.photo_site import Site
from bench.space import Space, applied_items, refresh

COMMITS_PER_SECOND = 200
PHOTOS_PER_COMMIT = (1, 4, 16, 64)
POLL_SECONDS = 0.05
STALL_SECONDS = 300


@dataclass(frozen=True)
class Stream:
    photos_per_second: float
    lags: NDArray[np.float64]
    cores: float
    megabytes: float


def run(options: Options) -> None:
    for data in options.data:
        with database.scratch() as conn:
            raise_the_rate(conn, data, options)


def raise_the_rate(conn: database.Connection, data: Dataset, options: Options) -> None:
    commits = COMMITS_PER_SECOND * options.worker_seconds
    site = Site(conn, data, hold_back=6 * commits)
    conn.execute("SET synchronous_commit = off")  # So that the disk does not limit the one writer.
    space = Space(data.min_count, weighting=options.weighting)
    space.create(conn, "worker")
    interval = database.value(conn, "SELECT date_part('epoch', current_setting('tagsim.refresh_interval')::interval)")
    table = Table(
        f"The worker on {data}",
        f"{COMMITS_PER_SECOND} commits a second, with a refresh interval of {interval:g} s. Lag runs from a commit "
        "until it shows. Growth is the median lag of a run's last third less that of its middle third. "
        "The first run starts without a worker.",
        [
            *("Photos a second", "Reached", "Lag, 50% (s)", "Lag, 99% (s)", "Lag, most (s)", "Growth (s)"),
            *("Within 3 intervals", "Cores", "Memory (MB)"),
        ],
    )
    sustained = 0
    for photos_per_commit in PHOTOS_PER_COMMIT[: 2 if options.quick else None]:
        rate = COMMITS_PER_SECOND * photos_per_commit
        result = stream(site, commits, photos_per_commit)
        _, middle, last = (float(np.median(third)) for third in np.array_split(result.lags, 3))
        table.row(
            f"{rate:,} for {commits / COMMITS_PER_SECOND:g} s",
            f"{result.photos_per_second:,.0f}",
            *(f"{lag:.2f}" for lag in np.percentile(result.lags, [50, 99, 100])),
            f"{last - middle:+.2f}",
            f"{np.mean(result.lags <= 3 * interval):.1%}",
            f"{result.cores:.2f}",
            f"{result.megabytes:,.0f}",
        )
        if last - middle > max(interval, middle / 4) or result.photos_per_second < 0.95 * rate:
            break
        sustained = rate
        commits = COMMITS_PER_SECOND * options.step_seconds
    print(f"\nHighest rate tried that the writer reached and at which lag did not grow: {sustained:,} photos a second.")
    if options.check:
        verify(conn)
        refresh(conn)
        check(conn, space)


def stream(site: Site, commits: int, photos_per_commit: int) -> Stream:
    """Every photo is a new item, so the space's count of items tells which commits show."""
    site.conn.execute("CHECKPOINT")
    targets = applied_items(site.conn) + photos_per_commit * np.arange(1, commits + 1)
    committed: list[float] = []
    with ThreadPoolExecutor(2) as pool, database.connect() as reader:
        watching = pool.submit(first_sightings, reader, int(targets[-1]))
        usage = pool.submit(worker_usage, watching)
        start = time.perf_counter()
        for commit in range(commits):
            time.sleep(max(0, start + commit / COMMITS_PER_SECOND - time.perf_counter()))
            site.upload(photos_per_commit)
            committed.append(time.perf_counter())
        sightings = watching.result()
    shown = np.array(list(sightings.values()))[np.searchsorted(list(sightings), targets)]
    return Stream(commits * photos_per_commit / (committed[-1] - start), shown - committed, *usage.result())


def worker_usage(until: Future[dict[int, float]]) -> tuple[float, float]:
    """The cores that the worker keeps busy, and the peak of its private memory."""
    with database.connect() as conn:
        while (pid := database.value(conn, "SELECT worker_pid FROM tagsim.spaces")) is None:
            time.sleep(POLL_SECONDS)
    start, used = time.perf_counter(), processor_seconds(pid)
    with PeakMemory(pid) as memory:
        until.result()
    return (processor_seconds(pid) - used) / (time.perf_counter() - start), memory.megabytes


def first_sightings(conn: database.Connection, target: int) -> dict[int, float]:
    """When each count of items was first seen, up to `target`."""
    sightings: dict[int, float] = {}
    while True:
        items = applied_items(conn)
        since = sightings.setdefault(items, time.perf_counter())
        if items >= target:
            return sightings
        if time.perf_counter() - since > STALL_SECONDS:
            status = database.value(conn, "SELECT concat_ws(', ', state, last_error) FROM tagsim.spaces")
            sys.exit(f"The worker stopped at {items:,} of {target:,} items: {status}")
        time.sleep(POLL_SECONDS)
