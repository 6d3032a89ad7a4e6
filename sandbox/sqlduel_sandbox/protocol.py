"""What goes into a sandbox and what comes back."""

from enum import StrEnum
from typing import Protocol

from pydantic import BaseModel, ConfigDict

from sqlduel_sandbox.cells import Row


class Value(BaseModel):
    """Frozen, and storable as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


class Kind(StrEnum):
    """What a column holds, which decides its dtype in pandas."""

    INTEGER = "integer"
    FLOAT = "float"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"
    INTERVAL = "interval"
    JSON = "json"
    """Arrays and documents: JSON text in a cell, lists and dicts in a DataFrame."""


class Frame(Value):
    columns: dict[str, Kind]
    rows: list[Row]


class Request(Value):
    """One program, to be run once on each database."""

    program: str
    databases: list[dict[str, Frame]]
    now: str
    """The instant that the program's clock shows, in ISO 8601 with an offset."""
    zone: str = "UTC"


class Result(Value):
    """A table that a query or a program returned."""

    columns: list[str]
    rows: list[Row]


class Failure(Value):
    """The program went wrong. Only `message` can quote its data."""

    error: str
    """The name of a built-in, numpy or pandas exception, never one that the program made up."""
    line: int | None = None
    message: str = ""


class Reply(Value):
    answers: list[Result | Failure]
    """One for each database of the request."""


class SandboxError(Exception):
    """The sandbox is down; the program is not to blame, and another try may work."""


class CannotConfineError(SandboxError):
    """This machine cannot confine code, so none was run. The message says what to install."""


class Sandbox(Protocol):
    """Starts when first used, and is safe to share between threads."""

    def start(self) -> None:
        """Begin warming up, without waiting. Whatever goes wrong is left for `run` to raise."""

    def run(self, request: Request) -> Reply: ...

    def close(self) -> None: ...
