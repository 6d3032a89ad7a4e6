"""Throwaway schemas in the scratch database.

They are made in a transaction that is never committed. So no other job can see them, and they are gone when the
connection ends, even if this process is killed.
"""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import psycopg

from sqlduel.engines.postgres.connection import Connection, first_line, settings
from sqlduel.errors import BadRequestError
from sqlduel.schema import quote
from sqlduel.sql.rewriting import NAME, renamed, rewrite

EXTENSIONS = frozenset(
    {"btree_gin", "btree_gist", "citext", "cube", "fuzzystrmatch", "hstore", "intarray", "isn", "ltree"}
    | {"pg_trgm", "pgcrypto", "unaccent", "uuid-ossp", "vector"}
)
"""These only add types and functions. They are installed in the scratch database when first needed, and stay."""


def in_public(sql: str) -> str:
    """An extension's type is in the scratch database's public schema, wherever the source keeps it."""
    return rewrite(sql, rf"{NAME}\.(?P<type>citext|cube|hstore|ltree|vector)\b", lambda found: found["type"])


class Workspace:
    def __init__(self, objects: Mapping[str, list[str]]) -> None:
        self._objects = objects
        self._prefix = f"sqlduel_{secrets.token_hex(8)}"
        self.names = {namespace: f"{self._prefix}_{number:03}" for number, namespace in enumerate(objects)}
        self._renamed: dict[str, str] = {}

    def rename(self, sql: str) -> str:
        if self.names and sql not in self._renamed:
            self._renamed[sql] = renamed(sql, self._objects, self.names)
        return self._renamed.get(sql, sql)

    def restore(self, text: str) -> str:
        """Undo `rename` in what the server says, so that results do not depend on the random names."""
        for namespace, name in self.names.items():
            text = text.replace(f"{name}.", f"{quote(namespace)}.").replace(name, namespace)
        return text

    def begin(
        self, connection: Connection, search_path: Sequence[str], extensions: Iterable[str], seconds: float, zone: str
    ) -> None:
        for extension in EXTENSIONS.intersection(extensions):
            with suppress(psycopg.Error):  # whatever needs it will say that it is missing
                connection.execute(f"CREATE EXTENSION IF NOT EXISTS {quote(extension)} SCHEMA public".encode())
        schemas = [f"CREATE SCHEMA {name}" for name in self.names.values()]
        if connection.info.parameter_status("is_superuser") == "on":
            role = self._prefix
            owned = [f"{create} AUTHORIZATION {role}" for create in schemas]
            schemas = [f"CREATE ROLE {role}", *owned, "SET LOCAL temp_file_limit = '1GB'", f"SET LOCAL ROLE {role}"]
        path = [self.names[namespace] for namespace in search_path if namespace in self.names]
        chosen = settings(seconds, timezone=zone, check_function_bodies="off")
        try:
            statements = ["BEGIN", chosen, *schemas, f"SET LOCAL search_path = {', '.join([*path, 'public'])}"]
            connection.execute("; ".join(statements).encode())
        except (psycopg.ProgrammingError, psycopg.InternalError, psycopg.DataError) as error:
            raise BadRequestError(f"the scratch database must allow CREATE SCHEMA: {first_line(error)}") from None
