"""Spotting a query that finds nothing because it names a value that the data does not have."""

from contextlib import suppress

from sqlglot import exp

from sqlduel.case import Case
from sqlduel.engines.interface import Source
from sqlduel.errors import QueryError
from sqlduel.results import blank
from sqlduel.schema import quote
from sqlduel.search.shape import Condition, Shape
from sqlduel.search.wishes import constants
from sqlduel.sql.query import Query

SCANNED_ROWS = 100_000
"""Of a larger table, nothing is concluded."""


def mark_misnamed(case: Case, source: Source, shapes: list[Shape]) -> Case:
    """Only where some other query finds something, and does so without naming that value."""
    blanks = [contender.result is not None and blank(contender.result.rows) for contender in case.contenders]
    if all(blanks) or not any(blanks):
        return case
    absent = [any(_absent(case, source, shape, test) for test in shape.conditions) for shape in shapes]
    if all(lacks or empty for lacks, empty in zip(absent, blanks, strict=True)):
        return case
    marked = [c.model_copy(update={"misnamed": absent[n] and blanks[n]}) for n, c in enumerate(case.contenders)]
    return case.but(contenders=marked)


def _absent(case: Case, source: Source, shape: Shape, condition: Condition) -> bool:
    test = condition.test
    if len(condition.slots) > 1 or not isinstance(test, exp.EQ | exp.NEQ | exp.Like | exp.ILike | exp.In):
        return False
    if not any(isinstance(value, str) for value in constants(condition)):
        return False
    table, column = shape.place(condition.slots[0])
    names = {node.name for node in condition.columns}
    probe = test.transform(lambda n: exp.column("probed") if isinstance(n, exp.Column) and n.name in names else n)
    probe.set("negate", None)
    probe = exp.EQ(**probe.args) if isinstance(probe, exp.NEQ) else probe
    top = f"SELECT {quote(column)} AS probed FROM {case.schema_slice.tables[table].quoted} LIMIT {SCANNED_ROWS}"
    sql = f"SELECT count(*), count(CASE WHEN {probe.sql(source.dialect)} THEN 1 END) FROM ({top}) top"
    with suppress(QueryError):
        [(rows, hits)] = source.run(Query(sql, source.dialect)).rows
        return rows != SCANNED_ROWS and not hits
    return False
