"""Small edits to SQL text that leave its strings and comments alone."""

import re
from collections.abc import Callable, Mapping
from functools import cache

from sqlduel.schema import quote

WORD = r"[^\x00-@\[-^`{-\x7f][^\x00-#%-/:-@\[-^`{-\x7f]*+"
"""An unquoted name. To both engines, every character outside ASCII is a letter."""
NAME = rf'(?:"(?:[^"]|"")++"|{WORD})'
_INERT = {
    "sqlite": r"`[^`]*+`|\[[^\]]*+\]",
    # Dollar quotes after AS hold a function's body, which is code.
    "postgres": r"[eE]'(?:[^'\\]|\\.|'')*+'|AS\s+\$\w*\$|\$(?:function|procedure)\$|(?P<tag>\$\w*\$).*?(?P=tag)",
}


def unquoted(name: str) -> str:
    """The name that PostgreSQL reads."""
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.encode().lower().decode()


def rewrite(sql: str, pattern: str, replace: Callable[[re.Match[str]], str], dialect: str = "postgres") -> str:
    """Replace `pattern` wherever it starts a word of code."""
    return _scanner(pattern, dialect).sub(lambda found: replace(found) if found["hit"] else found[0], sql)


def first_match(sql: str, pattern: str, dialect: str) -> str | None:
    """The first place where `pattern` starts a word of code, other than an alias or a column after a dot."""
    found = _scanner(rf"(?:AS\s+(?!\$)|\.\s*)(?P<label>{NAME})(?!\s*\()|{pattern}", dialect).finditer(sql)
    return next((match[0] for match in found if match["hit"] and not match["label"]), None)


def renamed(sql: str, objects: Mapping[str, list[str]], names: Mapping[str, str]) -> str:
    """Move qualified names to other schemas. Only known objects move, since `sales.total` may be a column."""

    def move(found: re.Match[str]) -> str:
        if found["path"]:  # a function's own search path
            path = (name.strip("'\" ") for name in found["path"].split(","))
            return f"SET search_path TO {', '.join(quote(names[name]) for name in path if name in names) or 'public'}"
        parts = re.findall(NAME, found[0])
        for at in range(min(2, len(parts) - 1)):  # the database's name may come first
            if unquoted(parts[at + 1]) in objects.get(namespace := unquoted(parts[at]), ()):
                return ".".join([quote(names[namespace]), *parts[at + 1 :]])
        return found[0]

    entry = rf"(?:'[^']*+'|{NAME})"
    pattern = rf"SET\s+search_path\s*(?:TO\b|=)\s*(?P<path>{entry}(?:\s*,\s*{entry})*)|{NAME}(?:\s*\.\s*{NAME})+"
    return rewrite(sql, pattern, move)


def words(sql: str) -> list[str]:
    """Every word and quoted name in the text, in lower case, once each."""
    found = re.findall(r'"((?:[^"]|"")++)"|`([^`]++)`|\[([^\][]++)\]', sql)
    names = ["".join(groups).replace('""', '"') for groups in found] + re.findall(r"[^\W\d][\w$]*", sql)
    return list(dict.fromkeys(name.lower() for name in names))


@cache
def _scanner(pattern: str, dialect: str) -> re.Pattern[str]:
    inert = rf"--[^\n]*+|/\*.*?\*/|'[^']*+'|{_INERT[dialect]}"
    return re.compile(rf"(?P<hit>{pattern})|{inert}|{NAME}", re.I | re.S | re.A)
