"""Test data is a legal instance of the real schema, whether the model or the search makes it."""

import json

import pytest

import sqlduel
from tests.samples import EMP, ORDERS
from tests.services.model import fenced

C = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]


def rows(columns, *tuples):
    return [dict(zip(columns.split(), values, strict=True)) for values in tuples]


def orders(*tuples):
    return rows("id cid amt", *tuples)


@pytest.fixture
def duel(database, model):
    """Has the model's Tester propose each set of rows in turn. Returns the selection and what it was told."""

    def run(script, right, wrong, program, *proposals):
        def reply(request):
            prompt, turn = request["messages"][0]["content"], len(request["messages"]) // 2
            if "pandas" in prompt:
                return fenced(program)
            if prompt.startswith("Invent"):
                return fenced(json.dumps(proposals[min(turn, len(proposals) - 1)]), "json")
            columns = {
                name: list(records[0]) if records else ["id", "cid", "amt"] for name, records in proposals[0].items()
            }
            return fenced(json.dumps(columns), "json")  # as the Slicer

        model.reply = reply
        location = database(script)
        selection = sqlduel.select(
            "?", [wrong] * 3 + [right] * 2, database=location, strategy="paper", **model.settings
        )
        objections = {m["content"] for r in model.requests for m in r["messages"][1:] if m["role"] == "user"}
        assert selection.sql == right
        assert sqlduel.select("?", [wrong] * 3 + [right] * 2, database=location, **model.settings).sql == right
        return selection.witnesses[0], " ".join(sorted(objections))

    return run


def test_c1_a_repeated_primary_key_is_rejected(duel):
    bad, good = orders((1, 1, 5), (1, 1, 5), (2, 2, 9)), orders((1, 1, 5), (2, 1, 5))
    queries = "SELECT count(*) FROM o", "SELECT count(DISTINCT cid) FROM o"
    witness, told = duel(ORDERS, *queries, "result = o.id.nunique()", {"c": C, "o": bad}, {"c": C, "o": good})
    assert "not legal" in told
    assert witness.tables["o"].count == 2


def test_c2_c9_an_orphan_is_rejected_though_the_key_names_no_parent_column(duel):
    bad, good = orders((1, 1, 6), (2, 99, 9)), orders((1, 1, 6), (2, 1, 6))
    queries = "SELECT sum(amt) FROM o JOIN c ON c.id = cid", "SELECT sum(DISTINCT amt) FROM o"
    witness, told = duel(ORDERS, *queries, "result = o.amt.sum()", {"c": C, "o": bad}, {"c": C, "o": good})
    assert "refers to no row of c" in told
    assert "99" not in witness.script


def test_c3_rows_that_break_not_null_or_a_check_are_rejected(duel):
    proposals = ({"c": C, "o": orders(row)} for row in [(1, None, 2), (1, 1, -6), (1, 1, 2)])
    queries = "SELECT count(*) FROM o", "SELECT count(*) FROM o WHERE amt > 5"
    witness, told = duel(ORDERS, *queries, "result = len(o)", *proposals)
    assert "null" in told.lower()
    assert "check" in told.lower()
    assert witness.tables["o"].rows == [(1, 1, 2)]


def test_c4_numbers_given_as_text_are_stored_as_numbers(duel):
    right, wrong = (f"SELECT name FROM emp WHERE pay > 0 ORDER BY pay {way} LIMIT 1" for way in ("DESC", "ASC"))
    proposal = {"emp": rows("id name pay", (1, "Hi", "1000"), (2, "Lo", "90"))}
    witness, _ = duel(EMP, right, wrong, "result = emp[emp.pay > 0].nlargest(1, 'pay')[['name']]", proposal)
    assert [row[-1] for row in witness.tables["emp"].rows] == [1000, 90]


def test_c5_rows_that_split_nothing_once_stored_are_sent_back(duel):
    script = "CREATE TABLE s (id INTEGER, cost REAL, units INTEGER); INSERT INTO s VALUES (1, 7.5, 2)"
    queries = "SELECT cost / units FROM s", "SELECT CAST(cost AS INTEGER) * 1.0 / units FROM s"
    proposals = ({"s": rows("id cost units", (1, cost, 2))} for cost in (7, 7.25))
    _, told = duel(script, *queries, "result = s.cost / s.units", *proposals)
    assert "both queries return [(3.5,)]" in told


def test_c6_a_null_does_not_change_the_type_of_its_column(duel):
    script = "CREATE TABLE s (id INTEGER, won INTEGER, played INTEGER); INSERT INTO s VALUES (1, 1, 2)"
    queries = "SELECT won * 1.0 / played FROM s", "SELECT won / played FROM s"
    proposal = {"s": rows("id won played", (1, 1, 2), (2, None, 4))}
    witness, _ = duel(script, *queries, "result = s.won / s.played", proposal)
    assert [result.rows for result in witness.results] == [[(0.5,), (None,)], [(0,), (None,)]]


def test_c7_a_column_that_ignores_case_still_does(duel, engine):
    city = {"sqlite": "TEXT COLLATE NOCASE", "postgres": "citext"}[engine]
    script = "CREATE EXTENSION citext;" * (engine == "postgres")
    script += f"CREATE TABLE u (id INTEGER, city {city}); INSERT INTO u VALUES (1, 'Paris'), (2, 'Parisville')"
    queries = "SELECT id FROM u WHERE city = 'paris'", "SELECT id FROM u WHERE city LIKE 'paris%'"
    proposal = {"u": rows("id city", (1, "Paris"), (2, "PARIS"), (3, "Parisville"))}
    witness, _ = duel(script, *queries, "result = u[u.city.str.lower() == 'paris'][['id']]", proposal)
    assert witness.results[0].rows == [(1,), (2,)]


def test_c8_an_empty_table_is_accepted(duel):
    queries = "SELECT id FROM c", "SELECT c.id FROM c JOIN o ON o.cid = c.id AND amt > 8"
    witness, told = duel(ORDERS, *queries, "result = c[['id']]", {"c": C[:1], "o": []})
    assert (told, list(witness.tables)) == ("", ["c"])


def test_c9_the_search_never_splits_queries_that_a_key_makes_equal(database):
    joined = "SELECT sum(amt) FROM o JOIN c ON c.id = cid"
    difference = sqlduel.diff(joined, "SELECT sum(amt) FROM o WHERE amt >= 0", database=database(ORDERS))
    assert not difference.differ
    assert difference.trials > 30
