"""Throwaway servers that a test can kill and start again: PostgreSQL, Redis and RabbitMQ."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import kombu
import psycopg
import redis
from kombu.exceptions import OperationalError

from sqlduel.engines.postgres.server import binaries
from sqlduel.errors import BadRequestError

ROLES = Path(__file__).parents[2] / "infra" / "postgres" / "roles.sql"
T = TypeVar("T")


class MissingProgramError(Exception):
    """The message says what to install."""


def until(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.02)
    return value


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Process:
    """A program in a process group of its own, with a folder for its files and its log."""

    command: Sequence[str | Path]
    environment: Mapping[str, str] = {}
    user: str | None = None
    sudden = signal.SIGKILL

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="sqlduel-test-"))
        self._process: subprocess.Popen[bytes] | None = None

    def answers(self) -> bool:
        raise NotImplementedError

    @property
    def pid(self) -> int:
        assert self._process
        return self._process.pid

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def start(self) -> Self:
        tether = ["setpriv", "--pdeathsig", self.sudden.name[3:]] if shutil.which("setpriv") else []
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [*tether, *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **self.environment},
                user=self.user,
                start_new_session=True,
            )
        return self

    def wait(self) -> Self:
        def ready() -> bool:
            if not self._process or self._process.poll() is not None:
                raise RuntimeError(f"{self.command[0]} ended: {self.log[-3000:]}")
            return self.answers()

        until(ready, f"{self.command[0]} to start", 120)
        return self

    def kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, self.sudden)
            self._process.wait()
            self._process = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Process):
    sudden = signal.SIGQUIT  # as abrupt as SIGKILL, but it takes its backends along

    def __init__(self) -> None:
        try:
            self._programs = binaries()
        except BadRequestError:
            raise MissingProgramError("PostgreSQL's server programs are missing: install postgresql") from None
        super().__init__()
        self.password = secrets.token_hex(8)
        if os.geteuid() == 0:
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        initdb = [self._programs / "initdb", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)
        self.command = [self._programs / "postgres", "-D", "data", "-k", self.folder, "-h", "", "-N", "300"]

    def url(self, user: str = "postgres", database: str = "postgres") -> str:
        """The server ignores the password, which is there so that tests can look for it."""
        return f"postgresql://{user}:{self.password}@/{database}?host={self.folder}"

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def create_roles(self) -> None:
        """The logins and databases of the Compose file."""
        passwords = {f"{role}_PASSWORD": self.password for role in ("OWNER", "STORE", "SCRATCH")}
        psql = [self._programs / "psql", "-qX", "-v", "ON_ERROR_STOP=1", self.url()]
        subprocess.run(psql, input=ROLES.read_bytes(), env=passwords, check=True)


class Broker(Process):
    url: str

    def __init__(self, program: str, *folders: str) -> None:
        if not (found := shutil.which(program, path=os.pathsep.join([*folders, os.environ["PATH"]]))):
            raise MissingProgramError(f"{program} is not installed")
        super().__init__()
        self.command = [found]
        self.port = free_port()
        self.password = secrets.token_hex(8)

    def answers(self) -> bool:
        with kombu.Connection(self.url) as connection, suppress(OperationalError, *connection.connection_errors):
            return bool(connection.channel())
        return False


class Redis(Broker):
    def __init__(self) -> None:
        super().__init__("redis-server")
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        options = {"bind": "127.0.0.1", "port": self.port, "requirepass": self.password, "appendonly": "yes"}
        self.command = [*self.command, *(word for name, value in options.items() for word in (f"--{name}", str(value)))]

    def empty(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class RabbitMQ(Broker):
    def __init__(self) -> None:
        super().__init__("rabbitmq-server", "/usr/lib/rabbitmq/bin")  # Debian's wrapper insists on the system's node
        self.url = f"amqp://sqlduel:{self.password}@127.0.0.1:{self.port}//"
        (self.folder / "rabbitmq.conf").write_text(f"default_user = sqlduel\ndefault_pass = {self.password}\n")
        self.environment = {
            "ERL_EPMD_PORT": str(free_port()),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODENAME": f"test{self.port}@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none",
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder),
            "RABBITMQ_LOGS": "-",
        }
        # In the foreground and in our group; left to Erlang, the port mapper would be a daemon that outlives us.
        self.command = ["sh", "-c", 'epmd & exec "$0"', *self.command]
