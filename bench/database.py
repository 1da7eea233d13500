"""Connections to the throwaway server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]


def connect() -> Connection:
    return psycopg.connect(autocommit=True)


@contextmanager
def scratch() -> Iterator[Connection]:
    """A connection to an emptied database."""
    with connect() as conn:
        drop_spaces(conn)
        conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield conn


def drop_spaces(conn: Connection) -> None:
    for (space,) in conn.execute("SELECT space::text FROM tagsim.spaces").fetchall():
        conn.execute("SELECT tagsim.drop_space(%s::regclass)", [space])


def value(conn: Connection, query: str, parameters: Sequence[object] | None = None) -> Any:
    [(only,)] = conn.execute(query, parameters)
    return only


def wal_position(conn: Connection) -> int:
    return int(value(conn, "SELECT pg_current_wal_insert_lsn() - '0/0'"))


def settle(conn: Connection) -> None:
    """Keeps the work left over from loading out of the measurement that follows."""
    conn.execute("VACUUM (FREEZE, ANALYZE)")
    conn.execute("CHECKPOINT")
