"""Small edits to SQL text that leave its strings and comments alone."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from sqlduel.schema import quote

NAME = r'(?:"(?:[^"]|"")++"|[^\W\d][\w$]*+)'
_INERT = r"--[^\n]*+|/\*.*?\*/|[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'"

_POSTGRES_CLOCK = (
    r"(?:pg_catalog\.)?(?:now|transaction_timestamp|statement_timestamp)\s*\(\s*\)|'now'(?=\s*::)"
    r"|(?:current_(?:date|timestamp|time)|localtimestamp|localtime)\b(?:\s*\(\s*\d\s*\))?"
    r"|age\s*\((?P<since>(?:[^(),]|\([^()]*\))++)\)"
)
_SQLITE_CLOCK = (
    r"current_(?:date|timestamp|time)\b"
    r"|(?P<call>(?:date|time|datetime|julianday|unixepoch)\s*\(|strftime\s*\(\s*'[^']*'\s*,)\s*(?:['\"]now['\"]|(?=\)))"
)


def unquoted(name: str) -> str:
    """The name that PostgreSQL reads."""
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()


def rewrite(sql: str, pattern: str, replace: Callable[[re.Match[str]], str]) -> str:
    """Replace `pattern` wherever it starts a word of code. Dollar-quoted function bodies count as code."""
    scanner = re.compile(rf"(?P<hit>{pattern})|{_INERT}|{NAME}", re.I | re.S)
    return scanner.sub(lambda found: replace(found) if found["hit"] else found[0], sql)


def renamed(sql: str, objects: Mapping[str, list[str]], names: Mapping[str, str]) -> str:
    """Move qualified names to other schemas. Only known objects move, since `sales.total` may be a column."""

    def move(found: re.Match[str]) -> str:
        namespace = unquoted(found["namespace"])
        known = unquoted(found["object"]) in objects.get(namespace, ())
        return f"{quote(names[namespace])}.{found['object']}" if known else found[0]

    return rewrite(sql, rf"(?P<namespace>{NAME})\s*\.\s*(?P<object>{NAME})", move)


def with_clock_stopped(sql: str, dialect: str, now: str) -> str:
    """Spell the current time out, so that every query and every run sees the same instant."""
    instant = datetime.fromisoformat(now).astimezone(UTC)

    def postgres(found: re.Match[str]) -> str:
        moment = f"TIMESTAMPTZ '{instant.isoformat()}'"
        if found["since"]:
            return f"age(CAST({moment} AS date), {with_clock_stopped(found['since'], dialect, now)})"
        if found[0].startswith("'"):
            return f"({moment})"
        word = re.split(r"[\s(]", found[0].lower())[0]
        types = {"current_date": "date", "current_time": "timetz", "localtime": "time", "localtimestamp": "timestamp"}
        return f"CAST({moment} AS {types.get(word, 'timestamptz')})"

    def sqlite(found: re.Match[str]) -> str:
        formats = {"current_date": "'%Y-%m-%d'", "current_time": "'%H:%M:%S'"}
        return (found["call"] or "") + instant.strftime(formats.get(found[0].lower(), "'%Y-%m-%d %H:%M:%S'"))

    return rewrite(sql, _SQLITE_CLOCK, sqlite) if dialect == "sqlite" else rewrite(sql, _POSTGRES_CLOCK, postgres)


def words(sql: str) -> list[str]:
    """Every word and quoted name in the text, in lower case, once each."""
    found = re.findall(r'"((?:[^"]|"")++)"|`([^`]++)`|\[([^\][]++)\]', sql)
    names = ["".join(groups).replace('""', '"') for groups in found] + re.findall(r"[^\W\d][\w$]*", sql)
    return list(dict.fromkeys(name.lower() for name in names))
