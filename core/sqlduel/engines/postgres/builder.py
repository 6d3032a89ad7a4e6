"""Building a schema from untrusted DDL, inside a workspace."""

import re
from collections.abc import Sequence

import psycopg

from sqlduel.engines.postgres.connection import Connection, first_line
from sqlduel.engines.postgres.guard import Guard
from sqlduel.engines.postgres.workspace import Workspace
from sqlduel.errors import BadRequestError, UnsafeQueryError
from sqlduel.sql.ddl import Definition
from sqlduel.sql.rewriting import rewrite, unquoted, words

_NEEDLESS = r"DEFAULT\s+nextval\s*\([^()]*\)|WITH\s+(?:NO\s+)?DATA\s*$|MATERIALIZED\s+(?=VIEW\b)"


def build(
    connection: Connection, definitions: Sequence[Definition], queries: Sequence[str], seconds: float
) -> Workspace:
    """A statement that fails is left out, unless it creates a table or view that the queries name."""
    objects: dict[str, list[str]] = {"public": []}
    waiting = [definition for definition in definitions if definition.kind not in ("extension", "sequence")]
    for definition in waiting:
        namespace = unquoted(definition.path[-2]) if len(definition.path) > 1 else "public"
        objects.setdefault(namespace, []).append(unquoted(definition.path[-1]))
    workspace = Workspace(objects)
    extensions = [definition.name for definition in definitions if definition.kind == "extension"]
    workspace.begin(connection, list(objects), extensions, seconds, "UTC")
    guard = Guard(connection, privileged=True)
    while True:  # hand-written DDL may name a table before it creates it
        failed = [(d, cause) for d in waiting if (cause := _apply(connection, guard, d, workspace))]
        if len(failed) in (0, len(waiting)):
            break
        waiting = [definition for definition, _ in failed]
    needed = words(" ".join(queries))
    for definition, cause in failed:
        if definition.kind in ("table", "view") and definition.name.lower() in needed:
            raise BadRequestError(f"the schema's {definition.kind} {definition.name} cannot be created: {cause}")
    return workspace


def _apply(connection: Connection, guard: Guard, definition: Definition, workspace: Workspace) -> str | None:
    """Run one statement, or say why not."""
    sql = workspace.rename(rewrite(definition.sql, _NEEDLESS, lambda _: ""))
    is_code = definition.kind in ("function", "aggregate")
    connection.execute("SAVEPOINT definition")
    try:
        if not is_code and definition.kind != "comment":
            guard.check_text(re.sub(r"(?i)\bpg_catalog\.", "", sql))
        connection.execute(sql.encode(), binary=True)  # which refuses several statements
        if is_code:  # the catalog holds its body as the server reads it, whatever escapes the text used
            guard.check_text(f"{definition.path[-1]}()")
    except (psycopg.Error, UnsafeQueryError) as error:
        connection.execute("ROLLBACK TO definition; RELEASE definition")
        return workspace.restore(first_line(error) if isinstance(error, psycopg.Error) else str(error))
    connection.execute("RELEASE definition")
    return None
