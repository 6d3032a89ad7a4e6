"""The comparisons, on scripted replies."""

import json

import pytest

import sqlduel
from tests.samples import EMP, GE, GT, LT, QUESTION, RIGHT, program
from tests.services.model import fenced

SLICE = fenced('{"emp": ["id", "name", "pay"]}', "json")


def rows(*pays):
    return fenced(json.dumps({"emp": [{"id": n, "name": f"p{n}", "pay": pay} for n, pay in enumerate(pays)]}), "json")


WITNESS = rows(200, 300)


def roles(slicer=(SLICE,), tester=(WITNESS,), solver=lambda seed: RIGHT, arbiter=('{"query": 2}',)):
    def reply(request):
        prompt, repairs = request["messages"][0]["content"], len(request["messages"]) // 2
        if "pandas" in prompt:
            return fenced(solver(request["seed"]))
        replies = slicer if prompt.startswith("Cut") else tester if prompt.startswith("Invent") else arbiter
        return replies[min(repairs, len(replies) - 1)]

    return reply


@pytest.fixture
def select(database, model):
    source = database(EMP)
    return lambda candidates, **settings: sqlduel.select(
        QUESTION, candidates, database=source, **model.settings, **settings
    )


def test_vote_takes_the_majority_and_asks_nobody(select, model):
    assert (select([GE, GT, GT], strategy="vote").sql, select([GE, GT], strategy="vote").sql) == (GT, GE)
    assert model.requests == []


def test_judge_lets_the_model_pick_from_the_list(select, model):
    model.reply = roles(arbiter=("the second", '{"query": 9}', fenced('{"query": 2}', "json")))
    selection = select([GT, GT, GE], strategy="judge")
    assert (selection.sql, selection.status, selection.usage.calls) == (GE, "unverified", 3)


def test_paper_runs_three_databases_with_three_programs_each(select, model):
    model.reply = roles(solver=lambda seed: program("> 200") if seed % 3 == 0 else RIGHT)
    selection = select([GT, GT, GE], strategy="paper")
    assert (selection.sql, selection.status, selection.usage.calls) == (GE, "verified", 13)
    assert [witness.origin for witness in selection.witnesses] == ["model"] * 3
    assert "'p0', 200" in model.requests[-1]["messages"][0]["content"]


def test_paper_keeps_the_champion_unless_it_loses_most_databases(select, model):
    model.reply = roles(solver=lambda seed: RIGHT if seed < 3 else program("> 200"))
    assert select([GT, GT, GE], strategy="paper").sql == GT


def test_paper_hears_only_the_two_largest_groups(select, model):
    model.reply = roles()
    assert select([GT] * 3 + [LT] * 2 + [GE], strategy="paper").sql == GT


def test_the_slicer_and_tester_are_told_what_was_wrong(select, model):
    model.reply = roles(slicer=('{"staff": []}', '{"emp": ["name"]}', SLICE), tester=(rows(300), rows(200)))
    assert select([GT, GT, GE], strategy="paper").sql == GE
    assert all(
        words in model.seen for words in ("dry run on those tables failed", "also need emp.pay", "both queries return")
    )


def test_paper_falls_back_to_the_vote_and_says_why(select, model):
    model.reply = roles(tester=(rows(300),))
    selection = select([GT, GT, GE], strategy="paper")
    assert (selection.sql, selection.status) == (GT, "unverified")
    assert "tester gave up" in selection.notes[0]


def test_the_model_invents_the_witness_that_the_search_cannot(model):
    wide = "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL, CHECK (a * a - b = 12345))"
    model.reply = roles(tester=('{"t": [{"a": 112, "b": 199}]}',), solver=lambda seed: "result = t.b")
    selection = sqlduel.select(
        "b?", ["SELECT a FROM t", "SELECT b FROM t"], schema=wide, dialect="sqlite", **model.settings
    )
    assert (selection.sql, selection.status, selection.witnesses[0].origin) == ("SELECT b FROM t", "verified", "model")


@pytest.mark.parametrize("strategy", ["duel", "paper"])
def test_the_ablations(select, model, strategy):
    model.reply = roles(solver=lambda seed: "result = emp.loc[emp.pay >= 200, ['name', 'pay']]")
    assert select([GT, GT, GE], strategy=strategy).sql == GE
    assert select([GT, GT, GE], strategy=strategy, ablation="strict-equality").sql == GT
    sampled = select([GT, GT, GE], strategy=strategy, ablation="sampled-rows")
    assert [(witness.origin, witness.tables["emp"].count) for witness in sampled.witnesses] == [("sample", 4)]
    unrefereed = select([GT, GT, GE], strategy=strategy, ablation="no-pandas")
    assert (unrefereed.sql, unrefereed.programs) == (GE, [])
    assert "Ann" not in model.seen
