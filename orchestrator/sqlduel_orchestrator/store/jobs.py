"""Jobs as their submitter and the operator see them."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from sqlduel.case import Stage
from sqlduel.job import Job, Options
from sqlduel.selection import Selection, Status
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.errors import ConflictError, QueueFullError
from sqlduel_orchestrator.store.connection import Connection, Store
from sqlduel_sandbox.protocol import Value


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"


class Progress(Value):
    id: str
    number: int
    """Grows with each submission; the key for paging."""
    state: State
    stage: Stage
    attempts: int
    """Of the present stage."""
    status: Status | None
    """Set once there is a result."""
    reason: str | None
    """The result's, or else why the stage is being tried again."""
    submitted_at: datetime
    finished_at: datetime | None


_STATE = """CASE WHEN cancelled THEN 'cancelled' WHEN status IS NOT NULL THEN 'finished'
    WHEN leased_until IS NOT NULL THEN 'running' ELSE 'waiting' END"""
_PROGRESS = f"SELECT id, number, {_STATE} AS state, stage, attempts, status, reason, submitted_at, finished_at"

# The count is slow when the queue is long, and the span of the numbers mostly makes it needless.
_OVERFULL = """
SELECT CASE WHEN max(number) - min(number) >= %(most)s
    THEN (SELECT count(*) > %(most)s FROM sqlduel.jobs WHERE status IS NULL) END AS overfull
FROM sqlduel.jobs WHERE status IS NULL
"""


def add(store: Store, jobs: Sequence[Job], options: Options, *, most: int) -> list[Baton]:
    """Store all or none, and return a baton for each job that is new."""
    given = {
        "ids": [str(job.id) for job in jobs],
        "jobs": [_canonical(job) for job in jobs],
        "options": _canonical(options),
    }

    def insert(connection: Connection) -> list[Baton]:
        with connection.transaction():
            added = connection.execute(
                """INSERT INTO sqlduel.jobs (id, job, options)
                SELECT id, job, %(options)s FROM unnest(%(ids)s::text[], %(jobs)s::text[]) AS given (id, job)
                ON CONFLICT (id) DO NOTHING RETURNING id AS job, ticket""",
                given,
            ).fetchall()
            if len(added) < len(jobs):
                _refuse_conflicts(connection, given)
            if added and connection.execute(_OVERFULL, {"most": most}).fetchall()[0]["overfull"]:
                raise QueueFullError(f"the queue holds at most {most} unfinished jobs; submit again later")
        return [Baton(**row) for row in added]

    return store.run(insert)


def progress(store: Store, ids: Collection[str]) -> dict[str, Progress]:
    rows = store.query(f"{_PROGRESS} FROM sqlduel.jobs WHERE id = ANY(%(ids)s)", ids=list(ids))
    return {row["id"]: Progress(**row) for row in rows}


def page(store: Store, *, before: int | None, limit: int, state: State | None, status: Status | None) -> list[Progress]:
    rows = store.query(
        f"""{_PROGRESS} FROM sqlduel.jobs
        WHERE number <= %(last)s AND (%(state)s::text IS NULL OR {_STATE} = %(state)s)
            AND (%(status)s::text IS NULL OR status = %(status)s)
        ORDER BY number DESC LIMIT %(limit)s""",
        last=2**63 - 1 if before is None else before - 1,
        limit=limit,
        state=state and state.value,
        status=status and status.value,
    )
    return [Progress(**row) for row in rows]


def results(store: Store, ids: Collection[str]) -> dict[str, Selection | None]:
    """None for a job that is unfinished; nothing for one that is unknown."""
    rows = store.query("SELECT id, selection FROM sqlduel.jobs WHERE id = ANY(%(ids)s)", ids=list(ids))
    return {row["id"]: row["selection"] and Selection.model_validate_json(row["selection"]) for row in rows}


def cancel(store: Store, id: str) -> None:
    for row in store.query("SELECT job FROM sqlduel.jobs WHERE id = %(id)s AND status IS NULL", id=id):
        job = Job.model_validate_json(row["job"])
        ending = Selection(id=job.id, status=Status.FAILED, reason="cancelled", question=job.question, hint=job.hint)
        store.query(
            """UPDATE sqlduel.jobs SET stage = 'done', saved_case = NULL, ticket = DEFAULT, leased_until = NULL,
                cancelled = true, status = 'failed', reason = %(reason)s, selection = %(ending)s, finished_at = now()
            WHERE id = %(id)s AND status IS NULL""",
            id=id,
            reason=ending.reason,
            ending=ending.model_dump_json(),
        )


def reopen(store: Store, id: str, again: tuple[Job, Options] | None = None) -> list[Baton]:
    """Start a failed job afresh. With `again`, only if it is that job, and then with those options."""
    job, options = map(_canonical, again) if again else (None, None)
    rows = store.query(
        """UPDATE sqlduel.jobs SET options = coalesce(%(options)s, options), stage = DEFAULT, ticket = DEFAULT,
            attempts = 0, due_at = now(), reason = NULL, status = NULL, selection = NULL, cancelled = false,
            finished_at = NULL
        WHERE id = %(id)s AND status = 'failed' AND job = coalesce(%(job)s, job) RETURNING id AS job, ticket""",
        id=id,
        job=job,
        options=options,
    )
    return [Baton(**row) for row in rows]


def purge(store: Store, ids: Collection[str] | None, older_than: timedelta) -> int:
    (row,) = store.query(
        """WITH gone AS (
            DELETE FROM sqlduel.jobs
            WHERE finished_at <= now() - %(age)s AND (%(ids)s::text[] IS NULL OR id = ANY(%(ids)s)) RETURNING 1
        ) SELECT count(*) FROM gone""",
        age=older_than,
        ids=None if ids is None else list(ids),
    )
    return int(row["count"])


def _refuse_conflicts(connection: Connection, given: Mapping[str, object]) -> None:
    clash = connection.execute(
        """SELECT id, stored.job <> given.job AS content
        FROM unnest(%(ids)s::text[], %(jobs)s::text[]) AS given (id, job) JOIN sqlduel.jobs AS stored USING (id)
        WHERE stored.job <> given.job OR stored.options <> %(options)s LIMIT 1""",
        given,
    ).fetchone()
    if clash:
        what = "content" if clash["content"] else "options"
        raise ConflictError(f"the job {clash['id']} exists with other {what}; use another id, or purge it first")


def _canonical(value: Value) -> str:
    """Without defaults, so that a release that adds a field still knows the same job."""
    return json.dumps(value.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
