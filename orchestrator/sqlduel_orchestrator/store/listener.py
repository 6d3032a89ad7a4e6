"""Hearing at once when a job finishes, on one connection however many threads wait."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

import psycopg

from sqlduel_orchestrator.store.connection import Store


class Listener:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watchers: dict[SimpleQueue[str | None], Collection[str]] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    @contextmanager
    def watching(self, ids: Collection[str]) -> Iterator[SimpleQueue[str | None]]:
        """A queue of those `ids` that finish; they may change meanwhile. None means that any may have been missed."""
        news: SimpleQueue[str | None] = SimpleQueue()
        with self._lock:
            self._watchers[news] = ids
            if not self._thread:
                self._thread = threading.Thread(target=self._listen, name="store-listener", daemon=True)
                self._thread.start()
        try:
            yield news
        finally:
            with self._lock:
                del self._watchers[news]

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), self._store.connect() as connection:
                connection.execute("LISTEN sqlduel_finished")
                self._tell(None)
                while not self._closed.is_set():
                    for notice in connection.notifies(timeout=1):
                        self._tell(notice.payload)
            self._closed.wait(0.5)

    def _tell(self, id: str | None) -> None:
        with self._lock:
            for news, ids in self._watchers.items():
                if id is None or id in ids:
                    news.put(id)
