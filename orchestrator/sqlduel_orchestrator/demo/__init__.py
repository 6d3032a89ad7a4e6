"""A small example on which the majority is wrong. Its data, candidates and program are model-written."""

import json
import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlduel import Job, Selection, Selector, Settings
from sqlduel.model import Completion

NOTE = "no --model was given, so the referee's program is a recorded one; everything else ran live"


class _Recording:
    """Stored replies, with the same one for any request."""

    def get(self, job: str, key: str) -> Completion:
        return Completion(text=_read("reply.md"))

    def put(self, job: str, key: str, completion: Completion) -> None:
        raise AssertionError("with every reply stored, no model is called")


def run_demo(settings: Settings) -> Selection:
    with TemporaryDirectory() as folder:
        database = Path(folder, "shop.sqlite")
        with closing(sqlite3.connect(database)) as connection:
            connection.executescript(_read("shop.sql"))
        job = Job.checked(**json.loads(_read("job.json")), database=database)
        with Selector(settings, replies=None if settings.model else _Recording()) as selector:
            selection = selector.select(
                job, settings.options.model_copy(update={"model": settings.model or "recorded"})
            )
    return selection if settings.model else selection.model_copy(update={"notes": [*selection.notes, NOTE]})


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
