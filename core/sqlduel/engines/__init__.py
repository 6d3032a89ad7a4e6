"""Opening a job's database with the engine that it needs. psycopg loads only for PostgreSQL."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlduel.engines.interface import Source
from sqlduel.engines.pool import Pool
from sqlduel.engines.sqlite import source as sqlite
from sqlduel.errors import BadRequestError
from sqlduel.settings import Settings
from sqlduel.sql.ddl import definitions
from sqlduel.sql.translation import Translator, dialect_named

if TYPE_CHECKING:
    from sqlduel.engines.postgres.source import Postgres

_POSTGRES_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.I)


class Engines:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files: Pool[sqlite3.Connection] = Pool()
        self._servers: Pool[Any] = Pool()

    def open(self, location: str) -> AbstractContextManager[Source]:
        found = locate(location)
        return self._open_file(found) if isinstance(found, Path) else self._postgres.open(found)

    def from_ddl(self, ddl: str, dialect: str, queries: Sequence[str] = ()) -> AbstractContextManager[Source]:
        dialect = dialect_named(dialect)
        needed = definitions(ddl, dialect, queries)
        if dialect == "sqlite":
            return sqlite.from_ddl(needed, queries, self._settings.query_seconds)
        if dialect == "postgres":
            return self._postgres.from_ddl(needed, queries, str)
        translator = Translator(needed, dialect, queries)
        return self._postgres.from_ddl(translator.definitions, queries, translator.query)

    def scratch_connection(self) -> AbstractContextManager[Any]:
        return self._postgres.scratch_connection()

    def close(self) -> None:
        self._files.close()
        self._servers.close()

    @cached_property
    def _postgres(self) -> "Postgres":
        from sqlduel.engines.postgres.source import Postgres

        scratch = self._settings.scratch
        url = locate(scratch.get_secret_value()) if scratch else None
        if isinstance(url, Path):
            raise BadRequestError("the scratch database must be a postgresql:// URL")
        return Postgres(self._servers, url, self._settings.query_seconds)

    @contextmanager
    def _open_file(self, path: Path) -> Iterator[Source]:
        try:
            status = path.stat()
        except OSError as error:
            raise BadRequestError(f"the database file {path} cannot be found: {error.strerror}") from None
        key = (path, status.st_ino, status.st_mtime_ns)  # a file that was replaced needs a new connection
        connection = self._files.take(key, lambda: sqlite.open_file(path))
        try:
            with sqlite.reading(connection, path, self._settings.query_seconds) as source:
                yield source
        finally:
            self._files.give(key, connection)


def same_location(a: str, b: str) -> bool:
    """Whether two paths or URLs name one database, whoever logs in."""
    try:
        one, other = locate(a), locate(b)
        if isinstance(one, Path) or isinstance(other, Path):
            return one == other
        from sqlduel.engines.postgres.connection import address

        return address(one) == address(other)
    except BadRequestError:
        return False


def locate(location: str) -> Path | str:
    location = location.strip().removeprefix("sqlite:///")
    if _POSTGRES_URL.match(location):
        return _POSTGRES_URL.sub("postgresql://", location, 1)
    if re.match(r"(host|hostaddr|dbname|user|password|port|service)\s*=", location):
        return location
    if re.search(r"://|:.*@|password\s*=", location, re.I):  # not echoed, as it may hold a password
        raise BadRequestError(
            "the database must be a SQLite file or a postgresql:// URL; for other engines, give a schema and a dialect"
        )
    return Path(os.path.realpath(os.path.expanduser(location)))  # noqa: PTH111 - pathlib raises on ~nobody-known
