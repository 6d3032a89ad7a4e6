"""Reaching the Docker engine. The SDK is slow to import, so it loads on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlduel_sandbox.protocol import SandboxError

if TYPE_CHECKING:
    from docker import APIClient


def engine_client() -> "APIClient":
    """A new connection to the engine that DOCKER_HOST names, or to the default one."""
    import docker

    try:
        return docker.from_env().api
    except docker.errors.DockerException as error:
        raise SandboxError(
            f"No Docker engine answers: install and start Docker, or set DOCKER_HOST. ({error})"
        ) from error


@contextmanager
def engine_errors() -> Iterator[None]:
    from docker.errors import DockerException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (DockerException, HTTPError, OSError) as error:
        raise SandboxError(f"Docker failed: {error}") from error
