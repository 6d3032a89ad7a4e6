"""Removing rows from a witness for as long as it stays one."""

from collections.abc import Callable

from sqlduel.schema import Rows, Schema
from sqlduel.search.keys import orphans, without

EFFORT = 600_000
"""The most rows to load in all, which bounds the time without making the result depend on it."""


def size(rows: Rows) -> int:
    return sum(map(len, rows.values()))


def shrink(schema: Schema, rows: Rows, holds: Callable[[Rows], bool]) -> Rows:
    """Remove ever smaller runs of each table's rows, until no single row can go."""
    spared = frozenset((id(key), id(record)) for _, key, record in orphans(schema, rows))
    effort = EFFORT
    run = max(map(len, rows.values()), default=0)
    while run:
        before = size(rows)
        for name in rows:
            start = 0
            while start < len(rows[name]) and (run == 1 or len(rows[name]) > run // 2) and effort > 0:
                smaller = without(schema, rows, set(map(id, rows[name][start : start + run])), spared)
                effort -= size(rows)
                if holds(smaller):
                    rows = smaller
                else:
                    start += run
        run = (run + 1) // 2 if run > 1 else int(size(rows) < before)
    return rows
