"""The `local` launcher: the runner as a plain Linux process."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from sqlduel_sandbox.channel import Channel
from sqlduel_sandbox.protocol import CannotConfineError, SandboxError
from sqlduel_sandbox.wire import RUNNER_ARGUMENTS, RUNNER_ENVIRONMENT


class LocalChannel(Channel):
    outlives_abnormal_runs = True

    def __init__(self, seconds: float) -> None:
        super().__init__()
        if sys.platform != "linux":
            raise CannotConfineError("The local sandbox needs Linux.")
        try:
            self._socket, theirs = socket.socketpair()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, *RUNNER_ARGUMENTS, str(seconds), "local"],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    env=_environment(),
                    cwd="/",
                    start_new_session=True,  # Ctrl-C is for the caller to act on
                )
        except OSError as error:
            raise SandboxError(f"The sandbox could not be started: {error}") from error

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        if data := self._socket.recv(1 << 16):
            return data
        raise SandboxError(f"The sandbox process ended. {self._last_words()}".strip())

    def close(self) -> None:
        self._process.kill()  # the kernel then kills its children
        self._process.wait()
        self._socket.close()
        if self._process.stderr:
            self._process.stderr.close()

    def _last_words(self) -> str:
        try:
            return self._process.communicate(timeout=1)[1][-500:].decode(errors="replace")
        except (ValueError, subprocess.TimeoutExpired):  # closed by another thread, or slow to go
            return ""


def _environment() -> dict[str, str]:
    """Only what it takes to find the same Python packages: a child inherits the runner's memory."""
    inherited = [str(Path(entry).resolve()) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    paths = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *inherited])}
    if libraries := os.environ.get("LD_LIBRARY_PATH"):
        paths["LD_LIBRARY_PATH"] = libraries
    return RUNNER_ENVIRONMENT | paths
