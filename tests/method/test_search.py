"""The witness search, through `diff`."""

import sqlite3
from contextlib import closing

import pytest

import sqlduel
from tests.samples import EMP, ORDERS

CHAIN = "CREATE TABLE t0 (id INT PRIMARY KEY, v INT); INSERT INTO t0 VALUES (1, 1);" + "".join(
    f"CREATE TABLE t{n} (id INT PRIMARY KEY, up INT REFERENCES t{n - 1} (id), v INT);INSERT INTO t{n} VALUES (1, 1, 1);"
    for n in range(1, 10)
)
DEEP = "SELECT t9.id FROM t0" + "".join(f" JOIN t{n} ON t{n}.up = t{n - 1}.id AND t{n}.v = {n}7" for n in range(1, 10))
EVENTS = "CREATE TABLE e (id INT PRIMARY KEY, day DATE NOT NULL); INSERT INTO e VALUES (1, '2011-05-17');"

# name: the database, a query with a gap, and two ways to fill it that differ on some legal data
PAIRS = {
    "a deep join": (CHAIN, DEEP + " WHERE t0.v {} 55", ">", ">="),
    "a HAVING count": (
        ORDERS,
        "SELECT c.name FROM c JOIN o ON o.cid = c.id GROUP BY c.id HAVING count(*) {} 12",
        ">",
        ">=",
    ),
    "a HAVING sum": (ORDERS, "SELECT cid FROM o GROUP BY cid HAVING sum(amt) {} 1000", ">", ">="),
    "a window": (EMP, "SELECT name, {}() OVER (ORDER BY pay) FROM emp", "rank", "dense_rank"),
    "a set operation": (ORDERS, "SELECT id FROM c {} SELECT amt FROM o", "UNION", "UNION ALL"),
    "an outer join": (ORDERS, "SELECT c.name FROM c {} o ON o.cid = c.id", "JOIN", "LEFT JOIN"),
    "LIKE": (EMP, "SELECT id FROM emp WHERE name LIKE '{}'", "%son", "%son%"),
    "an OFFSET": (EMP, "SELECT name FROM emp ORDER BY id LIMIT {} OFFSET 9", "2", "3"),
    "NOT IN": (
        EMP,
        "SELECT id FROM emp e WHERE {}",
        "name NOT IN (SELECT dept FROM emp)",
        "NOT EXISTS (SELECT 1 FROM emp WHERE dept = e.name)",
    ),
    "a NULL that the data lacks": (EMP, "SELECT count({}) FROM emp", "*", "pay"),
    "arithmetic": (EMP, "SELECT id FROM emp WHERE pay * 12 {} 8400", ">", ">="),
}


@pytest.mark.parametrize("case", PAIRS)
def test_it_finds(case, database):
    script, template, *fillings = PAIRS[case]
    difference = sqlduel.diff(*map(template.format, fillings), database=database(script))
    a, b = difference.witness.results
    assert difference.differ
    assert (a.rows, a.count) != (b.rows, b.count)


def test_it_finds_the_edge_of_date_arithmetic(database, engine):
    edge = "date('2024-03-01', '-30 days')" if engine == "sqlite" else "DATE '2024-03-01' - 30"
    difference = sqlduel.diff(
        *(f"SELECT id FROM e WHERE day {op} {edge}" for op in (">", ">=")), database=database(EVENTS)
    )
    assert [day for _, day in difference.witness.tables["e"].rows] == ["2024-01-31"]


def test_a_column_of_dates_gets_only_dates(sqlite_database):
    tests = ("day BETWEEN '2021-01-01' AND '2021-12-31'", "strftime('%Y', day) = '2021'")
    source = sqlite_database(EVENTS + "INSERT INTO e VALUES (2, '2020-01-02');")
    assert not sqlduel.diff(*(f"SELECT id FROM e WHERE {test}" for test in tests), database=source).differ


@pytest.mark.parametrize("case", PAIRS)
def test_no_row_of_a_witness_can_be_removed(case, sqlite_database):
    script, template, *fillings = PAIRS[case]
    queries = list(map(template.format, fillings))
    witness = sqlduel.diff(*queries, database=sqlite_database(script)).witness
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(witness.script)

        def is_witness():
            a, b = (sorted(connection.execute(sql), key=repr) for sql in queries)
            return a != b and not connection.execute("PRAGMA foreign_key_check").fetchall()

        assert is_witness()
        for table in witness.tables:
            for (rowid,) in connection.execute(f"SELECT rowid FROM {table}").fetchall():
                connection.execute(f"DELETE FROM {table} WHERE rowid = ?", (rowid,))
                assert not is_witness()
                connection.rollback()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("SELECT sum(amt) FROM o", "SELECT sum(amt) FROM o JOIN c ON c.id = o.cid"),
        ("SELECT id FROM o WHERE amt >= 0", "SELECT id FROM o WHERE amt IS NOT NULL"),
        ("SELECT count(*) FROM o", "SELECT count(DISTINCT id) FROM o"),
        (
            "SELECT id FROM o ORDER BY amt LIMIT 1",
            "SELECT id FROM (SELECT * FROM o ORDER BY id DESC LIMIT 999) s ORDER BY amt LIMIT 1",
        ),
    ],
)
def test_it_finds_nothing_where_only_illegal_rows_or_a_tie_would_differ(a, b, database):
    difference = sqlduel.diff(a, b, database=database(ORDERS))
    assert (difference.differ, difference.witness) == (False, None)
    assert difference.trials > 100


def test_real_rows_are_cut_down_where_the_search_is_blind(database):
    values = ", ".join(f"({n}, {n * 31})" for n in range(1, 3001))
    source = database(f"CREATE TABLE t (a BIGINT PRIMARY KEY, b BIGINT); INSERT INTO t VALUES {values};")
    candidates = [f"SELECT a FROM t WHERE a * a * a + b * b = {a**3 + (31 * a) ** 2}" for a in (2900, 2901)]
    [witness] = sqlduel.select("Which?", candidates, database=source).witnesses
    assert (witness.origin, witness.tables["t"].count) == ("real rows", 1)
    assert sqlduel.diff(*candidates, database=source).witness.origin == "real rows"


def test_a_table_whose_many_rows_never_repeat_gets_no_repeats_in_a_selection(sqlite_database):
    values = ", ".join(f"({n % 20}, {n // 20})" for n in range(200))
    source = sqlite_database(f"CREATE TABLE link (a INT, b INT); INSERT INTO link VALUES {values};")
    candidates = [f"SELECT count({distinct} b) FROM link WHERE a = 3" for distinct in ("", "DISTINCT")]
    assert sqlduel.select("How many?", candidates, database=source).status == "unanimous"
    assert sqlduel.diff(*candidates, database=source).differ
