"""The assignment problems behind BS-F1. numpy and scipy load when first needed."""

from collections import Counter, defaultdict
from itertools import chain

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
    """Pair rows one to one so that as many cells as possible are equal."""
    # Pairing identical rows first never loses, and leaves little for the quadratic part.
    waiting: dict[Row, list[int]] = defaultdict(list)
    for index in reversed(range(len(theirs))):
        waiting[theirs[index]].append(index)
    exact = [(index, waiting[row].pop()) for index, row in enumerate(ours) if waiting.get(row)]
    left = sorted(set(range(len(ours))).difference(index for index, _ in exact))
    right = sorted(chain.from_iterable(waiting.values()))
    rest = _pair_unlike([ours[r] for r in left], [theirs[s] for s in right]) if left and right else []
    return exact + [(left[r], right[s]) for r, s in rest]


def _pair_unlike(ours: list[Row], theirs: list[Row]) -> Pairs:
    columns = zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
    shared = [(mine, other) for mine, other in columns if not set(mine).isdisjoint(other)]
    if not shared:
        return [(index, index) for index in range(min(len(ours), len(theirs)))]
    if len(shared) < len(ours[0]):  # without the columns that cannot match, more rows are identical
        return pair_rows(*(list(zip(*side, strict=True)) for side in zip(*shared, strict=True)))
    return _assign(ours[:MOST_ROWS], theirs[:MOST_ROWS])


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
