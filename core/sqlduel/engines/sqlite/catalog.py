"""Reading a SQLite database's structure."""

import re
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from sqlglot import TokenType

from sqlduel.engines.neighbourhood import Links, closed, neighbourhood
from sqlduel.engines.sqlite.session import Session
from sqlduel.errors import QueryError, UnreproducibleError
from sqlduel.schema import Column, ForeignKey, Schema, Table, quote
from sqlduel.sql.query import Query
from sqlduel.sql.rewriting import words
from sqlduel_sandbox.protocol import Kind

KEY_CHECK_ROWS = 2_000
_OWN = "type IN ('table', 'view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"


class Catalog:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._tables: dict[str, Table] = {}

    def names(self) -> list[str]:
        return [name for (name,) in self._ask(f"SELECT name FROM sqlite_master WHERE {_OWN}")]

    def describe(self, names: Sequence[str], neighbours: int) -> Schema:
        chosen = neighbourhood(self._existing(names), self._links, self._children, neighbours)
        marks = ",".join("?" * len(chosen))
        ddl = self._ask(
            f"SELECT sql FROM sqlite_master WHERE tbl_name COLLATE NOCASE IN ({marks}) AND "
            "(type IN ('table', 'view') OR sql LIKE 'CREATE UNIQUE INDEX%') ORDER BY type = 'index', rowid",
            *chosen,
        )
        return Schema(dialect="sqlite", tables=closed(map(self._table, chosen)), ddl=[sql for (sql,) in ddl])

    @cached_property
    def _rowids(self) -> dict[str, tuple[str, int]]:
        rows = self._ask(f"SELECT name, rowid FROM sqlite_master WHERE {_OWN}")
        return {name.lower(): (name, rowid) for name, rowid in rows}

    def _existing(self, names: Sequence[str]) -> list[str]:
        bare = (name.lower() if name.lower() in self._rowids else name.lower().removeprefix("main.") for name in names)
        return [self._rowids[name][0] for name in bare if name in self._rowids]

    def _links(self, names: list[str]) -> list[Links]:
        return [
            Links(self._existing(words(table.view or "")), [key.parent for key in table.foreign_keys])
            for table in map(self._table, names)
        ]

    def _children(self, parents: list[str]) -> list[str]:
        mentions = " OR ".join(["sql LIKE '%references%' || ? || '%'"] * len(parents)) or "0"
        rows = self._ask(
            f"SELECT m.name, k.\"table\" FROM (SELECT name FROM sqlite_master WHERE type = 'table' AND ({mentions}) "
            "LIMIT 200) m, pragma_foreign_key_list(m.name) k",
            *parents,
        )
        rank = {parent.lower(): position for position, parent in enumerate(parents)}
        found = sorted((rank[parent.lower()], name) for name, parent in rows if parent.lower() in rank)
        return list(dict.fromkeys(name for _, name in found))

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = self._read_table(name)
        return self._tables[name]

    def _read_table(self, name: str) -> Table:
        [(kind, sql)] = self._ask("SELECT type, sql FROM sqlite_master WHERE rowid = ?", self._rowids[name.lower()][1])
        info = self._ask(f"PRAGMA table_xinfo({quote(name)})")
        formulas = dict(zip([row[1] for row in info if row[6] > 1], _clauses("AS", sql), strict=False))
        columns = {
            column: Column(
                name=column,
                kind=_kind(declared),
                type=declared,
                nullable=not (required or key),
                generated=hidden > 1,
                formula=formulas.get(column),
                collation=_collation(column, sql),
            )
            for _, column, declared, required, _, key, hidden in info
            if hidden != 1
        }
        keys = [self._primary_key(name)]
        for _, index, unique, origin, partial in self._ask(f"PRAGMA index_list({quote(name)})"):
            if unique and not partial and origin != "pk":
                keys.append([column for *_, column in self._ask(f"PRAGMA index_info({quote(index)})")])
        return Table(
            name=name,
            quoted=quote(name),
            columns=columns,
            keys=[key for key in keys if key and all(column in columns for column in key)],
            foreign_keys=self._foreign_keys(name),
            checks=_clauses("CHECK", sql),
            view=_body(sql) if kind == "view" else None,
        )

    def _primary_key(self, name: str) -> list[str]:
        info = self._ask(f"PRAGMA table_xinfo({quote(name)})")
        return [row[1] for row in sorted(info, key=lambda row: row[5]) if row[5]]

    def _foreign_keys(self, name: str) -> list[ForeignKey]:
        """Those that name real columns and hold: SQLite enforces none by default, so many are broken."""
        keys = []
        for _, group in groupby(self._ask(f"PRAGMA foreign_key_list({quote(name)})"), key=lambda row: row[0]):
            _, _, parents, columns, targets, *_ = zip(*group, strict=True)
            for parent in self._existing(parents[:1]):
                spelled = {row[1].lower(): row[1] for row in self._ask(f"PRAGMA table_xinfo({quote(parent)})")}
                wanted = [spelled.get(t.lower(), "") for t in targets] if all(targets) else self._primary_key(parent)
                key = ForeignKey(columns=list(columns), parent=parent, parent_columns=wanted)
                if all(wanted) and len(wanted) == len(columns) and self._holds(name, key):
                    keys.append(key)
        return keys[::-1]

    def _holds(self, name: str, key: ForeignKey) -> bool:
        columns = list(map(quote, key.columns))
        matches = " AND ".join(f"p.{quote(p)} = c.{c}" for p, c in zip(key.parent_columns, columns, strict=True))
        sql = (
            f"SELECT 1 FROM (SELECT {', '.join(columns)} FROM {quote(name)} LIMIT {KEY_CHECK_ROWS}) c "
            f"WHERE {' AND '.join(f'c.{column} IS NOT NULL' for column in columns)} "
            f"AND NOT EXISTS (SELECT 1 FROM {quote(key.parent)} p WHERE {matches}) LIMIT 1"
        )
        try:
            return not Session(self._connection, seconds=10, ticks=10).fetch(sql)[1]
        except QueryError:
            return True

    def _ask(self, sql: str, *parameters: str | int) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise UnreproducibleError(f"the schema cannot be read: {error}") from None


def _kind(declared: str) -> Kind:
    """By SQLite's rules of affinity, except that dates are text, as they are usually stored."""
    name = declared.upper()
    if "INT" in name or "BOOL" in name or name in ("BIT", "YEAR"):
        return Kind.INTEGER
    return Kind.FLOAT if re.search("REAL|FLOA|DOUB|DEC|NUM|MONEY", name) else Kind.TEXT


def _body(view: str) -> str:
    return next((view[t.end + 1 :] for t in Query(view, "sqlite").tokens if t.token_type == TokenType.ALIAS), view)


def _collation(column: str, sql: str) -> str | None:
    if "collate" not in sql.lower():
        return None
    found = re.search(rf"[(,]\s*[\"`[]?{re.escape(column)}\b(?:[^,()]|\([^()]*\))*?\bCOLLATE\W+(\w+)", sql, re.I)
    return found[1].upper() if found else None


def _clauses(keyword: str, sql: str) -> list[str]:
    """What stands in parentheses after each use of the keyword."""
    if not re.search(rf"\b{keyword}\s*\(", sql, re.I):
        return []
    ddl = Query(sql, "sqlite")
    starts = [index for index, token in enumerate(ddl.tokens[:-1]) if token.text.upper() == keyword]
    return [
        sql[ddl.tokens[start + 1].start : ddl.tokens[ddl.depths.index(ddl.depths[start], start + 1)].end + 1]
        for start in starts
        if ddl.depths[start + 1] > ddl.depths[start]
    ]
