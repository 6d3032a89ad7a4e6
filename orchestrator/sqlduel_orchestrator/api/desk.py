"""The queue's client as the routes use it."""

from asyncio import CancelledError
from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from sqlduel.errors import SqlduelError
from sqlduel.selection import Selection, Status
from sqlduel_orchestrator.api.bodies import Listing, Receipt, Standing, Submission
from sqlduel_orchestrator.api.refusals import TooManyWaitersError, refusal
from sqlduel_orchestrator.api.settings import ApiSettings
from sqlduel_orchestrator.client import Client
from sqlduel_orchestrator.store.jobs import Progress, State


class Desk:
    def __init__(self, settings: ApiSettings) -> None:
        self.settings = settings
        self.client = Client(settings)
        # Threads of their own, so that neither waiters nor probes without a token can use up those of other routes.
        self._waiting_threads = CapacityLimiter(settings.max_waiters)
        self._probing_threads = CapacityLimiter(2)
        self._waiters = 0

    def submit(self, body: object) -> Progress:
        return self.client.submit(*Submission.read(body).split(self.settings))

    def submit_each(self, bodies: list[Submission]) -> list[Receipt]:
        """Once the queue is full or down, the rest get the same answer untried. If none got in, that is raised."""
        receipts: list[Receipt] = []
        for body in bodies:
            try:
                receipts.append(Receipt(code=202, job=self.submit(body)))
            except SqlduelError as error:
                code, detail = refusal(error)
                if code not in (429, 503):
                    receipts.append(Receipt(code=code, detail=detail))
                elif any(receipt.job for receipt in receipts):
                    return receipts + [Receipt(code=code, detail=detail)] * (len(bodies) - len(receipts))
                else:
                    raise
        return receipts

    def listing(self, before: int | None, limit: int, state: State | None, status: Status | None) -> Listing:
        found = self.client.page(before=before, limit=limit + 1, state=state, status=status)
        return Listing(jobs=found[:limit], next=found[limit - 1].number if found[limit:] else None)

    def standing(self, id: str, result: Selection | None = None) -> Standing:
        progress = self.client.status(id)
        return Standing(**dict(progress), result=(result or self.client.result(id)) if progress.status else None)

    async def wait(self, id: str, seconds: float) -> Standing:
        """Returns when the job ends, the time is up or the server stops."""
        standing = await to_thread.run_sync(self.standing, id)
        if standing.result or not seconds:
            return standing
        if self._waiters >= self.settings.max_waiters:
            raise TooManyWaitersError(f"at most {self.settings.max_waiters} requests may wait at once; ask again later")
        self._waiters += 1
        try:
            waiting = partial(self.client.result, id, timeout=seconds)
            result = await to_thread.run_sync(waiting, limiter=self._waiting_threads, abandon_on_cancel=True)
        except CancelledError:  # the server is stopping; as after any wait that ran out, the caller asks again
            return standing
        finally:
            self._waiters -= 1
        return await to_thread.run_sync(self.standing, id, result)

    async def probe(self) -> None:
        await to_thread.run_sync(partial(self.client.page, limit=1), limiter=self._probing_threads)


async def _desk(request: Request) -> Desk:
    desk: Desk = request.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]
