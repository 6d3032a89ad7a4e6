"""BS-F1: how much of a query's result is in the referee's, cell by cell."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from sqlduel.pairing import pair_columns, pair_rows
from sqlduel.results import NOISE
from sqlduel_sandbox.cells import Cell, Row

TOLERANCE = 2e-7
"""A database may store in single precision what pandas holds in double."""
NEAR_MISS = 0.5
"""The credit for a number that is the other one, rounded."""

_INSTANT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d(?:\.\d*[1-9])?)\.?0*(?:Z|\+00:00)?)?")
_NUMERAL = re.compile(r"-?\d{1,18}(\.\d{1,18})?")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}

Position = tuple[int, int]


class Match(NamedTuple):
    score: float
    columns: list[tuple[int, int]]
    """Which of our columns stands for which of the reference's."""
    rows: list[tuple[int, int]]
    ours: list[Row]
    """The paired columns, normalised."""
    theirs: list[Row]

    @property
    def in_place(self) -> bool:
        return all(ours == theirs for ours, theirs in self.columns)


def bs_f1(rows: Sequence[Row], reference: Sequence[Row], *, align: bool = True) -> float:
    return match(rows, reference, align=align).score


def match(rows: Sequence[Row], reference: Sequence[Row], *, align: bool = True, noise: float = 0) -> Match:
    """Pair columns (or, without `align`, take them in order) and then rows, so that most cells are equal."""
    if not rows or not reference or not rows[0] or not reference[0]:
        return Match(float(len(rows) == len(reference) == 0), [], [], [], [])
    ours, theirs = _normalised(rows, reference, max(noise, TOLERANCE))
    cells = len(rows) * len(ours) + len(reference) * len(theirs)
    in_order = [(index, index) for index in range(min(len(ours), len(theirs)))]
    layouts = [in_order]
    if align and len(ours) + len(theirs) > 2 and (aligned := pair_columns(ours, theirs)) != in_order:
        layouts.append(aligned)
    return max((_match(ours, theirs, layout, cells) for layout in layouts), key=lambda found: found.score)


def differing(rows: Sequence[Row], reference: Sequence[Row]) -> tuple[set[Position], set[Position]]:
    """The (row, column) positions in each table that have no equal partner in the other."""
    found = match(rows, reference)
    ours, theirs = ({(r, c) for r, row in enumerate(table) for c in range(len(row))} for table in (rows, reference))
    for r, s in found.rows:
        for index, (c, d) in enumerate(found.columns):
            if found.ours[r][index] == found.theirs[s][index]:
                ours.remove((r, c))
                theirs.remove((s, d))
    return ours, theirs


def _match(ours: list[Row], theirs: list[Row], layout: list[tuple[int, int]], cells: int) -> Match:
    left: list[Row] = list(zip(*(ours[c] for c, _ in layout), strict=True))
    right: list[Row] = list(zip(*(theirs[d] for _, d in layout), strict=True))
    pairs = pair_rows(left, right)
    equal = sum(len(layout) if left[r] == right[s] else sum(map(_credit, left[r], right[s])) for r, s in pairs)
    return Match(2 * equal / cells, layout, pairs, left, right)


def _credit(a: Cell, b: Cell) -> float:
    if a == b:
        return 1
    if isinstance(a, float) and isinstance(b, float) and abs(a - b) < 0.1:
        return NEAR_MISS * any(0 != round(a, places) == b or 0 != round(b, places) == a for places in range(1, 7))
    return 0


def _normalised(rows: Sequence[Row], reference: Sequence[Row], noise: float) -> tuple[list[Row], list[Row]]:
    """Both tables by column, with each value that only `rows` has respelled as the reference spells it."""
    ours: list[Row] = list(zip(*rows, strict=True))
    theirs: list[Row] = list(zip(*reference, strict=True))
    known = dict.fromkeys(chain.from_iterable(theirs))
    floats = sorted(value for value in known if isinstance(value, float))
    twins: dict[Cell, Cell] = {}
    for low, high in pairwise(floats):
        if high - low <= NOISE * abs(high):
            twins[high] = twins.get(low, low)
            del known[high]
    theirs = _respelled(theirs, twins) if twins else theirs
    strange = set(chain.from_iterable(ours)).difference(known)
    if not strange:
        return ours, theirs
    meanings = {_meaning(value): value for value in known}
    numbers = sorted(value for value in meanings if isinstance(value, int | float))
    truths = any(isinstance(column[0], bool) for column in theirs)
    respelled: dict[Cell, Cell] = {}
    for value in strange:
        meaning = _meaning(value)
        if truths and isinstance(meaning, str) and meaning.lower() in _TRUTH:
            respelled[value] = _TRUTH[meaning.lower()]
            continue
        if meaning not in meanings and isinstance(meaning, int | float):
            meaning = _nearest(meaning, numbers, noise)
        if meaning in meanings:
            respelled[value] = meanings[meaning]
    return _respelled(ours, respelled), theirs


def _respelled(columns: list[Row], spellings: dict[Cell, Cell]) -> list[Row]:
    return [tuple(map(spellings.get, column, column)) for column in columns]


def _meaning(value: Cell) -> Cell:
    """SQLite keeps dates, and the parts that it cuts from them, as text."""
    if not isinstance(value, str) or not value[-1:].isdigit() and not value.endswith("Z"):  # noqa: RUF021
        return value
    if instant := _INSTANT.fullmatch(value):
        return f"{instant[1]} {instant[2] or '00:00:00'}"
    if numeral := _NUMERAL.fullmatch(value):
        return float(value) if numeral[1] else int(value)
    return value


def _nearest(number: float, numbers: list[int | float], noise: float) -> float:
    at = bisect_left(numbers, number)
    for other in numbers[max(0, at - 1) : at + 1]:
        inexact = not (float(number).is_integer() and float(other).is_integer()) or (
            abs(number) > 2**53 and float in (type(number), type(other))
        )
        if inexact and math.isclose(number, other, rel_tol=noise, abs_tol=1e-12):
            return other
    return number
