"""A SQLite file, or an empty database built from DDL."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from sqlduel import limits
from sqlduel.engines.interface import Scratch
from sqlduel.engines.sqlite.catalog import Catalog
from sqlduel.engines.sqlite.scratch import scratch
from sqlduel.engines.sqlite.session import STEPS_PER_TICK, Session, connect, only_reads
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.schema import Schema
from sqlduel.sql.ddl import Definition, require


class SqliteSource(Session):
    dialect = "sqlite"

    def __init__(self, connection: sqlite3.Connection, seconds: float, *, has_rows: bool) -> None:
        super().__init__(connection, seconds)
        self.has_rows = has_rows
        self._catalog = Catalog(connection)

    def prepare(self, sql: str) -> str:
        return sql

    def names(self) -> list[str]:
        return self._catalog.names()

    def describe(self, names: Sequence[str], *, neighbours: int = 0, queries: Sequence[str] = ()) -> Schema:
        return self._catalog.describe(names, neighbours)

    def scratch(self, schema: Schema, now: str) -> AbstractContextManager[Scratch]:
        return scratch(schema, now)


def open_file(path: Path) -> sqlite3.Connection:
    try:
        connection = connect(f"{path.as_uri()}?mode=ro")
    except sqlite3.Error as error:
        raise BadRequestError(f"the database file {path} cannot be opened: {error}") from None
    connection.execute("PRAGMA query_only = ON")
    connection.set_authorizer(only_reads)
    return connection


@contextmanager
def reading(connection: sqlite3.Connection, path: Path, seconds: float) -> Iterator[SqliteSource]:
    """One transaction, so that all queries see the same rows."""
    try:
        connection.execute("BEGIN")
        connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    except sqlite3.Error as error:
        connection.rollback()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UnavailableError(f"the database file {path} is locked by a writer") from None
        raise BadRequestError(f"{path} cannot be read as a SQLite database: {error}") from None
    try:
        yield SqliteSource(connection, seconds, has_rows=True)
    finally:
        connection.rollback()


@contextmanager
def from_ddl(definitions: Sequence[Definition], queries: Sequence[str], seconds: float) -> Iterator[SqliteSource]:
    with closing(connect(":memory:")) as connection:
        connection.execute("PRAGMA max_page_count = 20000")
        deadline = time.monotonic() + seconds
        connection.set_progress_handler(lambda: time.monotonic() > deadline, STEPS_PER_TICK)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.ROW_BYTES)
        failed = []
        for definition in definitions:
            try:
                connection.execute(definition.sql)
            except sqlite3.Error as error:
                failed.append((definition, str(error)))
            if time.monotonic() > deadline:
                raise BadRequestError(f"the schema takes longer than the limit of {seconds:g} s to create")
        require(failed, queries)
        connection.set_progress_handler(None, 0)
        connection.execute("PRAGMA query_only = ON")
        connection.set_authorizer(only_reads)
        yield SqliteSource(connection, seconds, has_rows=False)
