"""A sandbox as a pool of runners: one at first, more while programs have to wait, up to one for each core."""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence

from sqlduel_sandbox import messages
from sqlduel_sandbox.channel import Channel, NotTakenError
from sqlduel_sandbox.protocol import CannotConfineError, Failure, Frame, Reply, Request, Result, SandboxError
from sqlduel_sandbox.wire import TASK_BYTES, Tag

Launcher = Callable[[], Channel]

_TOO_LARGE = Failure(error="MemoryError", message="The tables or the results are larger than the sandbox allows.")
_CRASHED = Failure(error="SystemError", message="The program brought its interpreter down.")


class Pool:
    def __init__(self, launchers: Sequence[Launcher], seconds: float) -> None:
        """The first of `launchers` that can confine code is the one used."""
        self._launchers = launchers
        self._seconds = seconds
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._size = max(2, cores)  # with only one, an endless program would hold up all the others
        self._closed = False
        self._reset()
        atexit.register(self.close)

    def start(self) -> None:
        with self._lock():
            if not self._channels:
                self._grow()

    def run(self, request: Request) -> Reply:
        answers: list[Result | Failure] = []
        while remaining := request.databases[len(answers) :]:
            answers += self._attempt(request, remaining)
        return Reply(answers=answers)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock():
            self._closed = True
            channels, starter = list(self._channels), self._starter
            self._changed.notify_all()
        for channel in channels:
            channel.close()
        if starter:
            starter.join()

    def _reset(self) -> None:
        self._owner = os.getpid()
        self._changed = threading.Condition()
        self._channels: set[Channel] = set()
        self._idle: list[Channel] = []
        self._waiting: deque[int] = deque()
        self._starter: threading.Thread | None = None
        self._trouble: Exception | None = None

    def _lock(self) -> threading.Condition:
        if self._owner != os.getpid():  # forked: those runners are the parent's
            self._reset()
        return self._changed

    def _attempt(self, request: Request, databases: list[dict[str, Frame]]) -> list[Result | Failure]:
        """Answers for the first of these databases at least, and usually for all."""
        task = messages.task(request, databases)
        if len(task) > TASK_BYTES:
            return self._attempt(request, databases[: len(databases) // 2]) if databases[1:] else [_TOO_LARGE]
        output, ending = self._exchange(task)
        *lines, rest = output.split(b"\n", len(databases))
        answers = [messages.answer(line, request.program) for line in lines]
        missing = len(databases) - len(answers)
        match ending:
            case Tag.FINISHED if missing or rest:
                return [messages.GARBLED] * len(databases)
            case Tag.TIMED_OUT:
                late = Failure(error="TimeoutError", message=f"The program was stopped after {self._seconds:g} s.")
                return answers + [late] * missing
            case Tag.OVERFLOWED:
                return answers + [_TOO_LARGE] * missing
            case _ if missing:
                return [*answers, _CRASHED]
        return answers

    def _exchange(self, task: bytes) -> tuple[bytes, Tag]:
        stale = 0
        while True:
            channel = self._take()
            reusable = False
            try:
                output, ending = channel.exchange(task, self._seconds)
                reusable = ending is Tag.FINISHED or channel.outlives_abnormal_runs
                return output, ending
            except NotTakenError:
                stale += 1
                if stale > self._size:  # more than can have died while idle
                    raise
            finally:
                self._release(channel, reusable=reusable)

    def _take(self) -> Channel:
        with self._lock():
            earlier_trouble = self._trouble
            self._waiting.append(threading.get_ident())
            try:
                while not self._closed:
                    if self._idle and self._waiting[0] == threading.get_ident():
                        return self._idle.pop()
                    if self._trouble is None or self._trouble is earlier_trouble:
                        self._grow()
                    elif not self._channels and not self._starter:
                        raise self._trouble
                    self._changed.wait()
                raise SandboxError("The sandbox is closed.")
            finally:
                self._waiting.remove(threading.get_ident())
                self._changed.notify_all()

    def _release(self, channel: Channel, *, reusable: bool) -> None:
        if not reusable:
            channel.close()
        with self._changed:
            if reusable:
                self._idle.append(channel)
            else:
                self._channels.discard(channel)
                if not self._channels:
                    self._grow()
            self._changed.notify_all()

    def _grow(self) -> None:
        """Start a runner in the background, so that whoever waits can take an older one that comes free sooner."""
        if not (self._closed or self._idle or self._starter) and len(self._channels) < self._size:
            self._starter = threading.Thread(target=self._add_runner, name="sandbox-starter", daemon=True)
            self._starter.start()

    def _add_runner(self) -> None:
        trouble = None
        try:
            channel = self._launch()
        except Exception as error:  # noqa: BLE001 - raised again in the threads that wait
            trouble = error
        with self._changed:
            self._starter, self._trouble = None, trouble
            if not trouble:
                self._idle.append(channel)
            self._changed.notify_all()

    def _launch(self) -> Channel:
        reasons: list[str] = []
        for launcher in self._launchers:
            try:
                channel = self._warm(launcher())
            except SandboxError as error:
                if not reasons and not isinstance(error, CannotConfineError):
                    raise
                reasons.append(str(error))
            else:
                self._launchers = [launcher]
                return channel
        raise CannotConfineError(" ".join(reasons))

    def _warm(self, channel: Channel) -> Channel:
        try:
            with self._changed:
                if self._closed:
                    raise SandboxError("The sandbox is closed.")
                self._channels.add(channel)
            channel.wait_until_ready()
        except SandboxError:
            self._release(channel, reusable=False)
            raise
        return channel
