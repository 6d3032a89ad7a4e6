"""`sqlduel serve` as a process of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from tests.queue import payroll
from tests.services.servers import Process, free_port
from tests.services.stack import Stack, environment

TOKEN = "tok-3f9a1c7e5b2d"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SQLDUEL = Path(sys.executable).with_name("sqlduel")


class Server(Process):
    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [SQLDUEL, "serve", "--port", str(self.port)]
        self.environment = environment(settings)
        self.api = self._client(BEARER)
        self.stranger = self._client({})

    def _client(self, headers: dict[str, str]) -> httpx.Client:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        return httpx.Client(base_url=self.url, headers=headers, timeout=90, limits=limits, trust_env=False)

    def answers(self) -> bool:
        with suppress(httpx.TransportError):
            return bool(self.stranger.get("/metrics"))
        return False


@contextmanager
def serving(stack: Stack, **settings: Any) -> Iterator[Server]:
    queue = {name: stack.given[name] for name in ("store", "broker")}
    with Server(**queue, api_token=TOKEN, model=payroll.MODEL, **settings) as server:
        yield server.wait()


def contested(id: str, **fields: Any) -> dict[str, Any]:
    return payroll.contested(id).model_dump(exclude_unset=True) | fields


def unanimous(id: str, **fields: Any) -> dict[str, Any]:
    return payroll.unanimous(id).model_dump(exclude_unset=True) | fields
