"""Keeping claims alive. A dead process renews nothing, which is how the sweep knows."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlduel.case import Stage
from sqlduel_orchestrator.baton import Baton
from sqlduel_orchestrator.store import work
from sqlduel_orchestrator.store.connection import Store
from sqlduel_workers.timers import repeat_in_background


class Leases:
    def __init__(self, store: Store, seconds: float) -> None:
        self._store = store
        self._seconds = seconds
        self._held: list[Baton] = []
        self._unstarted = threading.Lock()

    @contextmanager
    def claim(self, baton: Baton, stage: Stage) -> Iterator[work.Claim | None]:
        if self._unstarted.acquire(blocking=False):  # not sooner, since a thread does not survive the pool's fork
            repeat_in_background(self._renew, self._seconds / 4)
        if not (claim := work.claim(self._store, baton, stage, lease=self._seconds)):
            yield None
            return
        self._held.append(baton)
        try:
            yield claim
        finally:
            self._held.remove(baton)

    def _renew(self) -> None:
        if held := self._held.copy():
            work.renew(self._store, held, lease=self._seconds)
