"""Choosing where the runner lives."""

from typing import Literal

from sqlduel_sandbox.channel import Channel
from sqlduel_sandbox.local import LocalChannel
from sqlduel_sandbox.pool import Pool
from sqlduel_sandbox.protocol import Sandbox


def launch(kind: Literal["auto", "local", "docker"] = "auto", *, seconds: float = 10, image: str = "") -> Sandbox:
    def local() -> Channel:
        return LocalChannel(seconds)

    return Pool([local], seconds)
