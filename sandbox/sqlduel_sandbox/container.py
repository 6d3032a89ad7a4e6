"""The `docker` launcher: the runner in a locked-down container, reached through its standard streams."""

import socket
import struct
import time
from contextlib import suppress
from typing import Any

from sqlduel_sandbox.channel import Channel
from sqlduel_sandbox.engine import engine_client, engine_errors
from sqlduel_sandbox.image import SOURCE_LABEL, fingerprint
from sqlduel_sandbox.protocol import CannotConfineError, SandboxError
from sqlduel_sandbox.wire import MEMORY_BYTES, RUNNER_ARGUMENTS, RUNNER_ENVIRONMENT

LABEL = "sqlduel.sandbox"

# Well above the child's own limit, so that a greedy program meets MemoryError and never the kernel's killer.
_MEMORY_BYTES = MEMORY_BYTES + (512 << 20)
_STREAM_HEADER = struct.Struct("!B3xI")
_STDOUT = 1


class ContainerChannel(Channel):
    outlives_abnormal_runs = False

    def __init__(self, seconds: float, image: str) -> None:
        super().__init__()
        self._client = engine_client()
        self._id: str | None = None
        self._stream: Any = None
        self._socket: Any = None
        self._pending = bytearray()
        self._last_words = b""
        try:
            with engine_errors():
                self._start(self._create(seconds, image))
        except BaseException:
            self.close()
            raise

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        stream, size = _STREAM_HEADER.unpack(self._exactly(_STREAM_HEADER.size))
        data = self._exactly(size)
        if stream == _STDOUT:
            return data
        self._last_words = (self._last_words + data)[-500:]
        return b""

    def close(self) -> None:
        if self._id:
            # If the engine is out of reach, hanging up still ends the runner, and the engine removes it.
            with suppress(SandboxError), engine_errors():
                self._client.remove_container(self._id, force=True)
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()
            self._stream.close()
        self._client.close()

    def _create(self, seconds: float, image: str) -> str:
        from docker.types import LogConfig

        limits = self._client.create_host_config(
            network_mode="none",
            ipc_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=_MEMORY_BYTES,
            memswap_limit=_MEMORY_BYTES,
            pids_limit=32,
            cpu_period=100_000,
            cpu_quota=200_000,  # one core for the program, one for preparing the next child
            log_config=LogConfig(type="none"),  # the output holds rows
            auto_remove=True,
        )
        created = self._client.create_container(
            self._image_id(image),
            entrypoint=["python", *RUNNER_ARGUMENTS, str(seconds), "container"],
            environment=RUNNER_ENVIRONMENT,
            use_config_proxy=False,  # proxy settings can hold passwords
            user="65534:65534",
            stdin_open=True,  # with detach off, this closes when its owner's connection does, and the runner ends
            detach=False,
            labels=[LABEL],
            host_config=limits,
        )
        return str(created["Id"])

    def _image_id(self, image: str) -> str:
        from docker.errors import NotFound

        try:
            found = self._client.inspect_image(image)  # type: ignore[no-untyped-call]
        except NotFound:
            raise CannotConfineError(f"Docker has no image {image}: run `sqlduel build-sandbox`.") from None
        if (found["Config"].get("Labels") or {}).get(SOURCE_LABEL) != fingerprint():
            raise CannotConfineError(f"The image {image} is of another version: run `sqlduel build-sandbox`.")
        return str(found["Id"])

    def _start(self, container: str) -> None:
        self._id = container
        self._stream = self._client.attach_socket(container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        self._socket = getattr(self._stream, "_sock", self._stream)  # wrapped for some transports, bare for others
        self._client.start(container)

    def _exactly(self, size: int) -> bytes:
        while len(self._pending) < size:
            if not (more := self._socket.recv(1 << 16)):
                raise SandboxError(f"The sandbox container ended. {self._last_words.decode(errors='replace')}".strip())
            self._pending += more
        data = bytes(self._pending[:size])
        del self._pending[:size]
        return data


def sweep(*, older_than: float = 60) -> int:
    """Remove leftover containers, and count them.

    A running container ends when its owner does, so it is left alone. One that has not started may be about to.
    """
    from docker.errors import APIError

    removed = 0
    with engine_errors(), engine_client() as client:
        for found in client.containers(all=True, filters={"label": LABEL, "status": ["created", "exited", "dead"]}):
            if found["Created"] <= time.time() - older_than:
                with suppress(APIError):  # it has started after all, or another sweep came first
                    client.remove_container(found["Id"])
                    removed += 1
    return removed
