"""Refusing functions that do more than compute. A read-only transaction stops few of them, least of all for a superuser.

The server's catalog says what each name is, and names are found in the raw text, so nothing depends on a parser
reading the query as PostgreSQL does.
"""

import re

from sqlglot import exp

from sqlduel import limits
from sqlduel.engines.postgres.connection import Connection
from sqlduel.errors import ResultTooLargeError, UnsafeQueryError
from sqlduel.sql.query import Query
from sqlduel.sql.rewriting import words

_HARMLESS = re.compile(
    r"random(_normal)?|clock_timestamp|timeofday|gen_random_uuid|uuid_generate_v\w+|uuidv\d|system|bernoulli"
    r"|pg_(catalog|typeof|size_pretty|column_size|input_is_valid|tables|views|indexes)"
)
_HARMFUL = re.compile(
    r"pg_.*|txid_.*|\w+_to_xml\w*|current_setting|crosstab\d?|connectby|dblink.*|user_mapping_options"
)
_COMMANDS = re.compile(
    r"\b(execute|copy|load|call|do|set(?!\s+search_path\b)|reset|lock|notify|listen|checkpoint|create|alter|drop"
    r"|grant|revoke|insert|update|delete|truncate|analy[sz]e|cluster|reindex|prepare|discard)\b(?!\s*[,.)=])",
    re.I,
)
_GROWING = {"repeat", "pad", "array_fill"}

_OBJECTS = """
SELECT p.proname, p.oid < 16384, p.provolatile, l.lanname,
       CASE WHEN p.oid < 16384 THEN NULL
            WHEN p.prokind = 'a' THEN (SELECT concat_ws('() ', aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn,
                                                        aggminvtransfn, aggmfinalfn, '')
                                       FROM pg_aggregate WHERE aggfnoid = p.oid)
            WHEN l.lanname IN ('sql', 'plpgsql') THEN substr(pg_get_functiondef(p.oid), length('CREATE OR REPLACE '))
       END
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.proname = ANY(%(names)s::name[])
UNION ALL
SELECT relname, true, NULL, NULL, NULL FROM pg_class WHERE relname = ANY(%(names)s::name[]) AND oid < 16384
"""


class Guard:
    def __init__(self, connection: Connection, *, privileged: bool) -> None:
        self._connection = connection
        self._privileged = privileged

    def check(self, query: Query) -> None:
        if query.tree is None and self._privileged:
            raise UnsafeQueryError("it cannot be parsed, and the login is too privileged to run it unchecked")
        for call in query.tree.find_all(exp.Func) if query.tree else ():
            if (call.name.lower() if isinstance(call, exp.Anonymous) else call.key) in _GROWING and any(
                number.is_number and float(number.name) > limits.ROW_BYTES for number in call.find_all(exp.Literal)
            ):
                raise ResultTooLargeError("it builds a value that is too large")
        self.check_text(query.sql)

    def check_text(self, sql: str, seen: set[str] | None = None) -> None:
        seen = set() if seen is None else seen
        if re.search(r'u&"', sql, re.I):
            raise UnsafeQueryError("it spells a name with Unicode escapes")
        code = _without_plain_strings(sql)
        # Overlapping matches, since a quote in a comment would put simple pairing out of step.
        quoted = [name.replace('""', '"') for name in re.findall(r'(?="((?:[^"]|""){1,200})")', code)]
        names = [*words(re.sub(r"[$\d]+(?<!\w\w)", r"\g<0> ", code)), *words(code), *quoted]
        for name, built_in, volatility, language, body in self._connection.execute(
            _OBJECTS, {"names": names}
        ).fetchall():
            if _HARMLESS.fullmatch(name) and body is None:
                continue
            if language is None:
                if _HARMFUL.fullmatch(name):
                    raise UnsafeQueryError(f"it reads the system catalog {name}")
            elif _may_call(code, name):
                self._check_function(name, built_in, volatility, language, body, seen)

    def _check_function(
        self, name: str, built_in: bool, volatility: str, language: str, body: str | None, seen: set[str]
    ) -> None:
        if body is None:
            known = built_in or not self._privileged or (volatility == "i" and language == "c")
            if volatility == "v" or _HARMFUL.fullmatch(name) or not known:
                raise UnsafeQueryError(f"it calls {name}(), which is not known to be harmless")
        elif body not in seen:
            seen.add(body)
            if command := _COMMANDS.search(body) or re.search(r"\b(execute|copy|load)\b", body, re.I):
                raise UnsafeQueryError(f"it calls {name}(), which may run {command[1].upper()}")
            self.check_text(body, seen)


def _without_plain_strings(sql: str) -> str:
    """Only escapes, dollar quotes and comments make it hard to say where a string ends. With those, all is code."""
    if re.search(r"[\\$]|--|/\*", sql):
        return sql
    return re.sub(r"""("[^"]*")|'[^']*'""", lambda found: found[1] or "''", sql)


def _may_call(code: str, name: str) -> bool:
    """`f(x)` is a call, and so is `(x).f`. A comment could hide the parenthesis or the dot."""
    word = re.escape(name.replace('"', '""'))
    return bool(re.search(rf'{word}"?\s*(\(|--|/\*)|(\.|\*/|--[^\n]*[\r\n])\s*"?{word}(?![\w$])', code, re.I))
