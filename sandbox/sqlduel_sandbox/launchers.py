"""Choosing where the runner lives."""

from functools import partial
from typing import Literal

from sqlduel_sandbox.container import ContainerChannel
from sqlduel_sandbox.image import IMAGE
from sqlduel_sandbox.local import LocalChannel
from sqlduel_sandbox.pool import Launcher, Pool
from sqlduel_sandbox.protocol import Sandbox


def launch(kind: Literal["auto", "local", "docker"] = "auto", *, seconds: float = 10, image: str = IMAGE) -> Sandbox:
    """A sandbox that gives each request `seconds`. Nothing starts until it is used.

    `auto` is `local` where that can confine code, and otherwise `docker`.
    """
    local: Launcher = partial(LocalChannel, seconds)
    docker: Launcher = partial(ContainerChannel, seconds, image)
    return Pool({"auto": [local, docker], "local": [local], "docker": [docker]}[kind], seconds)
