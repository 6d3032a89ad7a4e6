"""The Celery side of a job: which queue each stage waits in, and how its chain is sent."""

import logging
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from celery import Celery, chain
from kombu.exceptions import OperationalError

from sqlduel.case import CHAIN, Stage
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.settings import QueueSettings

log = logging.getLogger(__name__)


class Queue(StrEnum):
    DATABASE = "database"
    INTAKE = "intake"
    """New jobs. Database workers take these too, but a backlog of them holds up no job that has begun."""
    MODEL = "model"
    SANDBOX = "sandbox"


QUEUES = {
    Stage.CLUSTER: Queue.INTAKE,
    Stage.SLICE: Queue.DATABASE,
    Stage.TEST: Queue.DATABASE,
    Stage.CONSULT: Queue.MODEL,
    Stage.SOLVE: Queue.MODEL,
    Stage.RUN: Queue.SANDBOX,
    Stage.COLLECT: Queue.DATABASE,
    Stage.JUDGE: Queue.DATABASE,
}

_REDIS_OPTIONS = {
    "queue_order_strategy": "sorted",  # which puts `database` before `intake`
    # The sweep redelivers. With kombu's own bookkeeping, an ack that fails in an outage keeps its slot for good.
    "ack_emulation": False,
    "priority_steps": [0],
    "socket_timeout": 10,
    "socket_connect_timeout": 3,
    "socket_keepalive": True,
}


class App(Celery):
    def send_task(self, name: str, args: Any = None, kwargs: Any = None, **options: Any) -> Any:  # type: ignore[override]
        """Events carry a repr of the arguments to Flower, and by default that would quote the parcel."""
        shown = ", ".join(repr(argument) for argument in args or () if isinstance(argument, Baton))
        options["argsrepr"] = f"({shown})"
        return super().send_task(name, args, kwargs, **options)


def connect(settings: QueueSettings) -> App:
    """The app, with no tasks: a sender needs only their names. It reaches the broker when first used."""
    url = settings.broker.get_secret_value()
    if not url.startswith(("redis://", "rediss://", "amqp://", "amqps://")):
        raise BadRequestError("SQLDUEL_BROKER must be a redis:// or amqp:// URL")
    app = App("sqlduel", set_as_current=False)
    app.conf.update(
        broker_url=url,
        # What cannot be sent now is sent by the sweep, so no sender waits for the broker.
        broker_transport_options={"max_retries": 0, **(_REDIS_OPTIONS if url.startswith("redis") else {})},
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_routes={task_name(stage): {"queue": queue.value} for stage, queue in QUEUES.items()},
        task_ignore_result=True,
        # Together: a worker takes no more messages than it can start, so the rest are there for others.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_send_task_events=True,
        # Remote control would show a running task's arguments to anyone on the broker, Flower included.
        worker_enable_remote_control=False,
    )
    return app


def task_name(stage: Stage) -> str:
    return f"sqlduel.{stage}"


def send(app: Celery, stage: Stage, batons: Iterable[Baton], *, delay: float = 0) -> None:
    """Enqueue a chain from this stage onwards for each. Call it after the commit."""
    first, *rest = CHAIN[CHAIN.index(stage) :] if stage in CHAIN else [stage]
    for baton in batons:
        head = app.signature(task_name(first), args=(baton,), countdown=delay or None)
        try:
            chain(head, *(app.signature(task_name(later)) for later in rest), app=app).apply_async()
        except OperationalError:
            log.warning("the broker is out of reach; the sweep will send the job", extra={"job": baton.job})
            return


def depths(app: Celery) -> dict[Queue, int]:
    """How many messages wait in each queue, not counting those that a worker has taken."""
    queues: Any = app.amqp.queues
    with app.connection_for_read() as connection:
        failures: Any = (OperationalError, *connection.connection_errors, *connection.channel_errors)
        try:
            channel = connection.default_channel
            return {queue: queues[queue.value](channel).queue_declare().message_count for queue in Queue}
        except failures as error:
            # The text can quote a part of the URL.
            raise UnavailableError(f"the broker is out of reach or refuses us ({type(error).__name__})") from None
