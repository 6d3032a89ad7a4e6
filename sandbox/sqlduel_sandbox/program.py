"""Running a program on each database of a task. Everything here happens inside a confined child."""

import io
import json
import random
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from datetime import datetime
from functools import lru_cache
from types import CodeType
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import time_machine

from sqlduel_sandbox.failures import PROGRAM_FILE, failure
from sqlduel_sandbox.frames import frame
from sqlduel_sandbox.results import tabulate
from sqlduel_sandbox.wire import ANSWER_BYTES, Database, Task


def answers(task: Task) -> Iterator[bytes]:
    """One line of JSON for each database: `[columns, rows]`, or a Failure."""
    now = _in_zone(datetime.fromisoformat(task["now"]), task["zone"])
    with time_machine.travel(now, tick=False), redirect_stdout(_Nowhere()):
        for database in task["databases"]:
            try:
                line = _encode(_result(task["program"], database, now))
            except BaseException as error:  # noqa: BLE001 - whatever a program raises is its answer
                line = failure(error).model_dump_json().encode()
            yield line


def _result(source: str, database: Database, now: datetime) -> object:
    warnings.simplefilter("ignore")
    # pandas would only warn, drop the assignment and go on.
    warnings.simplefilter("error", pd.errors.ChainedAssignmentError)  # type: ignore[attr-defined]
    random.seed(0)
    np.random.seed(0)
    tables = {key: frame(table, now.tzinfo) for key, table in database["tables"].items()}
    # One namespace for globals and locals, or lambdas and comprehensions would not see the program's own names.
    namespace: dict[str, object] = {name: tables[key] for name, key in database["variables"].items()}
    namespace.update(__name__="__main__", pd=pd, np=np, now=pd.Timestamp(now.replace(tzinfo=None)), tables=tables)
    try:
        exec(_compiled(source), namespace)
    except SystemExit as request:
        if request.code:
            raise
    except MemoryError:
        namespace.clear()  # or there may be no room left to report it
        raise
    if "result" not in namespace:
        raise NameError("The program did not set `result`.")
    return namespace["result"]


@lru_cache(maxsize=1)
def _compiled(source: str) -> CodeType:
    return compile(source, PROGRAM_FILE, "exec")


def _encode(result: object) -> bytes:
    line = json.dumps(tabulate(result), ensure_ascii=False, separators=(",", ":")).encode()
    if len(line) > ANSWER_BYTES:
        raise MemoryError(f"The result is larger than {ANSWER_BYTES >> 20} MiB.")
    return line


def _in_zone(instant: datetime, zone: str) -> datetime:
    try:
        return instant.astimezone(ZoneInfo(zone))
    except (KeyError, ValueError, OSError):  # PostgreSQL also has zones such as "<+02>-02": keep the instant's offset
        return instant


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)
