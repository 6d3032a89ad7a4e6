"""The ingredients of a job's witnesses: values for each column, and a recipe for rows that satisfy each query."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlglot import exp

from sqlduel.engines.interface import Runner, Source
from sqlduel.errors import QueryError
from sqlduel.schema import Column, Record, Schema, Table
from sqlduel.search.rules import Rules
from sqlduel.search.shape import Place, Shape, Slot, shape_of
from sqlduel.search.values import as_date, fitted, made_up, shifted
from sqlduel.search.wishes import Wish, wish
from sqlduel.sql.query import Query
from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind

SAMPLE_CELLS = 1_500
TELLING_ROWS = 100
USUAL_VALUES = 12
LONGEST_TEXT = 200


@dataclass
class Stock:
    """The values that a column may take."""

    usual: list[Cell]
    null: bool
    """Whether a NULL is plausible, and not merely legal."""
    special: list[Cell] = field(default_factory=list)
    """From the queries' conditions."""


@dataclass
class Recipe:
    """One row for each occurrence of a table, such that the query finds them."""

    tables: list[str]
    joins: list[list[Slot]]
    """Slots that should hold one value."""
    wishes: dict[Slot, list[Wish]]
    counts: list[int]


class Pantry:
    def __init__(self, schema: Schema, shapes: Sequence[Shape], source: Source, scratch: Runner) -> None:
        self.schema = schema
        self.tables = schema.base_tables
        self._source = source
        self._scratch = scratch
        self._stocks: dict[Place, Stock] = {}
        self._samples: dict[str, list[Record]] = {}
        self._unrepeated: dict[str, bool] = {}
        self._templates: dict[str, list[Record]] = {}
        self._wishes: dict[tuple[Place, exp.Expr], Wish] = {}
        self.rules = {name: Rules(table, scratch, schema.dialect) for name, table in self.tables.items()}
        used = {place for shape in shapes for place in shape.used}
        self.active = {name: _active(table, used) for name, table in self.tables.items()}
        """The columns that the search varies. The others are copied from a template."""
        self.recipes = [self._recipe(shape) for shape in shapes]
        for table, column in {place for shape in shapes for place in shape.expects_null}:
            self.stock(table, column).null = self.tables[table].columns[column].nullable

    def sample(self, table: str) -> list[Record]:
        """The table's first real rows, if it has any that can be read."""
        if table not in self._samples:
            self._samples[table] = []
            columns = self.tables[table].columns
            wanted = max(20, SAMPLE_CELLS // (len(columns) or 1)) if self.active[table] else 10
            for most in (wanted, 2) if self._source.has_rows else ():  # the rows may be huge
                with suppress(QueryError):
                    rows = self._source.read(self.tables[table], most)
                    self._samples[table] = [dict(zip(columns, row, strict=True)) for row in rows]
                    self.rules[table].trust(self._samples[table])
                    break
        return self._samples[table]

    def keys(self, table: str, *, bold: bool) -> list[list[str]]:
        """A table with no key, none of whose many rows is repeated, plausibly has no repeats at all."""
        if table not in self._unrepeated:
            sample = self.sample(table)
            self._unrepeated[table] = len({tuple(row.values()) for row in sample}) == len(sample) >= TELLING_ROWS
        return self.tables[table].keys or [self.tables[table].stored] * (self._unrepeated[table] and not bold)

    def templates(self, table: str) -> list[Record]:
        """Whole rows, which are plausible and meet the table's checks if they are real."""
        if table not in self._templates:
            columns = self.tables[table].columns
            sample = self.sample(table)
            real = [{c: _short(v, columns[c]) for c, v in row.items()} for row in sample[:: 1 + len(sample) // 20]]
            self._templates[table] = real or [
                {c: (usual := self.stock(table, c).usual)[n % len(usual)] for c in columns} for n in range(USUAL_VALUES)
            ]
        return self._templates[table]

    def stock(self, table: str, name: str) -> Stock:
        if (table, name) not in self._stocks:
            column = self.tables[table].columns[name]
            seen = dict.fromkeys(row[name] for row in self.sample(table))
            usual = [_short(value, column) for value in seen if value is not None]
            usual = usual[:: 1 + len(usual) // (USUAL_VALUES + 1)]
            if len(usual) == 1:
                usual += filter(None, [fitted(shifted(usual[0], 1), column) or made_up(column, 1)])
            usual = usual or self._invented(self.tables[table], column)
            self._stocks[table, name] = Stock(usual, column.nullable and (None in seen or not seen))
        return self._stocks[table, name]

    def _invented(self, table: Table, column: Column) -> list[Cell]:
        """Made-up values, or those that the CHECKs on the column ask for."""
        values = [made_up(column, n) for n in range(1, USUAL_VALUES + 1)]
        named: list[Cell] = []
        for check in table.checks:
            shape = shape_of(Query(f"SELECT 1 FROM {table.quoted} WHERE {check}", self.schema.dialect), self.schema)
            for condition in shape.conditions:
                if [slot.column for slot in condition.slots] == [column.name]:
                    named += wish(condition, column, values, self._scratch, self.schema.dialect).hits
        tried = [value for value in dict.fromkeys(named + values) if value is not None][:60]
        legal: list[Cell] = [value for value in tried if not self.rules[table.name].broken({column.name: value})]
        return legal or ([None] if column.nullable else values)

    def _recipe(self, shape: Shape) -> Recipe:
        wishes = defaultdict(list)
        for condition in shape.conditions:
            for slot in condition.slots:
                place = shape.place(slot)
                column, stock = self.tables[place[0]].columns[slot.column], self.stock(*place)
                if (place, condition.test) not in self._wishes:
                    found = wish(condition, column, stock.usual, self._scratch, self.schema.dialect)
                    if len(condition.slots) > 1:  # two columns are compared, so each needs the other's values
                        found.near.extend(self._borrowed([shape.place(s) for s in condition.slots], place))
                    self._wishes[place, condition.test] = found
                    stock.special += [value for value in found.hits + found.near if value is not None]
                if self._wishes[place, condition.test].hits:
                    wishes[slot].append(self._wishes[place, condition.test])
        joins: list[list[Slot]] = []
        for link in shape.links:
            touching = [join for join in joins if link[0] in join or link[1] in join]
            merged = dict.fromkeys([*(slot for join in touching for slot in join), *link])
            joins = [join for join in joins if join not in touching] + [list(merged)]
        for join in joins:  # a number fits a text column, but few texts fit a number column
            join.sort(
                key=lambda slot: self.tables[shape.tables[slot.occurrence]].columns[slot.column].kind == Kind.TEXT
            )
        return Recipe(shape.tables, joins, dict(wishes), [count for count in shape.counts if 1 < count <= 150])

    def _borrowed(self, places: list[Place], borrower: Place) -> list[Cell]:
        column = self.tables[borrower[0]].columns[borrower[1]]
        first = [value for place in places for value in self.stock(*place).usual[:1]]
        alike = [value for value in first if bool(as_date(value)) == bool(as_date(self.stock(*borrower).usual[0]))]
        return [fit for value in alike if (fit := fitted(value, column)) is not None]


def _active(table: Table, used: set[Place]) -> list[str]:
    computed = any(column.generated and (table.name, name) in used for name, column in table.columns.items())
    return [name for name in table.stored if computed or (table.name, name) in used]


def _short(value: Cell, column: Column) -> Cell:
    prose = isinstance(value, str) and len(value) > LONGEST_TEXT and column.kind == Kind.TEXT
    return str(value)[:LONGEST_TEXT] if prose and (column.type == "bytea" or not column.formatted) else value
