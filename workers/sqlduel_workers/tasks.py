"""One named Celery task for each stage."""

from collections.abc import Callable
from typing import Any

from celery import Celery, Task

from sqlduel.case import Stage
from sqlduel.services import Services
from sqlduel_orchestrator import chain, doctor, logs
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.chain import Queue
from sqlduel_workers.driver import Onward

Perform = Callable[[Stage, Baton], Onward | None]


class TaskError(Exception):
    """Stands in for an exception whose own text Flower must not show."""


def add_stage(app: Celery, stage: Stage, perform: Perform) -> None:
    @app.task(name=chain.task_name(stage), bind=True, shared=False)
    def task(self: "Task[Any, Any]", message: object) -> Baton | None:
        try:
            baton = Baton.model_validate(message)
            with logs.about(job=baton.job, stage=stage):
                return _hand_on(self, perform(stage, baton))
        except Exception as error:  # noqa: BLE001 - raised again without its text
            raise TaskError(logs.describe(error)) from None


def add_probe(app: Celery, worker: Queue, services: Services) -> None:
    @app.task(name=doctor.PROBE, shared=False)
    def probe(reply_to: str) -> None:
        findings = [finding.model_dump() for finding in doctor.needs_of(worker, services)]
        with app.producer_or_acquire() as producer:
            producer.publish({"worker": worker, "findings": findings}, routing_key=reply_to)


def _hand_on(task: "Task[Any, Any]", onward: Onward | None) -> Baton | None:
    """Follow the chain while the job does. Otherwise drop the rest of it, and send a new one if need be."""
    rest: Any = task.request.chain  # Celery keeps it in reverse
    if onward and not onward.delay and rest and rest[-1]["task"] == chain.task_name(onward.stage):
        return onward.baton
    task.request.chain = None
    if onward:
        chain.send(task.app, onward.stage, [onward.baton], delay=onward.delay)
    return None
