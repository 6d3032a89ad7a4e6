"""Digging the query out of what a model wrote."""

import json
import re
from contextlib import suppress

from sqlglot import TokenType

from sqlduel import limits
from sqlduel.replies import code_blocks, without_reasoning
from sqlduel.sql.query import query

_VERBS = (
    "select|with|values|table|insert|update|delete|merge|replace|create|drop|alter|truncate|grant|revoke|attach|detach"
    "|pragma|vacuum|analyze|reindex|copy|call|do|set|reset|begin|commit|rollback|lock|explain|notify|execute"
)
_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_STATEMENT = re.compile(rf"{_COMMENTS}[(\s]*+(?:{_VERBS})\b", re.I | re.S)
_START = re.compile(rf"(?:^|(?<=[:`]))[ \t]*+(?=\(?(?i:{_VERBS})\b)|\b(?={_VERBS.upper()})", re.M)
_CLAUSES = "from|where|join|left|right|inner|full|cross|on|and|or|not|group|order|having|limit|offset|union|except"
_PROSE = re.compile(
    rf"\n[ \t]*+(?!(?i:{_VERBS}|{_CLAUSES}|intersect|case|when)\b)[*#]*+ ?[A-Z][a-z]+\**[:,]? ?[\n\w*`]"
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_END = re.compile(rf";(?!\s*(?:{_CLAUSES}|{_CLAUSES.upper()})\b)|`(?=[\s.`]|$)|\n~~~")
_SENTENCE = re.compile(r"\s*[A-Z][a-z]+ (?:the|this|that|these|it|your?|an?) \w")
"""Prose that opens with one of SQL's verbs, such as "Replace the name with yours"."""


def clean(text: str | None, dialect: str) -> str:
    """Drop fences, prose, outer comments and parentheses, and final semicolons. The query itself is untouched."""
    text = _COLOURS.sub("", text or "").strip().strip("\ufeff\u200b").strip()
    if len(text) > 2 * limits.SQL_CHARACTERS:
        return text
    first = _trimmed(text, dialect)
    if _STATEMENT.match(text) and _parses(first, dialect):
        return first
    text = _unwrapped(without_reasoning(text))
    blocks = code_blocks(text, ("sql", "sqlite", "postgresql", "postgres", "mysql", dialect))
    text = next((block for block in reversed(blocks) if _STATEMENT.match(block)), text)
    starts = [0] if _STATEMENT.match(text) else []
    if not starts or text[:2].istitle():  # "With this schema, ..." is prose
        starts += [found.end() for found, _ in zip(_START.finditer(text), range(8), strict=False)]
    readings = [_trimmed(_without_epilogue(text[start:], dialect), dialect) for start in starts]
    return next((sql for sql in readings if _parses(sql, dialect)), readings[0] if readings else text.strip())


def _unwrapped(text: str) -> str:
    """What is inside answer tags, a JSON string, or a JSON object's "sql" or "query"."""
    if tagged := re.findall(r"<(sql|answer|query)>(.*?)(?:</\1>|\Z)", text, re.I | re.S):
        return str(tagged[-1][1]).strip()
    with suppress(ValueError, RecursionError):
        value = json.loads((code_blocks(text, ("json",)) or [text])[-1], strict=False)
        if isinstance(value, dict):
            value = next((item for key, item in value.items() if key.lower() in ("sql", "query")), None)
        if isinstance(value, str):
            return value.strip()
    return text


def _without_epilogue(text: str, dialect: str) -> str:
    """Cut where prose plainly begins. Cutting anywhere else could turn a broken query into a different one."""
    if _parses(_trimmed(text, dialect), dialect):
        return text
    cuts = [found.start() for found in _END.finditer(text) if not _STATEMENT.match(text, found.end())]
    cuts += [found.start() for found in _END.finditer(text) if _SENTENCE.match(text, found.end())]
    cuts += [found.start() for found in _PROSE.finditer(text)]
    return next((text[:cut] for cut in sorted(cuts)[:8] if _parses(_trimmed(text[:cut], dialect), dialect)), text)


def _trimmed(text: str, dialect: str) -> str:
    whole = query(text, dialect)
    first, last = 0, len(whole.tokens) - 1
    while last >= 0 and whole.tokens[last].token_type == TokenType.SEMICOLON:
        last -= 1
    while first < min(last, limits.SQL_NESTING) and min(whole.depths[first:last]) > first == whole.depths[last]:
        first, last = first + 1, last - 1
    return text[whole.tokens[first].start : whole.tokens[last].end + 1] if first <= last else text.strip("; \n")


def _parses(sql: str, dialect: str) -> bool:
    found = query(sql, dialect)
    return len(sql) <= limits.SQL_CHARACTERS and max(found.depths, default=0) <= limits.SQL_NESTING and bool(found.tree)
