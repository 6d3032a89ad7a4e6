"""Reaching the store, through restarts of its server."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.rows import DictRow, dict_row

from sqlduel.engines.pool import Pool
from sqlduel.engines.postgres.connection import address, first_line
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel_orchestrator.settings import QueueSettings

Connection = psycopg.Connection[DictRow]
T = TypeVar("T")

CONNECTIONS = 6


class Store:
    """Safe to share between threads. It connects when first used."""

    def __init__(self, settings: QueueSettings, *, patience: float = 2) -> None:
        """`patience` is how many seconds of an outage to sit out."""
        if not settings.store:
            raise BadRequestError("the queue needs a job store: set SQLDUEL_STORE to a PostgreSQL URL")
        self._url = settings.store.get_secret_value()
        address(self._url)
        self._patience = patience
        self._idle: Pool[Connection] = Pool()
        self._slots = threading.Semaphore(CONNECTIONS)

    def query(self, sql: str, **parameters: Any) -> list[DictRow]:
        def execute(connection: Connection) -> list[DictRow]:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

        return self.run(execute)

    def run(self, work: Callable[[Connection], T]) -> T:
        """`work` is repeated if the connection breaks, perhaps after it has committed."""
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self._once(work)
            except psycopg.OperationalError as error:
                self._idle.close()  # the others are likely to be broken too
                if time.monotonic() > deadline:
                    raise UnavailableError(f"the job store is out of reach: {first_line(error)}") from None
                time.sleep(0.2)
            except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn, psycopg.errors.InvalidSchemaName):
                raise BadRequestError("the job store is not set up for this release: run `sqlduel migrate`") from None
            except psycopg.errors.InsufficientPrivilege as error:
                raise BadRequestError(f"the job store refused this login: {first_line(error)}") from None

    def connect(self) -> Connection:
        return psycopg.connect(
            self._url,
            autocommit=True,
            row_factory=dict_row,
            connect_timeout=5,
            keepalives_idle=10,
            tcp_user_timeout=30_000,
            client_encoding="utf8",
            application_name="sqlduel-store",
        )

    def close(self) -> None:
        self._idle.close()

    def _once(self, work: Callable[[Connection], T]) -> T:
        with self._slots:
            connection = self._idle.take(None, self.connect)
            try:
                result = work(connection)
            except BaseException:
                connection.close()
                raise
            self._idle.give(None, connection)
            return result
