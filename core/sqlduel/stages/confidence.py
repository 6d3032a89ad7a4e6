"""The chance that a pick is right. The weights are a logistic fit to benchmark outcomes: see docs/method.md."""

import math
from statistics import fmean

from sqlduel.case import Case
from sqlduel.results import blank
from sqlduel.stages.hearing import Standing

BASE = 4.6
DOUBT = 3.2
"""For the support that the referee withholds."""
DISSENT = 2.5
"""For the share of candidates against the pick, when no referee was heard."""
BLANKNESS = 2.0
LENGTH = 0.8
"""For the logarithm of its tokens: the more a query does, the more all candidates can get wrong together."""
WIDTH = 1.4
"""For the logarithm of its columns, each of which can be unwanted or out of place."""


def confidence(case: Case, pick: int, standings: list[Standing]) -> float:
    speaker = case.speaker(pick)
    contender, query = case.contenders[speaker], case.queries[speaker]
    odds = BASE - LENGTH * math.log(len(query.tokens))
    if standings:
        odds -= DOUBT * (1 - fmean(standing.support for standing in standings))
    else:
        allies = case.votes("group")[contender.group] if contender.result else case.votes("cluster")[pick]
        odds -= DISSENT * (1 - allies / max(2, len(case.candidates)))  # a lone candidate has nobody's support
    if contender.result:
        odds -= BLANKNESS * blank(contender.result.rows) + WIDTH * math.log(len(contender.result.columns) or 1)
    chance = 1 / (1 + math.exp(-odds))
    votes = case.votes("cluster")
    rival = max((count for cluster, count in votes.items() if cluster != pick), default=0)
    # With no referee, only the vote tells the pick from a query that means something else.
    return chance if standings else min(chance, max(0.5, votes[pick] / (votes[pick] + rival)))
