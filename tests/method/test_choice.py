"""The right candidate wins, in the majority or the minority, whatever the order of the input."""

import sqlite3

import psycopg
import pytest

import sqlduel
from tests.samples import EMP, GE, GT, LT, QUESTION, RIGHT, program

ALLERGIES = "CREATE TABLE p (id INTEGER PRIMARY KEY, allergy TEXT); INSERT INTO p VALUES (1, NULL), (2, 'nuts');"
REALS = "CREATE TABLE m (a DOUBLE PRECISION, b DOUBLE PRECISION, c DOUBLE PRECISION); INSERT INTO m VALUES {};"
DOUBLED = "CREATE TABLE g (a INT, b INT GENERATED ALWAYS AS (a * 2) STORED); INSERT INTO g (a) VALUES (1), (2);"

# name: the database, the right query, the wrong ones, and the referee's program
CASES = {
    "a boundary": (EMP, GE, [GT], RIGHT),
    "the order": (
        EMP,
        "SELECT name FROM emp ORDER BY pay DESC",
        ["SELECT name FROM emp ORDER BY pay", "SELECT name FROM emp"],
        "result = emp.sort_values('pay', ascending=False)[['name']]",
    ),
    "repeats": (
        EMP,
        "SELECT DISTINCT dept FROM emp",
        ["SELECT dept FROM emp"],
        "result = emp[['dept']].drop_duplicates()",
    ),
    "both empty today": (EMP, GE.replace("200", "900"), [GT.replace("200", "900")], program(">= 900")),
    "both empty today, the stricter": (EMP, GT.replace("200", "900"), [GE.replace("200", "900")], program("> 900")),
    "only the right one empty": (EMP, GT.replace("200", "400"), [GE.replace("200", "400")], program("> 400")),
    "equal by luck": (
        EMP,
        "SELECT count(dept) FROM emp WHERE pay < 400",
        ["SELECT count(*) FROM emp WHERE pay < 400"],
        "result = emp[emp.pay < 400].dept.count()",
    ),
    "the smallest group": (EMP, GE, [GT, LT], RIGHT),
    "aggregates": (
        EMP,
        "SELECT avg(pay) FROM emp",
        ["SELECT sum(pay) FROM emp", "SELECT max(pay) FROM emp"],
        "result = emp.pay.mean()",
    ),
    "float noise": (
        REALS.format("(0.1, 0.2, 5)"),
        "SELECT a + b + c FROM m",
        ["SELECT a + b FROM m", "SELECT round(CAST(a + b AS NUMERIC), 2) FROM m"],
        "result = m.c + m.b + m.a",
    ),
    "tiny numbers": (REALS.format("(0.00001, 0.00004, 0)"), "SELECT b FROM m", ["SELECT a FROM m"], "result = m.b"),
    "rounding": (
        REALS.format("(100, 26, 0)"),
        "SELECT round(CAST(a / b AS NUMERIC), 5) FROM m",
        ["SELECT a / b FROM m"],
        "result = (m.a / m.b).round(5)",
    ),
    "a word is no NULL": (
        ALLERGIES,
        "SELECT coalesce(allergy, 'None') FROM p",
        ["SELECT allergy FROM p"],
        "result = p.allergy.fillna('None')",
    ),
    "the referee's column order": (
        EMP,
        "SELECT name, pay FROM emp WHERE pay >= 200",
        ["SELECT pay, name FROM emp WHERE pay > 200"],
        "result = emp.loc[emp.pay >= 200, ['pay', 'name']]",
    ),
    "a view": (
        EMP + "CREATE VIEW v AS SELECT * FROM emp;",
        GE.replace("emp", "v"),
        [GT.replace("emp", "v")],
        RIGHT.replace("emp", "v"),
    ),
    "a view's table": (
        EMP + "CREATE VIEW v AS SELECT * FROM emp;",
        GE.replace("emp", "v"),
        [GT.replace("emp", "v")],
        RIGHT,
    ),
    "a generated column": (DOUBLED, "SELECT b FROM g", ["SELECT a FROM g"], "result = g.b"),
    "a named index": (
        EMP,
        "SELECT dept, sum(pay) FROM emp GROUP BY dept",
        ["SELECT sum(pay) FROM emp GROUP BY dept"],
        "result = emp.groupby('dept', dropna=False).pay.sum()",
    ),
    "yes for True": (
        EMP,
        "SELECT CASE WHEN max(pay) > 300 THEN 'Yes' ELSE 'No' END FROM emp",
        ["SELECT CASE WHEN max(pay) > 300 THEN 'No' ELSE 'Yes' END FROM emp"],
        "result = emp.pay.max() > 300",
    ),
    "a needless limit": (
        EMP,
        "SELECT name FROM emp ORDER BY dept",
        ["SELECT name FROM emp ORDER BY dept LIMIT 1", "SELECT name FROM emp LIMIT 1"],
        "result = emp[['name']]",
    ),
    "awkward table names": (
        'CREATE TABLE "order-items" (n INT); CREATE TABLE pd (n INT);'
        'INSERT INTO "order-items" VALUES (1), (2); INSERT INTO pd VALUES (2);',
        'SELECT n FROM "order-items" WHERE n NOT IN (SELECT n FROM pd)',
        ['SELECT n FROM "order-items"'],
        "items = tables['order-items']\nresult = items[~items.n.isin(tables['pd'].n)]",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_right_candidate_wins(case, database, model):
    script, right, wrong, code = CASES[case]
    model.writes(code)
    source = database(script)
    for candidates in ([*wrong * 3, right], [*[right] * 4, *wrong]):
        selection = sqlduel.select("Which?", candidates, database=source, **model.settings)
        assert (selection.sql, selection.status) == (right, "verified"), selection.reason


@pytest.fixture
def select(sqlite_database, model):
    source = sqlite_database(EMP)

    def run(candidates, question=QUESTION, **settings):
        return sqlduel.select(question, candidates, database=source, **model.settings | settings)

    return run


def test_strong_evidence_overrides_any_vote(select, model):
    model.writes(RIGHT)
    assert select([GT] * 199 + [GE]).sql == GE


def test_the_result_is_the_same_in_any_order_and_on_every_run(database, model):
    model.writes("result = emp[['dept']]")
    source = database(EMP)
    first, again, backwards = (
        sqlduel.select(QUESTION, candidates, database=source, **model.settings)
        for candidates in ([GT, GE], [GT, GE], [GE, GT])
    )
    assert first == again
    assert (first.sql, first.witnesses, first.status) == (backwards.sql, backwards.witnesses, "unverified")
    assert "No candidate matched" in first.reason


def test_equivalent_candidates_are_unanimous_with_no_model_call(database, model):
    candidates = [GE, "SELECT name FROM emp WHERE NOT pay < 200", GE.lower()]
    selection = sqlduel.select(QUESTION, candidates, database=database(EMP), **model.settings)
    assert (selection.status, selection.witnesses, model.requests) == ("unanimous", [], [])
    assert [candidate.fate for candidate in selection.candidates] == ["picked", "agrees", "picked"]


def test_a_random_query_is_flagged_and_costs_nothing(database, model):
    sql = "SELECT name, random() FROM emp"
    selection = sqlduel.select("Each name with a random number", [sql] * 5, database=database(EMP), **model.settings)
    assert (selection.sql, selection.status, model.requests) == (sql, "unverified", [])
    assert {candidate.fate for candidate in selection.candidates} == {"non_deterministic"}


def test_a_lone_candidate_is_unverified(select):
    selection = select([GE, "SELECT nonsense FROM emp"])
    assert (selection.sql, selection.status) == (GE, "unverified")
    assert "lone" in selection.reason


def test_with_no_model_it_votes_and_still_shows_a_witness(select):
    selection = select([GT, GT, GE], model=None)
    assert (selection.sql, selection.status) == (GT, "unverified")
    assert "no model" in selection.reason
    assert [row[3] for row in selection.witnesses[0].tables["emp"].rows] == [200]


def test_a_tied_vote_with_no_referee_is_a_coin_toss_and_says_so(select):
    selection = select([GT, GE], model=None)
    assert (selection.confidence, "tied" in selection.reason) == (0.5, True)


def test_with_no_model_a_query_that_finds_something_beats_more_votes_for_nothing(select):
    finds = "SELECT name FROM emp WHERE dept = 'A'"
    assert select([finds.replace("'A'", "'a'")] * 3 + [finds], model=None).sql == finds


def test_one_program_does_not_confirm_a_value_that_the_data_lacks_but_two_do(select, model):
    finds = "SELECT name FROM emp WHERE dept = 'A'"
    lacks = finds.replace("'A'", "'Z'")
    model.writes("result = emp[emp.dept == 'Z'].name")
    assert (select([lacks, lacks, finds]).sql, len(model.requests)) == (finds, 2)
    model.writes("result = emp[emp.dept == 'Z'].name", "result = emp.query('dept == \"Z\"').name")
    assert select([lacks, finds, finds]).sql == lacks


def test_agreeing_on_no_rows_verifies_nothing(select, model):
    model.writes("result = emp.loc[[], ['name']]")
    assert select([GE, "SELECT name FROM emp WHERE 1 = 0"]).status == "unverified"


def test_a_tie_that_the_question_leaves_open_is_a_draw(select, model):
    one, every = (
        "SELECT name FROM emp ORDER BY pay DESC LIMIT 1",
        "SELECT name FROM emp WHERE pay = (SELECT max(pay) FROM emp)",
    )
    model.writes("result = emp.loc[emp.pay == emp.pay.max(), ['name']]")
    silent = select([one, one, every], "Who earns most?")
    assert (silent.sql, silent.status) == (one, "unverified")
    explicit = select([one, one, every], "Who earns most? Include ties.")
    assert (explicit.sql, explicit.status) == (every, "verified")


def test_column_order_only_decides_between_equals(select, model):
    model.writes("result = emp[['name', 'pay']]")
    selection = select(["SELECT pay, name FROM emp"] * 2 + ["SELECT name, pay FROM emp"])
    assert (selection.sql, selection.status) == ("SELECT name, pay FROM emp", "unverified")


def test_three_different_answers_are_no_consensus(select, model):
    tests = [">= 200", "< 200", "> 200"]
    model.reply = lambda request: f"```python\n{program(tests[request['seed']])}\n```"
    selection = select([GT, GT, GT, GE, LT])
    assert (selection.sql, selection.status, len(selection.programs)) == (GT, "unverified", 3)
    assert "no consensus" in selection.reason


def test_a_program_that_mostly_fails_overturns_nothing(select, model):
    model.writes("assert len(emp) == 4 and emp.pay.sum() == 1000\n" + program("> 200"))
    selection = select([GE] * 4 + [GT])
    [ran] = selection.programs
    assert (selection.sql, selection.status, ran.ran) == (GE, "unverified", 1)
    assert f"only 1 of {ran.tried}" in selection.reason


def test_an_endless_program_is_stopped(select, model):
    model.writes("while True: pass\nresult = 1")
    selection = select([GT, GT, GE], program_seconds=0.3)
    assert (selection.sql, selection.status) == (GT, "unverified")
    assert selection.programs[0].error.startswith("TimeoutError")


def test_a_huge_answer_costs_only_the_program(select, model):
    model.writes("result = ['x' * 1000] * 12_000")
    selection = select([GT, GT, GE])
    assert (selection.sql, selection.status, selection.programs[0].ran) == (GT, "unverified", 0)


def test_long_real_values_stay_out_of_the_sandbox(sqlite_database, model):
    model.writes(RIGHT)
    notes = "ALTER TABLE emp ADD note TEXT; UPDATE emp SET note = hex(zeroblob(1500000));"
    source = sqlite_database(
        EMP
        + notes
        + "".join(f"INSERT INTO emp SELECT id + {n}, name, dept, pay, note FROM emp WHERE id < 5;" for n in (4, 8))
    )
    selection = sqlduel.select(QUESTION, [GT, GT, GE], database=source, **model.settings)
    assert (selection.sql, selection.status) == (GE, "verified")


def test_always_verify_catches_candidates_that_are_wrong_together(select, model):
    model.writes(RIGHT)
    right, wrong = (select([sql] * 3, always_verify=True) for sql in (GE, GT))
    assert (right.status, wrong.status) == ("verified", "unverified")
    assert wrong.confidence < select([GT] * 3).confidence < right.confidence + 0.01


def test_a_schema_change_between_calls_is_seen(database):
    source = database(EMP)
    job = sqlduel.Job(question="Bonus?", candidates=["SELECT bonus FROM emp", "SELECT pay FROM emp"], database=source)
    with sqlduel.Selector() as selector:
        assert selector.select(job).candidates[0].fate == "error"
        connection = psycopg.connect(source) if "://" in source else sqlite3.connect(source)
        connection.execute("ALTER TABLE emp ADD COLUMN bonus INTEGER")
        connection.commit()
        connection.close()
        assert "bonus" in selector.select(job).witnesses[0].script
