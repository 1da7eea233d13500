"""The time of one short statement, as a client sees it."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg.pq import ExecStatus

from bench import database

# PostgreSQL settles on a plan after five runs.
WARM_UP_CALLS = 6
TURNS = 5
TURN_SECONDS = 0.02
NEW_CONNECTIONS = 3


@dataclass(frozen=True)
class Statement:
    sql: str
    arguments: Sequence[object] = ()

    def prepare(self, conn: database.Connection) -> "Prepared":
        return Prepared(conn, self)


class Prepared:
    """Calls libpq itself: psycopg's own work would take longer than the query, and so flatter every ratio."""

    def __init__(self, conn: database.Connection, statement: Statement) -> None:
        self._conn, self._name = conn.pgconn, str(time.perf_counter_ns()).encode()
        self._arguments = [str(argument).encode() for argument in statement.arguments]
        if (result := self._conn.prepare(self._name, statement.sql.encode())).status != ExecStatus.COMMAND_OK:
            raise RuntimeError(result.get_error_message())

    def call(self) -> float:
        start = time.perf_counter()
        result = self._conn.exec_prepared(self._name, self._arguments)
        seconds = time.perf_counter() - start
        if result.status != ExecStatus.TUPLES_OK:
            raise RuntimeError(result.get_error_message())
        return seconds

    def calls_for(self, seconds: float) -> list[float]:
        deadline, calls = time.perf_counter() + seconds, [self.call()]
        while time.perf_counter() < deadline:
            calls.append(self.call())
        return calls

    def rows(self) -> list[list[bytes | None]]:
        result = self._conn.exec_prepared(self._name, self._arguments)
        return [[result.get_value(row, column) for column in range(result.nfields)] for row in range(result.ntuples)]


def medians(statements: Sequence[Prepared]) -> list[float]:
    """The statements take turns, so that a slow spell of the machine hits them alike. Slow ones get fewer."""
    calls: list[list[float]] = [[] for _ in statements]
    for statement in statements:
        if statement.call() < TURN_SECONDS:
            for _ in range(WARM_UP_CALLS):
                statement.call()
    for _ in range(TURNS):
        for statement, done in zip(statements, calls, strict=True):
            if sum(done) < 4 * TURNS * TURN_SECONDS:
                done += statement.calls_for(TURN_SECONDS)
    return [statistics.median(done) for done in calls]


def first_call(statement: Statement) -> float:
    """Preparing and running it once in a new connection, which loads the library and fills the catalog caches."""

    def attempt() -> float:
        with database.connect() as conn:
            start = time.perf_counter()
            statement.prepare(conn).call()
            return time.perf_counter() - start

    return statistics.median(attempt() for _ in range(NEW_CONNECTIONS))
