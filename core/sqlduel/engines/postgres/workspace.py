"""Throwaway schemas in the scratch database.

They are made in a transaction that is never committed. So no other job can see them, and they are gone when the
connection ends, even if this process is killed.
"""

import hashlib
import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psycopg

from sqlduel.engines.postgres.connection import Connection, first_line, settings
from sqlduel.errors import BadRequestError
from sqlduel.schema import quote
from sqlduel.sql.rewriting import NAME, renamed, rewrite, unquoted

EXTENSIONS = frozenset(
    {"btree_gin", "btree_gist", "citext", "cube", "fuzzystrmatch", "hstore", "intarray", "isn", "ltree"}
    | {"pg_trgm", "pgcrypto", "unaccent", "uuid-ossp", "vector"}
)
"""These only add types and functions. They are installed in the scratch database when first needed, and stay."""
_EXTENSION = re.compile(rf"CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?({NAME})", re.I)
_COLLATION = re.compile(rf"CREATE\s+COLLATION\s+(?:IF\s+NOT\s+EXISTS\s+)?(?:{NAME}\.)?({NAME})\s*(.*)", re.I | re.S)


def in_public(sql: str) -> str:
    """An extension's type is in the scratch database's public schema, wherever the source keeps it."""
    return rewrite(sql, rf"{NAME}\.(?P<type>citext|cube|hstore|ltree|vector)\b", lambda found: found["type"])


class Workspace:
    def __init__(self, objects: Mapping[str, list[str]]) -> None:
        self._objects = objects
        self._prefix = f"sqlduel_{secrets.token_hex(8)}"
        self.names = {namespace: f"{self._prefix}_{number:03}" for number, namespace in enumerate(objects)}
        self._renamed: dict[str, str] = {}
        self._collations: dict[str, str] = {}

    def rename(self, sql: str) -> str:
        if self.names and sql not in self._renamed:
            collated = rewrite(sql, rf"COLLATE\s+(?:{NAME}\.)?(?P<name>{NAME})", self._collate)
            self._renamed[sql] = renamed(collated, self._objects, self.names)
        return self._renamed.get(sql, sql)

    def restore(self, text: str) -> str:
        """Undo `rename` in what the server says, so that results do not depend on the random names."""
        for namespace, name in self.names.items():
            text = text.replace(f"{name}.", f"{quote(namespace)}.").replace(name, namespace)
        return text

    def install(self, connection: Connection, statement: str) -> bool:
        """Run it now, for good, if it creates an extension or a collation. No other job could while ours was open."""
        if found := _EXTENSION.match(statement):
            name = unquoted(found[1])
            sql = f"CREATE EXTENSION IF NOT EXISTS {quote(name)} SCHEMA public" * (name in EXTENSIONS)
        elif found := _COLLATION.match(statement):
            name = self._collations[unquoted(found[1])] = (
                f"collation_{hashlib.sha256(found[2].encode()).hexdigest()[:16]}"
            )
            sql = f"CREATE COLLATION IF NOT EXISTS public.{name} {found[2]}"
        else:
            return False
        with suppress(psycopg.Error):  # whatever needs it will say that it is missing
            connection.execute(sql.encode(), binary=True)
        return True

    def _collate(self, found: re.Match[str]) -> str:
        shared = self._collations.get(unquoted(found["name"]))
        return f"COLLATE {shared}" if shared else found[0]

    def begin(self, connection: Connection, search_path: Sequence[str], seconds: float, zone: str) -> None:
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
