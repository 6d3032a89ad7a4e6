import sqlite3
from contextlib import closing

import psycopg
import pytest
from psycopg.types.string import TextLoader

from sqlduel.engines.postgres.connection import Connection
from tests.services.postgres import create_database


@pytest.fixture
def rebuild(request):
    """Runs a witness's script in an empty database, then returns each query's rows there."""

    def on_sqlite(script, queries):
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
            connection.executescript(f"PRAGMA foreign_keys = ON; {script}")
            assert not connection.execute("PRAGMA foreign_key_check").fetchall()
            return [connection.execute(sql).fetchall() for sql in queries]

    def on_postgres(script, queries):
        with closing(Connection.connect(request.getfixturevalue("empty_postgres"))) as connection:  # never committed
            for name in ("date", "time", "timestamptz"):  # Python has no infinite dates
                connection.adapters.register_loader(name, TextLoader)
            connection.execute(script)
            return [connection.execute(sql).fetchall() for sql in queries]

    return lambda dialect, witness, *queries: {"sqlite": on_sqlite, "postgres": on_postgres}[dialect](
        witness.script, queries
    )


@pytest.fixture(scope="session")
def empty_postgres(postgres):
    return create_database(postgres)


@pytest.fixture(scope="session")
def login(postgres):
    """Turns a database's URL into that of a new role, which may only read it."""

    def restricted(url, name, settings=""):
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN IN ROLE pg_read_all_data; {settings}")
        return url.replace("//postgres@", f"//{name}@")

    return restricted
