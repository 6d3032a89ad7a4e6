"""Our verdict."""

from sqlduel.case import Case
from sqlduel.selection import Status
from sqlduel.stages.hearing import hear
from sqlduel.stages.verdict import Verdict


def decide(case: Case) -> Verdict | None:
    votes = case.votes("cluster")
    hearings = [h for attempt in case.attempts if (h := hear(case, attempt)).scores]
    if not hearings:
        alike = len(votes) == 1 and sum(votes.values()) > 1
        return Verdict(Status.UNANIMOUS if alike else Status.UNVERIFIED, "No referee was heard.", 0.5, list(votes))
    first = hearings[0]
    ranking = sorted(votes, key=lambda cluster: -first.agreements(cluster))
    status = Status.VERIFIED if first.agreements(ranking[0]) == len(first.scores) else Status.UNVERIFIED
    answers = dict.fromkeys(first.scores, first.attempt)
    return Verdict(status, "The referee agrees most with the pick.", 0.5, ranking, answers, first.scores)
