"""Which status each failure gets. No answer quotes what the caller sent."""

import logging
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel_orchestrator.errors import ConflictError, QueueFullError, UnknownDatabaseError, UnknownJobError

log = logging.getLogger(__name__)

_MEANINGS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    404: "There is no such job.",
    409: "Another job has this id.",
    413: "The body is too large.",
    422: "The request is invalid.",
    429: "The queue is full, or too many requests are waiting.",
    503: "The job store is unavailable.",
}


class InvalidError(BadRequestError):
    pass


class TooManyWaitersError(UnavailableError):
    pass


def documented(*codes: int) -> dict[int | str, dict[str, Any]]:
    """Spelled out, because FastAPI would give a `model` the route's own media type, which may be HTML."""
    problem = {
        "title": "Problem",
        "type": "object",
        "required": ["detail"],
        "properties": {"detail": {"type": "string"}},
    }
    content = {"application/json": {"schema": problem}}
    return {code: {"description": _MEANINGS[code], "content": content} for code in codes}


def refusal(error: Exception) -> tuple[int, str]:
    match error:
        case RequestValidationError():
            return 422, "; ".join(f"{_place(fault['loc'])}: {fault['msg']}" for fault in error.errors())
        case InvalidError() | UnknownDatabaseError():
            return 422, str(error)
        case UnknownJobError():
            return 404, "there is no such job"
        case ConflictError():
            return 409, "a job with this id exists, with other content or options; use another id"
        case QueueFullError() | TooManyWaitersError():
            return 429, str(error)
        case _:
            # Down, or not set up. The message names the store's host, and health needs no token.
            log.error("%s", error)
            return 503, "the job store is unavailable; the server's log says why"


async def refuse(_: Request, error: Exception) -> JSONResponse:
    code, detail = refusal(error)
    return JSONResponse({"detail": detail}, code, {"Retry-After": "5"} if code in (429, 503) else None)


def _place(location: tuple[str | int, ...]) -> str:
    return [part for part in location[:2] if isinstance(part, str)][-1]
