"""The witness search alone, for two queries that ought to mean the same."""

import os
from contextlib import suppress
from typing import Any

from sqlduel.case import Case, Contender
from sqlduel.engines.interface import Source
from sqlduel.errors import BadRequestError, QueryError, UnreproducibleError
from sqlduel.job import Job, Options
from sqlduel.search.hunt import Hunt
from sqlduel.search.pantry import Pantry
from sqlduel.search.shape import shape_of
from sqlduel.search.shrinking import size
from sqlduel.search.trial import distinct, with_tiebreaks
from sqlduel.selection import Witness
from sqlduel.services import Services
from sqlduel.settings import Settings
from sqlduel.sql.cleaning import clean
from sqlduel.stages import begin, exhibits
from sqlduel.stages.cluster import runnable, translated
from sqlduel.stages.slicer import by_parser
from sqlduel.stages.verdict import as_witness
from sqlduel_sandbox.protocol import Value


class Difference(Value):
    differ: bool
    """False means only that no difference was found, never that the queries are equivalent."""
    witness: Witness | None = None
    """The smallest found. None with `differ` if only the real data, too large to cut down, shows it."""
    trials: int
    """How many legal databases were tried."""
    notes: list[str] = []


def diff(
    a: str,
    b: str,
    *,
    database: str | os.PathLike[str] | None = None,
    schema: str | None = None,
    dialect: str | None = None,
    **settings: Any,
) -> Difference:
    """Look for a database on which two queries differ. Raises `SqlduelError` if they cannot be compared."""
    job = Job.checked(question="Do they differ?", candidates=[a, b], database=database, schema=schema, dialect=dialect)
    with Services(Settings.load(**settings)) as services, services.source(job, [a, b]) as source:
        case = translated(begin(job, Options(seed=services.settings.seed)), source)
        case = case.but(contenders=[_contender(case, source, index) for index in range(2)])
        try:
            return _search(by_parser(case, source, neighbours=0), source)
        except (QueryError, UnreproducibleError) as error:
            raise BadRequestError(f"the queries cannot be compared on a copy of the schema: {error}") from None


def _contender(case: Case, source: Source, index: int) -> Contender:
    sql = clean(case.job.candidates[index], case.written_dialect)
    try:
        query = runnable(sql, case, source)
        source.dry_run(query)
        if query.volatile:
            raise QueryError("it is non-deterministic")
    except QueryError as error:
        raise BadRequestError(f"query {'AB'[index]} cannot be compared: {error}") from None
    return Contender(sql=sql, runnable=query.sql, members=[index], group=index, cluster=index)


def _search(case: Case, source: Source) -> Difference:
    schema, queries = case.schema_slice, case.queries
    with source.scratch(schema, case.now) as scratch:
        pantry = Pantry(schema, [shape_of(query, schema) for query in queries], source, scratch)
        hunt = Hunt(scratch, pantry, queries, case.options.seed)
        finds = list(hunt.search(lambda _: True))
        differ = bool(finds)
        if not finds and source.has_rows:
            with suppress(QueryError):
                differ = distinct(*(with_tiebreaks(source, query, source.run(query)) for query in queries))
            if differ and (real := exhibits.real_rows(schema, source, exhibits.CUTTABLE_ROWS, whole=True)):
                finds += filter(None, [hunt.cut(real, (0, 1))])
        if not differ and hunt.obstacle:
            raise UnreproducibleError(hunt.obstacle)
        witness = None
        if finds:
            best = min(finds, key=lambda find: size(find.smallest))
            case = case.but(shown={name: list(table.columns) for name, table in schema.tables.items()})
            witness = as_witness(case, exhibits.witness(case, scratch, best.smallest, best.origin), [0, 1])
        return Difference(differ=differ, witness=witness, trials=hunt.trials, notes=case.notes)
