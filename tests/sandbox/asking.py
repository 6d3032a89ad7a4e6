"""Short ways to put a program to a sandbox."""

from sqlduel_sandbox.cells import Cell, Row
from sqlduel_sandbox.protocol import Failure, Frame, Kind, Request, Result, Sandbox

STAFF = {
    "emp": Frame(
        columns={"name": Kind.TEXT, "dept": Kind.TEXT, "pay": Kind.INTEGER},
        rows=[("Ann", "ops", 10), ("Bo", "ops", 20), ("Cy", "lab", 40)],
    ),
    "dept": Frame(columns={"dept": Kind.TEXT, "floor": Kind.INTEGER}, rows=[("ops", 1), ("lab", 2)]),
}


def column(kind: Kind, *cells: Cell) -> dict[str, Frame]:
    """A database of one table `t` with one column `c`."""
    return {"t": Frame(columns={"c": kind}, rows=[(cell,) for cell in cells])}


def answers(sandbox: Sandbox, program: str, *databases: dict[str, Frame], zone: str = "UTC") -> list[Result | Failure]:
    request = Request(program=program, databases=list(databases or [STAFF]), now="2024-03-01T20:00:00+00:00", zone=zone)
    return sandbox.run(request).answers


def rows(sandbox: Sandbox, program: str, *databases: dict[str, Frame], zone: str = "UTC") -> list[Row]:
    [answer] = answers(sandbox, program, *databases, zone=zone)
    assert isinstance(answer, Result), answer
    return answer.rows


def failure(sandbox: Sandbox, program: str, *databases: dict[str, Frame]) -> Failure:
    [answer] = answers(sandbox, program, *databases)
    assert isinstance(answer, Failure), answer
    return answer


def outline(found: list[Result | Failure]) -> list[object]:
    return [answer.rows if isinstance(answer, Result) else answer.error for answer in found]
