"""How well each cluster agrees with one program, on each exhibit."""

import re
from dataclasses import dataclass
from itertools import pairwise

from sqlduel.bsf1 import Match, match
from sqlduel.case import Attempt, Case
from sqlduel.job import Ablation
from sqlduel.results import Outcome, same_rows, tie_edges
from sqlduel.stages.verdict import Scores
from sqlduel_sandbox.protocol import Result

WRONG_ORDER = 0.75
"""The score of the right rows in the wrong order."""
_SORTS = re.compile(r"\b(sort\w*|nlargest|nsmallest|argsort)\s*\(")


@dataclass(frozen=True)
class Hearing:
    attempt: Attempt
    scores: Scores
    """Only for the exhibits on which the program gave an answer."""
    swapped: set[int]
    """Clusters whose columns had to be reordered."""

    @property
    def tried(self) -> int:
        return sum(answer is not None for answer in self.attempt.answers)

    def agreements(self, cluster: int) -> int:
        return sum(scores[cluster] == 1 for scores in self.scores.values())


def hear(case: Case, attempt: Attempt) -> Hearing:
    speakers = {cluster: case.speaker(cluster) for cluster in case.votes("cluster")}
    # A program's row order means something only if it sorts, and the question's only if some candidate does.
    order_counts = bool(_SORTS.search(attempt.code)) and any(query.ordered for query in case.queries)
    scores: Scores = {}
    swapped = set()
    for index, answer in enumerate(attempt.answers):
        if not isinstance(answer, Result):
            continue
        scores[index] = dict.fromkeys(speakers, 0.0)
        for cluster, speaker in speakers.items():
            if (outcome := case.exhibits[index].outcomes[speaker]) is None:
                continue
            if case.options.ablation == Ablation.STRICT_EQUALITY:
                scores[index][cluster] = float(strictly_equal(outcome, answer))
                continue
            matches = [match(rows, answer.rows) for rows in outcome.readings]
            best = max(matches, key=lambda found: found.score)
            misordered = best.score == 1 and order_counts and not _in_order(outcome, matches)
            scores[index][cluster] = WRONG_ORDER if misordered else best.score
            if best.score == 1 and not best.in_place:
                swapped.add(cluster)
    return Hearing(attempt, scores, swapped)


def strictly_equal(outcome: Outcome, answer: Result) -> bool:
    return same_rows(outcome.rows, answer.rows, noise=0)


def _in_order(outcome: Outcome, matches: list[Match]) -> bool:
    edges = list(pairwise(tie_edges(outcome)))
    return any(
        found.score == 1 and all(same_rows(found.ours[start:end], found.theirs[start:end]) for start, end in edges)
        for found in matches
    )
