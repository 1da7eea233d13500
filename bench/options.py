"""The command line."""

import argparse
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench import datasets, peer


@dataclass(frozen=True)
class Options:
    suites: list[str]
    data: list[datasets.Dataset]
    libraries: list[str]
    threads: int
    runs: int
    check: bool
    quick: bool
    worker_seconds: int
    step_seconds: int
    capture_seconds: int
    figure: Path | None
    weighting: str
    word_pairs: Path | None
    relevance: Path | None
    users: Path | None


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def parse(suites: Collection[str]) -> Options:
    parser = argparse.ArgumentParser(prog="bench", description="Give these to make as BENCH_ARGS='...'.")
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(suites)} (default: all)")
    add(
        "--data",
        nargs="+",
        type=datasets.parse,
        metavar="SET[:MIN_COUNT]",
        help=f"{', '.join(datasets.GENERATED)} or a TSV or CSV file, for all suites but shapes, scale, shards and "
        "capture; make passes DATA here (default: large)",
    )
    add("--library", choices=peer.LIBRARIES, help="the peer's library (default: try both, report the faster)")
    add("--threads", type=positive, default=2, help="for tagsim and the peer alike (default: 2)")
    add("--runs", type=positive, help="report the median of this many runs, fewer of slow ones (default: 3)")
    add("--check", action="store_true", help="compare a sample of each space's lists with SciPy's answer")
    add("--quick", action="store_true", help="default to small data and short single runs, to see that all works")
    add("--worker-seconds", type=positive, help="time at 200 photos a second (default: 300)")
    add("--step-seconds", type=positive, help="time at each higher rate (default: 30)")
    add("--capture-seconds", type=positive, help="time of each pgbench run (default: 10)")
    add("--figure", type=Path, help="the picture file in which the hash suite draws its grid")
    add("--weighting", choices=("count", "ppmi"), default="count", help="for the suites build and worker")
    add("--word-pairs", type=Path, help="for quality: a gzipped TSV file of two words and their score")
    add("--relevance", type=Path, help="for quality: the same of a concept, an item of the data, and 1 if it fits or 0")
    add("--users", type=Path, help="for quality: the same of an item and the number of its user")
    given = parser.parse_args()
    if unknown := set(given.suites) - set(suites):
        parser.error(f"there is no suite {min(unknown)!r}; choose from {', '.join(suites)}")
    return Options(
        suites=given.suites or list(suites),
        data=given.data or [datasets.parse("small" if given.quick else "large")],
        libraries=[given.library] if given.library else list(peer.LIBRARIES),
        threads=given.threads,
        runs=given.runs or (1 if given.quick else 3),
        check=given.check,
        quick=given.quick,
        worker_seconds=given.worker_seconds or (6 if given.quick else 300),
        step_seconds=given.step_seconds or (3 if given.quick else 30),
        capture_seconds=given.capture_seconds or (1 if given.quick else 10),
        figure=given.figure,
        weighting=given.weighting,
        word_pairs=given.word_pairs,
        relevance=given.relevance,
        users=given.users,
    )
