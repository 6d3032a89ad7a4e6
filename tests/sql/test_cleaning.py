import pytest
from hypothesis import given
from hypothesis import strategies as st

import sqlduel
from sqlduel.sql.cleaning import clean
from tests.samples import EMP, GE, GT, QUESTION, fates

WRAPPED = [
    "```sql\n{}\n```",
    "```\n{};\n```",
    "```sql {} ```",
    "```{}```",
    "```SQL\r\n{}\r\n```",
    "```sql\n{}",
    "~~~sql\n{}\n~~~",
    "`{}`",
    '"{}"',
    "<sql>{}</sql>",
    "<answer>\n{}\n</answer>",
    '{{"sql": "{}"}}',
    "({})",
    "(({}));;",
    "\ufeff{}",
    "-- the answer\n{}; -- done",
    "/* it's here */ {} /* ; */",
    "\x1b[1;32m{}\x1b[0m",
    "SQL: {}",
    "**SQL:**\n{}",
    "Here's the query:\n\n{}\n\nThis returns everyone's name.",
    "Sure! Use `{}` to get it.",
    "With this schema, the answer is:\n{};\nReplace the 200 with your figure.",
    "Select the names first.\n\n{}\n\nExplanation: it filters on pay.",
    "{};\n\nWith this query you get the names.",
    "{}\n```\nThat is all.",
    "<think>Perhaps ```sql\nSELECT 1\n```</think>\n{}",
    "A draft:\n```sql\nSELECT 1\n```\nBetter:\n```sql\n{}\n```\nIt gives:\n```text\nBo\n```",
]
UNTOUCHED = [
    "SELECT name FROM emp;\nWHERE pay > 1",
    "SELECT '```sql SELECT 1 ```', '</think>', ';' FROM emp",
    "Select name\nFrom emp\nWhere pay > 1\nOrder By pay\nLimit 1",
    "SELECT\nName,\nDept\nFROM\nEmp Employee",
    "SELECT name -- it's the name; really\nFROM emp",
    "(SELECT 1) UNION (SELECT 2)",
    "SELECT `name` FROM `emp`",
    'SELECT name FROM "emp"',
    "SELECT name FROM emp WHERE name = 'a\n\nThis is text'",
    "SELECT name FROM emp WHERE",
    "SELECT name FROM emp WHERE pay > 1 AND\nDept =",
    "SELECT name FROM emp; DELETE FROM emp",
    "INSERT INTO emp SELECT * FROM emp",
    "Delete from emp where id in (SELECT id FROM emp)",
    "CREATE VIEW v AS\nSELECT name FROM emp",
    "Create view v as\nSELECT name FROM emp",
]


@pytest.mark.parametrize("wrapper", WRAPPED)
def test_the_query_is_dug_out(wrapper):
    assert [clean(wrapper.format(GE), dialect) for dialect in ("sqlite", "postgres")] == [GE, GE]


@pytest.mark.parametrize("sql", UNTOUCHED)
def test_a_query_is_never_changed_into_another(sql):
    assert clean(sql, "sqlite") == sql


PIECES = ["SELECT", "select 1", "With", "```", "sql", "\n", " ", ";", "(", ")", "'", '"', "`", "--", "/*", "{", "A b"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["sqlite", "postgres", "mysql"]))
def test_cleaning_only_ever_cuts(text, dialect):
    assert "".join(clean(text, dialect).split()) in "".join(text.split())


def test_e1_e2_e3_wrapped_and_oddly_spaced_candidates_count(database):
    location = database(EMP)
    tight = ["SELECT(name) FROM emp WHERE pay>=200", "SELECT* FROM emp WHERE pay>=200"]
    for text, expected in [
        (f"```sql\n{GE}\n```", GE),
        (f"({GE})", GE),
        (f"\ufeff{GE}", GE),
        *zip(tight, tight, strict=True),
    ]:
        selection = sqlduel.select(QUESTION, [GT, *[text] * 4], database=location)
        assert (selection.sql, selection.clusters[0].votes) == (expected, 4)


def test_entries_with_no_query_are_listed_as_rejected(database):
    selection = sqlduel.select(
        QUESTION, [None, "", " ;", "-- none", "I cannot say.", "SELECT 'open", GE], database=database(EMP)
    )
    assert fates(selection) == ["rejected"] * 6 + ["picked"]
