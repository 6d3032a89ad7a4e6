"""A tie that reversing the rows does not show, because the same answer stands at both ends of it."""

from collections.abc import Sequence
from contextlib import suppress

from sqlduel.engines.interface import Scratch
from sqlduel.errors import IllegalRowsError
from sqlduel.schema import Rows, Schema
from sqlduel.search.keys import without
from sqlduel.search.trial import Trial, distinct, with_tiebreaks
from sqlduel.sql.query import Query

MOST_ROWS = 20


def padded(scratch: Scratch, schema: Schema, pair: Sequence[Query], rows: Rows) -> bool:
    """Whether some row changes neither result, and only keeps the order of storage from showing."""
    whole = Trial(scratch, pair, rows)
    results = [whole.raw(0), whole.raw(1)]
    for record in [record for records in rows.values() for record in records][:MOST_ROWS]:
        with suppress(IllegalRowsError):
            trial = Trial(scratch, pair, without(schema, rows, {id(record)}))
            if [trial.raw(0), trial.raw(1)] == results:
                sorted_out = [o and with_tiebreaks(scratch, q, o) for q, o in zip(pair, results, strict=True)]
                if distinct(*sorted_out) and not trial.splits(0, 1):
                    return True
    return False
