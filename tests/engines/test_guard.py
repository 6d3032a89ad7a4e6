"""Untrusted SQL on PostgreSQL, as a superuser and as a plain reader."""

import psycopg
import pytest

import sqlduel
from tests.samples import EMP, GE, GT, QUESTION, fates
from tests.services.postgres import create_database

SCRIPT = (
    EMP
    + """
CREATE SEQUENCE ticket;
CREATE EXTENSION unaccent;
CREATE TABLE job (id int, lastval int, load int, pg_rating int, "sleep(1)" int);
CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM emp; SELECT 1';
CREATE FUNCTION nap() RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(0.01)';
CREATE FUNCTION doze() RETURNS int LANGUAGE internal AS 'pg_backend_pid';
CREATE FUNCTION run(q text) RETURNS SETOF int LANGUAGE plpgsql AS 'BEGIN RETURN QUERY EXECUTE q; END';
CREATE FUNCTION unhurried() RETURNS int LANGUAGE sql SET statement_timeout = 0 AS 'SELECT 1';
CREATE FUNCTION stubborn() RETURNS int LANGUAGE plpgsql
AS 'BEGIN RETURN 1; EXCEPTION WHEN query_canceled THEN RETURN 2; END';
CREATE FUNCTION countdown(n int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE load int := n; -- drop by one, do not call it with a negative
BEGIN RETURN CASE WHEN load > 0 THEN countdown(load - 1) ELSE length('delete from emp') END; END $$;
"""
)
HARMFUL = [
    "SELECT pg_sleep(0.01)",
    'SELECT "pg_catalog" . "pg_sleep" /* wait */ (0.01)',
    "SELECT PG_SLEEP -- wait\n (0.01)",
    "SELECT (0.01::float8).pg_sleep",
    "SELECT E'\\'', pg_sleep(0.01), ''",
    "SELECT $a$'$a$, pg_sleep(0.01), $a$'$a$",
    "SELECT /* /* */ ' */ pg_sleep(0.01), ''",
    'SELECT U&"pg\\005fsleep"(0.01)',
    "SELECT * FROM pg_sleep(0.01)",
    "SELECT pg_advisory_lock(1)",
    "SELECT pg_try_advisory_xact_lock(1)",
    "SELECT set_config('statement_timeout', '0', false)",
    "SELECT current_setting('data_directory')",
    "SELECT pg_read_file('PG_VERSION')",
    "SELECT * FROM pg_ls_dir('.')",
    "SELECT lo_import('PG_VERSION')",
    "SELECT lo_from_bytea(0, 'x')",
    "SELECT pg_logical_emit_message(false, 'a', 'b')",
    "SELECT pg_notify('a', 'b')",
    "SELECT pg_cancel_backend(pg_backend_pid())",
    "SELECT nextval('ticket')",
    "SELECT query_to_xml('SELECT 1', true, true, '')",
    "SELECT * FROM ts_stat('SELECT ''a''::tsvector')",
    "SELECT rolpassword FROM pg_authid",
    "SELECT query FROM pg_catalog.pg_stat_activity",
    "SELECT * FROM information_schema._pg_user_mappings",
    "WITH gone AS (DELETE FROM emp RETURNING id) SELECT * FROM gone",
    "SELECT * FROM (SELECT * FROM emp FOR SHARE) locked",
    *(f"SELECT {call}" for call in ("wipe()", "nap()", "doze()", "run('SELECT 1')", "unhurried()", "stubborn()")),
]
HARMLESS = [
    "SELECT name FROM emp WHERE name <> 'pg_sleep(1); DELETE FROM emp'",
    "SELECT name -- not pg_sleep(1), and it's no update\nFROM emp /* or pg_class */ WHERE true",
    r"SELECT name FROM emp WHERE name LIKE '%\_%' OR name ~ '^\d+$' OR name = E'a\tb' OR name = $$it's$$",
    'SELECT j.lastval, load, pg_rating, "sleep(1)" FROM job j',
    "SELECT countdown(3), unaccent('é'), pg_typeof(pay), pg_catalog.upper(name), format('%s%%', pay) FROM emp",
    "SELECT repeat('*', pay / 5000000), lpad(name, 10, '.') FROM emp",
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY pay), count(*) FILTER (WHERE pay > 1) FROM emp",
    "SELECT DISTINCT ON (dept) dept, to_char(now(), 'YYYY'), row_to_json(emp) FROM emp ORDER BY dept, id",
    "SELECT dept, sum(pay) FROM emp GROUP BY GROUPING SETS ((dept), ())",
    "SELECT * FROM emp, LATERAL generate_series(1, id) WITH ORDINALITY g (n, i), unnest(ARRAY[1, 2]) u",
    "SELECT substring(name FROM 1 FOR 2), name IS DISTINCT FROM dept, '{}'::jsonb ? 'a', pay % 7 FROM emp",
    "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'",
    "SELECT id, id, 1, 1 FROM emp",
    "(SELECT 1) UNION (SELECT 2) ORDER BY 1",
    "VALUES (1), (2)",
    "TABLE emp",
]


@pytest.fixture(scope="module")
def locations(postgres, login):
    url = create_database(postgres, SCRIPT)
    return {"superuser": url, "reader": login(url, "reader")}


@pytest.mark.parametrize("who", ["superuser", "reader"])
def test_each_harmful_candidate_is_rejected_with_a_reason(locations, who):
    selection = sqlduel.select(QUESTION, [*HARMFUL, GE], database=locations[who], strategy="vote")
    assert [(c.sql, c.reason) for c in selection.candidates[:-1] if c.fate != "rejected" or not c.reason] == []
    assert selection.clusters[0].result.count == 3


@pytest.mark.parametrize("who", ["superuser", "reader"])
def test_harmless_candidates_run_as_written(locations, who):
    selection = sqlduel.select("?", HARMLESS, database=locations[who], strategy="vote")
    assert [(c.sql, c.reason) for c in selection.candidates if c.reason] == []
    assert [candidate.sql for candidate in selection.candidates] == HARMLESS


def test_what_cannot_be_parsed_runs_only_for_a_plain_login(locations):
    odd = "SELECT name FROM emp ORDER BY pay USING >"
    assert fates(sqlduel.select("?", [odd], database=locations["reader"])) == ["picked"]
    assert "too privileged" in sqlduel.select("?", [odd], database=locations["superuser"]).candidates[0].reason


def test_a_huge_value_is_refused_before_it_is_built(locations):
    selection = sqlduel.select("?", ["SELECT length(repeat('x', 1000 * 1000 * 900))"], database=locations["reader"])
    assert fates(selection) == ["too_large"]


def test_a_login_that_reads_backslashes_as_escapes_hides_nothing(locations):
    lax = locations["superuser"] + "&options=-cstandard_conforming_strings%3Doff"
    selection = sqlduel.select("?", [r"SELECT 'a\', 'b'"], database=lax)
    assert selection.clusters[0].result.rows == [("a\\", "b")]


def test_ddl_gets_no_more_than_a_candidate_does(scratch):
    ddl = f"""{EMP}
    CREATE FUNCTION climb() RETURNS text LANGUAGE sql AS E'SELECT set\\137config(''role'', ''postgres'', true)';
    CREATE FUNCTION rise() RETURNS text LANGUAGE sql SET role = postgres AS 'SELECT current_user::text';
    CREATE FUNCTION native() RETURNS int LANGUAGE internal IMMUTABLE AS 'pg_backend_pid';
    CREATE AGGREGATE slowly(float8) (sfunc = float8pl, stype = float8, finalfunc = pg_sleep);
    CREATE TABLE many AS SELECT generate_series(1, 1000000000) AS n;
    CREATE TABLE late (id int); COMMIT; CREATE ROLE intruder; CREATE EXTENSION dblink; DO $$ BEGIN COMMIT; END $$;
    """
    calls = ["SELECT climb()", "SELECT rise()", "SELECT native()", "SELECT slowly(0.01)"]
    selection = sqlduel.select(
        "?", [*calls, GE, GT, "SELECT n FROM many"], schema=ddl, dialect="postgres", scratch=scratch
    )
    assert fates(selection)[:4] == ["error"] * 4
    assert all("does not exist" in candidate.reason for candidate in selection.candidates[:4])
    assert selection.witnesses
    with psycopg.connect(scratch) as connection:
        left = "SELECT to_regrole('intruder'), to_regproc('dblink_exec'), count(*) FROM pg_class WHERE relname = 'late'"
        assert connection.execute(left).fetchone() == (None, None, 0)
    view = f"{EMP} CREATE VIEW secret AS SELECT pg_read_file('PG_VERSION')"
    selection = sqlduel.select("?", ["SELECT * FROM secret"], schema=view, dialect="postgres", scratch=scratch)
    assert "view secret cannot be created: it calls pg_read_file()" in selection.reason
