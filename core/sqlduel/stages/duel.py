"""Our verdict: the referee's evidence for every cluster, weighed with what was likely beforehand."""

import math
from statistics import fmean

from sqlduel import dialogue
from sqlduel.case import Case, Role
from sqlduel.results import blank
from sqlduel.selection import Status
from sqlduel.stages.confidence import confidence
from sqlduel.stages.exhibits import splits
from sqlduel.stages.hearing import NEARLY, Hearing, Standing, hear
from sqlduel.stages.verdict import Verdict
from sqlduel_sandbox.protocol import Result

# In log-odds, on the scale where twice the votes are worth 0.7.
EMPTINESS = 3
"""People seldom ask what has no answer."""
SUPPORT = 16
ENDORSEMENT = 8
"""More than any vote or emptiness can outweigh."""
COLUMN_ORDER = 4
"""Enough to decide between equals, and less than any real difference in support."""

_UNHEARD = Standing(0, endorsed=False, exact=False, swapped=False)


def decide(case: Case) -> Verdict | None:
    """None if another program should be asked for."""
    hearings = [hearing for attempt in case.attempts if (hearing := hear(case, attempt))]
    priors = _priors(case)
    standings = [_credited(case, hearing, hearings) for hearing in hearings]
    beliefs = {c: prior + fmean([_evidence(s, c) for s in standings] or [0]) for c, prior in priors.items()}
    ranking = sorted(beliefs, key=lambda cluster: -beliefs[cluster])
    pick = ranking[0]
    if _open(case, standings, pick):
        return None
    status, reason = _finding(case, standings, ranking)
    sure = confidence(case, pick, [standing[pick] for standing in standings])
    if not hearings:
        return Verdict(status, reason, sure, ranking)
    deciding = max(hearings, key=lambda hearing: hearing.standings[pick].support)
    return Verdict(status, reason, sure, ranking, dict.fromkeys(deciding.scores, deciding.attempt), deciding.scores)


def _priors(case: Case) -> dict[int, float]:
    """Votes for the same answer on the real data count in full; how they divide on witnesses counts for less."""
    groups = case.votes("group")
    priors = {}
    for cluster, votes in case.votes("cluster").items():
        speaker = case.contenders[case.speaker(cluster)]
        empty = speaker.result is not None and all(value is None for row in speaker.result.rows for value in row)
        allies = groups[speaker.group]
        priors[cluster] = math.log(allies) + math.log(votes / allies) / 3 - EMPTINESS * (empty or speaker.misnamed)
    return priors


def _credited(case: Case, hearing: Hearing, hearings: list[Hearing]) -> dict[int, Standing]:
    """A model that names a value which the data lacks does so in pandas too, so there one program proves nothing."""
    return {
        cluster: _UNHEARD
        if case.contenders[case.speaker(cluster)].misnamed and sum(h.standings[cluster].endorsed for h in hearings) < 2
        else standing
        for cluster, standing in hearing.standings.items()
    }


def _evidence(standings: dict[int, Standing], cluster: int) -> float:
    """A program that fits no candidate is probably wrong itself, so its say fades quickly."""
    credibility = max(standing.support for standing in standings.values()) ** 2
    own = standings[cluster]
    misplaced = own.swapped and own.support >= NEARLY
    return credibility * (SUPPORT * own.support + ENDORSEMENT * own.endorsed - COLUMN_ORDER * misplaced)


def _open(case: Case, standings: list[dict[int, Standing]], pick: int) -> bool:
    """Whether one more program might change the pick."""
    asked = dialogue.started(case, Role.SOLVER)
    if not standings or asked > len(standings) or len(standings[0]) == 1:  # it failed, or repeated itself
        return False
    if asked == 1:
        groups = case.votes("group")
        own = groups[case.contenders[case.speaker(pick)].group]
        return standings[0][pick].support < NEARLY or max(groups.values()) > 2 * own
    favourites = [{cluster for cluster, standing in s.items() if standing.endorsed} for s in standings]
    return asked == 2 and all(favourites) and not favourites[0] & favourites[1]


def _finding(case: Case, standings: list[dict[int, Standing]], ranking: list[int]) -> tuple[Status, str]:
    pick, *rivals = ranking
    votes = case.votes("cluster")
    ran = sum(votes.values())
    if not standings:
        if case.obstacle or rivals or case.attempts or dialogue.started(case, Role.SOLVER):
            return Status.UNVERIFIED, f"{_basis(case, pick)}, as {_why_unheard(case)}."
        if ran == 1:
            return Status.UNVERIFIED, "Only a lone candidate ran, so there was nothing to compare."
        if case.options.always_verify and not case.options.model:
            return Status.UNVERIFIED, f"All {ran} candidates that ran agree, but no model is set to check them."
        return Status.UNANIMOUS, f"All {ran} candidates that ran agree, and no witness splits them."
    backing = [standing for standing in standings if standing[pick].endorsed]
    if not any(s.endorsed for standing in standings for s in standing.values()):
        return Status.UNVERIFIED, "No candidate matched the referee on every test database; this is the best guess."
    if 2 * len(backing) <= len(standings):
        share = f"{len(backing)} of {len(standings)} agree with the pick"
        return Status.UNVERIFIED, f"The referee's programs reach no consensus: {share}."
    for rival in rivals:
        if any(s[rival].endorsed and s[rival].exact >= s[pick].exact for s in backing):
            return Status.UNVERIFIED, f"A draw: {_why_drawn(backing[0][pick], backing[0][rival])}."
        if not splits(case.exhibits, case.speaker(pick), case.speaker(rival)):
            return Status.UNVERIFIED, "The referee agrees with the pick, but no witness splits it from every rival."
    if case.obstacle:
        return Status.UNVERIFIED, f"The referee agrees with the pick, but {case.obstacle}."
    against = f", and not with its {'rival' if len(rivals) == 1 else f'{len(rivals)} rivals'}" if rivals else ""
    upset = f" The most popular query had {max(votes.values())} of {ran} votes." * (votes[pick] < max(votes.values()))
    return Status.VERIFIED, f"The referee agrees with the pick on the test databases{against}.{upset}"


def _basis(case: Case, pick: int) -> str:
    votes, groups = case.votes("cluster"), case.votes("group")
    speaker = case.contenders[case.speaker(pick)]
    if groups[speaker.group] < max(groups.values()) and speaker.result and not blank(speaker.result.rows):
        return "The most popular query that finds anything was picked"
    tied = list(votes.values()).count(votes[pick]) > 1 and votes[pick] == max(votes.values())
    return f"It was picked {'from a tied' if tied else 'by'} vote, with {votes[pick]} of {sum(votes.values())}"


def _why_unheard(case: Case) -> str:
    if case.obstacle:
        return case.obstacle
    if not case.options.model:
        return "no model is set to referee"
    if not case.exhibits:
        return "no witness was found"
    if not case.attempts:
        return "no program ran: the model gave no usable answer"
    answers = [answer for answer in case.attempts[-1].answers if answer is not None]
    ran = sum(isinstance(answer, Result) for answer in answers)
    return f"the referee's program ran on only {ran} of {len(answers)} test databases" if ran else "no program ran"


def _why_drawn(pick: Standing, rival: Standing) -> str:
    if rival.exact > pick.exact:
        return "the pick and a rival differ only on whether to keep every tied row, which the question does not say"
    if rival.swapped != pick.swapped:
        return "the referee agrees with a rival too, apart from the order of its columns"
    return "the referee agrees with a rival as well as with the pick"
