"""Witnesses in an in-memory SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from operator import itemgetter

from sqlduel.engines.fidelity import Patience, check_reproducible, code_of
from sqlduel.engines.sqlite.session import Session, connect
from sqlduel.errors import IllegalRowsError, UnreproducibleError
from sqlduel.results import Outcome
from sqlduel.schema import Column, Rows, Schema, Table, quote
from sqlduel.sql.clock import with_clock_stopped
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Cell

SECONDS = 10
TICKS = 150


@contextmanager
def scratch(schema: Schema, now: str) -> Iterator["SqliteScratch"]:
    with closing(connect(":memory:")) as connection:
        try:
            for statement in schema.ddl:
                is_view = statement.startswith("CREATE VIEW")
                connection.execute(with_clock_stopped(statement, "sqlite", now) if is_view else statement)
        except sqlite3.Error as error:
            raise UnreproducibleError(f"the schema cannot be copied: {error}") from None
        connection.execute("SAVEPOINT empty")
        yield SqliteScratch(connection, schema, now)


class SqliteScratch(Session):
    def __init__(self, connection: sqlite3.Connection, schema: Schema, now: str) -> None:
        super().__init__(connection, SECONDS, TICKS)
        self._schema = schema
        self._patience = Patience()
        self.has_code = bool(code_of(schema))
        self._backwards = False
        self._inserts = {
            name: (f"INSERT OR ABORT INTO {table.quoted} ({', '.join(map(quote, table.stored))}) VALUES", table.stored)
            for name, table in schema.base_tables.items()
        }
        # SQLite never reverses a scan that it sorts, so views that sort get their ties broken one way or the other.
        self._sorted_views = [
            (table.quoted, variants)
            for table in schema.tables.values()
            if table.view and (variants := _definition(table, now).tiebroken(len(table.columns)))
        ]
        self._blobs = {name for name, table in schema.tables.items() if any(map(_holds_blobs, table.columns.values()))}

    def run(self, query: Query) -> Outcome:
        return self._patience.run(super().run, query)

    def dry_run(self, query: Query) -> None:
        check_reproducible(query.sql, query.dialect, "a candidate")
        super().dry_run(query)

    def load(self, rows: Rows, *, backwards: bool = False) -> None:
        if backwards != self._backwards:  # rows with an integer key are stored in its order, however they arrive
            self.connection.execute(f"PRAGMA reverse_unordered_selects = {int(backwards)}")
            self._backwards = backwards
        self.connection.execute("ROLLBACK TO empty")
        try:
            for quoted, variants in self._sorted_views:
                self.connection.execute(f"DROP VIEW {quoted}")
                self.connection.execute(variants[backwards].sql)
            for name in filter(rows.get, rows):
                insert, columns = self._inserts[name]
                self.connection.executemany(f"{insert} ({','.join('?' * len(columns))})", self._values(name, rows))
        except (sqlite3.Error, OverflowError, ValueError) as error:
            raise IllegalRowsError(str(error)) from None

    def script(self, rows: Rows) -> str:
        lines = [*self._schema.ddl, "BEGIN", "PRAGMA defer_foreign_keys = ON"]
        for name in filter(rows.get, rows):
            values = [", ".join(map(self._literal, row)) for row in self._values(name, rows)]
            lines.append(self._inserts[name][0].replace(" OR ABORT", "", 1) + ",".join(f"\n  ({v})" for v in values))
        return (
            "".join(f"{line}\n;\n" if "--" in line[line.rfind("\n") + 1 :] else f"{line};\n" for line in lines)
            + "COMMIT;\n"
        )

    def _values(self, name: str, rows: Rows) -> list[tuple[Cell | bytes, ...]]:
        names = self._inserts[name][1]
        if name in self._blobs or len(names) == 1:
            columns = self._schema.tables[name].columns
            return [tuple(_stored(record[n], columns[n]) for n in names) for record in rows[name]]
        return list(map(itemgetter(*names), rows[name]))

    def _literal(self, value: Cell | bytes) -> str:
        return str(self.connection.execute("SELECT quote(?)", (value,)).fetchone()[0])


def _definition(view: Table, now: str) -> Query:
    head = f"CREATE VIEW {view.quoted} ({', '.join(map(quote, view.columns))})"
    return Query(f"{head} AS {with_clock_stopped(view.view or '', 'sqlite', now)}", "sqlite")


def _holds_blobs(column: Column) -> bool:
    return "BLOB" in column.type.upper()


def _stored(value: Cell, column: Column) -> Cell | bytes:
    blob = isinstance(value, str) and value.startswith("\\x") and _holds_blobs(column)
    return bytes.fromhex(str(value)[2:]) if blob else value
