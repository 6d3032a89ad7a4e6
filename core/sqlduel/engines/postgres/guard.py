"""Refusing functions that do more than compute. A read-only transaction stops few of them, least of all a superuser's.

The server's catalog says what each name is, and names are found in the raw text, so nothing depends on a parser
reading the query as PostgreSQL does.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from sqlglot import exp
from sqlglot.optimizer.simplify import simplify

from sqlduel import limits
from sqlduel.engines.postgres.connection import Connection
from sqlduel.engines.postgres.workspace import EXTENSIONS
from sqlduel.errors import ResultTooLargeError, UnsafeQueryError
from sqlduel.sql.query import Query
from sqlduel.sql.rewriting import NAME, WORD, unquoted

_HARMLESS = re.compile(
    r"random(_normal)?|clock_timestamp|timeofday|gen_random_uuid|uuid_generate_v\w+|uuidv\d|system|bernoulli"
    r"|array_(shuffle|sample)|pg_(typeof|size_pretty|column_size|input_is_valid|tables|views|indexes)"
)
_HARMFUL = re.compile(
    r"_?pg_.*|txid_.*|\w+_to_xml\w*|current_setting|crosstab\d?|connectby|dblink.*|user_mapping_options"
)
_COMMANDS = (
    r"(copy|load|call|do|set|reset|lock|notify|listen|checkpoint|create|alter|drop|grant|revoke|insert|update|delete"
    r"|merge|truncate|analy[sz]e|cluster|reindex|prepare|discard)\b(?!\s*[,.):=]|\s+end\b)"
)
_STATEMENT_START = r"(?:^|;|>>|\b(?:begin|atomic|then|else|loop)\b)\s*"
_ESCAPES = re.compile(r"\b(execute|query_canceled|operator_intervention|sqlstate)\b", re.I)
"""Dynamic SQL cannot be checked, and a handler for a cancellation would outlast the time limit."""

_PIECES = re.compile(
    rf"{NAME}|(?P<string>'[^'\\]*+')|(?P<comment>--[^\n\r]*+|/\*(?:(?!/\*).)*?\*/)|(?:'|/\*|\$(?!\d)).*", re.S
)
_OPENS = r"\s*+(?:\(|--|/\*)"

_FUNCTIONS = """
SELECT p.proname, p.oid < 16384, p.provolatile,
       (SELECT extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        WHERE p.oid >= 16384 AND d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'),
       l.lanname,
       CASE WHEN p.oid < 16384 THEN NULL
            WHEN p.prokind = 'a' THEN (SELECT concat_ws('() ', aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn,
                                                        aggminvtransfn, aggmfinalfn, '')
                                       FROM pg_aggregate WHERE aggfnoid = p.oid)
            WHEN l.lanname IN ('sql', 'plpgsql') THEN concat_ws('; ',
                (SELECT 'set x' FROM unnest(p.proconfig) c WHERE c !~* '^(search_path|timezone|jit)=' LIMIT 1),
                pg_get_expr(p.proargdefaults, 0),
                coalesce(nullif(p.prosrc, ''), substr(pg_get_functiondef(p.oid), length('CREATE OR REPLACE '))))
       END
FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE p.proname = ANY(%(calls)s::name[] || %(fields)s::name[]) AND p.prokind <> 'p'
  AND p.prorettype <> 'trigger'::regtype
  AND (p.proname = ANY(%(calls)s::name[]) OR p.pronargs > 0 AND p.pronargs - p.pronargdefaults <= 1)
"""


class _Function(NamedTuple):
    name: str
    built_in: bool
    volatility: str
    extension: str | None
    language: str
    body: str | None


class Guard:
    """It remembers the names that it has passed, so it is good only while the catalog stays as it is."""

    def __init__(self, connection: Connection, *, privileged: bool) -> None:
        self._connection = connection
        self._privileged = privileged
        self._calls: set[str] = set()
        self._fields: set[str] = set()

    def check(self, query: Query) -> None:
        if query.tree is None and self._privileged:
            raise UnsafeQueryError("it cannot be parsed, and the login is too privileged to run it unchecked")
        if query.tree and any(map(_is_huge, query.tree.find_all(exp.Repeat, exp.Pad))):
            raise ResultTooLargeError("it builds a value that is too large")
        self.check_text(query.sql)

    def check_text(self, sql: str) -> None:
        code = _code(sql)
        if re.search(r'\bu&"', code, re.I):
            raise UnsafeQueryError("it spells a name with Unicode escapes")
        # Quoted names overlap, since a quote in a string that was left in would put simple pairing out of step.
        found = re.findall(rf"(\.\s*+)?({WORD})(?=({_OPENS})?)", code)
        found += re.findall(rf'(\.\s*+)?(?=("(?:[^"]|""){{1,200}}+")({_OPENS})?)', code)
        names = [(unquoted(name), dot, opens) for dot, name, opens in found]
        self._check_relations([name for name, *_ in names if _HARMFUL.fullmatch(name)])
        # `(x).f` is a call too, and a comment that was left in could hide the dot.
        hidden = "--" in code or "/*" in code
        self.check_functions({n for n, _, opens in names if opens}, {n for n, dot, _ in names if dot or hidden})

    def check_functions(self, calls: set[str], fields: Collection[str] = ()) -> None:
        calls, fields = calls - self._calls, set(fields) - self._fields
        if not (calls or fields):
            return
        rows = self._connection.execute(_FUNCTIONS, {"calls": list(calls), "fields": list(fields)}).fetchall()
        self._calls |= calls  # before they are checked, since a function may call itself
        self._fields.update(fields)
        try:
            for row in rows:
                self._check_function(_Function(*row))
        except UnsafeQueryError:
            self._calls, self._fields = set(), set()
            raise

    def _check_relations(self, names: list[str]) -> None:
        if names := [name for name in names if name != "pg_catalog" and not _HARMLESS.fullmatch(name)]:
            sql = "SELECT relname FROM pg_class WHERE relname = ANY(%s::name[]) AND oid < 16384 ORDER BY 1"
            if found := self._connection.execute(sql, [names]).fetchone():
                raise UnsafeQueryError(f"it reads the system catalog {found[0]}")

    def _check_function(self, function: _Function) -> None:
        name = function.name
        if function.body is not None:
            code = _code(function.body)
            start = r"\b" if "--" in code or "/*" in code else _STATEMENT_START
            if command := _ESCAPES.search(code) or re.search(start + _COMMANDS, code, re.I):
                raise UnsafeQueryError(f"it calls {name}(), which uses {command[1].upper()}")
            self.check_text(function.body)
        elif not _HARMLESS.fullmatch(name):
            pure = function.volatility == "i" and function.language in ("c", "internal")
            known = function.built_in or pure or function.extension in EXTENSIONS or not self._privileged
            if function.volatility == "v" or _HARMFUL.fullmatch(name) or not known:
                raise UnsafeQueryError(f"it calls {name}(), which is not known to be harmless")


def _code(sql: str) -> str:
    """Without strings and comments, up to the first whose end is hard to find. From there on, all counts as code."""
    return _PIECES.sub(lambda found: "''" if found["string"] else " " if found["comment"] else found[0], sql)


def _is_huge(call: exp.Expr) -> bool:
    """The server would build the whole value before its size could be checked."""
    size = call.args.get("times") or call.expression
    if size is None or size.find(exp.Column, exp.Func):
        return False
    size = simplify(size.copy())
    return isinstance(size, exp.Literal) and size.is_number and float(size.name) > limits.ROW_BYTES
