"""One process for one task: forked ahead of need, confined, used once."""

import gc
import json
import os
import select
import signal
from typing import NoReturn

from pydantic_core import from_json

from sqlduel_sandbox import program, rehearsal
from sqlduel_sandbox.confinement import Confinement
from sqlduel_sandbox.protocol import CannotConfineError
from sqlduel_sandbox.wire import Task

_CONFINED = b"+"
_FINISHED = b"."


class Child:
    """The runner's handle on a child: a pipe for the task, one for the output and one for its progress."""

    def __init__(self, confinement: Confinement) -> None:
        task, self.task = os.pipe()
        self.output, output = os.pipe()
        self._progress, progress = os.pipe()
        self._status: int | None = None
        self._pid = os.fork()
        if self._pid == 0:
            _live(confinement, task, output, progress)
        for theirs in (task, output, progress):
            os.close(theirs)

    def wait_until_confined(self) -> None:
        report = os.read(self._progress, 1000)
        if not report:
            raise ChildProcessError("The child was killed.")
        if report != _CONFINED:
            raise CannotConfineError(f"This system refused to confine a process: {report.decode(errors='replace')}.")
        os.set_blocking(self._progress, False)

    def finished(self) -> bool:
        """Whether it said so before closing its output, which saves waiting for it to exit."""
        try:
            return os.read(self._progress, 1) == _FINISHED
        except BlockingIOError:
            return False

    def exit_code(self) -> int | None:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def end(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        os.close(self.output)
        os.close(self._progress)


def _live(confinement: Confinement, task: int, output: int, progress: int) -> NoReturn:
    try:
        try:
            confinement.apply(keep={task, output, progress})
        except OSError as error:
            os.write(progress, str(error).encode())
            raise
        os.write(progress, _CONFINED)
        rehearsal.touch_pages(until=lambda: bool(select.select([task], [], [], 0)[0]))
        with os.fdopen(output, "wb") as sink:
            for line in program.answers(_read(task)):
                sink.write(line + b"\n")
                sink.flush()  # what is out survives a timeout on a later database
            os.write(progress, _FINISHED)
    finally:
        os._exit(0)


def _read(pipe: int) -> Task:
    with os.fdopen(pipe, "rb") as source:
        text = source.read()
    gc.disable()  # rows hold no cycles, so collecting while they pile up is wasted work
    try:
        task: Task = from_json(text, cache_strings="keys")
    except ValueError:  # a lone surrogate, which only the slower parser accepts
        task = json.loads(text)
    gc.freeze()
    gc.enable()
    return task
