"""Idle connections, kept for the next stage or job."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar

MOST_IDLE = 16


class _Closeable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=_Closeable)


class Pool(Generic[C]):
    """One pool for all databases, so that a batch over hundreds of them holds few connections."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, C]] = []
        self._lock = threading.Lock()

    def take(self, key: Hashable, connect: Callable[[], C]) -> C:
        with self._lock:
            for index in reversed(range(len(self._idle))):
                if self._idle[index][0] == key:
                    return self._idle.pop(index)[1]
        return connect()

    def give(self, key: Hashable, connection: C) -> None:
        with self._lock:
            self._idle.append((key, connection))
            if len(self._idle) > MOST_IDLE:
                self._idle.pop(0)[1].close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()
