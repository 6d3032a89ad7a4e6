"""The stages, as plain functions from one stored `Case` to the next. Every driver goes through this module."""

import random
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from sqlduel.case import Case, Stage
from sqlduel.dialogue import ask
from sqlduel.errors import BadRequestError, UnavailableError, UnreproducibleError
from sqlduel.job import Job, Options
from sqlduel.services import Services
from sqlduel.stages.cluster import cluster
from sqlduel.stages.judge import judge
from sqlduel.stages.referee import collect, order, run
from sqlduel.stages.slicer import slice_schema
from sqlduel.stages.solver import solve
from sqlduel.stages.tester import test
from sqlduel.stages.verdict import fail

__all__ = ["advance", "backoff", "begin", "collect", "describe_bug", "fail", "order", "run"]


def _run_here(case: Case, services: Services) -> Case:
    return collect(case, run(order(case), services))


_STAGES: dict[Stage, Callable[[Case, Services], Case]] = {
    Stage.CLUSTER: cluster,
    Stage.SLICE: slice_schema,
    Stage.TEST: test,
    Stage.CONSULT: lambda case, services: ask(case, services.model).but(stage=case.resume),
    Stage.SOLVE: solve,
    Stage.RUN: _run_here,
    Stage.JUDGE: lambda case, _: judge(case),
}


def begin(job: Job, options: Options) -> Case:
    now = job.now or datetime.now(UTC)
    return Case(job=job, options=options, now=now.isoformat(timespec="seconds"))


def advance(case: Case, services: Services) -> Case:
    """Run the case's next stage. A bad request ends the case as failed; `UnavailableError` means try again."""
    try:
        return _STAGES[case.stage](case, services)
    except BadRequestError as error:
        return fail(case, str(error))
    except UnreproducibleError as error:
        return case.but(stage=Stage.JUDGE, obstacle=f"no witness can be built, since {error}")


def describe_bug(error: Exception) -> str:
    """Where an unexpected exception came from, without its text, which may quote rows."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"internal error: {type(error).__name__} in {frame.name} ({Path(frame.filename).name}:{frame.lineno})"


def backoff(attempt: int, error: UnavailableError) -> float:
    """Seconds to wait after the given failed attempt, counted from 1."""
    return min(60, error.wait) + min(30, 2.0 ** (attempt - 1)) * random.uniform(0.5, 1)
