"""The caller's side of a run: the task it sends, and the answers it is prepared to believe."""

import json
from datetime import datetime
from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from sqlduel_sandbox.failures import ERROR_NAMES, MESSAGE_LENGTH
from sqlduel_sandbox.names import Mentions
from sqlduel_sandbox.protocol import Failure, Frame, Request, Result
from sqlduel_sandbox.wire import Database, Table, Task

# Whoever compares answers may turn any number into a float.
_Integer = Annotated[int, Field(gt=-(10**300), lt=10**300)]
_Float = Annotated[float, Field(gt=-float("inf"), lt=float("inf"))]
_Table = tuple[list[str], list[tuple[bool | _Integer | _Float | str | None, ...]]]

GARBLED = Failure(error="ValueError", message="The result is not a table of ordinary numbers and text.")


def task(request: Request, databases: list[dict[str, Frame]]) -> bytes:
    mentions = Mentions(request.program)
    reached = [
        Database(
            tables={key: Table(columns=frames[key].columns, rows=frames[key].rows) for key in mentions.tables(frames)},
            variables=mentions.variables(frames),
        )
        for frames in databases
    ]
    now = datetime.fromisoformat(request.now).isoformat()  # a bad one is the caller's mistake, so it is raised here
    content = Task(program=request.program, databases=reached, now=now, zone=request.zone)
    try:
        return to_json(content)
    except PydanticSerializationError:  # a lone surrogate, which only the slower encoder can escape
        return json.dumps(content).encode()


def answer(line: bytes, program: str) -> Result | Failure:
    """Read one line that the child wrote. The program had the run of that process, so nothing is taken on trust."""
    try:
        if line.startswith(b"{"):
            return _checked(Failure.model_validate_json(line, strict=True), program)
        columns, rows = _tables().validate_json(line, strict=True)
    except ValidationError:
        return GARBLED
    if set(map(len, rows)) - {len(columns)}:
        return GARBLED
    return Result.model_construct(columns=columns, rows=rows)


def _checked(failure: Failure, program: str) -> Failure:
    return Failure(
        error=failure.error if failure.error in ERROR_NAMES else "Exception",
        line=failure.line if failure.line and 0 < failure.line <= len(program.splitlines()) else None,
        message=failure.message[:MESSAGE_LENGTH],
    )


@cache
def _tables() -> TypeAdapter[_Table]:
    return TypeAdapter(_Table)
