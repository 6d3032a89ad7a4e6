"""No job is lost, and no stage is saved or paid for twice, whatever fails."""

import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from sqlduel.case import Stage
from sqlduel.job import Options, Strategy
from sqlduel.selection import Selection, Status
from sqlduel_orchestrator import chain
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.chain import Queue
from sqlduel_orchestrator.store.connection import Store
from sqlduel_orchestrator.store.jobs import State
from sqlduel_workers.sweep import sweep
from tests.queue import payroll
from tests.queue.payroll import Call, PayrollModel, contested, right, unanimous
from tests.queue.test_chain import through
from tests.services.servers import Process, Redis, until
from tests.services.stack import Stack


@contextmanager
def stopped(process: Process) -> Iterator[None]:
    process.kill()
    try:
        yield
    finally:
        process.start().wait()


@contextmanager
def held_at_the_model(stack: Stack, model: PayrollModel, id: str) -> Iterator[None]:
    """Submit a job. Its first model call is answered when the block ends."""
    release = threading.Event()
    model.mishap = lambda _: None if release.wait(60) else 500
    stack.client.submit(contested(id))
    until(lambda: model.calls_of(id), "the model call")
    try:
        yield
    finally:
        release.set()


def result(stack: Stack, id: str) -> Selection:
    selection = stack.client.result(id, timeout=60)
    assert selection, stack.client.status(id)
    return selection


def baton_of(stack: Stack, id: str) -> Baton:
    [(ticket,)] = stack.sql("SELECT ticket FROM sqlduel.jobs WHERE id = %s", id)
    return Baton(job=id, ticket=ticket)


def reaches(stack: Stack, id: str, stage: Stage) -> None:
    until(lambda: stack.client.status(id).stage is stage, f"{id} to reach {stage}")


def repeats(model: PayrollModel, id: str) -> int:
    return len(model.calls_of(id)) - len(set(model.calls_of(id)))


@pytest.fixture(scope="module")
def calm_steps(stack: Stack) -> list[str]:
    through(stack, contested("calm"))
    return stack.steps("calm")


def test_a_message_that_arrives_many_times(stack: Stack, model: PayrollModel, calm_steps: list[str]) -> None:
    with chain.connect(stack.settings) as app:
        with held_at_the_model(stack, model, "echo"):
            baton = baton_of(stack, "echo")
            chain.send(app, Stage.SOLVE, [baton] * 5)
            until(lambda: stack.workers["model"].log.count('"echo", "stage": "solve", "message": "drop') == 5, "drops")
        assert result(stack, "echo").sql == right()
        chain.send(app, Stage.SOLVE, [baton])
    until(lambda: stack.workers["model"].log.count('"echo", "stage": "solve", "message": "drop') == 6, "the late one")
    assert (stack.steps("echo"), repeats(model, "echo")) == (calm_steps, 0)


def test_a_slow_stage_keeps_its_lease(stack: Stack, model: PayrollModel) -> None:
    with held_at_the_model(stack, model, "slow"):
        assert stack.client.result("slow", timeout=2 * stack.given["stall_seconds"]) is None
        assert stack.client.status("slow").state is State.RUNNING
    assert (result(stack, "slow").sql, repeats(model, "slow")) == (right(), 0)


def test_a_killed_worker_costs_only_the_call_in_flight(stack: Stack, model: PayrollModel) -> None:
    """The paper's Tester makes three calls in one stage. Two are answered and stored, and then the worker dies."""
    release = threading.Event()

    def hold_the_third(call: Call) -> None:
        if json.loads(call.request)[0] == 2:
            release.wait(60)

    model.mishap = hold_the_third
    stack.client.submit(contested("killed"), Options(strategy=Strategy.PAPER))
    until(lambda: stack.sql("SELECT count(*) FROM sqlduel.replies WHERE job = 'killed'") == [(3,)], "three replies")
    until(lambda: len(model.calls_of("killed")) == 4, "the fourth call")
    with stopped(stack.workers["model"]):
        release.set()
    assert (result(stack, "killed").sql, repeats(model, "killed")) == (right(), 1)


def test_a_reply_outlasts_a_restart_of_the_store(stack: Stack, model: PayrollModel, calm_steps: list[str]) -> None:
    with held_at_the_model(stack, model, "outage"):
        stack.postgres.kill()
    stack.postgres.start().wait()
    assert (result(stack, "outage").sql, stack.steps("outage"), repeats(model, "outage")) == (right(), calm_steps, 0)


def test_an_emptied_broker(stack: Stack, calm_steps: list[str]) -> None:
    assert isinstance(stack.broker, Redis)
    with stopped(stack.workers["sandbox"]):
        stack.client.submit(contested("at-run"))
        reaches(stack, "at-run", Stage.RUN)
        with stopped(stack.workers["database"]):
            stack.client.submit(contested("at-intake"))
            stack.broker.empty()
    assert [result(stack, id).sql for id in ("at-run", "at-intake")] == [right(), right()]
    assert stack.steps("at-run") == stack.steps("at-intake") == calm_steps


def test_a_job_submitted_while_the_broker_is_down(stack: Stack) -> None:
    with stopped(stack.broker):
        assert stack.client.submit(contested("unsent")).state is State.WAITING
    assert result(stack, "unsent").sql == right()


def test_a_full_worker_goes_on_after_a_restart_of_the_broker(stack: Stack, model: PayrollModel) -> None:
    ids, release = [f"full-{number}" for number in range(stack.given["concurrency"] + 1)], threading.Event()
    model.mishap = lambda _: None if release.wait(60) else 500
    stack.client.submit_many([contested(id) for id in ids[1:]])
    until(lambda: all(map(model.calls_of, ids[1:])), "every thread to be busy")
    with stopped(stack.broker):
        release.set()
        for id in ids[1:]:
            reaches(stack, id, Stage.RUN)
    stack.client.submit(contested(ids[0]))
    assert {result(stack, id).sql for id in ids} == {right()}


def test_the_sweep_tells_a_backlog_from_lost_messages(stack: Stack) -> None:
    assert isinstance(stack.broker, Redis)
    impatient = stack.settings.model_copy(update={"stall_seconds": 1e-6})
    with (
        stopped(stack.workers["database"]),
        stopped(stack.workers["sweep"]),
        closing(Store(stack.settings)) as store,
        chain.connect(stack.settings) as app,
    ):
        stack.client.submit_many([unanimous(f"lost-{number}") for number in range(3)])
        stack.broker.empty()
        stack.client.submit_many([unanimous(f"queued-{number}") for number in range(20)])
        assert [sweep(store, app, impatient), sweep(store, app, impatient)] == [3, 0]
        assert chain.depths(app)[Queue.INTAKE] == 23
    assert result(stack, "lost-2").status == result(stack, "queued-19").status == Status.UNANIMOUS


def test_a_job_that_keeps_killing_its_process_fails_alone(stack: Stack) -> None:
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    stack.client.submit(contested("poison").model_copy(update={"candidates": [endless]}))
    for attempt in range(1, stack.given["attempts"] + 1):
        until(lambda: stack.client.status("poison").attempts == attempt, "the next attempt")  # noqa: B023
        assert through(stack, unanimous(f"bystander-{attempt}")).status == Status.UNANIMOUS
        os.kill(until(lambda: _busy_child(stack.workers["database"].pid), "one busy child"), signal.SIGKILL)
    failure = result(stack, "poison")
    assert failure.status == Status.FAILED
    assert "the worker died at cluster" in failure.reason


def _busy_child(parent: int) -> int | None:
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    busy = [int(pid) for pid in children if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "R"]
    return busy[0] if len(busy) == 1 else None


def test_a_rate_limit_is_waited_out(stack: Stack, model: PayrollModel, calm_steps: list[str]) -> None:
    model.mishap = lambda call: {1: 429, 2: 500}.get(len(model.calls_of(call.job)))
    assert through(stack, contested("limited")).sql == right()
    assert (stack.steps("limited"), repeats(model, "limited")) == (calm_steps, 2)


def test_an_outage_uses_up_the_attempts_and_retry_starts_again(stack: Stack, model: PayrollModel) -> None:
    model.mishap = lambda _: 503
    failure = through(stack, contested("down"))
    assert failure.status == Status.FAILED
    assert "unavailable" in failure.reason
    assert payroll.API_KEY not in failure.reason + stack.workers["model"].log
    assert len(model.calls_of("down")) == stack.given["attempts"]
    model.mishap = lambda _: None
    stack.client.retry("down")
    assert result(stack, "down").sql == right()


def test_a_refused_key_fails_at_once(stack: Stack, model: PayrollModel) -> None:
    model.mishap = lambda _: 401
    assert "refused the API key" in through(stack, contested("refused")).reason
    assert len(model.calls_of("refused")) == 1


def test_a_cancelled_job_stays_cancelled_and_its_reply_is_kept(stack: Stack, model: PayrollModel) -> None:
    with held_at_the_model(stack, model, "cancel"):
        assert stack.client.cancel("cancel").state is State.CANCELLED
    until(lambda: stack.sql("SELECT 1 FROM sqlduel.replies WHERE job = 'cancel'"), "the reply")
    assert (result(stack, "cancel").reason, stack.steps("cancel")) == ("cancelled", ["cluster", "slice", "test"])
    stack.client.retry("cancel")
    assert (result(stack, "cancel").sql, repeats(model, "cancel")) == (right(), 0)


def test_what_reaches_collect_is_not_trusted(stack: Stack) -> None:
    with stopped(stack.workers["sandbox"]), chain.connect(stack.settings) as app:
        for id in ("garbled", "corrupt"):
            stack.client.submit(contested(id))
            reaches(stack, id, Stage.RUN)
        stack.sql("UPDATE sqlduel.jobs SET saved_case = %s WHERE id = 'corrupt'", json.dumps(payroll.NAMES))
        batons = [baton_of(stack, id).model_copy(update={"parcel": "[1]"}) for id in ("garbled", "corrupt")]
        chain.send(app, Stage.COLLECT, batons)
        assert "malformed" in result(stack, "garbled").reason
        assert "internal error: ValidationError" in result(stack, "corrupt").reason
    assert payroll.NAMES[0] not in stack.workers["database"].log


def test_a_worker_opens_no_database_that_it_was_not_given(stack: Stack) -> None:
    path = stack.given["databases"]["lite"]
    stack.sql("INSERT INTO sqlduel.databases VALUES (%s, '')", path)
    try:
        assert "SQLDUEL_DATABASES" in through(stack, unanimous("by-path", path)).reason
    finally:
        stack.sql("DELETE FROM sqlduel.databases WHERE name = %s", path)
