"""A comparison must not turn on a tie, the order of a sum, or the clock."""

from datetime import UTC, datetime

import pytest

import sqlduel
from tests.samples import EMP, fates

TIED = (
    EMP
    + """
INSERT INTO emp VALUES (5, 'Al', 'B', 400), (6, 'Zed', 'A', 100);
CREATE VIEW best AS SELECT name FROM emp ORDER BY pay DESC LIMIT 1;
CREATE TABLE m (id INTEGER PRIMARY KEY, x DOUBLE PRECISION NOT NULL, y REAL NOT NULL);
INSERT INTO m VALUES (1, 0.1, 0.1), (2, 0.2, 0.2), (3, 0.3, 0.7), (4, 1000.7, 1000.7);
"""
)
BY_NAME = "SELECT name FROM emp ORDER BY pay DESC, name LIMIT 1"
ALIKE = [
    ("SELECT name FROM emp ORDER BY pay", "SELECT name FROM emp ORDER BY pay, id DESC"),
    ("SELECT name FROM emp ORDER BY pay DESC LIMIT 1", "SELECT name FROM emp ORDER BY pay DESC, id DESC LIMIT 1"),
    *(
        (f"SELECT sum({c}) FROM m", f"SELECT sum({c}) FROM (SELECT {c} FROM m ORDER BY id DESC LIMIT 999) s")
        for c in "xy"
    ),
]
ARBITRARY = [
    "SELECT name FROM best",
    "SELECT name FROM (SELECT pay, name FROM emp ORDER BY pay DESC LIMIT 1) s",
    "WITH s AS (SELECT pay, emp.* FROM emp ORDER BY 1 DESC LIMIT 1) SELECT name FROM s",
    "SELECT name FROM (SELECT name, row_number() OVER (ORDER BY pay DESC) AS n FROM emp) s WHERE n = 1",
]


def test_queries_that_differ_only_by_ties_or_rounding_are_unanimous(database):
    location = database(TIED)
    assert [sqlduel.select("?", pair, database=location).status for pair in ALIKE] == ["unanimous"] * len(ALIKE)


def test_a_tie_broken_inside_a_subquery_or_view_is_no_witness(database):
    location = database(TIED)
    assert [sql for sql in ARBITRARY if sqlduel.select("?", [sql, BY_NAME], database=location).witnesses] == []


def test_a_tie_between_groups_under_a_row_number_is_no_witness(database):
    grouped = "SELECT dept, count(*) AS size FROM emp WHERE dept > '' GROUP BY dept"
    numbered = (
        f"SELECT dept FROM (SELECT dept, row_number() OVER (ORDER BY size) AS n FROM ({grouped}) g) s WHERE n = 1"
    )
    last = f"SELECT dept FROM ({grouped}) g ORDER BY size, dept DESC LIMIT 1"
    assert sqlduel.select("?", [numbered, last], database=database(TIED)).status == "unanimous"


def test_keeping_tied_rows_is_a_real_difference(postgres_database):
    one, every = (f"SELECT name FROM emp ORDER BY pay FETCH FIRST 1 ROW {end}" for end in ("ONLY", "WITH TIES"))
    witness = sqlduel.diff(one, every, database=postgres_database(EMP)).witness
    assert [result.count for result in witness.results] == [1, 2]


def test_volatile_candidates_are_flagged_and_lookalikes_are_not(database):
    candidates = ["SELECT random() FROM emp", "SELECT 'random()' AS random FROM emp", "SELECT name FROM emp"]
    selection = sqlduel.select("?", candidates, database=database(EMP))
    assert [fate == "non_deterministic" for fate in fates(selection)] == [True, False, False]


CLOCKS = {
    "sqlite": {
        "date('now'), date(), CURRENT_DATE, date(coalesce(NULL, 'NOW'), '+0 days')": ("2021-03-04",) * 4,
        "strftime('%Y'), strftime('%H', \"now\"), time(CURRENT_TIMESTAMP)": ("2021", "05", "05:06:07"),
        "'now', 'date()', 1 AS current_date, 2 AS [it's current_date], CURRENT_TIME": (
            "now",
            "date()",
            1,
            2,
            "05:06:07",
        ),
    },
    "postgres": {
        "now()::date, CURRENT_DATE, DATE 'today', 'tomorrow'::date - 1, CAST('now' AS date)": ("2021-03-04",) * 5,
        "date_part('year', age(to_date(trim('2001'), 'YYYY'))), age(DATE '2001-01-02', DATE '2001-01-01')::text": (
            20,
            "1 day",
        ),
        "'now'::text, $$it's now()$$, 1 AS current_date, LOCALTIME(0)": ("now", "it's now()", 1, "05:06:07"),
    },
}


@pytest.mark.parametrize("case", range(3))
def test_the_clock_stands_still_and_text_that_resembles_it_is_left_alone(database, engine, case):
    columns, expected = list(CLOCKS[engine].items())[case]
    location = database(EMP) + "&options=-ctimezone%3DUTC" * (engine == "postgres")
    now = datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC)
    with sqlduel.Selector() as selector:
        selection = selector.select(
            sqlduel.Job(question="?", candidates=[f"SELECT {columns}"], database=location, now=now)
        )
    assert selection.sql == f"SELECT {columns}"
    assert selection.clusters[0].result.rows == [expected]


def test_the_candidates_and_the_solver_share_one_instant(database, model):
    location = database(
        "CREATE TABLE due (id INTEGER PRIMARY KEY, day DATE NOT NULL); INSERT INTO due VALUES (1, '2021-03-01')"
    )
    before, until = (f"SELECT id FROM due WHERE day {op} CURRENT_DATE" for op in ("<", "<="))
    model.writes("result = due[pd.to_datetime(due.day) <= pd.Timestamp.now().normalize()][['id']]")
    job = sqlduel.Job(
        question="Due by today?", candidates=[before, before, until], database=location, now="2021-03-04T12:00:00Z"
    )
    with sqlduel.Selector(sqlduel.Settings.load(**model.settings)) as selector:
        selection = selector.select(job)
    assert (selection.sql, selection.status) == (until, "verified")
    assert "2021-03-04" in selection.witnesses[0].script
