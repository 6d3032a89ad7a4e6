"""Grouping queries by their results on the real data."""

import marshal
import zlib
from dataclasses import replace

from sqlduel.engines.interface import Source
from sqlduel.results import Outcome, as_set, same
from sqlduel.search.trial import with_tiebreaks
from sqlduel.sql.query import Query


class _Kept:
    """A query's result, packed, so that many large ones fit in memory."""

    def __init__(self, query: Query, outcome: Outcome, *, settled: bool) -> None:
        self.query = query
        self.settled = settled
        """Whether the other readings of its ties are there."""
        self.shape = len(outcome.rows), len(outcome.columns)
        self._shell = replace(outcome, rows=[], tiebreaks=())
        self._packed = zlib.compress(marshal.dumps((outcome.rows, outcome.tiebreaks)), 1)

    def unpack(self) -> Outcome:
        rows, tiebreaks = marshal.loads(zlib.decompress(self._packed))
        return replace(self._shell, rows=rows, tiebreaks=tiebreaks)


class Groups:
    def __init__(self, source: Source, *, as_sets: bool) -> None:
        self._source = source
        self._as_sets = as_sets
        self._firsts: list[_Kept] = []

    def run(self, query: Query) -> Outcome:
        if self._source.has_rows:
            return self._source.run(query)
        self._source.dry_run(query)  # on no rows, even a good query may divide by zero
        return Outcome([], [])

    def place(self, query: Query, outcome: Outcome) -> int:
        """The number of the group that it joins or starts."""
        for number, first in enumerate(self._firsts):
            if self._alike(first, outcome):
                return number
        # Only now is it worth running the queries again, to see whether a tie is all that parts them.
        shape = len(outcome.rows), len(outcome.columns)
        rivals = [number for number, first in enumerate(self._firsts) if first.shape == shape and not self._as_sets]
        if rivals:
            outcome = with_tiebreaks(self._source, query, outcome)
        for number in rivals:
            if self._alike(self._settled(number), outcome):
                return number
        self._firsts.append(_Kept(query, outcome, settled=bool(rivals)))
        return len(self._firsts) - 1

    def _alike(self, first: _Kept, outcome: Outcome) -> bool:
        if self._as_sets:
            return as_set(first.unpack()) == as_set(outcome)
        return first.shape[0] == len(outcome.rows) and same(first.unpack(), outcome)

    def _settled(self, number: int) -> _Kept:
        first = self._firsts[number]
        if not first.settled:
            outcome = with_tiebreaks(self._source, first.query, first.unpack())
            self._firsts[number] = _Kept(first.query, outcome, settled=True)
        return self._firsts[number]
