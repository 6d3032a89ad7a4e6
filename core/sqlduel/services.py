"""What the stages reach out to. Each service starts when it is first needed."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Literal, Self

import sqlduel_sandbox
from sqlduel.engines import Engines
from sqlduel.engines.interface import Source
from sqlduel.job import Job
from sqlduel.model import Model, Replies
from sqlduel.settings import Settings
from sqlduel_sandbox.protocol import Sandbox, SandboxError

_launching = threading.Lock()


class Services:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, *, replies: Replies | None = None) -> None:
        """`replies` keeps a job's model replies until its stage is saved, so that a retry pays for none again."""
        self.settings = settings
        self.model = Model(settings, replies)
        self.engines = Engines(settings)

    @property
    def sandbox(self) -> Sandbox:
        with _launching:
            return _warm_sandbox(self.settings.sandbox, self.settings.program_seconds, self.settings.sandbox_image)

    def warm_sandbox(self) -> None:
        with suppress(SandboxError):  # the first program to run will report it
            self.sandbox.start()

    @contextmanager
    def source(self, job: Job, queries: Sequence[str] = ()) -> Iterator[Source]:
        """The job's database. Of a large DDL, only what `queries` need is loaded."""
        if job.ddl and job.dialect:
            opened = self.engines.from_ddl(job.ddl, job.dialect, queries)
        else:
            named = self.settings.databases.get(job.database or "")
            opened = self.engines.open(named.get_secret_value() if named else job.database or "")
        with opened as source:
            yield source

    def close(self) -> None:
        self.engines.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@cache
def _warm_sandbox(kind: Literal["auto", "local", "docker"], seconds: float, image: str | None) -> Sandbox:
    """One for the whole process, since starting it takes as long as a dozen jobs."""
    sandbox = sqlduel_sandbox.launch(kind, seconds=seconds, image=image or sqlduel_sandbox.IMAGE)
    atexit.register(sandbox.close)
    return sandbox
