"""The verdicts that ours is compared with: the vote, the model's own pick, and the paper's."""

from sqlduel.bsf1 import bs_f1
from sqlduel.case import Attempt, Case
from sqlduel.job import Ablation, Strategy
from sqlduel.results import same_rows
from sqlduel.selection import Status
from sqlduel.stages.hearing import strictly_equal
from sqlduel.stages.verdict import Scores, Verdict
from sqlduel_sandbox.protocol import Result


def vote(case: Case) -> Verdict:
    """The largest group wins; of equals, the one whose candidate came first."""
    votes = case.votes("cluster")
    ranking, total = list(votes), sum(votes.values())
    share = votes[ranking[0]] / len(case.candidates)
    if len(votes) == 1 and total > 1:
        return Verdict(Status.UNANIMOUS, f"All {total} candidates that ran agree on the data.", share, ranking)
    reason = f"The majority was picked, with {votes[ranking[0]]} of {total} votes"
    if len(votes) > 1 and case.options.strategy != Strategy.VOTE:
        reason += f", as {case.obstacle or 'the model gave no usable answer'}"
    return Verdict(Status.UNVERIFIED, f"{reason}.", share, ranking)


def chosen(case: Case, choice: int) -> Verdict:
    votes = case.votes("cluster")
    reason = "The model picked it from the list; no referee checked it."
    return Verdict(Status.UNVERIFIED, reason, votes[choice] / len(case.candidates), sorted(votes, key=choice.__ne__))


def paper(case: Case) -> Verdict:
    """The challenger wins if it scores higher on most test databases, each with its own vote among programs."""
    champion, challenger, *others = case.votes("cluster")
    answers: dict[int, Attempt] = {}
    scores: Scores = {}
    for index, exhibit in enumerate(case.exhibits):
        given = [(answer, a) for a in case.attempts if isinstance(answer := a.answers[index], Result)]
        if not given:
            continue
        answer, answers[index] = max(given, key=lambda one: sum(same_rows(one[0].rows, r.rows) for r, _ in given))
        scores[index] = dict.fromkeys(case.votes("cluster"), 0.0)
        for cluster in scores[index]:
            if outcome := exhibit.outcomes[case.speaker(cluster)]:
                strict = case.options.ablation == Ablation.STRICT_EQUALITY
                score = strictly_equal(outcome, answer) if strict else bs_f1(outcome.rows, answer.rows, align=False)
                scores[index][cluster] = float(score)
    if not scores:
        return vote(case)
    upsets = sum(score[challenger] > score[champion] for score in scores.values())
    pick, rival = (challenger, champion) if 2 * upsets > len(scores) else (champion, challenger)
    wins = [score[pick] for score in scores.values() if score[pick] > score[rival]]
    status = Status.VERIFIED if 2 * wins.count(1) > len(scores) else Status.UNVERIFIED
    role = "champion" if pick == champion else "challenger"
    reason = f"The {role} scored higher on {len(wins)} of {len(scores)} test databases."
    return Verdict(status, reason, (len(wins) + 1) / (len(scores) + 2), [pick, rival, *others], answers, scores)
