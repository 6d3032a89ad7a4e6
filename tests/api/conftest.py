import threading
from collections.abc import Iterator
from contextlib import ExitStack

import httpx
import pytest

from tests.api.server import Server, serving
from tests.pages.browser import browser
from tests.queue import payroll
from tests.queue.conftest import required
from tests.queue.payroll import PayrollModel
from tests.services.stack import Stack, running_stack

__all__ = ["browser"]


@pytest.fixture(scope="package")
def model() -> Iterator[PayrollModel]:
    with PayrollModel() as server:
        yield server


@pytest.fixture(scope="package")
def stack(model: PayrollModel, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stack]:
    databases = {"lite": payroll.sqlite_database(tmp_path_factory.mktemp("payroll"))}
    workers = running_stack(databases=databases, api_base=model.url, api_key=payroll.API_KEY, sandbox="local")
    with ExitStack() as running:
        with required():
            started = running.enter_context(workers)
        yield started


@pytest.fixture(scope="package")
def server(stack: Stack) -> Iterator[Server]:
    with serving(stack, allowed_models=["openai/other"], share_values="none", max_calls=7) as started:
        yield started


@pytest.fixture
def api(server: Server) -> httpx.Client:
    return server.api


@pytest.fixture
def release(model: PayrollModel, monkeypatch: pytest.MonkeyPatch) -> Iterator[threading.Event]:
    """The model answers nothing until this is set, so a contested job stays unfinished."""
    event = threading.Event()
    monkeypatch.setattr(model, "mishap", lambda _: None if event.wait(120) else 500)
    yield event
    event.set()
