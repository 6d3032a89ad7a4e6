"""The first stage: clean the candidates, run each distinct one once, and group them by result."""

import marshal
import zlib
from collections import defaultdict
from dataclasses import replace

from sqlduel.case import Case, Contender, Stage
from sqlduel.dialogue import consulting, waiting
from sqlduel.engines.interface import Source
from sqlduel.errors import BadRequestError, QueryError, QueryTimeoutError, ResultTooLargeError, UnsafeQueryError
from sqlduel.job import Strategy
from sqlduel.results import Outcome, as_set, same
from sqlduel.search.trial import with_tiebreaks
from sqlduel.selection import Candidate, Excerpt, Fate
from sqlduel.services import Services
from sqlduel.sql.cleaning import clean
from sqlduel.sql.clock import with_clock_stopped
from sqlduel.sql.query import Query, query
from sqlduel.stages.generator import generate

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
    groups = _Groups(source, as_sets=not duel)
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


class _Groups:
    """The first result of each group, packed, so that many large results fit in memory."""

    def __init__(self, source: Source, *, as_sets: bool) -> None:
        self._source = source
        self._as_sets = as_sets
        self._first: list[tuple[Query, int, Outcome, bytes]] = []
        self._retried: set[int] = set()

    def run(self, prepared: Query) -> Outcome:
        if self._source.has_rows:
            return self._source.run(prepared)
        self._source.dry_run(prepared)  # on no rows, even a good query may divide by zero
        return Outcome([], [])

    def place(self, prepared: Query, outcome: Outcome) -> int:
        rivals = [n for n, first in enumerate(self._first) if self._as_sets or first[1] == len(outcome.rows)]
        for number in rivals:
            if (
                as_set(self._unpack(number)) == as_set(outcome)
                if self._as_sets
                else same(self._unpack(number), outcome)
            ):
                return number
        # Only now is it worth running the queries again, to see whether a tie is all that parts them.
        rivals = [n for n in rivals if not self._as_sets and len(self._first[n][2].columns) == len(outcome.columns)]
        if rivals:
            outcome = with_tiebreaks(self._source, prepared, outcome)
        for number in rivals:
            if number not in self._retried:
                self._retried.add(number)
                first = self._first[number][0]
                self._first[number] = _packed(first, with_tiebreaks(self._source, first, self._unpack(number)))
            if same(self._unpack(number), outcome):
                return number
        self._retried.update([len(self._first)] if rivals else [])
        self._first.append(_packed(prepared, outcome))
        return len(self._first) - 1

    def _unpack(self, number: int) -> Outcome:
        _, _, shell, packed = self._first[number]
        rows, tiebreaks = marshal.loads(zlib.decompress(packed))
        return replace(shell, rows=rows, tiebreaks=tiebreaks)


def _packed(prepared: Query, outcome: Outcome) -> tuple[Query, int, Outcome, bytes]:
    packed = zlib.compress(marshal.dumps((outcome.rows, outcome.tiebreaks)), 1)
    return prepared, len(outcome.rows), replace(outcome, rows=[], tiebreaks=()), packed
