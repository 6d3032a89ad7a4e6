"""Chores that repeat for as long as the process lives."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from sqlduel_orchestrator.logs import describe

log = logging.getLogger(__name__)


def repeat(chore: Callable[[], object], seconds: float) -> NoReturn:
    while True:
        try:
            chore()
        except Exception as error:  # the next round may fare better
            log.warning(describe(error), exc_info=True)
        time.sleep(seconds)


def repeat_in_background(chore: Callable[[], object], seconds: float) -> None:
    threading.Thread(target=repeat, args=(chore, seconds), daemon=True).start()
