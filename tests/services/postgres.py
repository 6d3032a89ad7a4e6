"""One throwaway PostgreSQL server for the whole test run."""

from itertools import count

import psycopg
import pytest

from sqlduel.engines.postgres.server import temporary_server

_numbers = count()


def create_database(server, script="", options=""):
    """Return the URL of a new database, after running the script in it."""
    name = f"test_{next(_numbers)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {options}")
    url = server.replace("/postgres?", f"/{name}?")
    if script:
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(script)
    return url


@pytest.fixture(scope="session")
def postgres():
    """A superuser's URL."""
    with temporary_server() as url:
        yield url


@pytest.fixture(scope="session")
def scratch(postgres):
    return create_database(postgres)
