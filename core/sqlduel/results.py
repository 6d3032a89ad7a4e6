"""The one definition of "same result"."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise, repeat

from sqlduel_sandbox.cells import Cell, Row

NOISE = 1e-11
"""Floats this close, relative to their size, are one number summed in two orders."""
SINGLE_PRECISION_NOISE = 1e-5

RowSet = frozenset[tuple[Cell | Decimal, ...]]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a query returned."""

    columns: list[str]
    rows: list[Row]
    ordered: bool = False
    tiebreaks: tuple[list[Row], ...] = ()
    """Other results that the query would be just as right to return, because it leaves ties open."""
    noise: float = NOISE
    decimals: tuple[int, ...] = ()
    """The columns whose numbers were exact decimals in the database."""

    @property
    def readings(self) -> tuple[list[Row], ...]:
        return (self.rows, *self.tiebreaks)

    @property
    def arbitrary(self) -> bool:
        """Whether a tie decided which rows it holds, and not just their order."""
        return any(not same_rows(self.rows, other, self.noise) for other in self.tiebreaks)


def same(a: Outcome, b: Outcome) -> bool:
    """Duplicates and column order count. Row order counts where either query orders, but ties in it don't."""
    if len(a.rows) != len(b.rows) or (a.rows and len(a.columns) != len(b.columns)):
        return False
    if a.rows == b.rows:
        return True
    noise = max(a.noise, b.noise)
    if not (a.ordered or b.ordered):
        return any(same_rows(x, y, noise) for x in a.readings for y in b.readings)
    return any(follows(rows, x, noise) for x, y in ((a, b), (b, a)) if x.ordered for rows in y.readings)


def follows(rows: list[Row], outcome: Outcome, noise: float = NOISE) -> bool:
    """Whether `rows` are the outcome's rows, in an order that its query allows."""
    if any(_same_sequence(rows, other, noise) for other in outcome.readings):
        return True
    return len(rows) == len(outcome.rows) and all(
        same_rows(rows[start:end], outcome.rows[start:end], noise) for start, end in pairwise(tie_edges(outcome))
    )


def same_rows(a: list[Row], b: list[Row], noise: float = NOISE) -> bool:
    """Equal as multisets, but for float noise."""
    if len(a) != len(b):
        return False
    left, right = Counter(a), Counter(b)
    if dict(left) == dict(right):  # much faster than comparing Counters
        return True
    only_left, only_right = list((left - right).elements()), list((right - left).elements())
    if not any(float in map(type, row) for row in only_left + only_right):
        return False
    return _same_sequence(sorted(only_left, key=_sort_key), sorted(only_right, key=_sort_key), noise)


def blank(rows: list[Row]) -> bool:
    """Whether a query found nothing: no rows, or only the NULL or 0 of an aggregate over none."""
    return not any(map(any, rows))


def as_set(outcome: Outcome) -> RowSet:
    """A result as the benchmarks see it, which `eval` and the baselines share: there, decimal 0.1 is not float 0.1."""
    if not outcome.decimals:
        return frozenset(outcome.rows)
    return frozenset(
        tuple(Decimal(repr(v)) if at in outcome.decimals and isinstance(v, float) else v for at, v in enumerate(row))
        for row in outcome.rows
    )


def tie_edges(outcome: Outcome) -> Iterator[int]:
    """Row positions that no tie spans: up to each of them, every reading holds the same rows."""
    yield 0
    totals = [0] * len(outcome.readings)
    for position, rows in enumerate(zip(*outcome.readings, strict=False), 1):
        totals = [total + hash(repr(row)) for total, row in zip(totals, rows, strict=True)]
        if len(set(totals)) == 1:
            yield position
    yield len(outcome.rows)


def _same_sequence(a: list[Row], b: list[Row], noise: float) -> bool:
    return len(a) == len(b) and all(
        x == y or (len(x) == len(y) and all(map(_same_cell, x, y, repeat(noise)))) for x, y in zip(a, b, strict=True)
    )


def _same_cell(a: Cell, b: Cell, noise: float) -> bool:
    if isinstance(a, int | float) and isinstance(b, int | float) and float in (type(a), type(b)):
        return math.isclose(a, b, rel_tol=noise, abs_tol=1e-14)
    return a == b


def _sort_key(row: Row) -> tuple[list[str], list[float], list[float]]:
    """Text first, then rounded numbers, so that noise in one column does not reorder the rows."""
    numbers = [value for value in row if isinstance(value, int | float)]
    words = ["" if isinstance(value, int | float) else repr(value) for value in row]
    return words, [float(f"{number * math.pi:.5g}") for number in numbers], numbers
