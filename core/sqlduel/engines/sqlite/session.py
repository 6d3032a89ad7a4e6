"""Running untrusted queries on a SQLite connection."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

from sqlduel import limits
from sqlduel.engines.interface import gather
from sqlduel.errors import QueryError, QueryTimeoutError, ResultTooLargeError, UnsafeQueryError
from sqlduel.results import Outcome
from sqlduel.schema import Table, quote
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Row

_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_FUNCTION}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_CATALOG_PRAGMAS = {"table_xinfo", "table_info", "index_list", "index_info", "foreign_key_list", "data_version"}
STEPS_PER_TICK = 20_000


def connect(target: str) -> sqlite3.Connection:
    connection = sqlite3.connect(target, uri=True, isolation_level=None, check_same_thread=False, cached_statements=512)
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def only_reads(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """An authorizer. Opening a virtual table such as json_each asks to update sqlite_master, and never does."""
    allowed = (
        (action in _READS and not (action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS))
        or (action == sqlite3.SQLITE_PRAGMA and first in _CATALOG_PRAGMAS)
        or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
        or action == sqlite3.SQLITE_TRANSACTION
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class Session:
    def __init__(self, connection: sqlite3.Connection, seconds: float, ticks: float = float("inf")) -> None:
        """A limit in `ticks` stops a query at the same point on every run, which a limit in seconds does not."""
        self.connection = connection
        self._seconds = seconds
        self._ticks = ticks

    def run(self, query: Query) -> Outcome:
        columns, rows = self.fetch(query.sql)
        return Outcome(columns, rows, query.ordered)

    def dry_run(self, query: Query) -> None:
        self.fetch(f"EXPLAIN QUERY PLAN {query.sql}")

    def read(self, table: Table, most: int) -> list[Row]:
        return self.fetch(f"SELECT {', '.join(map(quote, table.columns))} FROM {table.quoted} LIMIT {most}")[1]

    def fetch(self, sql: str) -> tuple[list[str], list[Row]]:
        # SQLite builds a whole row before we can measure it, so the more columns there may be, the less each gets.
        longest = min(limits.ROW_BYTES, max(2**17, limits.RESULT_BYTES // (sql.count(",") + 1)))
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, longest)
        self.connection.set_progress_handler(self._watch(), STEPS_PER_TICK)
        try:
            with closing(self.connection.execute(sql)) as cursor:
                return [column[0] for column in cursor.description or ()], gather(cursor)
        except (sqlite3.Error, UnicodeError) as error:
            raise self._translate(error) from None
        finally:
            self.connection.set_progress_handler(None, 0)
            self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10**9)

    def _watch(self) -> Callable[[], bool]:
        deadline = time.monotonic() + self._seconds
        ticks = 0

        def expired() -> bool:
            nonlocal ticks
            ticks += 1
            return ticks > self._ticks or time.monotonic() > deadline

        return expired

    def _translate(self, error: Exception) -> QueryError:
        match getattr(error, "sqlite_errorcode", None):
            case sqlite3.SQLITE_INTERRUPT:
                return QueryTimeoutError(f"it timed out after {self._seconds:g} s")
            case sqlite3.SQLITE_TOOBIG:
                return ResultTooLargeError("a value in it is too large")
            case code if code == sqlite3.SQLITE_AUTH or "not authorized" in str(error):
                return UnsafeQueryError("it does more than read")
            case _:
                return QueryError(str(error)[:500])
