"""Building a schema from untrusted DDL, inside a workspace."""

import time
from collections.abc import Sequence

import psycopg
from sqlglot import TokenType

from sqlduel.engines.postgres.connection import Connection, first_line
from sqlduel.engines.postgres.guard import Guard
from sqlduel.engines.postgres.workspace import Workspace, in_public
from sqlduel.errors import BadRequestError, UnsafeQueryError
from sqlduel.sql.ddl import Definition, require
from sqlduel.sql.query import Query
from sqlduel.sql.rewriting import NAME, rewrite, unquoted

_NEEDLESS = rf"WITH\s+(?:NO\s+)?DATA\s*$|MATERIALIZED\s+(?=VIEW\b)|TABLESPACE\s+{NAME}(?=\s*$)"
_AFTER_DEFAULT = {",", "NOT", "NULL", "CONSTRAINT", "CHECK", "UNIQUE", "PRIMARY KEY", "REFERENCES", "COLLATE"}


def build(
    connection: Connection, definitions: Sequence[Definition], queries: Sequence[str], seconds: float
) -> Workspace:
    objects: dict[str, list[str]] = {"public": []}
    for definition in definitions:
        namespace = unquoted(definition.path[-2]) if len(definition.path) > 1 else "public"
        if definition.kind != "extension":
            objects.setdefault(namespace, []).append(unquoted(definition.path[-1]))
    workspace = Workspace(objects)
    waiting = [d for d in definitions if d.kind != "sequence" and not workspace.install(connection, d.sql)]
    workspace.begin(connection, list(objects), seconds, "UTC")
    deadline = time.monotonic() + seconds
    while True:  # hand-written DDL may name a table before it creates it
        failed = []
        for definition in waiting:
            if cause := _apply(connection, definition, workspace):
                failed.append((definition, cause))
            if time.monotonic() > deadline:
                raise BadRequestError(f"the schema takes longer than the limit of {seconds:g} s to create")
        if len(failed) in (0, len(waiting)):
            break
        waiting = [definition for definition, _ in failed]
    require(failed, queries)
    return workspace


def _apply(connection: Connection, definition: Definition, workspace: Workspace) -> str | None:
    """Run one statement, or say why not."""
    sql = workspace.rename(rewrite(definition.sql, _NEEDLESS, lambda _: ""))
    if definition.kind == "table":
        sql = _structure(in_public(sql))
    is_code = definition.kind in ("function", "aggregate")
    guard = Guard(connection, privileged=True)
    connection.execute("SAVEPOINT definition")
    try:
        if not is_code and definition.kind != "comment":
            guard.check_text(sql)
        connection.execute(sql.encode(), binary=True)  # which refuses several statements
        if is_code:  # the catalog holds its body as the server reads it, whatever escapes the text used
            guard.check_functions({unquoted(definition.path[-1])})
    except (psycopg.Error, UnsafeQueryError) as error:
        connection.execute("ROLLBACK TO definition; RELEASE definition")
        return workspace.restore(first_line(error) if isinstance(error, psycopg.Error) else str(error))
    connection.execute("RELEASE definition")
    return None


def _structure(table: str) -> str:
    """Without rows or defaults. No witness needs defaults, and they often call what is not here."""
    query = Query(table, "postgres")
    kept, position, start = [], 0, None
    for index, (token, depth) in enumerate(zip(query.tokens, query.depths, strict=True)):
        ends = depth == 0 or (depth == 1 and token.text.upper() in _AFTER_DEFAULT)
        if start is not None and index > start + 1 and ends and token.token_type != TokenType.STRING:
            kept.append(table[position : query.tokens[start].start])
            position, start = token.start, None
        elif token.token_type == TokenType.DEFAULT and depth == 1:
            start = None if query.tokens[index - 1].text.upper() in ("BY", "SET") else index
    filled = (TokenType.ALIAS, 0) in zip((token.token_type for token in query.tokens), query.depths, strict=True)
    return "".join([*kept, table[position:], " WITH NO DATA" * filled])
