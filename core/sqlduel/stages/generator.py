"""Having models write the candidates, for a job that brings none."""

import re
from itertools import cycle, islice

from sqlduel import dialogue, limits, prompts
from sqlduel.briefing import Briefing
from sqlduel.case import Case, Role
from sqlduel.engines.interface import Source
from sqlduel.errors import BadRequestError, RejectedError, UnreproducibleError, UnsafeQueryError
from sqlduel.schema import Schema
from sqlduel.selection import Candidate, Fate
from sqlduel.sql.cleaning import clean
from sqlduel.sql.query import query

OVERVIEW_TABLES = limits.SLICE_TABLES // 2


def generate(case: Case, source: Source) -> Case:
    options, dialect = case.options, case.written_dialect
    if not dialogue.started(case, Role.GENERATOR):
        try:
            prompt = prompts.render("generator", case.job, dialect=dialect, schema=overview(case, source)[1])
        except UnreproducibleError as error:
            raise BadRequestError(f"no candidates can be written, since {error}") from None
        for model in islice(cycle(options.generators or [options.model]), options.generate):
            case = dialogue.start(case, Role.GENERATOR, prompt, model=model)
        return case

    def check(reply: str) -> Candidate:
        sql = clean(reply, dialect)
        try:
            query(sql, dialect).check()
        except UnsafeQueryError as error:
            raise RejectedError(f"That will not do: {error}. Reply with one ```sql block.") from None
        return Candidate(sql=sql, fate=Fate.LOST)

    case, written = dialogue.review(case, Role.GENERATOR, check)
    case = case.but(candidates=[*case.candidates, *written.values()])
    if not case.candidates and not dialogue.waiting(case):
        raise BadRequestError("the model wrote no usable candidate")
    return case


def overview(case: Case, source: Source, context: str = "") -> tuple[Schema, str]:
    """The whole schema or, of a large one, the tables whose names are most like the question and `context`."""
    asked = _stems(f"{case.job.question} {case.job.hint or ''} {context}")
    names = sorted(source.names(), key=lambda name: -len(_stems(name) & asked) / (1 + len(_stems(name))))
    schema = source.describe(names[:OVERVIEW_TABLES])
    shown = {name: list(table.columns)[:200] for name, table in schema.tables.items()}
    return schema, Briefing(schema, case.job.descriptions).text(shown, {}, frames=False)


def _stems(text: str) -> set[str]:
    return {word.lower()[:5].rstrip("s") for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+", text)}
