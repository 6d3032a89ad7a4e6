import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlduel_orchestrator.pages.sqldiff import marked


@pytest.mark.parametrize(
    ("sql", "other", "expected"),
    [
        ("SELECT a FROM t WHERE b >= 2", "select a\nfrom t where b>2;", [">="]),
        ('SELECT "A" FROM t -- note', "SELECT a FROM t", []),
        ("SELECT a FROM t WHERE b = 'Ann'", "SELECT a FROM t WHERE b = 'ann'", ["'Ann'"]),
        ("SELECT DISTINCT x.a FROM t AS x ORDER BY 1", "SELECT a FROM t", ["DISTINCT", "ORDER BY 1"]),
        ("SELECT x.a FROM t x JOIN u AS y LIMIT 1", "SELECT q.a FROM t AS p INNER JOIN u q", ["x.a", "LIMIT 1"]),
        ("SELECT x.a FROM t x JOIN t y ON x.b = y.c", "SELECT y.a FROM t x JOIN t y ON x.b = y.c", ["x.a"]),
    ],
)
def test_only_what_differs_is_marked(sql, other, expected):
    assert [span.text for span in marked(sql, other) if span.marked] == expected


def test_long_repetitive_queries_are_marked_from_their_first_difference_to_their_last():
    spans = marked("SELECT " + "1," * 20_000 + "0 FROM t", "SELECT " + "2,1," * 500 + "3 FROM t")
    assert [span.text for span in spans if not span.marked] == ["SELECT ", " FROM t"]


TEXT = st.lists(st.sampled_from(["FROM", "t", "x", "x.a", " ", "\n", "'", '"', "--", "/*", ",", ".", "é"])).map("".join)


@given(TEXT, TEXT)
def test_the_text_is_never_changed(sql, other):
    assert "".join(span.text for span in marked(sql, other)) == sql
