"""Splitting untrusted DDL into the statements that define structure. All others are dropped unread."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlduel.errors import BadRequestError
from sqlduel.replies import code_blocks
from sqlduel.sql.rewriting import words

WHOLE_SCHEMA_OBJECTS = 40
MOST_OBJECTS = 300

_PART = r'(?:"(?:[^"]|"")++"|`[^`]++`|\[[^\]]++\]|\'[^\']++\'|[\w$-]++)'
_QUALIFIED = rf"{_PART}(?:\s*\.\s*{_PART})*"
_HEADS = [
    re.compile(rf"{head}\s+(?:IF\s+(?:NOT\s+)?EXISTS\s+)?(?:ONLY\s+)?(?P<name>{_QUALIFIED}){tail}", re.I | re.S)
    for head, tail in (
        (
            r"CREATE\s+(?:OR\s+REPLACE\s+)?(?:(?:UNLOGGED|VIRTUAL|MATERIALIZED|RECURSIVE|TRANSIENT|EXTERNAL|SECURE)\s+)?"
            r"(?P<kind>TABLE|VIEW|TYPE|DOMAIN|SEQUENCE|COLLATION|EXTENSION)",
            "",
        ),
        (r"CREATE\s+(?:OR\s+REPLACE\s+)?(?P<kind>FUNCTION|AGGREGATE)", r"\s*\("),
        (rf"CREATE\s+UNIQUE\s+(?P<kind>INDEX)\s+(?:(?:IF\s+NOT\s+EXISTS\s+)?{_QUALIFIED}\s+)?ON", ""),
        (
            r"(?P<kind>ALTER)\s+(?:TABLE|DOMAIN|TYPE)",
            r"\s+(?:ADD|ATTACH|RENAME|DROP|ALTER\s.*?\s(?:NOT\sNULL$|TYPE))\b",
        ),
        (r"(?P<kind>COMMENT)\s+ON\s+(?:TABLE|VIEW|COLUMN)", r"\s+IS\b"),
    )
]
_VIEW_OPTIONS = re.compile(r"\b(?:ALGORITHM\s*=\s*[A-Z]+|DEFINER=\S+@\S+|SQL SECURITY [A-Z]+)\s")
_STRING, _ESCAPED_STRING = r"'[^']*+'", r"'(?:[^'\\]|\\.)*+'"
_DOLLARS = r"(?<![\w$])(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z)"
_QUOTED = {
    "sqlite": rf"{_STRING}|\[[^\]]*+\]",
    "tsql": rf"{_STRING}|\[[^\]]*+\]",
    "postgres": rf"{_STRING}|\b[eE]{_ESCAPED_STRING}|{_DOLLARS}|\bBEGIN\s+ATOMIC\b.*?(?:;\s*END\b|\Z)",
    "duckdb": rf"{_STRING}|{_DOLLARS}",
    "snowflake": rf"{_ESCAPED_STRING}|{_DOLLARS}",
}
_COMMENTS = {"mysql": r"|#[^\n]*+|^DELIMITER\b[^\n]*+", "bigquery": r"|#[^\n]*+", "snowflake": r"|//[^\n]*+"}
_COPIED_ROWS = r"^COPY\s[^;]*+(?<=stdin);.*?(?:^\\\.|\Z)"


class Definition(NamedTuple):
    kind: str
    path: list[str]
    """The parts of its object's name, as written."""
    sql: str

    @property
    def name(self) -> str:
        last = self.path[-1]  # BigQuery puts a whole path in one pair of backticks
        return (last.rpartition(".")[2] if last.startswith("`") else last).strip("\"`[]'")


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
        needed += [word for word in mentioned if word in by_name and word not in needed]
        del needed[MOST_OBJECTS:]
    return [d for d in found if d.name.lower() in needed or d.kind == "extension"]


def require(failures: Iterable[tuple[Definition, str]], queries: Sequence[str]) -> None:
    """A statement that fails is left out, unless it creates a table or view that the queries name."""
    needed = words(" ".join(queries))
    for definition, cause in failures:
        if definition.kind in ("table", "view") and definition.name.lower() in needed:
            raise BadRequestError(f"the schema's {definition.kind} {definition.name} cannot be created: {cause}")


@lru_cache(maxsize=8)  # each stage of each job in a batch brings the same text
def _all_definitions(ddl: str, dialect: str) -> list[Definition]:
    found = []
    ddl = re.sub(r"\r\n?", "\n", ddl.removeprefix("\ufeff"))
    if ddl.lstrip().startswith("```"):
        ddl = ";\n".join(code_blocks(ddl, ("sql",)))
    if dialect == "mysql":  # mysqldump writes views inside comments that only MySQL runs
        ddl = _VIEW_OPTIONS.sub("", re.sub(r"/\*!500(?:01|13) (.*?)\*/", r"\1", ddl, flags=re.S))
    for statement in statements(ddl, dialect):
        if head := next(filter(None, (pattern.match(statement) for pattern in _HEADS)), None):
            path = re.findall(_PART, head["name"])
            about_column = re.match(r"COMMENT\s+ON\s+COLUMN", statement, re.I) and len(path) > 1
            found.append(Definition(head["kind"].lower(), path[:-1] if about_column else path, statement))
    if not any(definition.kind == "table" for definition in found):
        raise BadRequestError("the schema has no CREATE TABLE statement; it must be the DDL itself")
    return [definition for definition in found if not definition.name.startswith("sqlite_")]


def statements(ddl: str, dialect: str) -> Iterator[str]:
    pieces = (
        rf"(?P<dropped>--[^\n]*+|/\*.*?(?:\*/|\Z)|^\\[^\n]*+|{_COPIED_ROWS}{_COMMENTS.get(dialect, '')})"
        rf"|(?P<end>;|(?-i:^GO$))|\"[^\"]*+\"|`[^`]*+`|{_QUOTED.get(dialect, _ESCAPED_STRING)}"
    )
    parts: list[str] = []
    position = 0
    for piece in re.finditer(pieces, ddl, re.I | re.S | re.M):
        if piece["dropped"] or piece["end"]:
            parts.append(ddl[position : piece.start()])
            position = piece.end()
        if piece["end"]:
            yield " ".join(parts).strip()
            parts = []
    yield " ".join([*parts, ddl[position:]]).strip()
