"""Made-up jobs: a usual one, and four that are each ten times the usual in one way."""

import sqlite3
from contextlib import closing
from itertools import count

from sqlduel import Job
from tests.services.model import fenced
from tests.services.postgres import create_database

PROGRAMS = {
    "Who earns at least 200?": "result = staff.loc[staff.pay >= 200, ['name']]",
    "Which leaves have a root of at least 5?": "ids = t0.id[t0.v >= 5]\n"
    + "".join(f"ids = t{n}.id[t{n}.up.isin(ids)]\n" for n in range(1, 10))
    + "result = ids",
}


def reply(request):
    return fenced(next(code for question, code in PROGRAMS.items() if question in request["messages"][0]["content"]))


def _numbers(rows):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"


def usual(make, *, rows=500, extra=0, candidates=5):
    columns, values = "".join(f", c{n} INT" for n in range(extra)), "".join(f", i % {n + 2}" for n in range(extra))
    database = make(
        f"CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, pay INT{columns});"
        f"INSERT INTO staff {_numbers(rows)} SELECT i, 'name ' || i, 190 + i % 500{values} FROM n;"
    )
    tests = [f"{op} {200 + step}" for step in range(candidates) for op in (">", ">=")][:candidates]
    texts = [f"SELECT name FROM staff WHERE pay {test}" for test in reversed(tests)]
    return Job(question="Who earns at least 200?", candidates=texts, database=database)


def deep(make):
    script = "".join(
        f"CREATE TABLE t{n} (id INT PRIMARY KEY, up INT{f' REFERENCES t{n - 1} (id)' * (n > 0)}, v INT);"
        f"INSERT INTO t{n} {_numbers(200)} SELECT i, i, i % 10 FROM n;"
        for n in range(10)
    )
    joins = "".join(f" JOIN t{n} ON t{n}.up = t{n - 1}.id" for n in range(1, 10))
    texts = [f"SELECT t9.id FROM t0{joins} WHERE t0.v {test}" for test in ("> 5", "> 5", ">= 5", "= 5", "< 5")]
    return Job(question="Which leaves have a root of at least 5?", candidates=texts, database=make(script))


def sqlite_maker(folder):
    numbers = count()

    def make(script):
        path = folder / f"{next(numbers)}.sqlite"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return str(path)

    return make


def jobs(folder, postgres):
    makers = {
        "SQLite": sqlite_maker(folder),
        "PostgreSQL": lambda script: create_database(postgres, f"{script} ANALYZE"),
    }
    return {
        f"{engine}, {label}": job
        for engine, make in makers.items()
        for label, job in {
            "usual": usual(make),
            "50 candidates": usual(make, candidates=50),
            "10-table joins": deep(make),
            "200 columns": usual(make, extra=197),
            "100,000 rows": usual(make, rows=100_000),
        }.items()
    }
