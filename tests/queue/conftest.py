import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pytest

from tests.queue import payroll
from tests.queue.payroll import PayrollModel
from tests.services.servers import MissingProgramError, Postgres
from tests.services.stack import Stack, running_stack


@contextmanager
def required() -> Iterator[None]:
    try:
        yield
    except MissingProgramError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture(scope="package")
def model_server() -> Iterator[PayrollModel]:
    with PayrollModel() as server:
        yield server


@pytest.fixture
def model(model_server: PayrollModel) -> Iterator[PayrollModel]:
    """Set its `mishap` freely."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_server, "mishap", model_server.mishap)
        yield model_server


@pytest.fixture(scope="package")
def worker_settings(model_server: PayrollModel, tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, Any]]:
    with required(), Postgres() as source:
        lite = payroll.sqlite_database(tmp_path_factory.mktemp("payroll"))
        yield {
            "databases": {"lite": lite, "pg": payroll.postgres_database(source.wait())},
            "model": payroll.MODEL,
            "api_base": model_server.url,
            "api_key": payroll.API_KEY,
            "attempts": 3,
            "concurrency": 4,
            "stall_seconds": 2,
            "program_seconds": 3,
        }


@pytest.fixture(scope="package")
def stack(worker_settings: dict[str, Any]) -> Iterator[Stack]:
    """On Redis, with whichever sandbox this machine has. A test that kills a part of it starts that part again."""
    with ExitStack() as running:
        with required():
            started = running.enter_context(running_stack(**worker_settings))
        yield started
