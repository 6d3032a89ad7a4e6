"""The scratch database is left as it was found, and connecting gives no password away."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import psycopg
import pytest

import sqlduel
from sqlduel.engines import Engines
from sqlduel.engines.postgres import server, source
from sqlduel.errors import QueryError
from sqlduel.sql.query import Query
from tests.samples import EMP, GE, GT, QUESTION
from tests.services.postgres import create_database

NOW = "2021-03-04T05:06:07+00:00"
HOLDER = f"""
import sys
from sqlduel import Settings
from sqlduel.engines import Engines
with Engines(Settings.load()).open(sys.argv[1]) as source, source.scratch(source.describe(["emp"]), "{NOW}") as scratch:
    print(scratch.connection.info.host, flush=True)
    input()
"""
LEFT = """SELECT (SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'sqlduel%')
    + (SELECT count(*) FROM pg_roles WHERE rolname LIKE 'sqlduel\\_%')
    + (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%')"""


def leftovers(url):
    with psycopg.connect(url) as connection:
        return connection.execute(LEFT).fetchone()[0]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@contextmanager
def killed_in_a_witness(location, scratch):
    """Yields the scratch server's folder while another process has a copy there, then kills that process."""
    environment = os.environ | {"SQLDUEL_SCRATCH": scratch}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, location], text=True, env=environment, **pipes) as process:
        try:
            yield Path(process.stdout.readline().strip())
        finally:
            process.kill()


def test_nothing_is_left_after_a_job_or_a_kill(postgres_database, postgres):
    location, scratch = postgres_database(EMP), create_database(postgres)
    with sqlduel.Selector(sqlduel.Settings.load(scratch=scratch)) as selector:
        assert selector.select(sqlduel.Job(question=QUESTION, candidates=[GE, GT], database=location)).witnesses
        assert leftovers(scratch) == leftovers(location) == 0
    with killed_in_a_witness(location, scratch):
        assert leftovers(scratch) == 1  # its open transaction
    assert eventually(lambda: leftovers(scratch) == 0)


def test_a_temporary_server_starts_when_none_is_named_and_goes_with_its_process(postgres_database, postgres):
    with killed_in_a_witness(postgres_database(EMP), "") as folder:
        assert (folder / "data").is_dir()
        assert str(folder) not in unquote(postgres)
    assert eventually(lambda: not folder.exists())


def test_missing_server_programs_are_named_with_the_remedy(postgres, monkeypatch, tmp_path):
    location = create_database(postgres, EMP)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(server, "USUAL_FOLDERS", ())
    monkeypatch.setattr(source, "_temporary_url", source._temporary_url.__wrapped__)
    reason = sqlduel.select(QUESTION, [GE, GT], database=location).reason
    assert "--scratch URL" in reason
    assert "apt-get install postgresql" in reason


def test_one_job_cannot_reach_the_tables_of_another(postgres_database):
    engines = Engines(sqlduel.Settings.load())
    with engines.open(postgres_database(EMP)) as source:
        schema = source.describe(["emp"])
        with source.scratch(schema, NOW) as mine, source.scratch(schema, NOW) as theirs:
            theirs.load({"emp": [{"id": 1, "name": "Z", "dept": None, "pay": 1}]})
            [(name,)] = theirs.run(Query("SELECT current_schema()", "postgres")).rows
            assert theirs.run(Query(f"SELECT name FROM {name}.emp", "postgres")).rows == [("Z",)]
            with pytest.raises(QueryError, match="does not exist"):
                mine.run(Query(f"SELECT name FROM {name}.emp", "postgres"))
    engines.close()


def test_the_scratch_login_needs_only_to_create_schemas(postgres_database, postgres, login):
    location, scratch = postgres_database(EMP), create_database(postgres)
    plain = login(scratch, "builder")
    assert "must allow CREATE SCHEMA" in sqlduel.select(QUESTION, [GE, GT], database=location, scratch=plain).reason
    with psycopg.connect(scratch) as connection:
        connection.execute(f"GRANT CREATE ON DATABASE {connection.info.dbname} TO builder")
    assert sqlduel.select(QUESTION, [GE, GT], database=location, scratch=plain).witnesses


def test_the_source_is_never_used_as_scratch(postgres_database):
    location = postgres_database(EMP)
    selection = sqlduel.select(QUESTION, [GE, GT], database=location, scratch=location)
    assert selection.status == "failed"
    assert "the source itself" in selection.reason


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://stranger:hunter2@/postgres?host={folder}",
        "postgresql://postgres:hunter2@/missing?host={folder}",
        "postgresql://postgres:hunter2@/postgres?host={folder}/nowhere",
        "postgresql://stranger:a@hunter2@/postgres?host={folder}",
        "postgresql://postgres:hunter2/b@/postgres?host={folder}",
        "postgresql://postgres:hunter2%zz@/postgres?host={folder}",
        "postgresql://postgres@/postgres?host={folder}&pasword=hunter2",
        "host={folder} user=stranger password=hunter2",
        "host={folder} password=a hunter2",
        "mysql://root:hunter2@/shop",
    ],
)
def test_no_message_holds_a_password(url, postgres):
    url = url.format(folder=unquote(postgres.partition("host=")[2]))
    as_source = sqlduel.select(QUESTION, [GE, GT], database=url, attempts=1)
    as_scratch = sqlduel.select(QUESTION, [GE, GT], schema=EMP, dialect="postgres", scratch=url, attempts=1)
    for selection in (as_source, as_scratch):
        assert selection.status == "failed"
        assert "hunter2" not in selection.model_dump_json()
