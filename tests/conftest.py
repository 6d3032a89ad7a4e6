import os
import sqlite3
from contextlib import closing
from itertools import count

import pytest
from hypothesis import settings

pytest_plugins = ["tests.services.docker", "tests.services.model", "tests.services.postgres"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_settings():
    """The developer's SQLDUEL_* variables must not steer the tests to real services."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SQLDUEL_")]:
            patch.delenv(name)
        yield


@pytest.fixture
def sqlite_database(tmp_path):
    """Makes a SQLite file from a script, and returns its path."""
    numbers = count()

    def make(script):
        path = tmp_path / f"source{next(numbers)}.sqlite"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {script}")
        return str(path)

    return make


@pytest.fixture
def postgres_database(postgres, scratch, monkeypatch):
    """Makes a PostgreSQL database from a script, and returns its URL."""
    from tests.services.postgres import create_database

    monkeypatch.setenv("SQLDUEL_SCRATCH", scratch)
    return lambda script, options="": create_database(postgres, script, options)


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request):
    return request.param


@pytest.fixture
def database(engine, request):
    """Makes a database from a script, once on each engine."""
    return request.getfixturevalue(f"{engine}_database")
