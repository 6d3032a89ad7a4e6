"""The in-process driver: it runs a job's stages one after another, with no services but the model."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

from sqlduel import stages
from sqlduel.case import Case, Stage
from sqlduel.errors import UnavailableError
from sqlduel.job import Job, Options
from sqlduel.model import Completion, Replies
from sqlduel.selection import Selection
from sqlduel.services import Services
from sqlduel.settings import Settings

_DATABASE_STAGES = (Stage.CLUSTER, Stage.SLICE, Stage.TEST)
DATABASE_SLOTS = 4
"""Jobs that may work on databases at once. Those that wait for the model are not limited by it."""


class _Remembered:
    """The replies of the jobs in progress."""

    def __init__(self) -> None:
        self.jobs: dict[str, dict[str, Completion]] = {}

    def get(self, job: str, key: str) -> Completion | None:
        return self.jobs.get(job, {}).get(key)

    def put(self, job: str, key: str, completion: Completion) -> None:
        self.jobs.setdefault(job, {})[key] = completion


class Selector:
    """Keeps its connections between jobs, until it is closed. Safe to share between threads."""

    def __init__(self, settings: Settings | None = None, *, replies: Replies | None = None) -> None:
        self._replies = _Remembered()
        self.services = Services(settings or Settings.load(), replies=replies or self._replies)
        self._database_slots = threading.Semaphore(DATABASE_SLOTS)

    def select(self, job: Job, options: Options | None = None) -> Selection:
        """Whatever is wrong with the job or a service, the result says so with the status `failed`."""
        case = stages.begin(job, options or self.services.settings.options)
        try:
            while case.selection is None:
                case = self._advance(case)
            return case.selection
        finally:
            self._replies.jobs.pop(str(job.id), None)

    def select_many(self, jobs: Iterable[Job], options: Options | None = None) -> Iterator[Selection]:
        """Yield results as they come, reading only a little ahead."""
        most = self.services.settings.concurrency
        running: set[Future[Selection]] = set()
        with ThreadPoolExecutor(most) as pool:
            for job in jobs:
                running.add(pool.submit(self._select_alone, job, options))
                done, running = wait(running, None if len(running) >= most else 0, FIRST_COMPLETED)
                yield from (future.result() for future in done)
            while running:
                done, running = wait(running, None, FIRST_COMPLETED)
                yield from (future.result() for future in done)

    def close(self) -> None:
        self.services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _select_alone(self, job: Job, options: Options | None) -> Selection:
        try:
            return self.select(job, options)
        except Exception as error:  # noqa: BLE001 - our bug, which must not cost the batch its other jobs
            return Selection.failure(job.id, stages.describe_bug(error))

    def _advance(self, case: Case) -> Case:
        slot: AbstractContextManager[Any] = self._database_slots if case.stage in _DATABASE_STAGES else nullcontext()
        if case.stage == Stage.SOLVE:
            self.services.warm_sandbox()  # while the model thinks
        attempt = 0
        while True:
            attempt += 1
            try:
                with slot:
                    return stages.advance(case, self.services)
            except UnavailableError as error:
                if attempt >= self.services.settings.attempts:
                    return stages.fail(case, f"{error} (tried {attempt} times)")
                time.sleep(stages.backoff(attempt, error))


def select(
    question: str,
    candidates: Sequence[str | None] = (),
    *,
    database: str | os.PathLike[str] | None = None,
    schema: str | None = None,
    dialect: str | None = None,
    hint: str | None = None,
    model: str | None = None,
    **settings: Any,
) -> Selection:
    """Pick the candidate that answers the question. Further keywords are fields of `Settings`.

    Arguments of the wrong form raise `BadRequestError`; any other trouble is a result with the status `failed`.
    """
    job = Job.checked(
        question=question, candidates=candidates, hint=hint, database=database, schema=schema, dialect=dialect
    )
    with Selector(Settings.load(model=model, **settings)) as selector:
        return selector.select(job)
