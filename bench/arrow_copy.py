"""COPY between PostgreSQL and Arrow tables."""

import subprocess

import pyarrow as pa
from pyarrow import csv

from bench.database import Connection

INTEGER_TYPES = ("int2", "int4", "int8")


def column_types(conn: Connection, query: str) -> dict[str, str]:
    return {column.name: column.type_display for column in conn.execute(f"{query} LIMIT 0").description or []}


def read(conn: Connection, query: str) -> pa.Table:
    """Through psql, which streams COPY's rows far faster than Python can take them one by one."""
    types = {
        name: pa.int64() if type_name in INTEGER_TYPES else pa.string()
        for name, type_name in column_types(conn, query).items()
    }
    command = ["psql", "--no-psqlrc", "--command", f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as psql:
        table = csv.read_csv(psql.stdout, convert_options=csv.ConvertOptions(column_types=types))
    if psql.returncode:
        raise subprocess.CalledProcessError(psql.returncode, command)
    return table


def write(conn: Connection, table: str, rows: pa.Table) -> None:
    text = pa.BufferOutputStream()
    csv.write_csv(rows, text)
    with conn.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(memoryview(text.getvalue()))
