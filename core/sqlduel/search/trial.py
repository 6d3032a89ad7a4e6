"""Running queries on one database, and telling a real difference from an arbitrary one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlduel.engines.interface import Runner, Scratch
from sqlduel.errors import QueryError
from sqlduel.results import Outcome, same, same_rows
from sqlduel.schema import Rows
from sqlduel.sql.query import Query


def with_tiebreaks(runner: Runner, query: Query, outcome: Outcome) -> Outcome:
    readings = list(outcome.tiebreaks)
    for variant in query.tiebroken(len(outcome.columns))[: 2 if len(outcome.rows) > 1_000 else None]:  # for memory
        with suppress(QueryError):  # some types cannot be sorted
            rows = runner.run(variant).rows
            readings += [] if rows == outcome.rows or rows in readings else [rows]
    return replace(outcome, tiebreaks=tuple(readings)) if readings else outcome


def distinct(a: Outcome | None, b: Outcome | None) -> bool:
    """Whether two outcomes differ, and would under any breaking of ties."""
    if a is None or b is None or same(a, b):
        return False
    return (len(a.rows), len(a.columns)) != (len(b.rows), len(b.columns)) or not (a.arbitrary or b.arbitrary)


class Trial:
    """Good until the scratch database is loaded again. Raises `IllegalRowsError`."""

    def __init__(self, scratch: Scratch, queries: Sequence[Query], rows: Rows) -> None:
        scratch.load(rows)
        self.rows = rows
        self._scratch = scratch
        self._queries = queries
        self._raw: dict[int, Outcome | None] = {}
        self._settled: dict[int, Outcome | None] = {}

    def splits(self, a: int, b: int) -> bool:
        if not distinct(self.raw(a), self.raw(b)):
            return False
        return distinct(*self.settled([a, b]))

    def raw(self, index: int) -> Outcome | None:
        if index not in self._raw:
            self._raw[index] = self._run(index)
        return self._raw[index]

    def settled(self, indexes: Sequence[int]) -> list[Outcome | None]:
        """Outcomes with the other results that their ties allow."""
        new = {i: o for i in indexes if i not in self._settled and (o := self.raw(i))}
        for index, outcome in new.items():
            self._settled[index] = new[index] = with_tiebreaks(self._scratch, self._queries[index], outcome)
        exposed = [index for index in new if self._scratch.has_code or self._queries[index].follows_storage]
        if exposed and any(len(records) > 1 for records in self.rows.values()):
            self._scratch.load(self.rows, backwards=True)
            for index in exposed:
                outcome, other = new[index], self._run(index)
                if other and not same_rows(other.rows, outcome.rows, outcome.noise):
                    self._settled[index] = replace(outcome, tiebreaks=(*outcome.tiebreaks, other.rows))
            self._scratch.load(self.rows)
        return [self._settled.get(index) for index in indexes]

    def _run(self, index: int) -> Outcome | None:
        try:
            return self._scratch.run(self._queries[index])
        except QueryError:
            return None
