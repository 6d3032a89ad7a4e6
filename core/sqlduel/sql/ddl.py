"""Splitting untrusted DDL into the statements that define structure. All others are dropped unread."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlduel.errors import BadRequestError
from sqlduel.sql.rewriting import words

WHOLE_SCHEMA_OBJECTS = 40
MOST_OBJECTS = 300

_PART = r'(?:"(?:[^"]|"")++"|`[^`]++`|\[[^\]]++\]|\'[^\']++\'|[\w$]++)'
_QUALIFIED = rf"{_PART}(?:\s*\.\s*{_PART})*"
_HEADS = [
    re.compile(rf"{head}\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:ONLY\s+)?(?P<name>{_QUALIFIED}){tail}", re.I | re.S)
    for head, tail in (
        (
            r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:(?:UNLOGGED|VIRTUAL|MATERIALIZED|RECURSIVE|TRANSIENT|EXTERNAL|SECURE)\s+)?"
            r"(?P<kind>TABLE|VIEW|TYPE|DOMAIN|FUNCTION|AGGREGATE|SEQUENCE|COLLATION|EXTENSION)",
            "",
        ),
        (rf"CREATE\s+UNIQUE\s+(?P<kind>INDEX)\s+(?:(?:IF\s+NOT\s+EXISTS\s+)?{_QUALIFIED}\s+)?ON", ""),
        (
            r"(?P<kind>ALTER)\s+(?:TABLE|DOMAIN|TYPE)",
            r"\s+(?:ADD|ATTACH|RENAME|DROP|ALTER\s.*?\s(?:NOT\sNULL$|TYPE))\b",
        ),
        (r"(?P<kind>COMMENT)\s+ON\s+(?:TABLE|VIEW|COLUMN)", r"\s+IS\b"),
    )
]
_PIECES = (
    r"(?P<comment>--[^\n]*+|/\*.*?(?:\*/|\Z)|^\\[^\n]*+)|(?P<rows>^COPY\s[^;]*+(?<=stdin);.*?(?:^\\\.|\Z))|(?P<end>;)"
    r"|\bBEGIN\s+ATOMIC\b.*?(?:;\s*END\b|\Z)|\"[^\"]*+\"|`[^`]*+`|(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)"
    r"|\b[eE]'(?:[^'\\]|\\.)*+'|"
)


class Definition(NamedTuple):
    kind: str
    path: list[str]
    """The parts of its object's name, as written."""
    sql: str

    @property
    def name(self) -> str:
        return self.path[-1].strip("\"`[]'")


def definitions(ddl: str, dialect: str, queries: Sequence[str] = ()) -> list[Definition]:
    """In order. Of a large schema, only those that the queries need, directly or through others."""
    found = _all_definitions(ddl, dialect)
    by_name: dict[str, list[Definition]] = defaultdict(list)
    for definition in found:
        by_name[definition.name.lower()].append(definition)
    if len(by_name) <= WHOLE_SCHEMA_OBJECTS or not queries:
        return found
    needed = [word for word in words(" ".join(queries)) if word in by_name]
    for name in needed:
        mentioned = words(" ".join(definition.sql for definition in by_name[name]))
        needed += [word for word in mentioned if word in by_name and word not in needed][: MOST_OBJECTS - len(needed)]
    return [d for d in found if d.name.lower() in needed or d.kind == "extension"]


@lru_cache(maxsize=4)  # each stage of each job in a batch brings the same text
def _all_definitions(ddl: str, dialect: str) -> list[Definition]:
    found = []
    for statement in statements(ddl.removeprefix("\ufeff").replace("\r\n", "\n"), dialect):
        if head := next(filter(None, (pattern.match(statement) for pattern in _HEADS)), None):
            path = re.findall(_PART, head["name"])
            about_column = re.match(r"COMMENT\s+ON\s+COLUMN", statement, re.I) and len(path) > 1
            found.append(Definition(head["kind"].lower(), path[:-1] if about_column else path, statement))
    if not any(definition.kind == "table" for definition in found):
        raise BadRequestError("the schema has no CREATE TABLE statement")
    return [definition for definition in found if not definition.name.startswith("sqlite_")]


def statements(ddl: str, dialect: str) -> Iterator[str]:
    string = r"'[^']*+'" if dialect in ("sqlite", "postgres", "duckdb", "tsql") else r"'(?:[^'\\]|\\.)*+'"
    parts: list[str] = []
    position = 0
    for piece in re.finditer(_PIECES + string, ddl, re.I | re.S | re.M):
        if piece["comment"] or piece["rows"] or piece["end"]:
            parts.append(ddl[position : piece.start()])
            position = piece.end()
        if piece["end"]:
            yield " ".join(parts).strip()
            parts = []
    yield " ".join([*parts, ddl[position:]]).strip()
