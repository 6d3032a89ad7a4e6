"""How far one program's answers support each cluster."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from sqlduel.bsf1 import Match, bs_f1, match
from sqlduel.case import Attempt, Case
from sqlduel.job import Ablation
from sqlduel.results import Outcome, blank, same_rows, tie_edges
from sqlduel.sql.query import Query
from sqlduel.stages.verdict import Scores
from sqlduel_sandbox.protocol import Result

OPEN_TIE = 0.99
"""Credit for keeping some of the tied rows where the referee keeps all: few questions say which is wanted."""
NEARLY = 0.8
"""Credit for the right rows, in the wrong order, with the wrong repeats, or without a column that the referee adds."""
PARTLY = 0.5
"""The share of its BS-F1 that any other result gets: wrong queries often have many cells right."""
REAL_WEIGHT = 0.8
"""The share of the real tables in the evidence, if they are there. The answer on them is what the user gets."""

_SORTS = re.compile(r"\b(sort\w*|nlargest|nsmallest|argsort)\s*\(")
_SPEAKS_OF_TIES = re.compile(r"\b(ties?|tied|jointly)\b", re.I)


class Mark(NamedTuple):
    score: float
    """BS-F1."""
    credit: float
    swapped: bool = False


class Standing(NamedTuple):
    support: float
    """From 0 to 1."""
    endorsed: bool
    """It agrees with the program wherever that ran, and not only on finding nothing."""
    exact: bool
    """No open tie had to be forgiven."""
    swapped: bool
    """Its columns are in another order."""


@dataclass(frozen=True)
class Hearing:
    attempt: Attempt
    scores: Scores
    """Only for the exhibits on which the program gave an answer."""
    standings: dict[int, Standing]


def hear(case: Case, attempt: Attempt) -> Hearing | None:
    """None for a program that failed on half of its databases or more, which is too little evidence."""
    answers = {index: answer for index, answer in enumerate(attempt.answers) if isinstance(answer, Result)}
    if 2 * len(answers) <= sum(answer is not None for answer in attempt.answers):
        return None
    queries = case.queries
    # A program's row order means something only if it sorts, and the question's only if some candidate does.
    order_counts = bool(_SORTS.search(attempt.code)) and any(query.ordered for query in queries)
    scores: Scores = {index: {} for index in answers}
    standings = {}
    for cluster in case.votes("cluster"):
        speaker = case.speaker(cluster)
        marks = {}
        for index, answer in answers.items():
            outcome = case.exhibits[index].outcomes[speaker]
            marks[index] = _mark(case, queries[speaker], outcome, answer, order_counts) if outcome else Mark(0, 0)
            scores[index][cluster] = marks[index].score
        standings[cluster] = _standing(case, marks, answers)
    return Hearing(attempt, scores, standings)


def strictly_equal(outcome: Outcome, answer: Result) -> bool:
    return same_rows(outcome.rows, answer.rows, noise=0)


def _standing(case: Case, marks: dict[int, Mark], answers: dict[int, Result]) -> Standing:
    real = [mark.credit for index, mark in marks.items() if case.exhibits[index].origin == "source"]
    made = [mark.credit for index, mark in marks.items() if case.exhibits[index].origin != "source"]
    support = REAL_WEIGHT * fmean(real or made) + (1 - REAL_WEIGHT) * fmean(made or real)
    # A broken program finds nothing either, so agreeing on nothing counts only beside agreeing on something.
    anchored = any(mark.credit >= NEARLY and not blank(answers[index].rows) for index, mark in marks.items())
    least = min(mark.credit for mark in marks.values())
    return Standing(
        support=support if anchored else min(support, PARTLY) * PARTLY,
        endorsed=anchored and least >= OPEN_TIE,
        exact=least == 1,
        swapped=any(mark.swapped for mark in marks.values()),
    )


def _mark(case: Case, query: Query, outcome: Outcome, answer: Result, order_counts: bool) -> Mark:
    if case.options.ablation == Ablation.STRICT_EQUALITY:
        equal = float(strictly_equal(outcome, answer))
        return Mark(equal, equal)
    matches = [match(rows, answer.rows, noise=outcome.noise) for rows in outcome.readings]
    best = max(matches, key=lambda found: found.score)
    if best.score == 1:
        in_order = not order_counts or _in_order(outcome, matches)
        return Mark(1 if in_order else NEARLY, 1 if in_order else NEARLY, not best.in_place)
    ours, theirs = len(outcome.rows), len(answer.rows)
    wide, wanted = len(outcome.columns), len(answer.columns)
    if best.score and wide == wanted and ours != theirs:
        repeats = bs_f1(list(dict.fromkeys(outcome.rows)), list(dict.fromkeys(answer.rows))) == 1
        among = ours < theirs and all(math.isclose(found.score, 2 * ours / (ours + theirs)) for found in matches)
        # Tied rows may be alike, and then nothing shows that the limit chose among them.
        tied = outcome.arbitrary or (repeats and "LIMIT" in query.essence and "DISTINCT" not in query.essence)
        asked = _SPEAKS_OF_TIES.search(f"{case.job.question} {case.job.hint}")
        if among and tied and "ORDER BY" in query.essence and not asked:
            return Mark(best.score, OPEN_TIE)
        if repeats:
            return Mark(best.score, NEARLY)
    if wide < wanted and ours == theirs and math.isclose(best.score, 2 * wide / (wide + wanted)):
        return Mark(best.score, NEARLY)
    return Mark(best.score, PARTLY * best.score)


def _in_order(outcome: Outcome, matches: list[Match]) -> bool:
    edges = list(pairwise(tie_edges(outcome)))
    return any(
        found.score == 1 and all(same_rows(found.ours[start:end], found.theirs[start:end]) for start, end in edges)
        for found in matches
    )
