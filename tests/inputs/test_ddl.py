"""Jobs with a schema and no data, from each engine's own kind of dump."""

from pathlib import Path

import pytest

import sqlduel
from tests.samples import EMP, GE, GT, QUESTION, RIGHT, fates

TABLES = {
    "sqlite": "{}",
    "mysql": "`shop`.`{}`",
    "snowflake": "shop.public.{}",
    "bigquery": "`my-project.shop.{}`",
    "duckdb": "shop.{}",
}
PAIRS = [
    "SELECT c.NAME, o.* FROM {orders} o JOIN {customers} c ON c.id = o.customerid WHERE o.Total {op} 99.5",
    "SELECT id FROM {large} WHERE total {op} 70",
    "SELECT round(avg(weight), 1) AS mean, sum(total {op} 5) FROM {orders}",
]


@pytest.fixture(autouse=True)
def _scratch(scratch, monkeypatch):
    monkeypatch.setenv("SQLDUEL_SCRATCH", scratch)


@pytest.fixture(params=TABLES)
def dump(request):
    ddl = (Path(__file__).parent / "dumps" / f"{request.param}.sql").read_text()
    names = {name: TABLES[request.param].format(name) for name in ("orders", "customers", "large")}
    return {"schema": ddl, "dialect": request.param}, names


@pytest.mark.parametrize("sql", PAIRS)
def test_a_dump_works_as_it_is(dump, sql):
    source, names = dump
    selection = sqlduel.select("?", [sql.format(op=op, **names) for op in (">", ">=")], **source)
    assert selection.witnesses, (selection.reason, selection.candidates)
    assert ("translated from" in " ".join(selection.notes)) == (source["dialect"] != "sqlite")


def test_keys_survive_translation(dump):
    source, names = dump
    joined = "SELECT count(*) FROM {orders} o JOIN {customers} c ON c.id = o.customerId".format(**names)
    alone = "SELECT count(DISTINCT id) FROM {orders}".format(**names)
    assert sqlduel.select("?", [joined, alone], **source).status == "unanimous"


def test_comments_reach_the_solver_and_the_pick_is_as_written(dump, model):
    source, names = dump
    table = {"mysql": "Orders", "snowflake": "ORDERS"}.get(source["dialect"], "orders")
    model.writes(f"result = ({table}.rename(columns=str.lower).total >= 5).sum()")
    wrong, right = (f"SELECT count(*) FROM {names['orders']} WHERE total {op} 5" for op in (">", ">="))
    selection = sqlduel.select("How many?", [wrong, wrong, right], **source, **model.settings)
    assert (selection.sql, selection.status) == (right, "verified")
    assert ("In euros; it's with tax" in model.seen) == (source["dialect"] != "sqlite")


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql", "MySQL"])
def test_of_a_large_schema_only_what_is_needed_is_built(dialect, model):
    others = "".join(f"CREATE TABLE t{n} (id int, broken no such (thing));" for n in range(2_000))
    model.writes(RIGHT)
    selection = sqlduel.select(QUESTION, [GT, GT, GE], schema=others + EMP, dialect=dialect, **model.settings)
    assert (selection.sql, selection.status) == (GE, "verified")


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "mysql"])
def test_a_broken_table_matters_only_if_a_candidate_names_it(dialect):
    source = {"schema": f"CREATE TABLE odd (id int, (, ); {EMP}", "dialect": dialect}
    assert sqlduel.select(QUESTION, [GE, GT], **source).witnesses
    selection = sqlduel.select(QUESTION, ["SELECT id FROM odd"], **source)
    assert selection.status == "failed"
    assert "table odd cannot be created" in selection.reason


@pytest.mark.parametrize(
    ("ddl", "dialect", "cause"),
    [
        ("emp(id, name, pay)", "sqlite", "no CREATE TABLE"),
        (EMP, "cobol", "unknown dialect 'cobol'"),
        ("CREATE TABLE a.emp (pay int); CREATE TABLE b.emp (name text)", "duckdb", "two schemas"),
    ],
)
def test_a_schema_that_cannot_be_used_says_why(ddl, dialect, cause):
    selection = sqlduel.select(QUESTION, [GE, GT], schema=ddl, dialect=dialect)
    assert selection.status == "failed"
    assert cause in selection.reason


def test_a_candidate_that_cannot_be_translated_fails_alone():
    odd = ["SELECT no_such_function(pay) FROM emp", "SELECT name FROM emp WHERE WHERE", "SELECT pg_sleep(0.01)"]
    selection = sqlduel.select(QUESTION, [*odd, GE], schema=EMP, dialect="mysql")
    assert fates(selection) == ["error", "error", "rejected", "picked"]


def test_sqlite_ddl_touches_no_file_and_cannot_run_for_ever(tmp_path):
    files = f"ATTACH '{tmp_path}/a.db' AS a; CREATE TABLE a.t (n); VACUUM INTO '{tmp_path}/b.db';"
    assert sqlduel.select(QUESTION, [GE, GT], schema=EMP + files, dialect="sqlite").witnesses
    assert not list(tmp_path.iterdir())
    endless = "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
    selection = sqlduel.select(QUESTION, [GE], schema=EMP + endless, dialect="sqlite", query_seconds=0.1)
    assert "longer than the limit of 0.1 s" in selection.reason
