from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from sqlduel.case import Stage
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.job import Job, Options
from sqlduel.selection import Status
from sqlduel_orchestrator.client import Client
from sqlduel_orchestrator.errors import ConflictError, QueueFullError, UnknownDatabaseError, UnknownJobError
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import schema
from sqlduel_orchestrator.store.connection import Store
from sqlduel_orchestrator.store.jobs import State
from tests.queue.payroll import PayrollModel, contested, right, unanimous
from tests.queue.test_chain import through
from tests.queue.test_delivery import held_at_the_model, result
from tests.services.stack import Stack


def test_the_same_job_twice_is_one_job(stack: Stack) -> None:
    with ThreadPoolExecutor(8) as pool:
        assert len({progress.number for progress in pool.map(stack.client.submit, [unanimous("twice")] * 8)}) == 1
    result(stack, "twice")
    assert stack.client.submit(unanimous("twice")).state is State.FINISHED
    assert stack.steps("twice").count("cluster") == 1


def test_the_same_id_with_other_content_spoils_the_whole_submission(stack: Stack) -> None:
    through(stack, unanimous("taken"))
    with pytest.raises(ConflictError, match="other content"):
        stack.client.submit_many([unanimous("innocent"), contested("taken")])
    with pytest.raises(ConflictError, match="other content"):
        stack.client.submit_many([unanimous("innocent"), contested("innocent")])
    with pytest.raises(ConflictError, match="other options"):
        stack.client.submit(unanimous("taken"), Options(seed=1))
    with pytest.raises(UnknownJobError):
        stack.client.status("innocent")


def test_jobs_without_an_id_each_get_one(stack: Stack) -> None:
    job = Job(question="Who?", candidates=[right()], database="lite")
    first, second = stack.client.submit_many([job, job])
    assert [result(stack, first.id).id, result(stack, second.id).id] == [first.id, second.id]
    assert first.id != second.id


def test_no_url_is_stored_or_quoted(stack: Stack) -> None:
    with pytest.raises(UnknownDatabaseError, match="lite, pg") as refusal:
        stack.client.submit(unanimous("url", "postgresql://clerk:hunter2@nowhere.invalid/payroll"))
    assert "hunter2" not in str(refusal.value)
    assert "clerk" not in str(stack.sql("SELECT * FROM sqlduel.databases"))


def test_a_full_queue_refuses_only_new_jobs(stack: Stack, model: PayrollModel) -> None:
    with Client(stack.settings.model_copy(update={"max_waiting": 1})) as client:
        with held_at_the_model(stack, model, "filler"):
            with pytest.raises(QueueFullError):
                client.submit(unanimous("surplus"))
            assert client.submit(contested("filler")).state is State.RUNNING
            assert client.statistics().running[Stage.SOLVE] == 1
            assert client.purge(["filler"]) == 0
        batch = client.select_many(unanimous(f"trickle-{number}") for number in range(5))
        assert [selection.status for selection in batch] == [Status.UNANIMOUS] * 5


def test_select_many_answers_every_job(stack: Stack, model: PayrollModel) -> None:
    lite, pg = stack.given["databases"].values()
    model.mishap = lambda _: 401
    assert through(stack, contested("second-chance")).status == Status.FAILED
    model.mishap = lambda _: None
    jobs = [
        contested("second-chance"),
        contested("path", lite),
        contested("path", lite),
        contested("other-login", pg.replace("clerk", "someone")),
        contested("elsewhere", "elsewhere.sqlite"),
        unanimous("seven").model_copy(update={"id": 7}),
    ]
    picks = [(selection.id, selection.sql) for selection in stack.client.select_many(jobs)]
    assert sorted(picks, key=str) == sorted([(j.id, None if j.id == "elsewhere" else right()) for j in jobs], key=str)


def test_pages_hold_each_job_once(stack: Stack) -> None:
    assert len(list(stack.client.select_many(unanimous(f"page-{number}") for number in range(5)))) == 5
    first = stack.client.page(limit=3, state=State.FINISHED)
    second = stack.client.page(limit=2, before=first[-1].number, status=Status.UNANIMOUS)
    assert [progress.id for progress in first + second] == [f"page-{number}" for number in (4, 3, 2, 1, 0)]


def test_a_job_is_kept_and_counted_until_it_is_purged(stack: Stack) -> None:
    usage = through(stack, contested("purge")).usage
    with pytest.raises(ConflictError, match="verified"):
        stack.client.retry("purge")
    assert stack.client.cancel("purge").status == Status.VERIFIED
    before = stack.client.statistics()
    assert stack.client.purge(["purge"], older_than=timedelta(hours=1)) == 0
    assert stack.client.purge(["purge"]) == 1
    after = stack.client.statistics()
    assert before.statuses[Status.VERIFIED] - after.statuses[Status.VERIFIED] == 1
    assert before.usage.tokens - after.usage.tokens == usage.tokens > 0
    assert stack.sql("SELECT * FROM sqlduel.replies WHERE job = 'purge'") == []
    with pytest.raises(UnknownJobError):
        stack.client.result("purge", timeout=10)


def test_migrations_apply_once_however_many_run_them(stack: Stack) -> None:
    stack.sql("CREATE DATABASE fresh")
    settings = QueueSettings(store=stack.postgres.url(database="fresh"), broker=stack.broker.url)
    with closing(Store(settings)) as store, Client(settings) as client, ThreadPoolExecutor(4) as pool:
        with pytest.raises(BadRequestError, match="sqlduel migrate"):
            client.page()
        assert [name for names in pool.map(schema.migrate, [store] * 4) for name in names] == ["001_jobs.sql"]
        assert client.page() == []


def test_a_store_that_is_down_is_named_without_its_password(stack: Stack) -> None:
    settings = QueueSettings(store=stack.postgres.url() + "/gone", broker=stack.broker.url)
    with Client(settings) as client, pytest.raises(UnavailableError, match="job store") as failure:
        client.page()
    assert stack.postgres.password not in str(failure.value)
