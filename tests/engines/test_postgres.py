"""What real PostgreSQL databases hold. Each pair must be split, from the database and from its dump alone."""

import os
import subprocess
from pathlib import Path
from urllib.parse import unquote

import psycopg
import pytest

import sqlduel
from sqlduel.engines.postgres.server import binaries, temporary_server
from tests.samples import EMP, GE, GT, QUESTION
from tests.services.postgres import create_database

PAIRS = {
    "a qualified name": "SELECT id FROM hr.person WHERE pay {} 200",
    "the search path": "SELECT id FROM person WHERE pay {} 200",
    "one name in two schemas": 'SELECT a.id FROM hr.person a JOIN "Sales".person b USING (id) WHERE b.quota {} 5',
    "a qualified column": "SELECT hr.person.id FROM hr.person WHERE hr.person.pay {} 200",
    "an alias like a schema": "SELECT hr.id FROM hr.person hr WHERE hr.pay {} 200 AND 'hr.person' <> ''",
    "mixed case and reserved words": 'SELECT "select" FROM "Sales"."Order" WHERE "Total" {} 9.99',
    "a view on a view": "SELECT id FROM hr.richest WHERE pay {} 400",
    "a materialised view": "SELECT team FROM payroll WHERE total {} 300",
    "a partitioned table": "SELECT id FROM event WHERE at {} '2024-01-20'",
    "one partition": "SELECT id FROM event_2024_02 WHERE level {} 3",
    "an enum": "SELECT id FROM person WHERE grade {} 'mid'",
    "a domain": "SELECT id FROM person WHERE score {} 70",
    "a generated column": "SELECT id FROM person WHERE yearly {} 2400",
    "circular keys": "SELECT t.id FROM hr.team t JOIN person p ON p.id = t.lead WHERE p.pay {} 200",
    "a self-reference": "SELECT p.id FROM person p JOIN person boss ON boss.id = p.boss WHERE p.pay {} boss.pay",
    "a composite key": 'SELECT s.id FROM shipment s JOIN line l USING ("order", no) WHERE l.units {} 2',
    "an expression index": "SELECT team FROM person WHERE email <> '' GROUP BY team HAVING count(*) {} 7",
    "a function": "SELECT id FROM person WHERE hr.taxed(pay) {} 100",
    "a function that reads": "SELECT id FROM hr.team WHERE hr.headcount(id) {} 2",
    "an aggregate": "SELECT team FROM person GROUP BY team HAVING hr.total(pay) {} 300",
    "an array's length": "SELECT id FROM thing WHERE cardinality(tags) {} 2",
    "an array's item": "SELECT id FROM thing WHERE 'rare' = ANY(tags) AND size {} 3",
    "an array of enums": "SELECT id FROM thing WHERE grades @> ARRAY['high']::hr.grade[] AND size {} 3",
    "a jsonb path": "SELECT id FROM thing WHERE (doc -> 'box' ->> 'depth')::int {} 41",
    "jsonb containment": 'SELECT id FROM thing WHERE doc @> \'{{"colour": "teal"}}\' AND size {} 3',
    "a uuid": "SELECT size FROM thing WHERE id {} 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'",
    "a narrow numeric": "SELECT id FROM thing WHERE ratio {} 0.35",
    "an interval": "SELECT id FROM thing WHERE lasts {} interval '90 minutes'",
    "a time zone": "SELECT id FROM thing WHERE seen::date {} '2024-03-01'",
    "a time of day": "SELECT id FROM thing WHERE opens {} '09:15'",
    "an address": "SELECT id FROM thing WHERE host {} '10.1.2.3'",
    "a range": "SELECT id FROM thing WHERE span @> 77 AND size {} 3",
    "money": "SELECT id FROM thing WHERE price {} '12.50'",
    "padded text": "SELECT id FROM thing WHERE code {} 'ab'",
    "full text": "SELECT id FROM thing WHERE words @@ to_tsquery('simple', 'otter') AND size {} 3",
    "every column": "SELECT * FROM thing WHERE size {} 3",
    "an extension elsewhere": "SELECT id FROM account WHERE handle = 'ANN' AND id {} 1",
    "a collation": "SELECT id FROM account WHERE sorted {} 'b'",
}


@pytest.fixture(scope="module")
def company(postgres, login):
    url = create_database(postgres, Path(__file__).with_name("company.sql").read_text())
    return url, login(url, "analyst", "ALTER ROLE analyst SET default_transaction_read_only = on")


@pytest.fixture(scope="module")
def dump(company):
    command = [binaries() / "pg_dump", "--schema-only", company[0]]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def selector(scratch):
    with sqlduel.Selector(sqlduel.Settings.load(scratch=scratch)) as selector:
        yield selector


@pytest.mark.parametrize("source", ["read-only login", "dump"])
@pytest.mark.parametrize("feature", PAIRS)
def test_a_witness_is_found_and_its_script_rebuilds_it(feature, source, company, dump, selector, rebuild):
    queries = [PAIRS[feature].format(operator) for operator in (">", ">=")]
    where = {"schema": dump, "dialect": "postgres"} if source == "dump" else {"database": company[1]}
    selection = selector.select(sqlduel.Job(question="?", candidates=queries, **where))
    assert selection.witnesses, selection.reason
    left, right = rebuild("postgres", selection.witnesses[0], *queries)
    assert len(left) < len(right)
    assert "sqlduel_" not in selection.model_dump_json()


def test_the_database_may_be_named_too(company, scratch):
    name = company[0].partition("?")[0].rpartition("/")[2]
    a, b = (f"SELECT id FROM {name}.hr.person WHERE pay {operator} 200" for operator in (">", ">="))
    assert sqlduel.diff(a, b, database=company[0], scratch=scratch).witness


def test_a_type_that_cannot_be_copied_matters_only_when_a_query_needs_it(postgres_database):
    location = postgres_database(f"CREATE EXTENSION seg; {EMP} ALTER TABLE emp ADD reach seg DEFAULT '1 .. 2'")
    assert sqlduel.select(QUESTION, [GE, GT], database=location).witnesses
    selection = sqlduel.select(QUESTION, [f"{sql} AND reach @> '1.5'" for sql in (GE, GT)], database=location)
    assert (selection.status, selection.witnesses) == ("unverified", [])
    assert 'type "seg" does not exist' in selection.reason


def test_the_solver_gets_comments_and_awkward_types(company, scratch, model):
    sql = "SELECT id, ratio FROM thing WHERE 'red' = ANY(tags) AND doc ->> 'colour' = 'teal' AND lasts {} '2 hours'"
    model.writes(
        "red = thing.tags.map(lambda tags: 'red' in tags) & thing.doc.map(lambda doc: doc.get('colour') == 'teal')\n"
        "result = thing[red & (thing.lasts >= pd.Timedelta(hours=2))][['id', 'ratio']]"
    )
    candidates = [sql.format(">")] * 2 + [sql.format(">=")]
    selection = sqlduel.select("?", candidates, database=company[1], scratch=scratch, **model.settings)
    assert (selection.sql, selection.status) == (candidates[2], "verified")
    assert "Share of the stock; it's below 1" in model.seen


def test_a_witness_sorts_text_as_the_source_does(postgres_database, rebuild):
    english = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
    location = postgres_database("CREATE TABLE t (w text NOT NULL); INSERT INTO t VALUES ('a'), ('B')", english)
    own, plain = "SELECT min(w) FROM t", 'SELECT min(w COLLATE "C") FROM t'
    assert rebuild("postgres", sqlduel.diff(own, plain, database=location).witness, own, plain) == [[("a",)], [("B",)]]


def test_a_witness_keeps_the_time_zone_of_the_source(postgres_database, rebuild):
    script = "CREATE TABLE t (at timestamptz NOT NULL); INSERT INTO t VALUES ('2024-03-01 20:00+00')"
    location = postgres_database(script) + "&options=-ctimezone%3DAsia/Tokyo"
    own, tokyo, utc = (
        f"SELECT (at{zone})::date FROM t" for zone in ("", " AT TIME ZONE 'Asia/Tokyo'", " AT TIME ZONE 'UTC'")
    )
    assert not sqlduel.diff(own, tokyo, database=location).differ
    left, right = rebuild("postgres", sqlduel.diff(own, utc, database=location).witness, own, utc)
    assert left > right


def test_a_replica_is_enough_for_the_source(scratch):
    as_owner = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": "/", "check": True}
    with temporary_server() as primary:
        with psycopg.connect(primary) as connection:
            connection.execute(EMP)
        folder = unquote(primary.partition("host=")[2])
        copy = f"{folder}/replica"
        subprocess.run([binaries() / "pg_basebackup", "-d", primary, "-D", copy, "-RN", "-c", "fast"], **as_owner)
        control = [binaries() / "pg_ctl", "-s", "-D", copy]
        subprocess.run(
            [*control, "-l", f"{copy}/log", "-o", f"-k {copy} -c listen_addresses= -c max_connections=300", "start"],
            **as_owner,
        )
        try:
            replica = f"{primary}/replica"
            assert sqlduel.select(QUESTION, [GE, GT], database=replica, scratch=scratch).witnesses
            assert (
                "must allow CREATE SCHEMA"
                in sqlduel.select(QUESTION, [GE, GT], schema=EMP, dialect="postgres", scratch=replica).reason
            )
        finally:
            subprocess.run([*control, "-m", "immediate", "stop"], **as_owner)
