"""Logs as JSON lines that carry the job's id, and neither rows nor secrets."""

import json
import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from sqlduel.errors import BadRequestError, UnavailableError
from sqlduel.stages import describe_bug

_subject: ContextVar[dict[str, str] | None] = ContextVar("subject", default=None)


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in ("sqlduel_orchestrator", "sqlduel_workers"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it quotes the SQL that it cannot parse


@contextmanager
def about(**subject: str) -> Iterator[None]:
    """Add these fields to every line that this thread logs meanwhile."""
    token = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(token)


def describe(error: Exception) -> str:
    """Safe to show. The text of an exception that we did not expect may quote rows or secrets."""
    return str(error) if isinstance(error, BadRequestError | UnavailableError) else describe_bug(error)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Celery quotes a message that it cannot handle, after the first line.
        text = record.getMessage().strip().partition("\n")[0]
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            **(_subject.get() or {}),
            **{name: vars(record)[name] for name in ("job", "stage", "seconds") if name in vars(record)},
            "message": re.sub(r"://\S*@", "://***@", text),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": type(error).__name__, "trace": _places(error)}
        return json.dumps(line)


def _places(error: BaseException) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [f"{'/'.join(Path(frame.f_code.co_filename).parts[-2:])}:{line}" for frame, line in frames]
