"""Whatever a model sends, and however its service fails."""

import threading
from types import SimpleNamespace

import pytest

import sqlduel
from sqlduel import stages
from tests.samples import EMP, GE, GT, QUESTION, RIGHT, program
from tests.services.model import fenced

KEY = "sk-planted-0123456789"


@pytest.fixture
def select(sqlite_database, model, monkeypatch):
    monkeypatch.setattr(stages, "backoff", lambda attempt, error: 0)
    source = sqlite_database(EMP)

    def run(candidates=(GT, GE), **settings):
        return sqlduel.select(QUESTION, candidates, database=source, api_key=KEY, **model.settings | settings)

    return run


def cut_off(text):
    return {"finish_reason": "length", "message": {"role": "assistant", "content": text}}


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {fenced(program('> 200'))}</think>{fenced(RIGHT)}",
        f"First try:\n{fenced(program('> 200'))}\nNo, rather:\n{fenced(RIGHT)}\nIt gives:\n{fenced('name', 'text')}",
        f"{fenced('least = 200')}\nThen:\n{fenced(program('>= least'))}\nTo see it:\n{fenced('print(result)')}",
        f"```\n{RIGHT}\n```",
        f"```python\n{RIGHT}",
        f"```python\r\n    {RIGHT}\r\n```",
        fenced(fenced(RIGHT)),
        RIGHT,
    ],
)
def test_the_program_is_found_in_a_messy_reply(select, model, reply):
    model.says(reply)
    selection = select()
    assert (selection.sql, selection.status, selection.usage.calls) == (GE, "verified", 1)


@pytest.mark.parametrize(
    "reply",
    ["No idea.", "", "\0\ud800", cut_off(None), cut_off(f"```python\n{program('> 200')}"), fenced("result = (")],
)
def test_a_useless_reply_is_repaired_in_the_same_conversation(select, model, reply):
    model.says(reply, fenced(RIGHT))
    assert select().status == "verified"
    first, second = model.requests
    assert [message["role"] for message in second["messages"]] == ["user", "assistant", "user"]
    assert first["seed"] == second["seed"] == 0


def test_a_model_that_never_writes_code_leaves_the_vote_and_says_so(select):
    selection = select([GT, GT, GE])
    assert (selection.sql, selection.status, selection.usage.calls) == (GT, "unverified", 3)
    assert "no program ran" in selection.reason


@pytest.mark.parametrize("status", [400, 401, 403, 404])
def test_a_refusal_fails_at_once_and_hides_the_key(select, model, status):
    model.says(status)
    selection = select()
    assert (selection.sql, selection.status, len(model.requests)) == (None, "failed", 1)
    assert "refused" in selection.reason
    assert KEY not in selection.model_dump_json()


def test_an_outage_is_retried_in_one_layer(select, model):
    model.says(429, 500, fenced(RIGHT))
    assert (select().status, len(model.requests)) == ("verified", 3)
    model.says(503)
    selection = select(attempts=4)
    assert (selection.status, len(model.requests)) == ("failed", 7)
    assert KEY not in selection.reason


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(sqlite_database, model, monkeypatch):
    waits = []
    monkeypatch.setattr("sqlduel.selector.time", SimpleNamespace(sleep=waits.append))
    model.headers["Retry-After"] = "40"
    model.says(429, fenced(RIGHT))
    assert sqlduel.select(QUESTION, [GT, GE], database=sqlite_database(EMP), **model.settings).sql == GE
    assert [int(wait) for wait in waits] == [40]


def test_a_model_that_hangs_meets_the_deadline(select, model):
    release = threading.Event()
    model.reply = lambda request: release.wait(60) and "late"
    selection = select(model_seconds=0.2, attempts=1)
    release.set()
    assert selection.status == "failed"


def test_the_budget_bounds_the_calls(select, model):
    selection = select(max_calls=2)
    assert (selection.status, len(model.requests)) == ("unverified", 2)
    assert "budget" in selection.notes[0]


def test_a_cache_makes_a_rerun_free_and_keeps_samples_apart(select, model, tmp_path):
    model.writes(RIGHT, "result = emp.query('pay >= 200').name", "result = 'never asked for'")
    first, again = (select([GT, GT, GT, GE], cache=tmp_path / "cache") for _ in range(2))
    assert [request["seed"] for request in model.requests] == [0, 1]
    assert (again.usage.calls, again.usage.cached_calls, len(again.programs)) == (0, 2, 2)
    assert again.model_dump(exclude={"usage"}) == first.model_dump(exclude={"usage"})


def test_candidates_are_generated_by_each_model_in_turn(select, model):
    def reply(request):
        if "pandas" in request["messages"][0]["content"]:
            return fenced(RIGHT)
        if len(request["messages"]) == 1 and request["seed"] == 2:
            return "DELETE FROM emp"
        return f"Here it is:\n{fenced(GE if request['model'] == 'good' else GT, 'sql')}"

    model.reply = reply
    selection = select([], generate=3, generators=["openai/poor", "openai/good"])
    assert [candidate.sql for candidate in selection.candidates] == [GT, GE, GT]
    assert (selection.sql, selection.status, model.requests[-1]["model"]) == (GE, "verified", "scripted")


def test_no_candidates_is_a_failure_that_says_what_to_do(select):
    assert "--generate" in select([]).reason
    assert "needs a model" in select([], generate=2, model=None).reason


@pytest.mark.parametrize(("arguments", "cause"), [({"candidates": GE}, "list"), ({"strategy": "guess"}, "strategy")])
def test_arguments_of_the_wrong_form_raise(select, arguments, cause):
    with pytest.raises(sqlduel.BadRequestError, match=cause):
        select(**arguments)
