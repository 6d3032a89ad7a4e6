"""The Python client of the queue."""

import time
import uuid
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import Self

from sqlduel.case import Stage
from sqlduel.engines import same_location
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.job import Job, Options
from sqlduel.selection import Selection, Status
from sqlduel.settings import Settings
from sqlduel_orchestrator import chain
from sqlduel_orchestrator.errors import ConflictError, QueueFullError, UnknownDatabaseError, UnknownJobError
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import databases, jobs, statistics
from sqlduel_orchestrator.store.connection import Store
from sqlduel_orchestrator.store.jobs import Progress, State
from sqlduel_orchestrator.store.listener import Listener
from sqlduel_orchestrator.store.statistics import Statistics

WINDOW = 1000
"""How many jobs `select_many` keeps in the queue at once."""
_RECHECK_SECONDS = 10
"""Only for a notification that went astray, as behind a connection pooler."""


class Client:
    """Safe to share between threads. Any method raises `UnavailableError` while the store is down."""

    def __init__(self, settings: QueueSettings) -> None:
        self._settings = settings
        self._store = Store(settings)
        self._listener = Listener(self._store)
        self._app = chain.connect(settings)

    @classmethod
    def from_settings(cls, settings: Settings | None = None) -> Self:
        return cls(QueueSettings.of(settings) if settings else QueueSettings.load())

    def submit(self, job: Job, options: Options | None = None) -> Progress:
        return self.submit_many([job], options)[0]

    def submit_many(self, given: Sequence[Job], options: Options | None = None) -> list[Progress]:
        """Submit all or none. The same job twice is one job, and one that was given no id gets a random one.

        Raises `ConflictError`, `UnknownDatabaseError` or `QueueFullError`.
        """
        known = self.databases()
        if any(job.database and job.database not in known for job in given):
            raise _unknown_database(known)
        given = [_with_id(job) for job in given]
        self._enqueue(given, options or self._settings.options)
        found = jobs.progress(self._store, [str(job.id) for job in given])
        return [found[str(job.id)] for job in given]

    def databases(self) -> list[str]:
        """The names that a job's `database` may have."""
        return sorted({*self._settings.databases, *databases.published(self._store)})

    def database_name(self, location: str) -> str:
        """The name of the configured database that this name, path or URL means."""
        own = {name: secret.get_secret_value() for name, secret in self._settings.databases.items()}
        known = [*own.items(), *databases.published(self._store).items()]
        names = [name for name, _ in known]
        if location in names:
            return location
        for name, configured in known:
            if same_location(location, configured):
                return name
        raise _unknown_database(names)

    def status(self, id: str | int) -> Progress:
        if found := jobs.progress(self._store, [_key(id)]):
            return found[str(id)]
        raise _unknown_job(id)

    def page(
        self, *, before: int | None = None, limit: int = 100, state: State | None = None, status: Status | None = None
    ) -> list[Progress]:
        """Newest first. For the next page, pass the last one's `number` as `before`."""
        return jobs.page(self._store, before=before, limit=limit, state=state, status=status)

    def result(self, id: str | int, *, timeout: float | None = 0) -> Selection | None:
        """None if the job is still unfinished after `timeout` seconds. A timeout of None sets no limit."""
        if timeout == 0:
            return self._result(id)
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        with self._listener.watching({str(id)}) as news:
            while not (selection := self._result(id)) and (left := deadline - time.monotonic()) > 0:
                with suppress(Empty):
                    news.get(timeout=min(left, _RECHECK_SECONDS))
        return selection

    def cancel(self, id: str | int) -> Progress:
        """End the job as failed. A stage under way is discarded; a finished job stays as it is."""
        jobs.cancel(self._store, _key(id))
        return self.status(id)

    def retry(self, id: str | int) -> Progress:
        """Run a failed or cancelled job again, with the model replies that it has paid for."""
        batons = jobs.reopen(self._store, _key(id))
        chain.send(self._app, Stage.CLUSTER, batons)
        progress = self.status(id)
        if not batons:
            raise ConflictError(f"the job {id} is {progress.status or progress.state}; only a failed one is retried")
        return progress

    def purge(self, ids: Collection[str] | None = None, *, older_than: timedelta = timedelta(0)) -> int:
        """Delete these finished jobs, or all, with their replies and results. Returns how many."""
        return jobs.purge(self._store, ids, older_than)

    def statistics(self) -> Statistics:
        return statistics.read(self._store)

    def select_many(self, given: Iterable[Job], options: Options | None = None) -> Iterator[Selection]:
        """One result for each job, as they finish. A job that is stored as failed runs again."""
        options = options or self._settings.options
        name_of = lru_cache(self.database_name)
        awaited: Counter[str] = Counter()
        with self._listener.watching(awaited) as news:
            for job in map(_with_id, given):
                try:
                    named = job.model_copy(update={"database": job.database and name_of(job.database)})
                    while not self._offer(named, options, awaited, news):
                        yield from self._finished(awaited, news, wait=1)
                except BadRequestError as error:
                    yield Selection(id=job.id, status=Status.FAILED, reason=str(error), question=job.question)
                while len(awaited) >= WINDOW or not news.empty():
                    yield from self._finished(awaited, news)
            while awaited:
                yield from self._finished(awaited, news)

    def close(self) -> None:
        self._listener.close()
        self._store.close()
        self._app.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _enqueue(self, given: Sequence[Job], options: Options) -> bool:
        batons = jobs.add(self._store, given, options, most=self._settings.max_waiting)
        chain.send(self._app, Stage.CLUSTER, batons)
        return bool(batons)

    def _result(self, id: str | int) -> Selection | None:
        if found := jobs.results(self._store, [_key(id)]):
            return found[str(id)]
        raise _unknown_job(id)

    def _offer(self, job: Job, options: Options, awaited: Counter[str], news: SimpleQueue[str | None]) -> bool:
        """Submit and await a job, unless the queue is full."""
        id = str(job.id)
        chain.send(self._app, Stage.CLUSTER, jobs.reopen(self._store, id, (job, options)))
        try:
            self._enqueue([job], options)
        except QueueFullError:
            return False
        awaited[id] += 1
        news.put(id)  # it may be finished already
        return True

    def _finished(
        self, awaited: Counter[str], news: SimpleQueue[str | None], wait: float = _RECHECK_SECONDS
    ) -> Iterator[Selection]:
        try:
            heard = news.get(timeout=wait)
        except Empty:
            heard = None
        ids = list(awaited) if heard is None else [heard] if heard in awaited else []
        try:
            found = jobs.results(self._store, ids)
        except UnavailableError:
            return  # the jobs are safe, and the listener says when the store is back
        for id in ids:
            gone = Selection(id=id, status=Status.FAILED, reason="the job was purged before its result was read")
            if selection := found.get(id, gone):
                yield from [selection] * awaited.pop(id)


def _with_id(job: Job) -> Job:
    return job if "id" in job.model_fields_set else job.model_copy(update={"id": uuid.uuid4().hex})


def _key(id: str | int) -> str:
    """An id that PostgreSQL could not even be asked about names no job."""
    key = str(id)
    if "\0" in key or key.encode(errors="replace").decode() != key:
        raise _unknown_job(id)
    return key


def _unknown_job(id: str | int) -> UnknownJobError:
    return UnknownJobError(f"there is no job {id!r}")


def _unknown_database(known: Collection[str]) -> UnknownDatabaseError:
    """What was asked for is not quoted, since it may be a URL with a password."""
    names = ", ".join(sorted(set(known))[:20]) or "none"
    return UnknownDatabaseError(f"the database is not in the workers' SQLDUEL_DATABASES, which has: {names}")
