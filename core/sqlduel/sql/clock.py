"""Spelling the current time out, so that every query and every run sees the same instant."""

import re
from datetime import UTC, datetime
from functools import reduce

from sqlduel.sql.rewriting import NAME, rewrite

_ARGUMENTS = reduce(lambda inner, _: rf"(?:'[^']*+'|[^()']|\({inner}\))*+", range(6), "")
_KEYWORD = r"(?:current_(?:date|timestamp|time)|localtimestamp|localtime)\b"
_NAMED = rf"(?P<named>AS\s+{_KEYWORD}|\.\s*{NAME})"
_DAY = r"'(?:now|today|yesterday|tomorrow)'"
_DATED = r"(?:date|timestamptz|timestamp|time)\b"
_POSTGRES = (
    rf"{_NAMED}|(?:pg_catalog\.)?(?:now|transaction_timestamp|statement_timestamp)\s*\(\s*\)"
    rf"|(?P<keyword>{_KEYWORD})(?:\s*\(\s*\d\s*\))?|age\s*\((?P<since>{_ARGUMENTS})\)"
    rf"|(?P<type>{_DATED})\s*(?P<typed>{_DAY})|(?P<cast>{_DAY})(?=(?:::text\))?\s*(?:::|AS\s)\s*{_DATED})"
)
_SQLITE = (
    rf"{_NAMED}|current_(?:date|timestamp|time)\b"
    rf"|(?P<function>date|time|datetime|julianday|unixepoch|strftime|timediff)\s*\((?P<arguments>{_ARGUMENTS})\)"
)
_TYPES = {"current_date": "date", "current_time": "timetz", "localtime": "time", "localtimestamp": "timestamp"}
_FORMATS = {"current_date": "'%Y-%m-%d'", "current_time": "'%H:%M:%S'"}


def with_clock_stopped(sql: str, dialect: str, now: str) -> str:
    instant = datetime.fromisoformat(now).astimezone(UTC)
    return _sqlite(sql, instant) if dialect == "sqlite" else _postgres(sql, f"TIMESTAMPTZ '{instant.isoformat()}'")


def _postgres(sql: str, moment: str) -> str:
    def stop(found: re.Match[str]) -> str:
        if found["named"]:
            return found[0]
        if found["since"] is not None:
            alone = "," not in re.sub(rf"'[^']*'|\({_ARGUMENTS}\)", "", found["since"])
            return f"age({f'CAST({moment} AS date), ' * alone}{_postgres(found['since'], moment)})"
        if word := found["typed"] or found["cast"]:
            days = {"'yesterday'": -1, "'today'": 0, "'tomorrow'": 1}.get(word.lower())
            value = f"({moment})" if days is None else f"(CAST({moment} AS date) + {days})"
            return f"CAST({value} AS {found['type']})" if found["type"] else value
        return f"CAST({moment} AS {_TYPES.get((found['keyword'] or '').lower(), 'timestamptz')})"

    return rewrite(sql, _POSTGRES, stop)


def _sqlite(sql: str, instant: datetime) -> str:
    def stop(found: re.Match[str]) -> str:
        if found["named"]:
            return found[0]
        stamp = instant.strftime(_FORMATS.get(found[0].lower(), "'%Y-%m-%d %H:%M:%S'"))
        if not found["function"]:
            return stamp
        arguments = rewrite(_sqlite(found["arguments"], instant), "'now'|\"now\"", lambda _: stamp, "sqlite")
        if found["function"].lower() == "strftime" and re.fullmatch(r"\s*'[^']*'\s*", arguments):
            arguments += f", {stamp}"  # a time that is left out means now
        return f"{found['function']}({arguments if arguments.strip() else stamp})"

    return rewrite(sql, _SQLITE, stop, "sqlite")
