"""Resuming jobs whose worker has died or whose message is gone. Several sweeps may run at once."""

import logging
from collections.abc import Iterator

from celery import Celery

from sqlduel.case import Stage
from sqlduel_orchestrator import chain
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.chain import QUEUES, Queue
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import work
from sqlduel_orchestrator.store.connection import Store

log = logging.getLogger(__name__)

# A job at `run` has its message in the sandbox queue, or its reply in the database queue, so those count as one.
_LINES = ({Queue.INTAKE}, {Queue.MODEL}, {Queue.DATABASE, Queue.SANDBOX})


def sweep(store: Store, app: Celery, settings: QueueSettings) -> int:
    """One round. Returns how many jobs it resumed."""
    resumed = 0
    for stage, baton in _stalled(store, app, settings):
        log.warning("resuming a stalled job", extra={"job": baton.job, "stage": stage})
        if stage is Stage.RUN:  # through `collect`, so that a run that kills its worker uses up its attempts
            chain.send(app, Stage.COLLECT, [baton.unanswered("no sandbox worker sent a reply")])
        else:
            chain.send(app, stage, [baton])
        resumed += 1
    return resumed


def _stalled(store: Store, app: Celery, settings: QueueSettings) -> Iterator[tuple[Stage, Baton]]:
    for queues in _LINES:
        stages = [stage for stage, queue in QUEUES.items() if queue in queues]
        queued = sum(depth for queue, depth in chain.depths(app).items() if queue in queues)
        # The sandbox worker holds no lease, so a run in progress looks like a lost message.
        grace = settings.stall_seconds + (settings.program_seconds if Stage.RUN in stages else 0)
        yield from work.unqueued(store, stages, queued=queued, grace=grace)
    yield from work.abandoned(store, lease=settings.stall_seconds)
