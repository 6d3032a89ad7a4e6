"""A table's CHECK constraints, asked of the engine row by row. One illegal row would waste a whole draft."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import TokenType

from sqlduel.engines.interface import Runner
from sqlduel.errors import QueryError
from sqlduel.schema import Column, Record, Table, quote
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind


class Rule(NamedTuple):
    test: str
    columns: list[Column]
    verdicts: dict[tuple[Cell, ...], bool]


class Rules:
    def __init__(self, table: Table, runner: Runner, dialect: str) -> None:
        self._runner = runner
        self._dialect = dialect
        # A value that its column's type cannot parse makes even this test fail.
        tests = [
            f"{quote(name)} IS NULL OR {quote(name)}::text IS NOT NULL"
            for name, c in table.columns.items()
            if c.formatted and c.type != "uuid"
        ]
        rules = [Rule(test, _mentioned(test, table, dialect), {}) for test in tests + table.checks]
        self._rules = [
            rule
            for rule in rules
            if rule.columns and not any(c.generated or c.type.endswith("]") for c in rule.columns)
        ]

    def trust(self, records: Sequence[Record]) -> None:
        """Real rows need no asking."""
        for rule in self._rules:
            rule.verdicts.update((tuple(record[c.name] for c in rule.columns), True) for record in records)

    def broken(self, record: Record) -> list[Column]:
        """The columns of the first rule that the record breaks. Rules about columns that it lacks are skipped."""
        for rule in self._rules:
            if all(column.name in record for column in rule.columns):
                values = tuple(record[column.name] for column in rule.columns)
                if values not in rule.verdicts:
                    rule.verdicts[values] = self._holds(rule, values)
                if not rule.verdicts[values]:
                    return rule.columns
        return []

    def _holds(self, rule: Rule, values: Sequence[Cell]) -> bool:
        row = ", ".join(
            f"{typed(text_literal(value), column, self._dialect)} AS {quote(column.name)}"
            for value, column in zip(values, rule.columns, strict=True)
        )
        try:
            sql = f"SELECT ({rule.test}\n) IS NOT FALSE FROM (SELECT {row}) one"
            return bool(self._runner.run(Query(sql, self._dialect)).rows[0][0])
        except QueryError:
            return self._dialect == "sqlite"  # which fails only on a test that cannot be asked in this way


def typed(sql: str, column: Column, dialect: str) -> str:
    """Text as the column would hold it. SQLite gives a cast the affinity that the column would have."""
    if dialect != "sqlite":
        return f"CAST({sql} AS {column.type})"
    affinity = {Kind.INTEGER: "INTEGER", Kind.FLOAT: "REAL"}.get(column.kind, "TEXT")
    return f"CAST({sql} AS {affinity})" + (f" COLLATE {column.collation}" if column.collation else "")


def text_literal(value: Cell) -> str:
    return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def _mentioned(test: str, table: Table, dialect: str) -> list[Column]:
    names = {token.text.lower() for token in Query(test, dialect).tokens if token.token_type != TokenType.STRING}
    return [column for name, column in table.columns.items() if name.lower() in names or quote(name) in test]
