"""The four kinds of process, each of which scales alone."""

import gc
import logging
import os
import socket
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from celery import signals

import sqlduel_sandbox
from sqlduel.errors import BadRequestError
from sqlduel.model import load_litellm
from sqlduel.services import Services
from sqlduel_orchestrator import chain
from sqlduel_orchestrator.chain import QUEUES, Queue
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import databases
from sqlduel_orchestrator.store.connection import Store
from sqlduel_workers import tasks
from sqlduel_workers.driver import Driver, run_in_sandbox
from sqlduel_workers.sweep import sweep as sweep_once
from sqlduel_workers.timers import repeat, repeat_in_background

log = logging.getLogger(__name__)

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
STAGE_SECONDS = 1500
"""A database stage is killed after this long: sooner than RabbitMQ gives up on its message."""
CHILD_KILOBYTES = 400_000

Pulse = Callable[[], object]


def database(settings: QueueSettings, concurrency: int | None, pulse: Pulse) -> NoReturn:
    """Processes, since the work is computation, and so that a job that crashes one takes no other job with it."""
    driver = Driver(settings)
    databases.publish(driver.store, settings)
    driver.store.close()  # no connection may cross the fork
    for module in ("scipy.optimize", "sqlduel.engines.postgres.source"):  # now, so that the children share one copy
        import_module(module)
    _work(
        [Queue.DATABASE, Queue.INTAKE],
        driver.perform,
        driver.services,
        pulse,
        pool="prefork",
        concurrency=concurrency or CORES + 2,
        time_limit=STAGE_SECONDS,
        max_memory_per_child=CHILD_KILOBYTES,
    )


def model(settings: QueueSettings, concurrency: int | None, pulse: Pulse) -> NoReturn:
    """Threads, since the work is waiting."""
    driver = Driver(settings)
    load_litellm()
    threads = concurrency or settings.concurrency
    _work([Queue.MODEL], driver.perform, driver.services, pulse, pool="threads", concurrency=threads)


def sandbox(settings: QueueSettings, concurrency: int | None, pulse: Pulse) -> NoReturn:
    held = [f"SQLDUEL_{name.upper()}" for name in ("store", "scratch", "databases") if getattr(settings, name)]
    held += [name for name, value in os.environ.items() if value and name.endswith(("_API_KEY", "PGPASSWORD"))]
    if held:
        raise BadRequestError(f"the sandbox worker must hold no key or database login: unset {', '.join(held)}")
    services = Services(settings)
    services.warm_sandbox()
    if settings.sandbox == "docker":  # this is the sweep's chore, but no other process has the Docker socket
        repeat_in_background(partial(sqlduel_sandbox.sweep, older_than=settings.stall_seconds), settings.stall_seconds)
    perform = partial(run_in_sandbox, services)
    _work([Queue.SANDBOX], perform, services, pulse, pool="threads", concurrency=concurrency or CORES + 2)


def sweep(settings: QueueSettings, _: int | None, pulse: Pulse) -> NoReturn:
    store, app = Store(settings), chain.connect(settings)

    def round_() -> None:
        sweep_once(store, app, settings)
        pulse()

    repeat(round_, settings.stall_seconds / 6)


def _work(queues: list[Queue], perform: tasks.Perform, services: Services, pulse: Pulse, **pool: Any) -> NoReturn:
    app = chain.connect(QueueSettings.of(services.settings))
    for stage, queue in QUEUES.items():
        if queue in queues:
            tasks.add_stage(app, stage, perform)
    tasks.add_probe(app, queues[0], services)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # any receiver keeps Celery's hands off the logs
    signals.heartbeat_sent.connect(lambda **_: pulse(), weak=False)
    signals.worker_ready.connect(lambda **_: log.info("ready for %s", ", ".join(queues)), weak=False)
    app.set_default()
    app.set_current()
    worker = app.Worker(
        hostname=f"{queues[0]}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue.value for queue in queues],
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        **pool,
    )
    gc.freeze()  # or the collector walks all that was imported, and unshares it in every child
    worker.start()
    raise SystemExit(worker.exitcode)
