"""Recording a database and the contenders' results on it, for the referee and the judge."""

import marshal
from contextlib import suppress

from sqlduel import limits
from sqlduel.case import Case, Exhibit, Origin
from sqlduel.engines.interface import Scratch, Source
from sqlduel.errors import QueryError
from sqlduel.schema import Rows, Schema, Table
from sqlduel.search.trial import Trial, distinct, with_tiebreaks
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Row
from sqlduel_sandbox.protocol import Frame

SMALL_CELLS = 160_000
"""Real tables go to the referee too while they hold no more than this in all."""
CELL_BYTES = 25
"""A longer value counts as several cells."""
NEIGHBOUR_CELLS = 5_000
SMALL_RESULT = 2_000
LARGE_ROWS = 50_000
CUTTABLE_ROWS = 100_000


def witness(case: Case, scratch: Scratch, rows: Rows, origin: Origin) -> Exhibit:
    """The frames are read back from the engine, so they have its coercions, generated columns and views."""
    outcomes = Trial(scratch, case.queries, rows).settled(range(len(case.contenders)))
    frames = {}
    for name, columns in case.shown.items():
        table = case.schema_slice.tables[name].only(columns)
        try:
            frames[name] = _frame(table, scratch.read(table, 10 * limits.WITNESS_ROWS) if rows.get(name, 1) else [])
        except QueryError:
            continue
    return Exhibit(
        origin=origin, frames=frames, outcomes=outcomes, script="" if origin == "draft" else scratch.script(rows)
    )


def real_tables(case: Case, schema: Schema, source: Source) -> Exhibit | None:
    """The real tables that fit, in the hope that the program needs no other.

    The contenders run again, to see the same snapshot. So there is no exhibit if they read a large table.
    """
    if any(contender.result is None or contender.result.count > SMALL_RESULT for contender in case.contenders):
        return None
    frames, room = {}, SMALL_CELLS
    try:
        if any(count(source, schema.tables[n], LARGE_ROWS) == LARGE_ROWS for n in case.used if n in schema.base_tables):
            return None
        outcomes = [with_tiebreaks(source, query, source.run(query)) for query in case.queries]
    except QueryError:
        return None
    for name in sorted(case.shown, key=lambda name: name not in case.used):
        table = schema.tables[name].only(case.shown[name])
        most = (room if name in case.used else min(room, NEIGHBOUR_CELLS)) // len(table.columns)
        with suppress(QueryError):
            if count(source, table, most + 1) <= most:
                rows = source.read(table, most)
                cells = max(len(rows) * len(table.columns), len(marshal.dumps(rows)) // CELL_BYTES)
                if cells <= room:
                    frames[name] = _frame(table, rows)
                    room -= cells
    return Exhibit(origin="source", frames=frames, outcomes=[*outcomes])


def real_rows(schema: Schema, source: Source, most: int, *, whole: bool) -> Rows | None:
    """The first rows of every table; with `whole`, None unless that is all of them."""
    rows = {}
    try:
        for name, table in schema.base_tables.items():
            if whole and count(source, table, most + 1) > most:
                return None
            rows[name] = [dict(zip(table.columns, row, strict=True)) for row in source.read(table, most)]
            most -= len(rows[name]) * whole
    except QueryError:
        return None
    return rows


def count(source: Source, table: Table, most: int) -> int:
    sql = f"SELECT count(*) FROM (SELECT 1 FROM {table.quoted} LIMIT {most}) top"
    return int(source.run(Query(sql, source.dialect)).rows[0][0] or 0)


def splits(exhibits: list[Exhibit], a: int, b: int) -> bool:
    return any(distinct(e.outcomes[a], e.outcomes[b]) for e in exhibits if e.origin != "source")


def _frame(table: Table, rows: list[Row]) -> Frame:
    return Frame(columns={name: column.kind for name, column in table.columns.items()}, rows=rows)
