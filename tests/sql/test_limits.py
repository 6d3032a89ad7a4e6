import pytest

import sqlduel
from sqlduel import limits
from tests.samples import EMP, GE, GT, QUESTION


@pytest.mark.parametrize(
    ("field", "value", "limit"),
    [
        ("candidates", [GE] * (limits.CANDIDATES + 1), limits.CANDIDATES),
        ("question", "?" * (limits.QUESTION_CHARACTERS + 1), limits.QUESTION_CHARACTERS),
        ("schema", " " * (limits.DDL_CHARACTERS + 1), limits.DDL_CHARACTERS),
    ],
    ids=["candidates", "question", "schema"],
)
def test_a_job_past_a_limit_is_refused_with_the_limit(field, value, limit):
    job = {"question": QUESTION, "candidates": [GE], "schema": EMP, "dialect": "sqlite"}
    with pytest.raises(sqlduel.BadRequestError, match=f"{field}.*{limit}"):
        sqlduel.select(**job | {field: value})


def test_a_candidate_past_a_limit_is_refused_alone(database):
    long, deep = "SELECT 1" + " + 1" * 1_000_000, "SELECT " + "(" * 5_000 + "1" + ")" * 5_000
    selection = sqlduel.select(QUESTION, [long, deep, GE], database=database(EMP))
    assert selection.sql == GE
    assert "50,000 characters" in selection.candidates[0].reason
    assert "40 parentheses" in selection.candidates[1].reason


def test_text_within_the_limits_that_strains_a_parser_ends_in_a_fate(database):
    strains = [
        "SELECT " + "date(" * 30 + "'2020-01-01'" + ")" * 30,
        "SELECT 1 FROM emp" + "".join(f" JOIN emp e{n}" for n in range(30)) + " LIMIT 0",
        "SELECT " + "CASE WHEN true THEN " * 300 + "1" + " END" * 300,
        "SELECT name FROM emp WHERE pay > 1" + " + 0" * 900,
        "SELECT name FROM emp WHERE pay > 1e999 OR pay < 99999999999999999999999 OR name > '9999-12-31'",
    ]
    selection = sqlduel.select(QUESTION, [*strains, GE, GE, GE, GE, GT], database=database(EMP))
    assert selection.sql == GE
    assert all(candidate.cluster is not None or candidate.reason for candidate in selection.candidates)


def test_too_many_tables_are_unverified_with_the_limit(sqlite_database):
    names = [f"t{n}" for n in range(limits.SLICE_TABLES + 1)]
    location = sqlite_database("".join(f"CREATE TABLE {name} (n);" for name in names))
    candidates = [union.join(f"SELECT n FROM {name}" for name in names) for union in (" UNION ", " UNION ALL ")]
    selection = sqlduel.select("?", candidates, database=location)
    assert selection.status == "unverified"
    assert "limit of 60 tables" in selection.reason
