"""Checks of every service, each with the way to mend it.

With a job store set, the workers check what only they can reach. Without one, this process checks for itself.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from queue import Empty
from typing import Any

import kombu
import psycopg
from celery import Celery

from sqlduel.case import Dialogue, Message, Role
from sqlduel.engines.postgres.connection import first_line
from sqlduel.errors import BadRequestError, SqlduelError, UnavailableError
from sqlduel.model import Model
from sqlduel.services import Services
from sqlduel_orchestrator import chain
from sqlduel_orchestrator.chain import Queue
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import schema
from sqlduel_orchestrator.store.connection import Store
from sqlduel_sandbox.protocol import Request, Result, SandboxError, Value

PROBE = "sqlduel.probe"
WORKERS = (Queue.DATABASE, Queue.MODEL, Queue.SANDBOX)


class Finding(Value):
    subject: str
    detail: str
    remedy: str | None = None
    """Set exactly when something is wrong."""


def examine(settings: QueueSettings, *, timeout: float) -> Iterator[Finding]:
    if not settings.store:
        yield Finding(subject="queue", detail="not in use, since SQLDUEL_STORE is not set")
        with Services(settings) as services:
            for worker in WORKERS:
                yield from needs_of(worker, services)
        return
    yield _check("store", partial(_store, settings), "start PostgreSQL, check SQLDUEL_STORE, and run `sqlduel migrate`")
    with chain.connect(settings) as app:
        yield (broker := _check("broker", partial(_broker, app), "start Redis or RabbitMQ, and check SQLDUEL_BROKER"))
        if not broker.remedy:
            yield from _ask_workers(app, timeout)


def needs_of(worker: Queue, services: Services) -> Iterator[Finding]:
    """What one kind of worker must be able to reach."""
    if worker is Queue.MODEL:
        yield _check("model", partial(_model, services), "check SQLDUEL_MODEL, SQLDUEL_API_BASE and the API key")
    elif worker is Queue.SANDBOX:
        remedy = "use Linux 5.13 or later with libseccomp, or start Docker and run `sqlduel build-sandbox`"
        yield _check("sandbox", partial(_sandbox, services), remedy)
    else:
        remedy = "set SQLDUEL_SCRATCH to a PostgreSQL database on which the login has CONNECT and CREATE"
        yield _check("scratch database", partial(_scratch, services), remedy)
        for name, location in services.settings.databases.items():
            source = partial(_source, services, location.get_secret_value())
            yield _check(f"database {name}", source, "correct its entry in SQLDUEL_DATABASES")


def _check(subject: str, probe: Callable[[], str], remedy: str) -> Finding:
    try:
        return Finding(subject=subject, detail=probe())
    except (SqlduelError, SandboxError) as error:
        return Finding(subject=subject, detail=str(error), remedy=remedy)


def _store(settings: QueueSettings) -> str:
    store = Store(settings, patience=0)
    try:
        if missing := schema.pending(store):
            raise BadRequestError(f"migrations are pending: {', '.join(missing)}")
    finally:
        store.close()
    return "answers, and is up to date"


def _broker(app: Celery) -> str:
    return "answers; waiting: " + ", ".join(f"{queue} {depth}" for queue, depth in chain.depths(app).items())


def _model(services: Services) -> str:
    settings = services.settings
    if not settings.model:
        raise BadRequestError("no model is set, so a contested job gets the plain vote")
    greeting = Message(role="user", content="Reply with the word OK.")
    dialogue = Dialogue(role=Role.ARBITER, sample=0, model=settings.model, messages=[greeting])
    Model(settings.model_copy(update={"cache": None})).ask("doctor", dialogue)
    return f"{settings.model} answers"


def _sandbox(services: Services) -> str:
    reply = services.sandbox.run(Request(program="result = 6 * 7", databases=[{}], now="2000-01-01T00:00:00+00:00"))
    match reply.answers:
        case [Result(rows=[(42,)])]:
            return "runs a confined program"
    raise UnavailableError("a trivial program gave no right answer")


def _scratch(services: Services) -> str:
    with services.engines.scratch_connection() as connection:
        try:
            with connection.transaction(force_rollback=True):
                connection.execute(f"CREATE SCHEMA sqlduel_{uuid.uuid4().hex}")
        except psycopg.Error as error:
            raise BadRequestError(first_line(error)) from None
    return "takes a schema" if services.settings.scratch else "none is set, but a temporary server starts"


def _source(services: Services, location: str) -> str:
    with services.engines.open(location):
        return "opens"


def _ask_workers(app: Celery, timeout: float) -> Iterator[Finding]:
    """One worker of each kind answers, through a queue made for the purpose."""
    silent = set(WORKERS)
    deadline = time.monotonic() + timeout
    replies: Any = kombu.Queue(f"doctor-{uuid.uuid4()}")  # given only a name, kombu would leave an exchange behind
    with app.connection_for_read() as connection, connection.SimpleQueue(replies, no_ack=True) as box:
        try:
            for worker in WORKERS:
                app.send_task(PROBE, (replies.name,), queue=worker.value, expires=timeout)
            while silent:
                answer = box.get(timeout=max(0.1, deadline - time.monotonic())).payload
                silent.discard(answer["worker"])
                yield Finding(subject=f"{answer['worker']} worker", detail="answers")
                yield from map(Finding.model_validate, answer["findings"])
        except Empty:
            for worker in sorted(silent):
                detail = f"none answered in {timeout:g} s: it is down, or far behind"
                yield Finding(subject=f"{worker} worker", detail=detail, remedy=f"run `sqlduel-worker {worker}`")
        finally:
            box.close()  # RabbitMQ objects to losing a queue that has a consumer
            box.queue.delete()
