"""Jobs as a worker sees them: claim a stage, and then save it or give it back.

Each write names the ticket that it was given, so a stage is saved once however often its message arrives.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlduel.case import Case, Stage
from sqlduel.selection import Selection
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.store.connection import Store

_OURS = "id = %(job)s AND ticket = %(ticket)s"
_STEP = "INSERT INTO sqlduel.steps SELECT id, %(ticket)s, %(stage)s, %(seconds)s FROM saved"


@dataclass(frozen=True, repr=False)
class Claim:
    """The documents are still JSON, so that one that cannot be read fails its job like any other fault."""

    baton: Baton
    stage: Stage
    attempt: int
    saved_case: str | None
    """None at the first stage, which starts from `job` and `options`."""
    job: str
    options: str


def claim(store: Store, baton: Baton, stage: Stage, *, lease: float) -> Claim | None:
    """None if the stage is saved already, another worker has it, or it is waiting out a backoff."""
    rows = store.query(
        f"""UPDATE sqlduel.jobs SET attempts = attempts + 1, leased_until = now() + %(lease)s * interval '1s'
        WHERE {_OURS} AND stage = %(stage)s AND leased_until IS NULL AND due_at < now() + interval '2s'
        RETURNING attempts AS attempt, saved_case, job, options""",
        job=baton.job,
        ticket=baton.ticket,
        stage=stage.value,
        lease=lease,
    )
    return Claim(baton, stage, **rows[0]) if rows else None


def renew(store: Store, batons: Collection[Baton], *, lease: float) -> None:
    store.query(
        """UPDATE sqlduel.jobs SET leased_until = now() + %(lease)s * interval '1s' WHERE id IN (
            SELECT id FROM sqlduel.jobs JOIN unnest(%(ids)s::text[], %(tickets)s::bigint[]) AS held (id, ticket)
                USING (id, ticket)
            WHERE leased_until IS NOT NULL FOR NO KEY UPDATE OF jobs SKIP LOCKED
        )""",
        ids=[baton.job for baton in batons],
        tickets=[baton.ticket for baton in batons],
        lease=lease,
    )


def save(store: Store, claim: Claim, case: Case, seconds: float) -> Baton | None:
    """The baton for the next stage; None if the job has gone on without this worker, or was cancelled."""
    rows = store.query(
        f"""WITH saved AS (
            UPDATE sqlduel.jobs SET saved_case = %(case)s, stage = %(next)s, ticket = DEFAULT, attempts = 0,
                leased_until = NULL, due_at = now(), reason = NULL
            WHERE {_OURS} RETURNING id, ticket
        ), step AS ({_STEP}) SELECT id AS job, ticket FROM saved""",
        job=claim.baton.job,
        ticket=claim.baton.ticket,
        stage=claim.stage.value,
        seconds=seconds,
        case=case.model_dump_json(),
        next=case.stage.value,
    )
    return Baton(**rows[0]) if rows else None


def finish(store: Store, claim: Claim, selection: Selection, seconds: float) -> bool:
    rows = store.query(
        f"""WITH saved AS (
            UPDATE sqlduel.jobs SET saved_case = NULL, stage = 'done', ticket = DEFAULT, attempts = 0,
                leased_until = NULL, finished_at = now(), status = %(status)s, reason = %(reason)s,
                selection = %(selection)s, calls = %(calls)s, prompt_tokens = %(prompt_tokens)s,
                completion_tokens = %(completion_tokens)s
            WHERE {_OURS} RETURNING id
        ), step AS ({_STEP}) SELECT id FROM saved""",
        job=claim.baton.job,
        ticket=claim.baton.ticket,
        stage=claim.stage.value,
        seconds=seconds,
        status=selection.status.value,
        reason=_storable(selection.reason),
        selection=selection.model_dump_json(),
        **selection.usage.model_dump(),
    )
    return bool(rows)


def release(store: Store, claim: Claim, reason: str, *, delay: float) -> bool:
    """Give the stage back, to be tried again after `delay` under the same ticket."""
    rows = store.query(
        f"""UPDATE sqlduel.jobs SET leased_until = NULL, due_at = now() + %(delay)s * interval '1s', reason = %(reason)s
        WHERE {_OURS} RETURNING id""",
        job=claim.baton.job,
        ticket=claim.baton.ticket,
        reason=_storable(reason),
        delay=delay,
    )
    return bool(rows)


def abandoned(store: Store, *, lease: float) -> list[tuple[Stage, Baton]]:
    """Free the stages whose worker has died. After a restart of the store, live ones first get time to renew."""
    return _take(
        store,
        """SELECT id, ticket FROM sqlduel.jobs WHERE status IS NULL AND leased_until < now()
            AND pg_postmaster_start_time() < now() - %(lease)s * interval '1s'""",
        lease=lease,
    )


def unqueued(store: Store, stages: Collection[Stage], *, queued: int, grace: float) -> list[tuple[Stage, Baton]]:
    """The jobs that wait at these stages with no message, given how many messages the broker has for them.

    Queues are first in, first out, so those messages are taken to be the newest jobs'. That way a long backlog is
    never sent twice, and a wrong guess costs one message that is dropped.
    """
    return _take(
        store,
        """SELECT id, ticket FROM (
            SELECT id, ticket, due_at FROM sqlduel.jobs
            WHERE status IS NULL AND leased_until IS NULL AND stage = ANY(%(stages)s) AND due_at <= now()
            ORDER BY due_at DESC OFFSET %(queued)s
        ) AS surplus WHERE due_at < now() - %(grace)s * interval '1s'""",
        stages=[stage.value for stage in stages],
        queued=queued,
        grace=grace,
    )


def _take(store: Store, stalled: str, **parameters: object) -> list[tuple[Stage, Baton]]:
    """The row may have changed since `stalled` read it, so the update looks again."""
    rows = store.query(
        f"""UPDATE sqlduel.jobs SET leased_until = NULL, due_at = now() FROM ({stalled}) AS stalled
        WHERE jobs.id = stalled.id AND jobs.ticket = stalled.ticket AND coalesce(leased_until < now(), true)
        RETURNING jobs.id AS job, jobs.ticket, stage""",
        **parameters,
    )
    return [(Stage(row["stage"]), Baton(**row)) for row in rows]


def _storable(text: str) -> str:
    return text.replace("\0", "")
