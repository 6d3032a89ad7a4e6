"""A PostgreSQL database, or empty schemas built from DDL."""

import atexit
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, cached_property

from sqlduel.engines.interface import Scratch, Source
from sqlduel.engines.pool import Pool
from sqlduel.engines.postgres.builder import build
from sqlduel.engines.postgres.catalog import Catalog
from sqlduel.engines.postgres.connection import Connection, borrowed, settings
from sqlduel.engines.postgres.guard import Guard
from sqlduel.engines.postgres.scratch import PostgresScratch
from sqlduel.engines.postgres.server import temporary_server
from sqlduel.engines.postgres.session import READY, Session
from sqlduel.engines.postgres.workspace import Workspace
from sqlduel.errors import BadRequestError
from sqlduel.results import Outcome
from sqlduel.schema import Schema
from sqlduel.sql.ddl import Definition
from sqlduel.sql.query import Query

_PRIVILEGED = """
SELECT bool_or(rolsuper OR rolreplication OR rolcreaterole
               OR rolname ~ '^pg_(read_server|write_server|execute_server|signal)|^(rds_|cloudsql)superuser')
FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')
"""
_STARTED = "SELECT extract(epoch FROM pg_postmaster_start_time())"
_starting = threading.Lock()


class Postgres:
    def __init__(self, pool: Pool[Connection], scratch_url: str | None, seconds: float) -> None:
        self._pool = pool
        self._scratch_url = scratch_url
        self.seconds = seconds

    def scratch_connection(self) -> AbstractContextManager[Connection]:
        with _starting:
            return borrowed(self._pool, self._scratch_url or _temporary_url(), "scratch")

    @contextmanager
    def open(self, url: str) -> Iterator[Source]:
        with borrowed(self._pool, url, "source") as connection:
            begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"  # so that all queries see the same rows
            superuser = connection.info.parameter_status("is_superuser") == "on"
            chosen = settings(self.seconds, **({"temp_file_limit": "4GB"} if superuser else {}))
            connection.execute(f"{begin}; {chosen}; {READY}".encode())
            yield PostgresSource(self, connection, Workspace({}), str, has_rows=True)

    @contextmanager
    def from_ddl(
        self, definitions: Sequence[Definition], queries: Sequence[str], prepare: Callable[[str], str]
    ) -> Iterator[Source]:
        with self.scratch_connection() as connection:
            workspace = build(connection, definitions, queries, self.seconds)
            connection.execute(f"SET LOCAL transaction_read_only = on; {READY}".encode())
            yield PostgresSource(self, connection, workspace, prepare, has_rows=False)


class PostgresSource(Session):
    dialect = "postgres"

    def __init__(
        self,
        engine: Postgres,
        connection: Connection,
        workspace: Workspace,
        prepare: Callable[[str], str],
        *,
        has_rows: bool,
    ) -> None:
        super().__init__(connection, engine.seconds, workspace)
        self.has_rows = has_rows
        self._engine = engine
        self._prepare = prepare
        self._catalog = Catalog(connection, workspace.restore)

    @cached_property
    def _guard(self) -> Guard:
        return Guard(self.connection, privileged=self.connection.execute(_PRIVILEGED).fetchall()[0][0])

    def prepare(self, sql: str) -> str:
        return self._prepare(sql)

    def run(self, query: Query) -> Outcome:
        self._guard.check(query)
        return super().run(query)

    def dry_run(self, query: Query) -> None:
        self._guard.check(query)
        super().dry_run(query)

    def names(self) -> list[str]:
        return self._catalog.names()

    def describe(self, names: Sequence[str], *, neighbours: int = 0, queries: Sequence[str] = ()) -> Schema:
        return self._catalog.describe(names, neighbours, queries)

    @contextmanager
    def scratch(self, schema: Schema, now: str) -> Iterator[Scratch]:
        with self._engine.scratch_connection() as connection:
            if self.has_rows and _same_database(connection, self.connection):
                raise BadRequestError("the scratch database is the source itself; name another with --scratch URL")
            yield PostgresScratch(connection, schema, now)


def _same_database(a: Connection, b: Connection) -> bool:
    return a.info.dbname == b.info.dbname and a.execute(_STARTED).fetchone() == b.execute(_STARTED).fetchone()


@cache
def _temporary_url() -> str:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(temporary_server())
