"""Reading the files in which users bring jobs, candidates and DDL."""

import json
import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any, BinaryIO

from sqlduel import limits
from sqlduel.errors import BadRequestError
from sqlduel.job import Job
from sqlduel.replies import code_blocks
from sqlduel.selection import Selection
from sqlduel.sql.ddl import statements
from sqlduel.sql.query import Query

_TOO_LARGE = f"is larger than the limit of {limits.REQUEST_BYTES // 10**6} MB"


def read_jobs(path: Path) -> Iterator[Job | Selection]:
    """A job for each line that is not blank or, for a line that is no job, its failed result."""
    seen: dict[str, int] = {}
    with path.open("rb") as file:
        for number, line in enumerate(_lines(file), 1):
            id: str | int = f"line {number}"
            try:
                if (fields := _fields(line)) is None:
                    continue
                given = fields.setdefault("id", id)
                if str(given) in seen:
                    raise BadRequestError(f"it has the same id as line {seen[str(given)]}")
                if type(given) in (str, int) and str(given).isprintable():
                    id, seen[str(given)] = given, number
                _check_spelling(fields)
                yield Job.checked(**_located(fields, path.parent))
            except BadRequestError as error:
                yield Selection.failure(id, f"line {number}: {error}")


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(limits.REQUEST_BYTES + 1)
    try:
        return _decoded(data)
    except BadRequestError as error:
        raise BadRequestError(f"{path}: {error}") from None


def read_candidates(path: Path) -> list[Any]:
    """A JSON list, or SQL with a semicolon after each query. Without any semicolon, each line is a query."""
    text = re.sub(r"\r\n?", "\n", read_text(path)).strip()
    if re.search(r"(?m)^```", text):  # a model's replies, pasted in
        text = "\n;\n".join(code_blocks(text, ("sql", "json")))
    if text.startswith(("[", "{", '"')) or path.suffix.lower() == ".json":
        try:
            found = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadRequestError(f"{path} is not valid JSON: {error}") from None
        if not isinstance(found := found.get("candidates") if isinstance(found, dict) else found, list):
            raise BadRequestError(f"{path} must hold a JSON list of queries")
        return found
    queries = [sql for sql in statements(text, "postgres") if sql]
    if len(queries) != 1 or Query(queries[0], "sqlite").tree:
        return queries
    lines = [line for line in queries[0].splitlines() if line.strip()]
    openers = sum(bool(re.match(r"(?i)(select|with)\b", line)) for line in lines)
    if 1 < openers < len(lines) and not text.endswith(";"):
        raise BadRequestError(f"{path}: end each query with a semicolon, or it is unclear where the next begins")
    return lines if openers == len(lines) else queries


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Of a line that is too long, only enough to tell so."""
    while line := file.readline(limits.REQUEST_BYTES + 1):
        yield line
        while line and not line.endswith(b"\n"):
            line = file.readline(limits.REQUEST_BYTES)


def _decoded(data: bytes) -> str:
    if len(data) > limits.REQUEST_BYTES:
        raise BadRequestError(f"it {_TOO_LARGE}")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadRequestError("it is not UTF-8 text; save the file as UTF-8") from None


def _fields(line: bytes) -> dict[str, Any] | None:
    if not (text := _decoded(line).strip()):
        return None
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"
        raise BadRequestError(f"it is not valid JSON ({cause}); write one object a line") from None
    if not isinstance(fields, dict):
        raise BadRequestError("it is not a JSON object; write one object a line")
    return fields


def _check_spelling(fields: dict[str, Any]) -> None:
    """Users may keep fields of their own in a job, but one that is nearly a missing field of ours is a slip."""
    for name in [name for name in ("question", "hint", "candidates", "dialect") if name not in fields]:
        for slip in get_close_matches(name, [field.lower() for field in fields], n=1, cutoff=0.75):
            raise BadRequestError(f'it has no field "{name}", but one like it, "{slip}": rename that')


def _located(fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A relative path that leads nowhere from here may lead somewhere from the jobs file."""
    database = fields.get("database")
    if isinstance(database, str) and not os.path.exists(database) and os.path.isfile(folder / database):  # noqa: PTH110, PTH113
        return fields | {"database": folder / database}
    return fields
