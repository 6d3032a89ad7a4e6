"""The first stage: clean the candidates, run each distinct one once, and group them by result."""

from collections import defaultdict

from sqlduel.case import Case, Contender, Stage
from sqlduel.dialogue import consulting, waiting
from sqlduel.engines.interface import Source
from sqlduel.errors import BadRequestError, QueryError, QueryTimeoutError, ResultTooLargeError, UnsafeQueryError
from sqlduel.job import Strategy
from sqlduel.selection import Candidate, Excerpt, Fate
from sqlduel.services import Services
from sqlduel.sql.cleaning import clean
from sqlduel.sql.clock import with_clock_stopped
from sqlduel.sql.query import Query, query
from sqlduel.stages.generator import generate
from sqlduel.stages.groups import Groups

_FATES = {UnsafeQueryError: Fate.REJECTED, QueryTimeoutError: Fate.TIMEOUT, ResultTooLargeError: Fate.TOO_LARGE}


def cluster(case: Case, services: Services) -> Case:
    job = case.job
    with services.source(job, [text or "" for text in job.candidates]) as source:
        case = translated(case, source)
        if not job.candidates and case.options.generate:
            case = generate(case, source)
            if waiting(case):
                return consulting(case)
        texts = job.candidates or [candidate.sql for candidate in case.candidates]
        if not texts:
            raise BadRequestError("there are no candidates: give some, or have a model write them with --generate N")
        case = _run_all(case, [clean(text, case.written_dialect) for text in texts], source)
    return case.but(stage=Stage.SLICE if _worth_testing(case) else Stage.JUDGE)


def translated(case: Case, source: Source) -> Case:
    case = case.but(dialect=source.dialect)
    if case.written_dialect == source.dialect:
        return case
    return case.noting(f"it was translated from {case.written_dialect} to PostgreSQL, which can change results")


def runnable(sql: str, case: Case, source: Source) -> Query:
    """A cleaned candidate as the engine gets it, or `QueryError`."""
    query(sql, case.written_dialect).check()
    return query(with_clock_stopped(source.prepare(sql), source.dialect, case.now), source.dialect)


def _run_all(case: Case, texts: list[str], source: Source) -> Case:
    copies: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, sql in enumerate(texts):
        copies[query(sql, case.written_dialect).essence].append(index)
    candidates = [Candidate(sql=sql, fate=Fate.LOST) for sql in texts]
    contenders = []
    duel = case.options.strategy == Strategy.DUEL
    groups = Groups(source, as_sets=not duel)
    distinct = [(min(texts[index] for index in members), members) for members in copies.values()]
    if duel:  # so that nothing depends on the order of the input
        distinct.sort(key=lambda item: (-len(item[1]), len(item[0]), item[0]))
    for sql, members in distinct:
        try:
            prepared = runnable(sql, case, source)
            outcome = groups.run(prepared)
        except QueryError as error:
            fate, reason = _FATES.get(type(error), Fate.ERROR), str(error)
        else:
            if not (duel and prepared.volatile):
                n = groups.place(prepared, outcome)
                top = Excerpt.of(outcome.columns, outcome.rows, 10) if source.has_rows else None
                contenders.append(
                    Contender(sql=sql, runnable=prepared.sql, members=members, group=n, cluster=n, result=top)
                )
                continue
            fate, reason = Fate.NON_DETERMINISTIC, "it is non-deterministic, so no result of it can be checked"
        for index in members:
            candidates[index] = Candidate(sql=texts[index], fate=fate, reason=reason)
    return case.but(candidates=candidates, contenders=contenders)


def _worth_testing(case: Case) -> bool:
    if case.options.strategy == Strategy.DUEL:
        return len(case.contenders) > 1 or bool(case.contenders and case.options.always_verify)
    return case.options.strategy != Strategy.VOTE and len(case.votes("group")) > 1
