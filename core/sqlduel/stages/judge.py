"""The last stage: pick a query, or send the case back for another program."""

from collections import Counter

from sqlduel.case import Case, Stage
from sqlduel.job import Ablation, Strategy
from sqlduel.selection import Fate, Status
from sqlduel.stages import baselines, duel
from sqlduel.stages.verdict import Verdict, conclude, fail

_MISHAPS = {
    Fate.REJECTED: "were refused",
    Fate.ERROR: "failed",
    Fate.TIMEOUT: "timed out",
    Fate.TOO_LARGE: "returned too large a result",
    Fate.NON_DETERMINISTIC: "are non-deterministic",
}


def judge(case: Case) -> Case:
    counts = Counter(candidate.fate for candidate in case.candidates)
    mishaps = ", ".join(f"{counts[f]} of {len(case.candidates)} {what}" for f, what in _MISHAPS.items() if counts[f])
    if counts[Fate.NON_DETERMINISTIC] > max(case.votes("group").values(), default=0):
        texts = Counter(sorted(c.sql for c in case.candidates if c.fate == Fate.NON_DETERMINISTIC))
        [(sql, votes)] = texts.most_common(1)
        reason = f"The most common candidate was picked, as no result can be checked: {mishaps}."
        return conclude(case, Verdict(Status.UNVERIFIED, reason, votes / len(case.candidates) / 2, []), sql=sql)
    if not case.contenders:
        return fail(case, f"No candidate ran: {mishaps}. The first: {case.candidates[0].reason}")
    verdict = _decide(case)
    if verdict is None:
        return case.but(stage=Stage.SOLVE)
    return conclude(case, verdict.adding(f" Of the candidates, {mishaps}.") if mishaps else verdict)


def _decide(case: Case) -> Verdict | None:
    options = case.options
    if case.choice is not None:
        return baselines.chosen(case, case.choice)
    if options.strategy == Strategy.DUEL:
        return duel.decide(case)
    if options.strategy == Strategy.PAPER and options.ablation != Ablation.NO_PANDAS and case.attempts:
        return baselines.paper(case)
    return baselines.vote(case)
