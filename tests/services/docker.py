"""A Docker engine for tests, and base images for a machine that cannot pull any."""

import fcntl
import hashlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import docker
import pytest

from sqlduel_sandbox import build_image
from sqlduel_sandbox.image import fingerprint, requirements

STANDIN_SCRIPT = Path(__file__).parents[2] / "infra" / "standin-image.sh"


class NoEngineError(Exception):
    """No engine answers, and none can be started. The message says why."""


@dataclass(frozen=True)
class Engine:
    host: str
    """The value for DOCKER_HOST."""
    enter: tuple[str, ...] = ()
    """Put this before a command that must reach published ports: a throwaway engine has a loopback of its own."""

    def client(self) -> docker.DockerClient:
        return docker.from_env(environment={**os.environ, "DOCKER_HOST": self.host}, timeout=600)

    def answers(self) -> bool:
        try:
            self.client().close()
        except docker.errors.DockerException:
            return False
        return True


@contextmanager
def engine() -> Iterator[Engine]:
    """The engine that is running already, or else a throwaway one. DOCKER_HOST names it meanwhile."""
    default = Path("/var/run/docker.sock")
    host = os.environ.get("DOCKER_HOST") or (f"unix://{default}" if default.exists() else None)
    with ExitStack() as stack:
        found = Engine(host) if host and Engine(host).answers() else stack.enter_context(throwaway_engine())
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("DOCKER_HOST", found.host)
        yield found


@contextmanager
def throwaway_engine() -> Iterator[Engine]:
    """A dockerd whose bridges and firewall rules stay in a network namespace. Only its images outlast it."""
    if not all(map(shutil.which, ("dockerd", "ip", "mmdebstrap"))):
        raise NoEngineError("no Docker engine answers; to start one, install docker.io, iproute2, mmdebstrap")
    if os.geteuid() != 0:
        raise NoEngineError("no Docker engine answers, and only root can start one")
    with _free_data_root() as (data_root, lock), tempfile.TemporaryDirectory(prefix="dockerd-", dir="/tmp") as run:
        host, log = f"unix://{run}/docker.sock", Path(run, "log")
        command = [
            *("setpriv", "--pdeathsig", "TERM", "unshare", "--net", "--mount"),
            *("sh", "-c", 'ip link set lo up && exec dockerd "$@"', "sh"),
            *("--host", host, "--data-root", str(data_root), "--exec-root", f"{run}/x", "--pidfile", f"{run}/pid"),
        ]
        with log.open("w") as sink:
            daemon = subprocess.Popen(command, stdout=sink, stderr=sink, stdin=lock, start_new_session=True)
        started = Engine(host, ("nsenter", f"--net=/proc/{daemon.pid}/ns/net"))
        try:
            deadline = time.monotonic() + 60
            while not started.answers():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    raise NoEngineError(f"dockerd did not start: {log.read_text()[-1000:]}")
                time.sleep(0.05)
            _empty(started)  # after a run that was killed
            try:
                yield started
            finally:
                _empty(started)
        finally:
            daemon.terminate()
            daemon.wait()


def standin_image(on: Engine, *, packages: Sequence[str] = (), pip: Sequence[str] = ()) -> str:
    """The tag of a Debian image with these packages; with `pip`, a stand-in for python:3.11-slim that has those too."""
    arguments = [",".join(packages), *pip]
    key = hashlib.sha256(repr(arguments).encode() + STANDIN_SCRIPT.read_bytes()).hexdigest()[:12]
    tag, archive = f"sqlduel-standin:{key}", _cache() / f"standin-{key}.tar"
    with closing(on.client()) as client, archive.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not client.images.list(tag):
            if not archive.exists():
                environment = {**os.environ, "PYTHON": sys.executable}
                subprocess.run([STANDIN_SCRIPT, archive, *arguments], env=environment, check=True)
            changes = ["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8"]
            client.api.import_image_from_file(str(archive), repository="sqlduel-standin", tag=key, changes=changes)
    return tag


def build_sandbox_image(on: Engine) -> str:
    """The tag of a sandbox image of this checkout: on a stand-in where one can be made, else on the official base."""
    tag = f"sqlduel-sandbox-test:{fingerprint()}"
    if shutil.which("mmdebstrap") and os.geteuid() == 0:
        return build_image(standin_image(on, pip=requirements()), tag)
    return build_image(tag=tag)


@pytest.fixture(scope="session")
def docker_engine() -> Iterator[Engine]:
    with ExitStack() as stack:
        try:
            found = stack.enter_context(engine())
        except NoEngineError as error:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
        yield found


@pytest.fixture(scope="session")
def docker_host(docker_engine: Engine) -> str:
    return docker_engine.host


@pytest.fixture(scope="session")
def sandbox_image(docker_engine: Engine) -> str:
    return build_sandbox_image(docker_engine)


def _cache() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sqlduel-tests"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _free_data_root() -> Iterator[tuple[Path, IO[str]]]:
    """Two engines cannot share one. The daemon inherits the lock, so it holds for as long as either of us lives."""
    for number in itertools.count():
        with (_cache() / f"docker-{number}.lock").open("w+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield _cache() / f"docker-{number}", lock
            return


def _empty(throwaway: Engine) -> None:
    with closing(throwaway.client()) as client:
        for container in client.api.containers(all=True):
            with suppress(docker.errors.APIError):  # it is removing itself
                client.api.remove_container(container["Id"], force=True, v=True)
        client.networks.prune()
        for volume in client.volumes.list():
            volume.remove(force=True)
