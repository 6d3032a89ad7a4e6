"""Execution accuracy, as Spider and BIRD count it: the pick's rows equal the gold query's, as sets."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from statistics import fmean, stdev

from sqlduel.datasets import Question
from sqlduel.errors import QueryError
from sqlduel.results import RowSet, as_set
from sqlduel.selection import Selection, Usage
from sqlduel.services import Services
from sqlduel.sql.cleaning import clean
from sqlduel.sql.query import query
from sqlduel_sandbox.protocol import Value


class Mark(Value):
    id: str
    question: str
    gold: str
    vote_sql: str | None
    sql: str | None
    selection: Selection | None
    """None when a file of picks is scored."""
    right: bool = False
    vote_right: bool = False
    reachable: bool = False
    contested: bool = False
    gold_ran: bool = True
    wrapped: bool = False
    vote_share: float = 0
    """The share of candidates whose result is the pick's."""


class Band(Value):
    label: str
    questions: int
    accuracy: float


class Report(Value):
    """Accuracies are in percent."""

    questions: int
    contested: int
    vote: float
    ours: float
    ceiling: float
    interval: tuple[float, float]
    """95% interval on ours minus the vote, paired by question."""
    usage: Usage
    by_status: list[Band]
    by_confidence: list[Band]
    fixed: list[Mark]
    broken: list[Mark]
    confidence_auroc: float | None = None
    vote_share_auroc: float | None = None
    warnings: list[str] = []


def mark(services: Services, question: Question, pick: Selection | str | None) -> Mark:
    job = question.job
    selection, sql = (pick, pick.sql) if isinstance(pick, Selection) else (None, pick)
    wrapped = []
    with services.source(job) as source:

        @cache
        def result(text: str | None) -> RowSet | None:
            parsed = query(clean(text, source.dialect), source.dialect)
            if [word for word in query(text or "", source.dialect).essence if word != ";"] != list(parsed.essence):
                wrapped.append(text)  # a benchmark runs the text as it stands, fences and all
                return None
            try:
                parsed.check()
                return as_set(source.run(parsed))
            except QueryError:
                return None

        gold, ours = result(question.gold), result(sql)
        results = [result(text) for text in job.candidates]
    tally = Counter(rows for rows in results if rows is not None)
    majority = max(tally, key=tally.__getitem__, default=None)
    return Mark(
        id=str(job.id),
        question=job.question,
        gold=question.gold,
        vote_sql=job.candidates[results.index(majority)] if tally else None,
        sql=sql,
        selection=selection,
        right=gold is not None and ours == gold,
        vote_right=gold is not None and majority == gold,
        reachable=gold in tally,
        contested=len(tally) > 1,
        gold_ran=gold is not None,
        wrapped=bool(wrapped),
        vote_share=results.count(ours) / len(results) if ours in tally else 0,
    )


def summarise(marks: Sequence[Mark]) -> Report:
    gains = [100.0 * (m.right - m.vote_right) for m in marks]
    margin = 1.96 * stdev(gains) / math.sqrt(len(gains)) if len(gains) > 1 else 100
    selected = [(m.selection, m) for m in marks if m.selection]
    troubles = {
        "have no pick, and count as wrong": sum(m.sql is None for m in marks),
        "have a gold query that fails, and count as wrong": sum(not m.gold_ran for m in marks),
        "have a query inside fences or prose, which gets no plain vote": sum(m.wrapped for m in marks),
    }
    return Report(
        questions=len(marks),
        contested=sum(m.contested for m in marks),
        vote=_percent(m.vote_right for m in marks),
        ours=_percent(m.right for m in marks),
        ceiling=_percent(m.reachable for m in marks),
        interval=(fmean(gains) - margin, fmean(gains) + margin),
        usage=sum((selection.usage for selection, _ in selected), Usage()),
        by_status=_bands(selected, lambda selection: selection.status),
        by_confidence=_bands(selected, lambda selection: _fifth(selection.confidence)),
        fixed=[m for m in marks if m.right and not m.vote_right],
        broken=[m for m in marks if m.vote_right and not m.right],
        confidence_auroc=auroc([(s.confidence, m.right) for s, m in selected if s.sql]),
        vote_share_auroc=auroc([(m.vote_share, m.right) for s, m in selected if s.sql]),
        warnings=[f"{count} of {len(marks)} questions {what}." for what, count in troubles.items() if count],
    )


def auroc(scored: Sequence[tuple[float, bool]]) -> float | None:
    """The chance that a right pick scores above a wrong one, ties counting half."""
    right, wrong = (Counter(score for score, outcome in scored if outcome == wanted) for wanted in (True, False))
    wins = sum(n * m * ((a > b) + (a == b) / 2) for a, n in right.items() for b, m in wrong.items())
    return wins / (right.total() * wrong.total()) if right and wrong else None


def _percent(outcomes: Iterable[bool]) -> float:
    return 100 * fmean(outcomes)


def _fifth(confidence: float) -> str:
    low = min(int(confidence * 5), 4) / 5
    return f"{low:.1f} to {low + 0.2:.1f}"


def _bands(selected: list[tuple[Selection, Mark]], label: Callable[[Selection], str]) -> list[Band]:
    outcomes = defaultdict(list)
    for selection, marked in selected:
        outcomes[label(selection)].append(marked.right)
    return [Band(label=k, questions=len(v), accuracy=_percent(v)) for k, v in sorted(outcomes.items(), reverse=True)]
