"""Which tables belong in a slice, whatever the engine."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sqlduel import limits
from sqlduel.errors import UnreproducibleError
from sqlduel.schema import Table


class Links(NamedTuple):
    needs: Iterable[str]
    """What a view reads."""
    parents: Iterable[str]


LinksOf = Callable[[list[str]], Iterable[Links]]


def neighbourhood(
    named: Sequence[str], links: LinksOf, children: Callable[[list[str]], list[str]], neighbours: int
) -> list[str]:
    """The named tables and what they need, then their ancestors, then nearby tables: nearest first."""
    chosen = _grown(
        list(dict.fromkeys(named)), lambda names: (link.needs for link in links(names)), limits.SLICE_TABLES + 1
    )
    if len(chosen) > limits.SLICE_TABLES:
        raise UnreproducibleError(f"the queries read more than the limit of {limits.SLICE_TABLES} tables")
    room = min(limits.SLICE_TABLES, len(chosen) + 20)

    def with_ancestors(names: list[str]) -> list[str]:
        return _grown(names, lambda some: (link.parents for link in links(some)), room)

    chosen = with_ancestors(chosen)
    for _ in range(2):  # far enough to cross a junction table from a parent's other child
        nearby = [name for name in children(chosen) if name not in chosen][:neighbours] if neighbours else []
        if not nearby:
            break
        neighbours -= len(nearby)
        chosen = with_ancestors(chosen + nearby)
    return chosen


def closed(tables: Iterable[Table]) -> dict[str, Table]:
    """The tables by name, without the foreign keys that lead out of the set."""
    found = {table.name: table for table in tables}
    return {
        name: table.model_copy(update={"foreign_keys": [key for key in table.foreign_keys if key.parent in found]})
        for name, table in found.items()
    }


def _grown(names: list[str], step: Callable[[list[str]], Iterable[Iterable[str]]], room: int) -> list[str]:
    """Breadth first, a whole level at a time, since each step is a round trip."""
    level = names
    while level:
        reached = dict.fromkeys(name for group in step(level) for name in group if name not in names)
        level = list(reached)[: max(0, room - len(names))]
        names = names + level
    return names
