"""The model as Tester: it invents rows, and is told when they are illegal or tell nothing."""

from pydantic import JsonValue

from sqlduel import dialogue, limits, prompts
from sqlduel.briefing import Briefing
from sqlduel.case import Case, Exhibit, Role
from sqlduel.engines.interface import Scratch
from sqlduel.errors import IllegalRowsError, RejectedError
from sqlduel.job import Strategy
from sqlduel.results import as_set
from sqlduel.schema import Record, Rows, Schema, Table
from sqlduel.search.keys import orphans
from sqlduel.search.shrinking import size
from sqlduel.search.trial import distinct
from sqlduel.search.values import made_up
from sqlduel.stages import exhibits
from sqlduel_sandbox.cells import cell

PAPER_DATABASES = 3


def start(case: Case, briefing: Briefing, pair: tuple[int, int]) -> Case:
    shown = {name: columns for name, columns in case.shown.items() if name in briefing.schema.base_tables}
    views = [
        f"VIEW {t.quoted} AS {t.view}" for name, t in briefing.schema.tables.items() if t.view and name in case.used
    ]
    prompt = prompts.render(
        "tester",
        case.job,
        dialect=briefing.schema.dialect,
        schema="\n".join([briefing.text(shown, case.used, frames=False), *views]),
        queries=prompts.listing([case.contenders[index].runnable for index in pair]),
    )
    paper = case.options.strategy == Strategy.PAPER
    for _ in range(PAPER_DATABASES if paper else 1):
        case = dialogue.start(case, Role.TESTER, prompt)
    case = case.but(pair=pair)
    return case if paper else case.noting("the model was asked for a witness, as the search found none for a pair")


def review(case: Case, schema: Schema, scratch: Scratch) -> Case:
    """Everything that the model is told here comes from its own rows."""

    def check(reply: str) -> Exhibit:
        rows = _completed(dialogue.read_json(reply, dict[str, list[dict[str, JsonValue]]]), schema, case.shown)
        try:
            exhibit = exhibits.witness(case, scratch, rows, "model")
        except IllegalRowsError as error:
            raise RejectedError(f"Those rows are not legal: {error}") from None
        a, b = (exhibit.outcomes[index] for index in case.pair)
        if a is None or b is None:
            raise RejectedError(f"Query {1 if a is None else 2} fails on those rows. Try others.")
        if as_set(a) == as_set(b) if case.options.strategy == Strategy.PAPER else not distinct(a, b):
            raise RejectedError(f"Ties aside, both queries return {str(a.rows[:10])[:500]} on those rows. Try others.")
        return exhibit

    case, invented = dialogue.review(case, Role.TESTER, check)
    return case.but(exhibits=[*case.exhibits, *invented.values()], obstacle=None if invented else case.obstacle)


def _completed(given: dict[str, list[dict[str, JsonValue]]], schema: Schema, shown: dict[str, list[str]]) -> Rows:
    """Fill in what the model was not shown, and so could not give."""
    rows: Rows = {name: [] for name in schema.base_tables}
    for name, records in given.items():
        table = schema.find(*name.replace('"', "").split(".", 1)[::-1])
        if table is None or table.view is not None:
            raise RejectedError(f"There is no table {name[:80]!r}.")
        for record in records[: limits.WITNESS_ROWS]:
            if unknown := [column for column in record if not table.spelled(column)]:
                raise RejectedError(f"The table {table.name} has no column {unknown[0][:80]!r}.")
            values = {table.spelled(column) or "": cell(value) for column, value in record.items()}
            rows[table.name].append(_filled(table, values, len(rows[table.name]) + 1))
    while size(rows) <= limits.WITNESS_ROWS and (orphan := next(orphans(schema, rows), None)):
        name, key, child = orphan
        if key.parent in given and set(key.columns) <= set(shown.get(name, ())):
            raise RejectedError(f"A row of {name} refers to no row of {key.parent}, through {', '.join(key.columns)}.")
        wanted = dict(zip(key.parent_columns, map(child.get, key.columns), strict=True))
        rows[key.parent].append(_filled(schema.tables[key.parent], wanted, len(rows[key.parent]) + 1))
    if size(rows) > limits.WITNESS_ROWS:
        raise RejectedError("That is too many rows.")
    return rows


def _filled(table: Table, values: Record, number: int) -> Record:
    return {name: None if c.nullable else made_up(c, number) for name, c in table.columns.items()} | values
