"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.security import HTTPBearer

from sqlduel.errors import BadRequestError, SqlduelError
from sqlduel_orchestrator.api import jobs, site
from sqlduel_orchestrator.api.bodies import Health
from sqlduel_orchestrator.api.desk import Desk, TheDesk
from sqlduel_orchestrator.api.gate import Gate
from sqlduel_orchestrator.api.metrics import exposition
from sqlduel_orchestrator.api.refusals import documented, refuse
from sqlduel_orchestrator.api.settings import ApiSettings


def create_app(settings: ApiSettings) -> FastAPI:
    token = settings.api_token.get_secret_value().strip() if settings.api_token else ""
    if not token:
        raise BadRequestError(
            "the API needs a token: set SQLDUEL_API_TOKEN, say to the output of `openssl rand -hex 32`"
        )
    desk = Desk(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Desk]]:
        with desk.client:
            yield {"desk": desk}

    app = FastAPI(
        title="sqlduel",
        summary="Pick the right SQL among a model's candidates, with evidence a person can check.",
        version=version("sqlduel"),
        lifespan=lifespan,
        docs_url=None,  # both viewers load their scripts from another site
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses=documented(503),
        exception_handlers={SqlduelError: refuse, RequestValidationError: refuse},
    )
    app.add_middleware(Gate, token=token)
    # This only tells OpenAPI of the token. The gate checks it.
    guarded = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))], responses=documented(401))
    guarded.include_router(jobs.router)
    guarded.include_router(site.router)
    guarded.add_api_route("/metrics", metrics, response_class=PlainTextResponse, tags=["monitoring"])
    app.include_router(guarded)
    app.add_api_route("/health", health, tags=["monitoring"])
    return app


async def health(desk: TheDesk) -> Health:
    """Whether the job store answers. It needs no token."""
    await desk.probe()
    return Health()


def metrics(desk: TheDesk) -> PlainTextResponse:
    """Queue depth, stage times, statuses and tokens, for Prometheus."""
    return PlainTextResponse(exposition(desk.client.statistics()), media_type="text/plain; version=0.0.4")
