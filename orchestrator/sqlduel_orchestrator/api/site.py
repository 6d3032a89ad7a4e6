"""The routes for a browser."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from sqlduel.selection import Status
from sqlduel_orchestrator.api.desk import TheDesk
from sqlduel_orchestrator.api.jobs import Before
from sqlduel_orchestrator.api.refusals import documented
from sqlduel_orchestrator.pages import render

PAGE_JOBS = 50

router = APIRouter(tags=["pages"])


@router.get("/", response_class=HTMLResponse, responses=documented(422))
def jobs_page(desk: TheDesk, before: Before = None, status: Status | None = None) -> str:
    """The list of jobs."""
    return render("jobs.html", listing=desk.listing(before, PAGE_JOBS, None, status), chosen=status, statuses=Status)


@router.get("/evidence", response_class=HTMLResponse, responses=documented(404, 422))
def evidence_page(desk: TheDesk, id: str) -> str:
    """A job's evidence. Until there is any, the page reloads itself."""
    job = desk.standing(id)
    return render("selection.html", selection=job.result, home="./") if job.result else render("pending.html", job=job)
