"""Totals over the jobs that are stored, and so over all workers. A purge lowers them."""

from sqlduel.case import Stage
from sqlduel.selection import Status, Usage
from sqlduel_orchestrator.store.connection import Store
from sqlduel_sandbox.protocol import Value


class Timing(Value):
    count: int
    seconds: float


class Statistics(Value):
    waiting: dict[Stage, int]
    """A job in the sandbox counts as waiting, since that worker cannot reach the store."""
    running: dict[Stage, int]
    oldest_seconds: float
    """The age of the oldest unfinished job."""
    timings: dict[Stage, Timing]
    statuses: dict[Status, int]
    usage: Usage
    """Calls and tokens."""


def read(store: Store) -> Statistics:
    groups = store.query(
        """SELECT stage, status, count(*) - count(leased_until) AS idle, count(leased_until) AS leased,
            extract(epoch FROM now() - min(submitted_at)) AS age,
            sum(calls) AS calls, sum(prompt_tokens) AS prompt_tokens, sum(completion_tokens) AS completion_tokens
        FROM sqlduel.jobs GROUP BY stage, status"""
    )
    steps = store.query("SELECT stage, count(*), sum(seconds) AS seconds FROM sqlduel.steps GROUP BY stage")
    unfinished = [group for group in groups if not group["status"]]
    idle = {stage: 0 for stage in Stage if stage not in (Stage.COLLECT, Stage.DONE)}
    return Statistics(
        waiting=idle | {group["stage"]: group["idle"] for group in unfinished},
        running=idle | {group["stage"]: group["leased"] for group in unfinished},
        oldest_seconds=max((group["age"] for group in unfinished), default=0),
        timings={step["stage"]: Timing(**step) for step in steps},
        statuses=dict.fromkeys(Status, 0) | {group["status"]: group["idle"] for group in groups if group["status"]},
        usage=sum((Usage(**group) for group in groups), Usage()),
    )
