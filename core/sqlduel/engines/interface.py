"""What the stages need from a database engine."""

import marshal
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any, Protocol

from sqlduel import limits
from sqlduel.errors import ResultTooLargeError
from sqlduel.results import Outcome
from sqlduel.schema import Rows, Schema, Table
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Row, cell

_CELLS = {type(None), bool, int, str}
"""Values of these types are cells as they are."""


class Runner(Protocol):
    def run(self, query: Query) -> Outcome:
        """Run an untrusted query within the limits, or raise `QueryError`."""

    def dry_run(self, query: Query) -> None:
        """Raise `QueryError` if the query needs something that is not here."""

    def read(self, table: Table, most: int) -> list[Row]:
        """A table's first rows, with all its columns, or raise `QueryError`."""


class Scratch(Runner, Protocol):
    """An empty copy of a schema, which is gone when its `with` block ends."""

    has_code: bool
    """Whether it has views or functions, which may depend on the order of rows without a query showing it."""

    def load(self, rows: Rows, *, backwards: bool = False) -> None:
        """Replace the contents, or raise `IllegalRowsError`. `backwards` has scans meet the rows in reverse."""

    def script(self, rows: Rows) -> str:
        """SQL that builds the schema with these rows in an empty database."""


class Source(Runner, Protocol):
    """The user's database, which is only ever read."""

    dialect: str
    has_rows: bool
    """False if it was built from DDL."""

    def prepare(self, sql: str) -> str:
        """A candidate in this engine's dialect."""

    def names(self) -> list[str]:
        """Every table and view."""

    def describe(self, names: Sequence[str], *, neighbours: int = 0, queries: Sequence[str] = ()) -> Schema:
        """The tables of these names, in any case, with all that they depend on and refer to.

        Up to `neighbours` other tables that keys link to them come too, and so do the types and functions of `queries`.
        """

    def scratch(self, schema: Schema, now: str) -> AbstractContextManager[Scratch]:
        """Raises `UnreproducibleError` if the schema cannot be built."""


def gather(rows: Iterable[tuple[Any, ...]]) -> list[Row]:
    """Read a cursor to its end, unless it goes past the limits first."""
    gathered: list[Row] = []
    size = 0
    rows = iter(rows)
    while few := list(islice(rows, 16)):
        if not _CELLS.issuperset(map(type, chain.from_iterable(few))):
            few = [tuple([value if type(value) in _CELLS else cell(value) for value in row]) for row in few]
        gathered += few
        size += len(marshal.dumps(few)) + 8 * len(few) * len(few[0])
        if size > limits.RESULT_BYTES or len(gathered) > limits.RESULT_ROWS:
            raise ResultTooLargeError(
                f"its result is too large: over {limits.RESULT_ROWS:,} rows or {limits.RESULT_BYTES // 10**6} MB"
            )
    return gathered
