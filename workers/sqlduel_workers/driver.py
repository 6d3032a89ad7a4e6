"""The queue's driver: one stage of one job, from its row back to its row."""

import json
import logging
import time
from typing import NamedTuple

from sqlduel import stages
from sqlduel.case import Case, Stage
from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.job import Job, Options
from sqlduel.selection import Selection, Status
from sqlduel.services import Services
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.chain import QUEUES, Queue
from sqlduel_orchestrator.logs import describe
from sqlduel_orchestrator.settings import QueueSettings
from sqlduel_orchestrator.store import work
from sqlduel_orchestrator.store.connection import Store
from sqlduel_orchestrator.store.replies import StoredReplies
from sqlduel_orchestrator.store.work import Claim
from sqlduel_workers.leases import Leases

log = logging.getLogger(__name__)

PATIENCE = 120
"""Seconds to wait for the store, with work in hand that may have been paid for."""


class Onward(NamedTuple):
    stage: Stage
    baton: Baton
    delay: float = 0


class Driver:
    def __init__(self, settings: QueueSettings) -> None:
        self._settings = settings
        self.store = Store(settings, patience=PATIENCE)
        self.services = Services(settings, replies=StoredReplies(self.store))
        self._leases = Leases(self.store, settings.stall_seconds)

    def perform(self, stage: Stage, baton: Baton) -> Onward | None:
        """What to enqueue next, if anything."""
        # The sandbox worker cannot reach the store, so `collect` saves the run for it.
        with self._leases.claim(baton, Stage.RUN if stage is Stage.COLLECT else stage) as claim:
            if not claim:
                log.info("dropped a message that was not needed")
                return None
            started = time.monotonic() - baton.seconds
            try:
                return self._attempt(claim, started)
            except UnavailableError:
                raise  # it is the store: the lease will run out, and the sweep will resume the job
            except Exception as error:  # our bug, and no other job should suffer from it
                log.exception("the job failed on an internal error")
                self._finish(claim, _wreck(claim, describe(error)), started)
                return None

    def _attempt(self, claim: Claim, started: float) -> Onward | None:
        case = self._load(claim)
        try:
            case = self._advance(case, claim)
            parcel = _parcel(case)
        except BadRequestError as error:
            case = stages.fail(case, str(error))
        except UnavailableError as error:
            if claim.attempt < self._settings.attempts:
                return self._postpone(claim, case, error)
            case = stages.fail(case, f"{error} (tried {self._settings.attempts} times)")
        if case.selection:
            self._finish(claim, case.selection, started)
            return None
        seconds = time.monotonic() - started
        if not (baton := work.save(self.store, claim, case, seconds)):
            return None
        log.info("saved", extra={"seconds": round(seconds, 4)})
        return Onward(case.stage, baton.model_copy(update={"parcel": parcel}))

    def _load(self, claim: Claim) -> Case:
        if claim.saved_case:
            return Case.model_validate_json(claim.saved_case)
        options = Options.model_validate_json(claim.options)
        ours = {"model": options.model or self._settings.model}
        if self._settings.share_values == "none":  # the data is the operator's, so no submitter overrules this
            ours["share_values"] = "none"
        return stages.begin(Job.model_validate_json(claim.job), options.model_copy(update=ours))

    def _advance(self, case: Case, claim: Claim) -> Case:
        if claim.attempt > self._settings.attempts:  # the last attempt did not live to give up
            raise UnavailableError(f"the worker died at {claim.stage}; the job may need too much memory or time")
        uses_sources = QUEUES[claim.stage] in (Queue.INTAKE, Queue.DATABASE)
        if uses_sources and case.job.database and case.job.database not in self._settings.databases:
            raise BadRequestError("the job's database is not in this worker's SQLDUEL_DATABASES")
        if claim.stage is not Stage.RUN:
            return stages.advance(case, self.services)
        if claim.baton.trouble:
            raise (BadRequestError if claim.baton.trouble == "refused" else UnavailableError)(claim.baton.reason)
        return stages.collect(case, claim.baton.parcel)

    def _postpone(self, claim: Claim, case: Case, error: UnavailableError) -> Onward | None:
        delay, reason = stages.backoff(claim.attempt, error), str(error)
        log.warning("attempt %d failed, and the next is in %.1f s: %s", claim.attempt, delay, reason)
        baton = Baton(job=claim.baton.job, ticket=claim.baton.ticket, parcel=_parcel(case))
        return Onward(case.stage, baton, delay) if work.release(self.store, claim, reason, delay=delay) else None

    def _finish(self, claim: Claim, selection: Selection, started: float) -> None:
        seconds = time.monotonic() - started
        if work.finish(self.store, claim, selection, seconds):
            log.info("finished as %s", selection.status, extra={"seconds": round(seconds, 4)})


def run_in_sandbox(services: Services, _: Stage, baton: Baton) -> Onward:
    """The sandbox worker's part. Trouble travels on to `collect`, which counts the attempts."""
    started = time.monotonic()
    try:
        reply = stages.run(baton.parcel, services)
    except Exception as error:
        log.warning(reason := describe(error), exc_info=True)
        return Onward(Stage.COLLECT, baton.unanswered(reason, final=not isinstance(error, UnavailableError)))
    seconds = time.monotonic() - started
    log.info("ran", extra={"seconds": round(seconds, 4)})
    return Onward(Stage.COLLECT, baton.model_copy(update={"parcel": reply, "seconds": seconds}))


def _parcel(case: Case) -> str:
    return stages.order(case) if case.stage is Stage.RUN else ""


def _wreck(claim: Claim, reason: str) -> Selection:
    """Made without the case or the stages, either of which may be what is broken."""
    job = json.loads(claim.job)
    return Selection(id=job.get("id", claim.baton.job), status=Status.FAILED, reason=f"{claim.stage}: {reason}")
