import sqlite3
from contextlib import closing
from itertools import product

import pytest

import sqlduel
from tests.samples import EMP, GE, GT, QUESTION, fates

SCRIPT = """
CREATE TABLE "odd table" ([it's] TEXT, `a;b` INTEGER, photo BLOB, untyped, doc TEXT); -- a comment
INSERT INTO "odd table" VALUES ('x', 1, x'00ff', 1.5, '{"a": {"b": 1}}'),
    (CAST(x'ff41' AS TEXT), 'n/a', NULL, x'01', '{}');
CREATE TABLE tight (a TEXT, b INTEGER, c INTEGER AS (b * 2), PRIMARY KEY (a, b)) WITHOUT ROWID, STRICT;
INSERT INTO tight VALUES ('x', 1);
CREATE TABLE counted (id INTEGER PRIMARY KEY AUTOINCREMENT, n INTEGER, owner REFERENCES missing (id));
CREATE TRIGGER never BEFORE INSERT ON counted BEGIN SELECT raise(ABORT, 'no'); END;
CREATE VIRTUAL TABLE notes USING fts5 (body, stars UNINDEXED);
INSERT INTO notes VALUES ('otter', 'b');
CREATE VIEW broken AS SELECT * FROM missing;
CREATE VIEW doubled (twice) AS SELECT c FROM tight;
"""


PAIRS = [
    'SELECT * FROM "odd table" WHERE `a;b` {} 7',
    "SELECT [it's] FROM main.[ODD TABLE] WHERE json_extract(doc, '$.a.b') {} 41",
    "SELECT twice FROM doubled WHERE twice {} 10",
    "SELECT a FROM tight WHERE c {} 846",
    "SELECT id FROM counted WHERE n {} 3",
]
NEED_REAL_VALUES = [
    'SELECT key FROM "odd table", json_each(doc) WHERE `a;b` {} 7',
    "SELECT body FROM notes WHERE notes MATCH 'otter' AND stars {} 'c'",
]


@pytest.mark.parametrize(("sql", "source"), [*product(PAIRS, ["file", "dump"]), *product(NEED_REAL_VALUES, ["file"])])
def test_a_witness_is_found_and_its_script_rebuilds_it(sql, source, sqlite_database):
    a, b = sql.format(">"), sql.format(">=")
    where = {"schema": SCRIPT, "dialect": "sqlite"} if source == "dump" else {"database": sqlite_database(SCRIPT)}
    witness = sqlduel.diff(a, b, **where).witness
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(witness.script)
        assert len(connection.execute(a).fetchall()) < len(connection.execute(b).fetchall())


def test_functions_that_do_more_than_read_are_rejected(sqlite_database):
    calls = ["SELECT load_extension('none')", "SELECT * FROM pragma_database_list", "SELECT * FROM pragma_optimize"]
    assert fates(sqlduel.select("?", [*calls, GE], database=sqlite_database(EMP))) == ["rejected"] * 3 + ["picked"]


def test_a_file_is_read_while_another_program_writes_to_it(tmp_path):
    path = tmp_path / "100% a?b#c.db"
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript(f"PRAGMA journal_mode = WAL; {EMP} BEGIN; DELETE FROM emp;")
        selection = sqlduel.select(QUESTION, [GE, GE, GT], database=path)
    assert selection.clusters[0].result.count == 3
