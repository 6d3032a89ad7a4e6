"""What counts as the same result between queries, and BS-F1 against the referee."""

import random
import tracemalloc
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlduel.bsf1 import bs_f1, differing
from sqlduel.results import Outcome, same


def outcome(rows, **fields):
    return Outcome(["c"] * len(rows[0]), rows, **fields)


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        ([(1,), (2,)], [(2,), (1,)], True),
        ([(1,), (1,)], [(1,)], False),
        ([("a", 1), ("b", 2)], [("a", 2), ("b", 1)], False),
        ([(0.1 + 0.2,)], [(0.3,)], True),
        ([(0.00001,)], [(0.00004,)], False),
        ([(0.00004,)], [(0,)], False),
        ([(7740739384074.049,)], [(7740739384074.048,)], True),
        ([(0.12344999999999999,)], [(0.12345000000000002,)], True),
        ([(9007199254740993, 0.5)], [(9007199254740992, 0.5)], False),
        ([(None,)], [("None",)], False),
        ([(None,)], [("Nan",)], False),
        ([("Null",)], [("Nan",)], False),
        ([(1,)], [(True,)], True),
        ([("a ",)], [("a",)], False),
        ([(n,) for n in range(60)], [(n,) for n in range(59)], False),
        ([(33.33,)], [(100 / 3,)], False),
        ([(0.1 + 0.2, 2), (0.3, 1)], [(0.3, 2), (0.1 + 0.2, 1)], True),
    ],
)
def test_both_comparisons_agree_on(left, right, equal):
    assert same(outcome(left), outcome(right)) == same(outcome(right), outcome(left)) == equal
    assert (bs_f1(left, right) == 1) == (bs_f1(right, left) == 1) == equal


def test_a_cent_is_a_difference_between_queries():
    assert not same(outcome([(12345678.91,)]), outcome([(12345678.92,)]))


def test_order_counts_where_a_query_orders_but_ties_do_not():
    up, down = [(1,), (2,), (3,)], [(3,), (2,), (1,)]
    assert not same(outcome(up, ordered=True), outcome(down))
    tied = outcome([(0,), *up], ordered=True, tiebreaks=([(0,), *down],))
    assert same(tied, outcome([(0,), (2,), (1,), (3,)], ordered=True))
    assert not same(tied, outcome([(1,), (0,), (2,), (3,)], ordered=True))


def test_column_order_counts_between_queries_but_not_against_the_referee():
    assert not same(outcome([("a", 1)]), outcome([(1, "a")]))
    assert bs_f1([("a", 1), ("b", 2)], [(1, "a"), (2, "b")]) == 1
    assert bs_f1([("a", 1), (2, "b")], [(1, "a"), (2, "b")]) < 1


@pytest.mark.parametrize("text", ["2024-01-01", "2024-01-01T00:00:00", "2024-01-01 00:00:00.000"])
def test_a_date_in_text_equals_that_timestamp(text):
    assert bs_f1([(text,)], [("2024-01-01 00:00:00",)]) == 1
    assert bs_f1([(text,)], [("2024-01-01 00:00:01",)]) == 0


def test_partial_credit():
    assert bs_f1([(1, "a")], [("a",)]) == bs_f1([("a", 1)], [("a",)]) == pytest.approx(2 / 3)
    assert bs_f1([(71.0,)], [(100 / 3,)]) < bs_f1([(33.33,)], [(100 / 3,)]) < 1


def test_differing_cells_are_those_left_unmatched():
    assert differing([("b", 2), ("a", 9), ("x", 0)], [(1, "a"), (2, "b")]) == ({(1, 1), (2, 0), (2, 1)}, {(0, 0)})


tables = st.lists(st.tuples(*[st.sampled_from([None, 1, 2, "a"])] * 3), min_size=1, max_size=5)


@given(tables, tables)
def test_the_score_is_that_of_the_best_pairing(left, right):
    short, long = sorted((left, right), key=len)
    best = max(
        sum(a == b for row, other in zip(short, chosen, strict=True) for a, b in zip(row, other, strict=True))
        for chosen in permutations(long, len(short))
    )
    assert bs_f1(left, right, align=False) == pytest.approx(2 * best / (3 * len(left) + 3 * len(right)))
    assert bs_f1(left, right) >= bs_f1(left, right, align=False)


def test_equal_rows_take_no_quadratic_memory():
    rng = random.Random(0)
    rows = [tuple(rng.randrange(50) for _ in range(5)) for _ in range(4000)]
    bs_f1(rows[:3], rows[3:6])  # loads scipy
    tracemalloc.start()
    try:
        assert bs_f1(rows, rng.sample(rows, len(rows))) == 1
        assert tracemalloc.get_traced_memory()[1] < 4000 * 4000 / 2
    finally:
        tracemalloc.stop()
