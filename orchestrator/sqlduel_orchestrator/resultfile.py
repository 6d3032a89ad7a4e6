"""A batch's results file: appended to line by line, and tidied before a rerun."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sqlduel.errors import BadRequestError
from sqlduel.selection import Selection

_OPENING = b'{"format":'
"""How every result starts, and so every one that a kill cut short."""


@contextmanager
def resumed(path: Path, digests: Mapping[str, str | None]) -> Iterator[tuple[set[str], Callable[[Selection], None]]]:
    """Yield the ids of the jobs that need not run again, and a function that adds a result."""
    path = path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BadRequestError(f"another batch is writing to {path}") from None
    try:
        done = _tidy(path, digests) if path.is_file() else set()
        with path.open("a", encoding="utf-8") as file:
            yield done, lambda selection: print(selection.model_dump_json(), file=file, flush=True)
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def _tidy(path: Path, digests: Mapping[str, str | None]) -> set[str]:
    """Drop failures, results of jobs that have since changed, and a last line that a kill cut short."""
    done = set()
    tidied = path.with_name(f".{path.name}.new")
    try:
        with path.open("rb") as old, tidied.open("wb") as new:
            shutil.copymode(path, tidied)
            for number, line in enumerate(old, 1):
                if result := _result(line, f"line {number} of {path}"):
                    id, digest = str(result["id"]), result.get("digest")
                    if result["status"] != "failed" and (digest is None or digests.get(id) in (None, digest)):
                        new.write(line.rstrip() + b"\n")
                        done.add(id)
        tidied.replace(path)
    finally:
        tidied.unlink(missing_ok=True)
    return done & digests.keys()


def _result(line: bytes, where: str) -> dict[str, Any] | None:
    try:
        result = json.loads(line)
    except ValueError:
        if not line.strip() or (_OPENING.startswith(line[: len(_OPENING)]) and not line.endswith(b"\n")):
            return None
        result = None
    if not isinstance(result, dict) or not {"id", "status"} <= result.keys():
        raise BadRequestError(f"{where} is not a result, so the file was left alone; mend it or name another --out")
    return result
