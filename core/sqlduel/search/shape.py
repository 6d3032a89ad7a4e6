"""What a query asks of the data: which rows it joins, what it filters on, how many it counts."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from sqlduel.schema import Schema, Table
from sqlduel.sql.query import Query
from sqlduel.sql.rewriting import words

Place = tuple[str, str]
"""A table and one of its columns."""

JSON_STEPS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_TESTS = (exp.Predicate, exp.StartsWith, exp.MatchAgainst)
_MOST_OCCURRENCES = 80


class Slot(NamedTuple):
    """A column of one occurrence of a table."""

    occurrence: int
    column: str


class Condition(NamedTuple):
    slots: list[Slot]
    test: exp.Expr
    columns: list[exp.Column]
    """The nodes of `test` that are real columns: SQLite takes any other "quoted name" for a string."""


@dataclass
class Shape:
    tables: list[str] = field(default_factory=list)
    """The base table of each occurrence, those inside views included."""
    views: list[str] = field(default_factory=list)
    links: list[tuple[Slot, Slot]] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    used: dict[Place, None] = field(default_factory=dict)
    expects_null: set[Place] = field(default_factory=set)
    counts: list[int] = field(default_factory=list)
    """Numbers of rows that matter to it, as in HAVING, LIMIT and OFFSET."""

    def place(self, slot: Slot) -> Place:
        return self.tables[slot.occurrence], slot.column


def table_names(query: Query) -> list[str]:
    """The tables that a query names or, if it cannot be parsed, every word that might be one."""
    if query.tree is None:
        return words(query.sql)
    return [
        ".".join(_folded(part, query.dialect) for part in table.parts[-2:]) for table in query.tree.find_all(exp.Table)
    ]


def _folded(name: exp.Expr, dialect: str) -> str:
    return name.name if name.args.get("quoted") or dialect == "sqlite" else name.name.lower()


def shape_of(query: Query, schema: Schema) -> Shape:
    reader = _Reader(schema)
    if query.tree is None or not reader.read(query.tree):
        reader.guess(query.sql)
    called = words(query.sql)
    for statement in schema.ddl:
        if statement.startswith("CREATE OR REPLACE FUNCTION") and words(statement.partition("(")[0])[-1] in called:
            reader.guess(statement)
    return reader.shape


class _Reader:
    def __init__(self, schema: Schema) -> None:
        self.shape = Shape()
        self._schema = schema
        self._sources: dict[int, tuple[Table, int | Scope]] = {}
        self._scopes: dict[int, Scope] = {}
        self._tracing: set[tuple[int, str]] = set()

    def read(self, tree: exp.Expr) -> Scope | None:
        """Add a query or a view's definition to the shape, and return its outermost scope."""
        scopes = []
        with suppress(SqlglotError, RecursionError):
            scopes = traverse_scope(tree)
            self._scopes |= {id(scope.expression): scope for scope in scopes}
            for scope in scopes:
                for source in scope.sources.values():
                    if isinstance(source, exp.Table):
                        self._open(source)
            for scope in scopes:
                self._visit(scope)
        return scopes[-1] if scopes else None

    def guess(self, text: str) -> None:
        mentioned = words(text)
        for table in self._schema.base_tables.values():
            if table.name.lower().rpartition(".")[2] in mentioned or table.name.lower() in mentioned:
                self.shape.tables.append(table.name)
                self.shape.used |= {(table.name, c): None for c in table.columns if c.lower() in mentioned}

    def _open(self, node: exp.Table) -> None:
        name, namespace = [*(_folded(part, self._schema.dialect) for part in node.parts[::-1]), "", ""][:2]
        table = self._schema.find(name, namespace)
        if table is None or id(node) in self._sources or len(self._sources) > _MOST_OCCURRENCES:
            return
        self._sources[id(node)] = table, len(self.shape.tables)
        if table.view is None:
            self.shape.tables.append(table.name)
            return
        self.shape.views.append(table.name)
        if (tree := Query(table.view, self._schema.dialect).tree) and (scope := self.read(tree)):
            self._sources[id(node)] = table, scope
        else:
            del self._sources[id(node)]
            self.guess(table.view)

    def _visit(self, scope: Scope) -> None:
        for node in scope.walk():
            if isinstance(node, exp.Column):
                places = list(map(self.shape.place, self._resolve(node, scope)))
                self.shape.used |= dict.fromkeys(places)
                if isinstance(node.parent, exp.Coalesce) or (
                    isinstance(node.parent, exp.Is) and not _outer_joined(scope) and not _negated(node.parent)
                ):
                    self.shape.expects_null.update(places)
            elif isinstance(node, _TESTS) and not isinstance(node, exp.SubqueryPredicate):
                self._test(node, scope)
            elif isinstance(node, JSON_STEPS) and not node.find_ancestor(*_TESTS, *JSON_STEPS):
                self._test(node, scope)  # it shows nothing of a document that lacks the key
            elif isinstance(node, exp.Case) and node.this:
                for branch in node.args["ifs"]:
                    self._test(exp.EQ(this=node.this.copy(), expression=branch.this.copy()), scope)
            elif isinstance(node, exp.Join) and (node.args.get("using") or node.method):
                self._using(node, scope)
            elif isinstance(node, exp.Limit | exp.Offset | exp.Fetch) and node.parent:
                self.shape.counts.append(sum(_integers(node.parent.args.get(part)) for part in ("limit", "offset")))
        if isinstance(scope.expression, exp.Intersect | exp.Except | exp.Union):
            for position in range(len(scope.expression.selects)):
                self._link(self._output(scope, position))

    def _test(self, test: exp.Expr, scope: Scope) -> None:
        columns = {id(c): c for c in test.find_all(exp.Column) if c.parent_select is test.parent_select}
        resolved = [(c, self._resolve(c, scope)) for c in columns.values() if not c.find_ancestor(exp.Count)]
        slots = list(dict.fromkeys(slot for _, found in resolved for slot in found))
        inner = [s for select in test.find_all(exp.Select, exp.SetOperation) if (s := self._scopes.get(id(select)))]
        if (
            not slots
            or test.find(exp.AggFunc, exp.Window)
            or any(not isinstance(s.expression, exp.Select) for s in inner)
        ):
            self.shape.counts += [_integers(number) for number in test.find_all(exp.Literal)]
        if isinstance(test, exp.EQ | exp.In | exp.NullSafeEQ):
            if inner and len(slots) == 1:
                self._link(slots + self._output(inner[0], 0))
            elif len(resolved) == 2 and not (
                test.this.find(exp.Column) is None or len(list(test.this.find_all(exp.Column))) > 1
            ):
                self._link(slots)
        if slots and not inner:
            condition = Condition(slots, test, [column for column, found in resolved if found])
            self.shape.conditions.append(self._through_formula(condition))

    def _through_formula(self, condition: Condition) -> Condition:
        """A generated column cannot be given a value, so a test of it is one of the columns that it comes from."""
        [slot, *others] = condition.slots
        table = self._schema.tables[self.shape.tables[slot.occurrence]]
        formula = table.columns[slot.column].formula
        if others or not formula or not (tree := Query(f"({formula})", self._schema.dialect).tree):
            return condition
        names = {column.name for column in condition.columns}
        test = condition.test.transform(lambda n: tree.copy() if isinstance(n, exp.Column) and n.name in names else n)
        columns = [(c, name) for c in test.find_all(exp.Column) if (name := table.spelled(c.name))]
        slots = [Slot(slot.occurrence, name) for name in dict.fromkeys(name for _, name in columns)]
        return Condition(slots, test, [column for column, _ in columns]) if slots else condition

    def _using(self, join: exp.Join, scope: Scope) -> None:
        sources = [source for _, source in scope.selected_sources.values()]
        names = [name.name for name in join.args.get("using") or ()]
        if not names and (opened := self._sources.get(id(join.this))):
            names = list(opened[0].columns)
        for name in names:
            slots = [slot for source in sources for slot in self._offered(source, name) or ()]
            if len(slots) > 1:
                self.shape.used |= dict.fromkeys(map(self.shape.place, slots))
                self._link(slots)

    def _link(self, slots: list[Slot]) -> None:
        self.shape.links += [(slots[0], other) for other in slots[1:]]

    def _resolve(self, column: exp.Column, scope: Scope) -> list[Slot]:
        """The base columns that a reference comes from."""
        around: Scope | None = scope
        while around:
            for alias, (_, source) in around.selected_sources.items():
                if (
                    column.table.lower() in ("", alias.lower())
                    and (found := self._offered(source, column.name)) is not None
                ):
                    return found
            around = around.parent
        return [] if column.table else self._offered(scope, column.name) or []

    def _offered(self, source: exp.Expr | Scope, name: str) -> list[Slot] | None:
        """None if the source has no such column."""
        if not isinstance(source, Scope):
            table, origin = self._sources.get(id(source), (None, 0))
            if table is None or (spelled := table.spelled(name)) is None:
                return None
            if isinstance(origin, int):
                return [Slot(origin, spelled)]
            self.shape.used[table.name, spelled] = None
            return self._offered(origin, name) or self._output(origin, list(table.columns).index(spelled))
        if not isinstance(source.expression, exp.Query) or (key := (id(source), name.lower())) in self._tracing:
            return None
        self._tracing.add(key)
        try:
            names = source.outer_columns or [output.alias_or_name for output in source.expression.selects]
            if name.lower() in (lowered := [output.lower() for output in names]):
                return self._output(source, lowered.index(name.lower()))
            below = [s for _, s in source.selected_sources.values()] if source.expression.is_star else []
            return next((found for s in below if (found := self._offered(s, name)) is not None), None)
        finally:
            self._tracing.remove(key)

    def _output(self, scope: Scope, position: int) -> list[Slot]:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            branches = (self._scopes.get(id(side.unnest())) for side in (query.left, query.right))
            return [slot for branch in branches if branch for slot in self._output(branch, position)]
        outputs = query.selects[position : position + 1] if isinstance(query, exp.Select) else []
        columns = [c for output in outputs for c in output.find_all(exp.Column) if c.parent_select is query]
        return [slot for c in columns if not c.find_ancestor(exp.Count) for slot in self._resolve(c, scope)][:8]


def _integers(node: exp.Expr | None) -> int:
    numbers = node.find_all(exp.Literal) if node else ()
    return sum(int(number.name) for number in numbers if number.name.isdecimal() and len(number.name) < 9)


def _outer_joined(scope: Scope) -> bool:
    """Then IS NULL looks for unmatched rows, and says nothing of the column."""
    return any(join.side for join in scope.expression.args.get("joins") or ())


def _negated(test: exp.Expr) -> bool:
    return isinstance(test.parent, exp.Not) or bool(test.args.get("negate"))
