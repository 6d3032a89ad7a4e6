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


def neighbourhood(
    named: Sequence[str], links: Callable[[str], Links], children: Callable[[list[str]], list[str]], neighbours: int
) -> list[str]:
    """The named tables and what they need, then their ancestors, then nearby tables: nearest first."""
    chosen = list(dict.fromkeys(named))
    for name in chosen:
        chosen += [needed for needed in dict.fromkeys(links(name).needs) if needed not in chosen]
        if len(chosen) > limits.SLICE_TABLES:
            raise UnreproducibleError(f"the queries read more than the limit of {limits.SLICE_TABLES} tables")
    room = min(limits.SLICE_TABLES, len(chosen) + 20)
    _add_ancestors(chosen, links, room)
    for _ in range(2):  # far enough to cross a junction table from a parent's other child
        nearby = [name for name in children(chosen) if name not in chosen][:neighbours] if neighbours else []
        neighbours -= len(nearby)
        chosen += nearby
        _add_ancestors(chosen, links, room)
    return chosen


def closed(tables: Iterable[Table]) -> dict[str, Table]:
    """The tables by name, without the foreign keys that lead out of the set."""
    found = {table.name: table for table in tables}
    return {
        name: table.model_copy(update={"foreign_keys": [key for key in table.foreign_keys if key.parent in found]})
        for name, table in found.items()
    }


def _add_ancestors(chosen: list[str], links: Callable[[str], Links], room: int) -> None:
    for name in chosen:
        for parent in links(name).parents:
            if parent not in chosen and len(chosen) < room:
                chosen.append(parent)
