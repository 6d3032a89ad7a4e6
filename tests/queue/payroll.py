"""A small world for the queue's tests and the drill: a database, jobs about it, and a model that knows the answers."""

import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psycopg

from sqlduel.job import Job
from tests.services.model import fenced, scripted_model
from tests.services.servers import Postgres

NAMES = ("Annabel", "Borislav", "Cyprian", "Dietlinde")
SCRIPT = "CREATE TABLE emp (id INTEGER PRIMARY KEY, name TEXT NOT NULL, pay INTEGER);" + "".join(
    f"INSERT INTO emp VALUES ({number}, '{name}', {100 * number});" for number, name in enumerate(NAMES, 1)
)
MODEL = "openai/payroll"
API_KEY = "sk-payroll-0123456789"


def sqlite_database(folder: Path) -> str:
    with closing(sqlite3.connect(path := folder / "payroll.sqlite")) as connection:
        connection.executescript(SCRIPT)
    return str(path)


def postgres_database(server: Postgres) -> str:
    with psycopg.connect(server.url(), autocommit=True) as connection:
        connection.execute("CREATE ROLE clerk LOGIN")
        connection.execute("CREATE DATABASE payroll OWNER clerk")
    with psycopg.connect(url := server.url("clerk", "payroll")) as connection:
        connection.execute(SCRIPT)
    return url


def right(pay: int = 200) -> str:
    return f"SELECT name FROM emp WHERE pay >= {pay}"


def contested(id: str, database: str = "lite", pay: int = 200) -> Job:
    """The majority is wrong. The question holds the id, so that the model can tell whose call it gets."""
    candidates = [right(pay).replace(">=", ">")] * 3 + [right(pay)] * 2
    return Job(id=id, question=f"[{id}] Who earns at least {pay}?", candidates=candidates, database=database)


def unanimous(id: str, database: str = "lite") -> Job:
    return contested(id, database).model_copy(update={"candidates": [right(), right()]})


@dataclass(frozen=True)
class Call:
    job: str
    request: str
    """Equal for calls that ask the same."""
    repairs: int


class PayrollModel:
    """Answers every role. `mishap` sees each call first: it may stall, or return an HTTP status or a reply."""

    def __init__(self, host: str = "127.0.0.1") -> None:
        self._server = scripted_model(host)
        self.mishap: Callable[[Call], int | str | None] = lambda _: None
        self.calls: list[Call] = []

    def calls_of(self, job: str) -> list[Call]:
        return [call for call in self.calls if call.job == job]

    def answer(self, request: dict[str, Any]) -> int | str:
        prompt = request["messages"][0]["content"]
        if not (asked := re.search(r"\[(.*)\] Who earns at least (\d+)", prompt)):
            return "OK"
        call = Call(asked[1], json.dumps([request.get("seed"), request["messages"]]), len(request["messages"]) // 2)
        self.calls.append(call)
        if mishap := self.mishap(call):
            return mishap
        pay = int(asked[2])
        if "pandas" in prompt:
            return fenced(f"result = emp[emp.pay >= {pay}][['name']]")
        rows = [{"id": 1, "name": "Invented", "pay": pay}, {"id": 2, "name": "Imagined", "pay": pay + 1}]
        return fenced(json.dumps({"emp": rows if "Invent" in prompt else list(rows[0])}), "json")

    def __enter__(self) -> Self:
        served = self._server.__enter__()
        served.reply, self.url = self.answer, served.url
        return self

    def __exit__(self, *_: object) -> None:
        self._server.__exit__(None, None, None)
