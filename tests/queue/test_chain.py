"""Jobs through real workers, a real broker and a real store, when nothing goes wrong."""

from contextlib import closing
from typing import Any

import pytest

from sqlduel import Selector
from sqlduel.job import Job, Options, Strategy
from sqlduel.selection import Selection, Status
from sqlduel_orchestrator import doctor
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_sandbox.container import LABEL
from tests.queue import payroll
from tests.queue.conftest import required
from tests.queue.payroll import PayrollModel, contested, right, unanimous
from tests.services.docker import Engine
from tests.services.servers import RabbitMQ, until
from tests.services.stack import Stack, running_stack


def through(stack: Stack, job: Job, options: Options | None = None) -> Selection:
    selection = stack.client.result(stack.client.submit(job, options).id, timeout=60)
    assert selection, stack.client.status(job.id)
    return selection


@pytest.mark.parametrize("database", ["lite", "pg"])
def test_the_result_is_the_same_as_in_one_process(stack: Stack, database: str) -> None:
    job = contested(f"same-{database}", database)
    queued = through(stack, job)
    with Selector(QueueSettings(**stack.given)) as selector:
        assert queued == selector.select(job)
    assert (queued.status, queued.sql) == (Status.VERIFIED, right())
    assert stack.steps(str(job.id))[:6] == ["cluster", "slice", "test", "solve", "run", "judge"]
    assert stack.leftovers() == 0


def test_a_unanimous_job_stops_early(stack: Stack, model: PayrollModel) -> None:
    assert through(stack, unanimous("early")).status == Status.UNANIMOUS
    assert not {"solve", "run"} & set(stack.steps("early"))
    assert not model.calls_of("early")


def test_a_failed_program_goes_back_to_the_solver(stack: Stack, model: PayrollModel) -> None:
    model.mishap = lambda call: None if call.repairs else "```python\nresult = emp.salary\n```"
    assert through(stack, contested("repair")).sql == right()
    assert stack.steps("repair")[3:7] == ["solve", "run", "solve", "run"]


def test_a_job_with_only_a_schema(stack: Stack) -> None:
    job = contested("ddl").model_copy(update={"database": None, "ddl": payroll.SCRIPT, "dialect": "postgres"})
    assert through(stack, job).sql == right()


def test_paper_with_its_databases_in_postgres_and_its_programs_in_docker(
    worker_settings: dict[str, Any], docker_engine: Engine, sandbox_image: str
) -> None:
    with closing(docker_engine.client()) as engine:

        def containers() -> list[Any]:
            return list(engine.api.containers(all=True, filters={"label": LABEL}))

        before = len(containers())
        with required(), running_stack(**worker_settings, sandbox="docker", sandbox_image=sandbox_image) as stack:
            selection = through(stack, contested("paper", "pg"), Options(strategy=Strategy.PAPER))
            assert len(containers()) > before
            assert stack.steps("paper").count("consult") == 2
            assert stack.leftovers() == 0
        until(lambda: len(containers()) <= before, "the killed worker's containers to go")
    assert (selection.status, selection.sql, selection.dialect) == (Status.VERIFIED, right(), "postgres")
    assert {witness.origin for witness in selection.witnesses} == {"model"}
    assert selection.usage.calls == 1 + 3 + 9


def test_rabbitmq_needs_only_another_url(worker_settings: dict[str, Any], model: PayrollModel) -> None:
    model.mishap = lambda call: 429 if len(model.calls_of(call.job)) == 1 else None
    with required(), running_stack(RabbitMQ, **worker_settings) as stack:
        assert through(stack, contested("rabbit")).sql == right()
        assert [finding for finding in doctor.examine(stack.settings, timeout=30) if finding.remedy] == []
