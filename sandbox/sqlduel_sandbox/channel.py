"""The caller's connection to one runner, which takes one task at a time."""

import time
from abc import ABC, abstractmethod

from sqlduel_sandbox.protocol import CannotConfineError, SandboxError
from sqlduel_sandbox.wire import LENGTH, PACKET, REPLY_BYTES, Tag

START_SECONDS = 120
GRACE_SECONDS = 20
"""The runner keeps the program's clock. This longer one outside catches a runner that hangs."""


class NotTakenError(SandboxError):
    """The runner had gone before the task reached it."""


class Channel(ABC):
    """A launcher supplies the byte stream; what travels on it is the same for all."""

    outlives_abnormal_runs: bool

    def __init__(self) -> None:
        self._buffer = bytearray()

    @abstractmethod
    def send(self, data: bytes, timeout: float) -> None: ...

    @abstractmethod
    def receive(self, timeout: float) -> bytes:
        """Some more of the runner's output. At its end, raise SandboxError."""

    @abstractmethod
    def close(self) -> None:
        """End the runner. Safe to call twice, and while another thread is waiting on it."""

    def wait_until_ready(self) -> None:
        tag, body = self._packet(time.monotonic() + START_SECONDS)
        if tag is not Tag.READY:
            raise CannotConfineError(body.decode(errors="replace"))

    def exchange(self, task: bytes, seconds: float) -> tuple[bytes, Tag]:
        """Run a task. Returns what the child wrote, and how it ended."""
        try:
            self.send(LENGTH.pack(len(task)) + task, GRACE_SECONDS)
            self._packet(time.monotonic() + GRACE_SECONDS)
        except (OSError, SandboxError) as error:
            raise NotTakenError(f"The sandbox did not take the program: {error}") from error
        deadline = time.monotonic() + seconds + GRACE_SECONDS
        output = bytearray()
        while len(output) <= REPLY_BYTES:
            tag, body = self._packet(deadline)
            if tag is not Tag.OUTPUT:
                return bytes(output), tag
            output += body
        raise SandboxError("The sandbox sent more than a reply may hold.")

    def _packet(self, deadline: float) -> tuple[Tag, bytes]:
        tag, size = PACKET.unpack(self._read(PACKET.size, deadline))
        if tag not in list(Tag) or size > REPLY_BYTES:
            raise SandboxError("The sandbox sent something that is not a reply.")
        return Tag(tag), self._read(size, deadline)

    def _read(self, size: int, deadline: float) -> bytes:
        while len(self._buffer) < size:
            if (timeout := deadline - time.monotonic()) <= 0:
                raise SandboxError("The sandbox stopped answering.")
            try:
                self._buffer += self.receive(timeout)
            except OSError as error:
                raise SandboxError(f"The sandbox stopped answering: {error}") from error
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data
