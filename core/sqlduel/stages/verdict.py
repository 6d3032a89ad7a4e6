"""Turning a decided case into the `Selection` that the caller gets."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sqlduel.case import Attempt, Case, Exhibit, Stage
from sqlduel.selection import Candidate, Cluster, Excerpt, Fate, Program, Selection, Status, Witness
from sqlduel_sandbox.protocol import Failure, Result

Scores = dict[int, dict[int, float]]
"""BS-F1 by exhibit, then by cluster."""


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    confidence: float
    ranking: list[int]
    """Clusters, the pick's first."""
    answers: Mapping[int, Attempt] = field(default_factory=dict)
    """The deciding program for each exhibit."""
    scores: Scores = field(default_factory=dict)

    def adding(self, remark: str) -> "Verdict":
        return replace(self, reason=self.reason + remark)


def fail(case: Case, reason: str) -> Case:
    return _done(case, status=Status.FAILED, reason=reason, candidates=case.candidates)


def conclude(case: Case, verdict: Verdict, *, sql: str | None = None) -> Case:
    """`sql` picks a candidate that is in no cluster."""
    speakers = [case.speaker(cluster) for cluster in verdict.ranking]
    votes = case.votes("cluster")
    clusters = []
    for cluster, speaker in zip(verdict.ranking, speakers, strict=True):
        scores = [by_cluster[cluster] for by_cluster in verdict.scores.values() if cluster in by_cluster]
        contender = case.contenders[speaker]
        mean = round(sum(scores) / len(scores), 4) if scores else None
        clusters.append(Cluster(sql=contender.sql, votes=votes[cluster], result=contender.result, score=mean))
    shown = [index for index, exhibit in enumerate(case.exhibits) if exhibit.script and not sql]
    shown.sort(key=lambda index: _tellingness(case, verdict, index))
    deciding = list(verdict.answers.values())
    return _done(
        case,
        sql=sql or clusters[0].sql,
        status=verdict.status,
        reason=verdict.reason,
        confidence=round(verdict.confidence, 3),
        candidates=_fates(case, verdict.ranking, sql),
        clusters=clusters,
        witnesses=[_witness(case, verdict, index, speakers) for index in shown],
        programs=[_program(attempt) for attempt in sorted(case.attempts, key=lambda attempt: attempt not in deciding)],
    )


def _done(case: Case, **fields: Any) -> Case:
    job = case.job
    selection = Selection(
        id=job.id,
        question=job.question,
        hint=job.hint,
        strategy=case.options.strategy,
        dialect=case.dialect,
        notes=case.notes,
        usage=case.usage,
        digest=job.digest,
        **fields,
    )
    return case.but(stage=Stage.DONE, selection=selection)


def _fates(case: Case, ranking: list[int], outsider: str | None) -> list[Candidate]:
    candidates = list(case.candidates)
    for index, contender in enumerate([] if outsider else case.contenders):
        place = ranking.index(contender.cluster)
        fate = Fate.LOST if place else Fate.PICKED if index == case.speaker(ranking[0]) else Fate.AGREES
        for member in contender.members:
            candidates[member] = Candidate(sql=candidates[member].sql, fate=fate, cluster=place)
    return candidates


def _tellingness(case: Case, verdict: Verdict, index: int) -> tuple[bool, bool, bool, int]:
    """Least is best: the referee sides with the pick there, against its most popular rival, in few rows."""
    exhibit, scores = case.exhibits[index], verdict.scores.get(index, {})
    pick = verdict.ranking[0]
    rival = next((cluster for cluster in case.votes("cluster") if cluster != pick), pick)
    ours, theirs = (exhibit.outcomes[case.speaker(cluster)] for cluster in (pick, rival))
    alike = bool(ours and theirs and ours.rows == theirs.rows)
    return scores.get(pick, 0) <= scores.get(rival, 0), alike, scores.get(pick, 0) < 1, _size(exhibit)


def _size(exhibit: Exhibit) -> int:
    return sum(len(frame.rows) for frame in exhibit.frames.values())


def as_witness(case: Case, exhibit: Exhibit, speakers: list[int]) -> Witness:
    assert exhibit.origin not in ("draft", "source")
    tables = {name: Excerpt.of(list(f.columns), f.rows) for name, f in exhibit.frames.items() if f.rows}
    outcomes = [exhibit.outcomes[speaker] for speaker in speakers]
    return Witness(
        origin=exhibit.origin,
        script=exhibit.script,
        tables=tables,
        used=case.used,
        results=[Excerpt.of(outcome.columns, outcome.rows) if outcome else None for outcome in outcomes],
    )


def _witness(case: Case, verdict: Verdict, index: int, speakers: list[int]) -> Witness:
    witness = as_witness(case, case.exhibits[index], speakers)
    if index not in verdict.answers or not isinstance(answer := verdict.answers[index].answers[index], Result):
        return witness
    scores = [round(verdict.scores[index][cluster], 4) for cluster in verdict.ranking]
    return witness.model_copy(update={"referee": Excerpt.of(answer.columns, answer.rows), "scores": scores})


def _program(attempt: Attempt) -> Program:
    failure = next((answer for answer in attempt.answers if isinstance(answer, Failure)), None)
    return Program(
        code=attempt.code,
        ran=sum(isinstance(answer, Result) for answer in attempt.answers),
        tried=sum(answer is not None for answer in attempt.answers),
        error=failure and f"{failure.error}: {failure.message}"[:500].rstrip(": "),
    )
