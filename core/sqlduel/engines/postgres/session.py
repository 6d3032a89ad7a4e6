"""Running untrusted queries inside an open PostgreSQL transaction."""

from contextlib import closing
from dataclasses import replace
from typing import Any, cast

import psycopg
from psycopg.pq.abc import PGresult

from sqlduel import limits
from sqlduel.engines.interface import gather
from sqlduel.engines.postgres.connection import Connection, first_line
from sqlduel.engines.postgres.workspace import Workspace
from sqlduel.errors import QueryError, QueryTimeoutError, ResultTooLargeError, UnsafeQueryError
from sqlduel.results import NOISE, SINGLE_PRECISION_NOISE, Outcome
from sqlduel.schema import Table, quote
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Row

READY = "SAVEPOINT ready"
"""What a failed query is rolled back to."""

_TOO_LARGE = "sqlduel: row too large "
_FLOAT4, _NUMERIC = 700, 1700


class Session:
    def __init__(self, connection: Connection, seconds: float, workspace: Workspace) -> None:
        self.connection = connection
        self._workspace = workspace
        self._seconds = seconds
        self._shapes: dict[str, Outcome] = {}

    def run(self, query: Query) -> Outcome:
        return self._fetch(self._bounded(query.sql), ordered=query.ordered)

    def dry_run(self, query: Query) -> None:
        self._fetch(f"EXPLAIN {self._bounded(query.sql)}")

    def read(self, table: Table, most: int) -> list[Row]:
        columns = [f"to_jsonb({quote(n)})" if c.type.endswith("]") else quote(n) for n, c in table.columns.items()]
        return self._fetch(self._bounded(f"SELECT {', '.join(columns)} FROM {table.quoted} LIMIT {most}")).rows

    def _bounded(self, sql: str, row_bytes: int = limits.ROW_BYTES) -> str:
        """As a subquery it cannot write, and the server refuses a huge row before sending it."""
        size = "octet_length(ROW(q.*)::text)"
        return (
            f"SELECT * FROM (SELECT * FROM (\n{self._workspace.rename(sql)}\n) q OFFSET 0) q "
            f"WHERE CASE WHEN {size} > {row_bytes} THEN ('{_TOO_LARGE}' || {size})::boolean ELSE true END"
        )

    def _fetch(self, statement: str, *, ordered: bool = False, tame: bool = False) -> Outcome:
        """A `tame` statement is known to be a single one with a small result, so it needs no stream."""
        cursor = self.connection.cursor()
        try:
            if tame:
                rows = gather(cursor.execute(statement.encode()).fetchall())
            else:  # unlike execute(), stream() refuses several statements, and holds few rows at a time
                size = 25 if psycopg.capabilities.has_stream_chunked() else 1
                with closing(cast(Any, cursor.stream(statement.encode(), size=size))) as stream:
                    rows = gather(stream)
        except (psycopg.Error, ResultTooLargeError, ValueError, RecursionError) as error:
            self.connection.execute(f"ROLLBACK TO {READY}")  # if the connection is lost, this raises in its turn
            raise self._translate(error) from None
        if statement not in self._shapes:  # a stream of no rows does not say what its columns are
            result = cursor.pgresult if rows or tame else None
            self._shapes[statement] = _shape(result or self.connection.pgconn.describe_prepared(b""))
        return replace(self._shapes[statement], rows=rows, ordered=ordered)

    def _translate(self, error: Exception) -> Exception:
        match error:
            case psycopg.errors.QueryCanceled():
                return QueryTimeoutError(f"it timed out after {self._seconds:g} s")
            case psycopg.errors.ReadOnlySqlTransaction():
                return UnsafeQueryError("it does more than read")
            case psycopg.errors.SerializationFailure() | psycopg.errors.DeadlockDetected():
                return error  # a replica's conflict with recovery is no fault of the query
            case psycopg.Error() if _TOO_LARGE in str(error) or (error.sqlstate or "").startswith(("53", "54000")):
                return ResultTooLargeError("a value in it is too large")
            case psycopg.Error():
                return QueryError(self._workspace.restore(first_line(error)))
            case ResultTooLargeError():
                return error
            case _:
                return QueryError("a value in its result cannot be read")


def _shape(result: PGresult) -> Outcome:
    types = [result.ftype(index) for index in range(result.nfields)]
    noise = SINGLE_PRECISION_NOISE if _FLOAT4 in types else NOISE
    decimals = tuple(index for index, oid in enumerate(types) if oid == _NUMERIC)
    columns = [(result.fname(index) or b"").decode() for index in range(result.nfields)]
    return Outcome(columns, [], noise=noise, decimals=decimals)
