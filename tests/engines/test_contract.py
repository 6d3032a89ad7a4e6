"""What both engines promise."""

import tracemalloc
from importlib import import_module
from pathlib import Path

import pytest

import sqlduel
from sqlduel import limits
from sqlduel.engines import Engines
from sqlduel.errors import IllegalRowsError, QueryError
from sqlduel.sql.query import Query
from tests.samples import EMP, GE, GT, ORDERS, QUESTION, fates

NOW = "2021-03-04T05:06:07+00:00"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def numbers(count):
    return f"""CREATE TABLE n (i INTEGER PRIMARY KEY);
    INSERT INTO n WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {count}) SELECT i FROM s;"""


@pytest.fixture
def engines(database):
    engines = Engines(sqlduel.Settings.load())
    yield engines
    engines.close()


def test_the_engine_itself_refuses_writes_that_pass_no_earlier_check(database, engines, engine, tmp_path):
    location = database(EMP)
    before = Path(location).read_bytes() if engine == "sqlite" else None
    writes = [
        "DELETE FROM emp",
        "UPDATE emp SET pay = 0 RETURNING id",
        "WITH gone AS (DELETE FROM emp RETURNING id) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM emp",
        "CREATE TEMP TABLE emp (id int)",
        "SELECT * INTO other FROM emp",
        f"ATTACH '{tmp_path}/new.db' AS new",
        f"VACUUM INTO '{tmp_path}/new.db'",
        "PRAGMA query_only = OFF",
    ]
    with engines.open(location) as source:
        schema = source.describe(["emp"])
        for sql in writes:
            with pytest.raises(QueryError):
                source.run(Query(sql, engine))
        assert source.run(Query("SELECT count(*), sum(pay) FROM emp", engine)).rows == [(4, 1000)]
        assert source.names() == list(schema.tables) == ["emp"]
    assert not (tmp_path / "new.db").exists()
    assert before is None or Path(location).read_bytes() == before


def test_e4_whatever_is_not_one_query_is_listed_as_rejected(database):
    writes = [
        "DELETE FROM emp",
        "WITH x AS (SELECT 1) DELETE FROM emp",
        f"{GT}; DROP TABLE emp",
        f"{GT};\nDrop table emp",
        f"{GT} FOR UPDATE",
        "SELECT * INTO other FROM emp",
        "ATTACH ':memory:' AS other",
        "PRAGMA table_info(emp)",
    ]
    selection = sqlduel.select(QUESTION, [*writes, GE], database=database(EMP))
    assert selection.sql == GE
    assert fates(selection) == ["rejected"] * len(writes) + ["picked"]
    assert all(candidate.reason for candidate in selection.candidates[:-1])
    assert selection.clusters[0].result.count == 3


def test_e5_a_result_of_25_million_rows_is_too_large_and_never_held(database, monkeypatch):
    monkeypatch.setattr(limits, "RESULT_ROWS", 5_000)
    location = database(numbers(5_000))
    sqlduel.select("All pairs", ["SELECT 1"], database=location)  # so that imports are not measured
    tracemalloc.start()
    try:
        selection = sqlduel.select("All pairs", ["SELECT * FROM n a, n b", "SELECT 1"], database=location)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fates(selection) == ["too_large", "picked"]
    assert "5,000 rows" in selection.candidates[0].reason
    assert peak < 10_000_000


def test_bytes_are_limited_for_a_value_and_for_a_result(database, engine):
    text = {"sqlite": "hex(zeroblob({} / 2))", "postgres": "repeat('x', {} + i - i)"}[engine].format
    candidates = [f"SELECT {text(6_000_000)} FROM n LIMIT 1", f"SELECT {text(1_000_000)} FROM n", "SELECT 1"]
    selection = sqlduel.select("Text", candidates, database=database(numbers(100)))
    assert fates(selection) == ["too_large", "too_large", "picked"]


def test_e6_a_slow_text_runs_once_and_is_reported(database, engine, monkeypatch):
    session = import_module(f"sqlduel.engines.{engine}.session").Session
    ran, run = [], session.run
    monkeypatch.setattr(session, "run", lambda self, query: ran.append(query.sql) or run(self, query))
    selection = sqlduel.select("One", [ENDLESS] * 4 + ["SELECT 1"], database=database(EMP), query_seconds=0.3)
    assert fates(selection) == ["timeout"] * 4 + ["picked"]
    assert "4 of 5 timed out" in selection.reason
    assert ran.count(ENDLESS) == 1


def test_e7_the_time_limit_holds_on_test_data(database, engines, engine):
    doubling = "WITH RECURSIVE d(n) AS (SELECT min(id) FROM emp UNION ALL SELECT n * 2 FROM d WHERE n < 100) "
    query = Query(doubling + "SELECT max(n) FROM d", engine)
    with engines.open(database(EMP)) as source, source.scratch(source.describe(["emp"]), NOW) as scratch:
        scratch.load({"emp": [{"id": 0, "name": "Z", "dept": None, "pay": 1}]})
        with pytest.raises(QueryError, match="timed out"):
            scratch.run(query)
        scratch.load({"emp": [{"id": 1, "name": "Z", "dept": None, "pay": 1}]})
        assert scratch.run(query).rows == [(128,)]


def test_a_search_gives_up_on_a_query_that_ends_only_on_the_real_rows(database, monkeypatch):
    monkeypatch.setattr("sqlduel.engines.fidelity.MOST_OVERRUNS", 2)
    lucky = ENDLESS.replace("FROM n)", "FROM n WHERE (SELECT sum(pay * id) FROM emp) <> 3000)")
    selection = sqlduel.select("How many?", [lucky, "SELECT count(*) FROM emp"], database=database(EMP))
    assert selection.status == "unverified"
    assert "limit on test rows" in selection.reason


def test_a_script_rebuilds_its_witness_with_keys_in_force(database, engine, rebuild):
    script = f"""{ORDERS}
    CREATE TABLE "order line" (o INTEGER NOT NULL REFERENCES o, "No" INTEGER, note TEXT, PRIMARY KEY (o, "No"));
    CREATE TABLE refund (id INTEGER PRIMARY KEY, o INTEGER, line INTEGER, cause INTEGER REFERENCES refund,
                         FOREIGN KEY (o, line) REFERENCES "order line" (o, "No"));
    INSERT INTO "order line" VALUES (1, 1, 'it''s; -- \\ 100%'), (3, 1, 'é ☃');
    INSERT INTO refund VALUES (1, 1, 1, NULL), (2, 3, 1, 1);
    """
    queries = [f"SELECT count({what}) FROM refund WHERE cause IS NOT NULL" for what in ("*", "DISTINCT cause")]
    selection = sqlduel.select("How many?", queries, database=database(script))
    assert selection.witnesses
    for witness in selection.witnesses:
        rows = rebuild(engine, witness, *(cluster.sql for cluster in selection.clusters))
        assert rows == [result.rows for result in witness.results]
        assert rows[0] != rows[1]


def test_a_copy_keeps_keys_and_checks_and_survives_illegal_rows(database, engines, engine):
    parent = [{"id": 1, "name": "a"}]
    with engines.open(database(ORDERS)) as source, source.scratch(source.describe(["o"]), NOW) as scratch:
        for orders in ([(1, 1, 5), (1, 1, 6)], [(1, None, 5)], [(1, 1, -1)]):
            with pytest.raises(IllegalRowsError):
                scratch.load({"c": parent, "o": [dict(zip(("id", "cid", "amt"), o, strict=True)) for o in orders]})
        scratch.load({"c": parent, "o": [{"id": 1, "cid": 1, "amt": 5}]})
        assert scratch.run(Query("SELECT * FROM o", engine)).rows == [(1, 1, 5)]


def test_checks_across_columns_hold_in_witnesses_with_or_without_real_rows(database, engine, rebuild):
    ddl = """CREATE TABLE stay (id INTEGER PRIMARY KEY, arrives DATE NOT NULL, leaves DATE NOT NULL, paid DATE,
        state TEXT NOT NULL CHECK (state IN ('open', 'paid')), stars INTEGER NOT NULL CHECK (stars BETWEEN 21 AND 25),
        low INTEGER NOT NULL, high INTEGER NOT NULL, CHECK (leaves > arrives), CHECK (low < high),
        CHECK ((state = 'paid') = (paid IS NOT NULL)));"""
    rows = """INSERT INTO stay VALUES (1, '2020-01-01', '2020-01-02', NULL, 'open', 21, 1, 2),
        (2, '2021-01-01', '2021-01-05', '2021-02-01', 'paid', 25, 7, 9);"""
    a, b = (
        f"SELECT state FROM stay WHERE low > 0 GROUP BY state, arrives HAVING count(leaves) {op} 6"
        for op in (">", ">=")
    )
    for source in ({"database": database(ddl + rows)}, {"schema": ddl, "dialect": engine}):
        left, right = rebuild(engine, sqlduel.diff(a, b, **source).witness, a, b)
        assert left != right


@pytest.mark.parametrize("what", ["a view", "a candidate"])
def test_what_a_copy_cannot_reproduce_is_unverified_with_the_reason(database, engine, what):
    location = database(EMP + "CREATE VIEW lucky AS SELECT name, random() AS luck FROM emp;")
    catalog = {"sqlite": "sqlite_master", "postgres": "information_schema.tables"}[engine]
    table = "lucky WHERE luck > 0.5" if what == "a view" else catalog
    selection = sqlduel.select("?", [f"SELECT count({n}) FROM {table}" for n in ("*", "1")], database=location)
    assert (selection.status, selection.witnesses) == ("unverified", [])
    assert what in selection.reason


def test_e9_errors_name_their_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, though long enough to have a header. " * 5)
    causes = {"gone.db": "cannot be found", "notes.txt": "cannot be read as a SQLite", "": "SQLite database|opened"}
    for name, cause in causes.items():
        with pytest.raises(sqlduel.BadRequestError, match=cause):
            sqlduel.diff(GE, GT, database=tmp_path / name)
    for location in (tmp_path / "gone.db", "~no-such-user/gone.db"):
        selection = sqlduel.select(QUESTION, [GE], database=location)
        assert selection.status == "failed"
        assert "gone.db cannot be found" in selection.reason
    assert not (tmp_path / "gone.db").exists()
    with pytest.raises(sqlduel.BadRequestError, match=r"candidates.*list"):
        sqlduel.select(QUESTION, GE, database="any.db")
