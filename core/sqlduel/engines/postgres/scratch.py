"""Witnesses in a PostgreSQL workspace."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg

from sqlduel.engines.fidelity import Patience, check_reproducible, code_of
from sqlduel.engines.postgres.catalog import DEFAULT_COLLATION, locale_of
from sqlduel.engines.postgres.connection import Connection, first_line, literal
from sqlduel.engines.postgres.session import READY, Session
from sqlduel.engines.postgres.workspace import Workspace
from sqlduel.errors import IllegalRowsError, ResultTooLargeError, UnreproducibleError
from sqlduel.results import Outcome
from sqlduel.schema import Column, Rows, Schema, quote
from sqlduel.sql.clock import with_clock_stopped
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind

SECONDS = 1
TAME_ROWS = 1_000
TAME_ROW_BYTES = 20_000
_LOCKED = f"SAVEPOINT loaded; SET LOCAL transaction_read_only = on; {READY}"


class PostgresScratch(Session):
    """It runs only queries that the source's guard has passed."""

    def __init__(self, connection: Connection, schema: Schema, now: str) -> None:
        super().__init__(connection, SECONDS, Workspace(schema.namespaces))
        self._schema = schema
        self._patience = Patience()
        self._runs: Counter[str] = Counter()
        self._plans: dict[str, str] = {}
        self.has_code = bool(code_of(schema))
        collation = _collation(connection, schema.locale)
        self._ddl = [statement.replace(DEFAULT_COLLATION, collation) for statement in schema.ddl]
        own = [statement for statement in self._ddl if not self._workspace.install(connection, statement)]
        self._workspace.begin(connection, schema.search_path, 30, schema.zone)
        statements = [
            self._workspace.rename(s if s.startswith("CREATE TABLE") else with_clock_stopped(s, "postgres", now))
            for s in own
        ]
        statements += [f"SET LOCAL statement_timeout = '{SECONDS}s'", "SAVEPOINT empty", _LOCKED]
        try:
            connection.execute(";\n".join(statements).encode())
        except psycopg.Error as error:
            if connection.broken:
                raise
            raise UnreproducibleError(f"the schema cannot be copied: {self._message(error)}") from None

    def run(self, query: Query) -> Outcome:
        return self._patience.run(self._run_planned, query)

    def _run_planned(self, query: Query) -> Outcome:
        """On so few rows, planning a query takes longer than running it, and a search runs each many times."""
        if name := self._plans.get(query.sql):
            with suppress(ResultTooLargeError):
                if len((outcome := self._fetch(f"EXECUTE {name}", ordered=query.ordered, tame=True)).rows) < TAME_ROWS:
                    return outcome
        outcome = super().run(query)
        self._runs[query.sql] += 1
        if self._runs[query.sql] == 2:
            name = self._plans[query.sql] = f"query_{len(self._plans)}"
            plan = f"PREPARE {name} AS {self._bounded(query.sql, TAME_ROW_BYTES)} LIMIT {TAME_ROWS}"
            self.connection.execute(plan.encode(), binary=True)
        return outcome

    def dry_run(self, query: Query) -> None:
        check_reproducible(query.sql, query.dialect, "a candidate")
        super().dry_run(query)

    def load(self, rows: Rows, *, backwards: bool = False) -> None:
        # In one statement, foreign keys are checked at its end, so tables may refer to each other.
        inserts = [self._insert(name, rows, backwards, self._workspace.rename) for name in rows if rows[name]]
        steps = ", ".join(f'"insert {number}" AS ({insert})' for number, insert in enumerate(inserts))
        statement = f"WITH {steps} SELECT; SET CONSTRAINTS ALL IMMEDIATE; " if steps else ""
        try:
            self.connection.execute(f"ROLLBACK TO empty; {statement}{_LOCKED}".encode())
        except (psycopg.Error, UnicodeError) as error:
            self.connection.execute(f"ROLLBACK TO empty; {_LOCKED}".encode())
            raise IllegalRowsError(self._message(error) if isinstance(error, psycopg.Error) else "bad text") from None

    def script(self, rows: Rows) -> str:
        schema = self._schema
        lines = [f"CREATE SCHEMA IF NOT EXISTS {quote(name)}" for name in schema.namespaces if name != "public"]
        if (path := [name for name in schema.search_path if name in schema.namespaces]) not in ([], ["public"]):
            lines.append(f"SET search_path = {', '.join(map(quote, dict.fromkeys([*path, 'public'])))}")
        if any(
            column.kind == Kind.TIMESTAMPTZ for table in schema.tables.values() for column in table.columns.values()
        ):
            lines.append(f"SET TIME ZONE {literal(schema.zone)}")
        if any(statement.startswith("CREATE OR REPLACE FUNCTION") for statement in self._ddl):
            lines.append("SET check_function_bodies = off")
        lines += [statement for statement in self._ddl if not statement.startswith("ALTER TABLE")]
        lines += [self._insert(name, rows, False, str) for name in rows if rows[name]]
        lines += [statement for statement in self._ddl if statement.startswith("ALTER TABLE")]
        return "".join(f"{line};\n" for line in lines)

    def _insert(self, name: str, rows: Rows, backwards: bool, rename: Callable[[str], str]) -> str:
        table = self._schema.tables[name]
        columns = [table.columns[column] for column in table.stored]
        values = ",".join(
            f"\n  ({', '.join(_literal(record[column.name], column) for column in columns)})"
            for record in rows[name][:: -1 if backwards else 1]
        )
        return f"INSERT INTO {rename(table.quoted)} ({', '.join(map(quote, table.stored))}) VALUES{values}"

    def _message(self, error: psycopg.Error) -> str:
        return self._workspace.restore(first_line(error))


def _literal(value: Cell, column: Column) -> str:
    if value is None:
        return "NULL"
    if not isinstance(value, str):
        bare = column.kind in ((Kind.BOOLEAN,) if isinstance(value, bool) else (Kind.INTEGER, Kind.FLOAT))
        return str(value) if bare else literal(str(value).lower())
    if column.type.endswith("]") and value.startswith("["):
        try:
            return literal(_array(json.loads(value)))
        except ValueError:
            raise IllegalRowsError(f"{column.name} needs an array") from None
    return literal(value)


def _array(item: Any) -> str:
    if isinstance(item, list):
        return "{" + ",".join(map(_array, item)) + "}"
    text = item if isinstance(item, str) else json.dumps(item)
    return "NULL" if item is None else '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _collation(connection: Connection, locale: str | None) -> str:
    """A clause that makes a column sort as the source's default does, if this database's default would not."""
    if locale is None or locale == locale_of(connection):
        return ""
    language = locale.partition(".")[0]
    wanted = [locale, f"{language}.utf8", "C" if language in ("C", "POSIX") else f"{language.replace('_', '-')}-x-icu"]
    found = connection.execute(
        "SELECT collname FROM pg_collation WHERE collname = ANY(%(names)s::name[]) AND oid < 16384 "
        "AND collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding())) "
        "ORDER BY array_position(%(names)s::name[], collname) LIMIT 1",
        {"names": wanted},
    ).fetchone()
    if not found:
        raise UnreproducibleError(f"the scratch database has no collation like the source's {locale}")
    return f" COLLATE {quote(found[0])}"
