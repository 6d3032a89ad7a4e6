"""The JSON routes."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Response

from sqlduel.errors import UnavailableError
from sqlduel.selection import Status
from sqlduel_orchestrator.api.bodies import Batch, Catalog, Listing, Receipts, Standing, Unread
from sqlduel_orchestrator.api.desk import TheDesk
from sqlduel_orchestrator.api.refusals import documented
from sqlduel_orchestrator.store.jobs import State

WAIT_SECONDS = 60

Wait = Annotated[float, Query(ge=0, le=WAIT_SECONDS, description="How many seconds to wait for the job to end.")]
Before = Annotated[int | None, Query(ge=1, le=2**53, description="The `next` of the page before.")]

router = APIRouter(tags=["jobs"])


@router.post(
    "/jobs",
    response_description="The job has ended.",
    responses={202: {"model": Standing, "description": "The job is stored."}, **documented(400, 409, 413, 422, 429)},
)
async def submit(desk: TheDesk, response: Response, body: Annotated[Unread, Body()], wait: Wait = 0) -> Standing:
    """Submit one job."""
    progress = await to_thread.run_sync(desk.submit, body)
    standing = Standing(**dict(progress), result=None)
    if wait or progress.status:
        with suppress(UnavailableError):  # the job is stored, so the caller must get its id
            standing = await desk.wait(progress.id, wait)
    response.status_code = 200 if standing.result else 202
    response.headers["Location"] = f"/jobs/{quote(progress.id, safe='')}"
    return standing


@router.post("/batch", responses=documented(400, 413, 422, 429))
def submit_many(desk: TheDesk, batch: Batch) -> Receipts:
    """Submit many jobs. A bad one fails alone."""
    return Receipts(receipts=desk.submit_each(batch.jobs))


@router.get("/jobs", responses=documented(422))
def list_jobs(
    desk: TheDesk,
    before: Before = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    state: State | None = None,
    status: Status | None = None,
) -> Listing:
    """List jobs, newest first."""
    return desk.listing(before, limit, state, status)


@router.get("/jobs/{id:path}", responses=documented(404, 422, 429))
async def get_job(desk: TheDesk, id: str, wait: Wait = 0) -> Standing:
    """Get a job, with its result once it has one."""
    return await desk.wait(id, wait)


@router.delete("/jobs/{id:path}", responses=documented(404, 422))
def cancel(desk: TheDesk, id: str) -> Standing:
    """Cancel a job. It stays in the list, and one that has ended is left as it is."""
    desk.client.cancel(id)
    return desk.standing(id)


@router.get("/catalog")
def catalog(desk: TheDesk) -> Catalog:
    """The databases and models that a job may name."""
    return Catalog(databases=desk.client.databases(), models=desk.settings.models)
