"""The assignment problems behind BS-F1. numpy and scipy load only when a table is big enough to need them."""

from collections import Counter
from operator import eq

from sqlduel_sandbox.cells import Cell, Row

MOST_ROWS = 5_000
"""Rows past this many, among those with no identical partner, are left unpaired."""

Pairs = list[tuple[int, int]]


def pair_columns(ours: list[Row], theirs: list[Row]) -> Pairs:
    """Pair the columns that share most values; their positions only break ties."""
    from scipy.optimize import linear_sum_assignment

    counts = [Counter(column) for column in theirs]
    shared = [
        [_overlap(mine, other) + (c == d) / (len(ours) + 1) for d, other in enumerate(counts)]
        for c, mine in enumerate(map(Counter, ours))
    ]
    left, right = linear_sum_assignment(shared, maximize=True)
    return list(zip(left.tolist(), right.tolist(), strict=True))


def pair_rows(ours: list[Row], theirs: list[Row]) -> Pairs:
    """Pair rows one to one so that as many cells as possible are equal. No row is in both lists."""
    ours, theirs = ours[:MOST_ROWS], theirs[:MOST_ROWS]
    if not ours or not theirs:
        return []
    if len(ours[0]) == 1:
        return [(index, index) for index in range(min(len(ours), len(theirs)))]
    if len(ours) == 1 or len(theirs) == 1:
        pairs = [(r, s) for r in range(len(ours)) for s in range(len(theirs))]
        return [max(pairs, key=lambda pair: sum(map(eq, ours[pair[0]], theirs[pair[1]])))]
    return _assign(ours, theirs)


def _assign(ours: list[Row], theirs: list[Row]) -> Pairs:
    import numpy as np
    from scipy.optimize import linear_sum_assignment

    equal = np.zeros((len(ours), len(theirs)), np.uint8 if len(ours[0]) < 256 else np.uint16)
    for mine, other in zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True):
        codes: dict[Cell, int] = {value: code for code, value in enumerate(mine)}
        left = np.array([codes[value] for value in mine], np.int16)
        right = np.array([codes.get(value, -1) for value in other], np.int16)
        equal += (left[:, None] == right).view(np.uint8)
    # If no two rows want the same partner, giving each its best is optimal.
    best = equal.argmax(axis=1)
    if len(set(best.tolist())) == len(ours):
        return list(enumerate(best.tolist()))
    rows, partners = linear_sum_assignment(equal, maximize=True)
    return list(zip(rows.tolist(), partners.tolist(), strict=True))


def _overlap(a: Counter[Cell], b: Counter[Cell]) -> int:
    return sum(min(a[value], b[value]) for value in a.keys() & b.keys())
