"""What a program is given, and what becomes of its result."""

import pytest

from sqlduel_sandbox.names import variable
from sqlduel_sandbox.protocol import Frame, Kind, Result
from tests.sandbox.asking import STAFF, answers, column, failure, outline, rows


@pytest.mark.parametrize(
    "program",
    [
        "result = emp[emp.dept.map(lambda d: d in set(dept[dept.floor == 2].dept))].name",
        "least = 30\nresult = [name for name, pay in zip(emp.name, emp.pay) if pay > least]",
        "import math\ndef best():\n    return emp[emp.pay > math.pi * 10].name\nresult = best()",
        "result = emp.query('pay > 30 and dept in @dept.dept').name",
        "import csv, heapq, statistics\nresult = emp[emp.pay > statistics.mean(emp.pay)].name",
        "if __name__ == '__main__':\n    result = 'Cy'\n    raise SystemExit",
        "import os\nprint(emp.describe())\nos.write(1, b'[]\\n')\nresult = 'Cy'",
        "result = globals()['e' + 'mp'].name[2]",
        "result = Emp.name[2]",
    ],
)
def test_ordinary_python_runs(sandbox, program):
    assert rows(sandbox, program) == [("Cy",)]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("emp.pay", [(10,), (20,), (40,)]),
        ("emp.pay.sum()", [(70,)]),
        ("emp.pay.sum() > 1", [(True,)]),
        ("(emp.pay.min(), 'x')", [(10, "x")]),
        ("None", [(None,)]),
        ("[]", []),
        ("emp.groupby('dept').pay.sum()", [("lab", 40), ("ops", 30)]),
        ("emp.groupby(['dept', 'name'])[['pay']].sum().head(1)", [("lab", "Cy", 40)]),
        ("emp.groupby('dept').agg({'pay': ['min', 'max']})", [("lab", 40, 40), ("ops", 10, 20)]),
        ("emp.set_index('name', drop=False).head(1)", [("Ann", "ops", 10)]),
        ("emp[emp.pay > 30]", [("Cy", "lab", 40)]),
        ("emp.loc[emp.pay.idxmax(), ['name', 'pay']]", [("Cy", 40)]),
        ("emp.dept.rename(None).value_counts()", [("ops", 2), ("lab", 1)]),
        ("emp[['pay', 'pay']].head(1)", [(10, 10)]),
        ("emp.groupby('dept').size().index", [("lab",), ("ops",)]),
        ("emp.dept.unique()", [("ops",), ("lab",)]),
        ("np.array([[1, 2], [3, 4]])", [(1, 2), (3, 4)]),
        ("[(1, 'a'), (2, 'b')]", [(1, "a"), (2, "b")]),
        ("[{'a': 1}, {'a': 2, 'b': 3}]", [(1, None), (2, 3)]),
        ("{'a': 1, 'b': np.float32(0.5)}", [(1, 0.5)]),
        ("{'a': [1, 2], 'b': emp.name[:2]}", [(1, "Ann"), (2, "Bo")]),
        ("{'b', 'a'}", [("a",), ("b",)]),
        ("pd.DataFrame({'a': [2**60 + 1], 'b': [0.5]})", [(2**60 + 1, 0.5)]),
        ("(pd.NA, pd.NaT, np.nan, np.datetime64('NaT'), np.inf)", [(None, None, None, None, "Infinity")]),
        ("(np.datetime64('2020-01-02'), pd.Timedelta(hours=25))", [("2020-01-02 00:00:00", "P1DT3600.000000S")]),
        ("emp.groupby('dept').pay.agg(lambda s: list(s.values))", [("lab", "[40]"), ("ops", "[10, 20]")]),
    ],
)
def test_any_result_becomes_a_table(sandbox, expression, expected):
    assert repr(rows(sandbox, f"result = {expression}")) == repr(expected)  # repr tells 1 from 1.0 and True


def test_columns_keep_their_names(sandbox):
    assert answers(sandbox, "result = emp.groupby('dept').pay.sum()")[0].columns == ["dept", "pay"]


@pytest.mark.parametrize(
    "key", ["order-items", "class", "2024sales", "pd", "sales.orders", 'a"b', "ﬁle", "Größe", "len"]
)
def test_every_table_is_reachable(sandbox, key):
    program = f"result = pd.DataFrame({variable(key)}).floor"
    assert rows(sandbox, program, {key: STAFF["dept"], "emp": STAFF["emp"]}) == [(1,), (2,)]


def test_tables_holds_every_table(sandbox):
    assert rows(sandbox, "result = list(tables)") == [("emp",), ("dept",)]


def test_a_name_in_another_case_is_never_a_guess_or_a_builtin(sandbox):
    database = {"Emp": STAFF["emp"], "EMP": STAFF["dept"], "Round": STAFF["dept"]}
    assert failure(sandbox, "result = emp", database).error == "NameError"
    assert rows(sandbox, "result = round(len(Round) + 0.1)", database) == [(2,)]


@pytest.mark.parametrize(
    ("kind", "cells", "dtype"),
    [
        (Kind.INTEGER, [1, 2], "int64"),
        (Kind.INTEGER, [1, None], "float64"),
        (Kind.INTEGER, [2**53 + 1, None], "Int64"),
        (Kind.INTEGER, [2**70, None], "object"),
        (Kind.INTEGER, [1, 1.5], "float64"),
        (Kind.INTEGER, [1, "2", ""], "object"),
        (Kind.FLOAT, [0.1, None, "-Infinity"], "float64"),
        (Kind.TEXT, ["é\n", None], "str"),
        (Kind.TEXT, ["a", 1], "object"),
        (Kind.BOOLEAN, [True, 0], "bool"),
        (Kind.BOOLEAN, [True, None], "boolean"),
        (Kind.BOOLEAN, ["t", 2], "object"),
        (Kind.DATE, ["soon", 5], "object"),
        (Kind.TIMESTAMP, ["2020-01-02 03:04:05.000006", None, "infinity", "-infinity"], "datetime64[us]"),
        (Kind.TIMESTAMPTZ, ["2020-01-02 03:04:05+00:00", None, "infinity"], "datetime64[us, Asia/Tokyo]"),
        (Kind.INTERVAL, ["P-1DT5.000001S", None], "timedelta64[us]"),
        (Kind.JSON, ['{"a": [1]}', "[1, 2]", "word", None], "object"),
    ],
)
def test_cells_come_back_unchanged(sandbox, kind, cells, dtype):
    found = rows(sandbox, "result = t.assign(dtype=str(t.c.dtype))", column(kind, *cells), zone="Asia/Tokyo")
    assert found == [(cell, dtype) for cell in cells]


def test_an_empty_table_keeps_its_dtypes(sandbox):
    empty = {"t": Frame(columns={kind.value: kind for kind in Kind}, rows=[])}
    assert "".join(kind for (kind,) in rows(sandbox, "result = [d.kind for d in t.dtypes]", empty)) == "ifObMMMmO"


def test_dates_and_documents_are_parsed(sandbox):
    assert rows(sandbox, "result = t.c > now", column(Kind.DATE, "2020-01-02", "infinity")) == [(False,), (True,)]
    assert rows(sandbox, "result = t.c[0]['a'][1]", column(Kind.JSON, '{"a": [1, 2]}')) == [(2,)]


@pytest.mark.parametrize(("zone", "local"), [("Asia/Tokyo", "2024-03-02 05:00:00"), ("<+00>0", "2024-03-01 20:00:00")])
def test_every_clock_shows_the_requests_instant(sandbox, zone, local):
    program = "import datetime as d\nresult = (now, pd.Timestamp.now(), d.datetime.now(), d.date.today())"
    assert rows(sandbox, program, zone=zone) == [(local, local, local, local[:10])]


def test_runs_repeat(sandbox, new_sandbox):
    program = "import random\nresult = (random.random(), np.random.rand(), hash('a'))"
    assert answers(sandbox, program, STAFF, STAFF) == answers(new_sandbox(), program) * 2


def test_each_database_starts_afresh_and_fails_alone(sandbox):
    program = "assert 'seen' not in globals()\nseen = t.pop('c')\nresult = 6 // int(seen[0])"
    two, zero = column(Kind.INTEGER, 2), column(Kind.INTEGER, 0)
    assert outline(answers(sandbox, program, two, zero, two)) == [[(3,)], "ZeroDivisionError", [(3,)]]


def test_a_large_table_goes_in_and_comes_out(sandbox):
    database = column(Kind.TEXT, *(f"row {number}" for number in range(100_000)))
    assert answers(sandbox, "result = t", database) == [Result(columns=["c"], rows=database["t"].rows)]


@pytest.mark.parametrize(
    ("program", "error", "line"),
    [
        ("x = 1", "NameError", None),
        ("x = 1\nresult = (", "SyntaxError", 2),
        ("def f():\n    return emp['Ann']\nresult = f()", "KeyError", 2),
        ("emp['pay'][0] = 9\nresult = emp", "ChainedAssignmentError", 1),
        ("result = emp.merge(dept, on='dept', validate='1:1')", "MergeError", 1),
        ("raise type(emp.name[0], (KeyError,), {})()", "KeyError", 1),
        ("class Odd(Exception):\n    __str__ = None\nraise Odd", "Exception", 3),
        ("raise ValueError('\\ud800')", "ValueError", 1),
        ("raise SystemExit(3)", "SystemExit", 1),
        ("import sqlglot", "ModuleNotFoundError", 1),
        ("result = '\\ud800'", "UnicodeEncodeError", None),
        ("result = '\ud800'", "UnicodeEncodeError", None),
        ("result = 10**400", "ValueError", None),
        ("result = 10**5000", "ValueError", None),
        ("result = [(1, 2), (3,)]", "ValueError", None),
        ("result = emp.groupby('dept')", "TypeError", None),
    ],
    ids=ascii,
)
def test_a_failure_names_a_real_exception_and_the_line(sandbox, program, error, line):
    found = failure(sandbox, program)
    assert (found.error, found.line) == (error, line)
