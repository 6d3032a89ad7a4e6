"""The whole worker system as local processes, each with only the settings that the Compose file gives it."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg

from sqlduel_orchestrator.client import Client
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import schema
from sqlduel_orchestrator.store.connection import Store
from tests.services.servers import Broker, Postgres, Process, Redis

KINDS = ("database", "model", "sandbox", "sweep")
_KEPT_FROM = {
    "database": {"api_key", "api_base"},
    "model": {"scratch", "databases"},
    "sandbox": {"api_key", "api_base", "scratch", "databases", "store"},
    "sweep": {"api_key", "api_base", "scratch", "databases"},
}


def environment(settings: Mapping[str, Any]) -> dict[str, str]:
    return {f"SQLDUEL_{name.upper()}": v if isinstance(v, str) else json.dumps(v) for name, v in settings.items()}


class Worker(Process):
    def __init__(self, kind: str, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self._pulse = self.folder / "pulse"
        self.command = [sys.executable, "-m", "sqlduel_workers", kind, "--pulse", self._pulse]
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.startswith(("DOCKER_", "PYTHON"))},
            **environment({name: value for name, value in settings.items() if name not in _KEPT_FROM[kind]}),
        }

    def answers(self) -> bool:
        return self._pulse.exists()

    def kill(self) -> None:
        super().kill()
        self._pulse.unlink(missing_ok=True)


@dataclass(frozen=True)
class Stack:
    postgres: Postgres
    broker: Broker
    workers: dict[str, Worker]
    given: dict[str, Any]
    """All that the workers were given, between them."""
    settings: QueueSettings
    """A submitter's: the store and the broker."""
    client: Client

    def sql(self, query: str, *parameters: object, database: str = "sqlduel") -> list[tuple[Any, ...]]:
        """As the superuser."""
        with psycopg.connect(self.postgres.url(database=database), autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def steps(self, job: str) -> list[str]:
        """The stages that were saved, in order."""
        return [stage for (stage,) in self.sql("SELECT stage FROM sqlduel.steps WHERE job = %s ORDER BY ticket", job)]

    def leftovers(self) -> int:
        """Schemas and open transactions in the scratch database."""
        [(count,)] = self.sql(
            """SELECT (SELECT count(*) FROM pg_namespace WHERE nspname !~ '^(pg_.*|public|information_schema)$')
                + (SELECT count(*) FROM pg_stat_activity WHERE usename = 'sqlduel_scratch' AND state <> 'idle')""",
            database="scratch",
        )
        return int(count)


@contextmanager
def running_stack(broker_kind: type[Broker] = Redis, **settings: Any) -> Iterator[Stack]:
    """Start everything and wait until it is ready. The keywords are the workers' settings, as plain values."""
    with ExitStack() as stack:
        broker = stack.enter_context(broker_kind())
        postgres = stack.enter_context(Postgres()).wait()
        postgres.create_roles()
        with closing(Store(QueueSettings(store=postgres.url("sqlduel_owner", "sqlduel")))) as store:
            schema.migrate(store)
        queue = {"store": postgres.url("sqlduel", "sqlduel"), "broker": broker.wait().url}
        given = {**queue, "scratch": postgres.url("sqlduel_scratch", "scratch"), **settings}
        workers = {kind: stack.enter_context(Worker(kind, given)) for kind in KINDS}
        for worker in workers.values():
            worker.wait()
        submitter = QueueSettings(**queue)
        yield Stack(postgres, broker, workers, given, submitter, stack.enter_context(Client(submitter)))
