"""The bytes between a caller and a runner.

The caller sends a length and a task. The runner answers in packets: a tag, a length and a body.
"""

import struct
from enum import IntEnum
from typing import TypedDict

from sqlduel_sandbox.cells import Row
from sqlduel_sandbox.protocol import Kind

RUNNER_ARGUMENTS = ("-P", "-X", "utf8", "-m", "sqlduel_sandbox.runner")
RUNNER_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
"""Runs must repeat, and a process that forks must have no threads."""

MEMORY_BYTES = 1 << 30
"""What a program may use beyond the warm interpreter."""
TASK_BYTES = 64 << 20
ANSWER_BYTES = 16 << 20
REPLY_BYTES = 64 << 20

LENGTH = struct.Struct("!I")
PACKET = struct.Struct("!BI")


class Tag(IntEnum):
    READY = 1
    UNFIT = 2
    """The runner cannot confine code here; the body says why."""
    TAKEN = 3
    OUTPUT = 4
    """A piece of the child's output, which is one line of JSON for each database."""
    FINISHED = 5
    TIMED_OUT = 6
    OVERFLOWED = 7
    CRASHED = 8


class Table(TypedDict):
    columns: dict[str, Kind]
    rows: list[Row]


class Database(TypedDict):
    tables: dict[str, Table]
    variables: dict[str, str]


class Task(TypedDict):
    """A request, cut down to the tables that its program can reach."""

    program: str
    databases: list[Database]
    now: str
    zone: str
