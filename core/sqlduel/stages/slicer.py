"""The Slicer: cut the schema to what the candidates need, and confirm it with a dry run."""

from sqlduel import dialogue, prompts
from sqlduel.case import Case, Role, Stage
from sqlduel.engines.interface import Source
from sqlduel.errors import QueryError, RejectedError, UnreproducibleError
from sqlduel.job import Strategy
from sqlduel.schema import Schema
from sqlduel.search.shape import shape_of, table_names
from sqlduel.services import Services
from sqlduel.sql.query import Query
from sqlduel.stages.generator import overview

NEIGHBOURS = 8
"""Every candidate may have missed the table that the question needs."""


def slice_schema(case: Case, services: Services) -> Case:
    with services.source(case.job, [contender.sql for contender in case.contenders]) as source:
        if case.options.strategy != Strategy.PAPER and not dialogue.started(case, Role.SLICER):
            try:
                try:
                    return by_parser(case, source, NEIGHBOURS)
                except UnreproducibleError:  # perhaps only a neighbour cannot be copied
                    return by_parser(case, source, neighbours=0)
            except QueryError as error:
                if not case.options.model:
                    raise UnreproducibleError(f"a candidate does not run on a copy of its tables: {error}") from None
                case = case.noting(f"the model was asked for the tables, as a dry run failed: {error}")
        return _by_model(case, source)


def by_parser(case: Case, source: Source, neighbours: int) -> Case:
    queries = case.queries
    schema = _confirmed(case, source, queries, [name for query in queries for name in table_names(query)], neighbours)
    return case.but(stage=Stage.TEST, sliced=schema, used=_used(queries, schema))


def _by_model(case: Case, source: Source) -> Case:
    queries = [case.queries[index] for index in case.duellists]
    texts = [query.sql for query in queries]
    if not dialogue.started(case, Role.SLICER):
        schema_text = overview(case, source, " ".join(texts))[1]
        prompt = prompts.render("slicer", case.job, schema=schema_text, queries=prompts.listing(texts))
        return dialogue.consulting(dialogue.start(case, Role.SLICER, prompt))

    def check(reply: str) -> Case:
        chosen = dialogue.read_json(reply, dict[str, list[str]])
        try:
            schema = _confirmed(case, source, queries, [name.replace('"', "") for name in chosen], 0)
        except (QueryError, UnreproducibleError) as error:  # the tables were empty, so this quotes no row
            raise RejectedError(f"A dry run on those tables failed: {error}") from None
        shown = {
            table.name: [column for column in table.columns if column in map(table.spelled, columns)]
            for name, columns in chosen.items()
            if (table := schema.find(*name.replace('"', "").split(".", 1)[::-1]))
        }
        used = _used(queries, schema)
        missing = [f"{name}.{c}" for name in shown for c in used.get(name, ()) if c not in shown[name]]
        if missing:
            raise RejectedError(f"The queries also need {', '.join(missing)}.")
        return case.but(sliced=schema, used=used | shown)

    reviewed, accepted = dialogue.review(case, Role.SLICER, check)
    for sliced in accepted.values():
        return reviewed.but(stage=Stage.TEST, sliced=sliced.sliced, used=sliced.used)
    if dialogue.waiting(reviewed):
        return dialogue.consulting(reviewed)
    return reviewed.but(stage=Stage.JUDGE, obstacle="no slice of the schema lets the candidates run")


def _confirmed(case: Case, source: Source, queries: list[Query], names: list[str], neighbours: int) -> Schema:
    schema = source.describe(names, neighbours=neighbours, queries=[query.sql for query in queries])
    with source.scratch(schema, case.now) as scratch:
        for query in queries:
            scratch.dry_run(query)
    return schema


def _used(queries: list[Query], schema: Schema) -> dict[str, list[str]]:
    shapes = [shape_of(query, schema) for query in queries]
    places = {place for shape in shapes for place in shape.used}
    tables = {name for shape in shapes for name in shape.tables + shape.views}
    return {name: [c for c in t.columns if (name, c) in places] for name, t in schema.tables.items() if name in tables}
