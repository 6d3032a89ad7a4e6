"""Translating other dialects to PostgreSQL. This can change a query's meaning, so results say when it was done."""

from collections.abc import Iterator, Sequence

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError

from sqlduel.errors import BadRequestError, QueryError
from sqlduel.sql.ddl import Definition, definitions, require
from sqlduel.sql.query import Query, query

_Type = exp.DataType.Type
_TYPES = {
    "integer": {_Type.INT, _Type.SMALLINT, _Type.YEAR},
    "bigint": exp.DataType.INTEGER_TYPES,
    "double precision": {_Type.FLOAT, _Type.DOUBLE, _Type.UDOUBLE},
    "numeric": {_Type.BIGDECIMAL, _Type.UDECIMAL, _Type.MONEY, _Type.SMALLMONEY},
    "timestamp": {_Type.DATETIME, _Type.DATETIME2, _Type.DATETIME64, _Type.SMALLDATETIME, _Type.TIMESTAMPNTZ}
    | {_Type.TIMESTAMP_S, _Type.TIMESTAMP_MS, _Type.TIMESTAMP_NS},
    "timestamptz": {_Type.TIMESTAMPLTZ},
    "jsonb": {_Type.JSON, _Type.VARIANT, _Type.OBJECT, _Type.STRUCT, _Type.MAP, _Type.SUPER},
    "bytea": {_Type.BLOB, _Type.TINYBLOB, _Type.MEDIUMBLOB, _Type.LONGBLOB, _Type.BINARY, _Type.VARBINARY},
}
_KEPT_TYPES = {_Type.DECIMAL, _Type.BOOLEAN, _Type.DATE, _Type.TIME, _Type.TIMESTAMP, _Type.TIMESTAMPTZ}
_KEPT_TYPES |= {_Type.INTERVAL, _Type.UUID}
_LONGEST_VARCHAR = 10_485_760
_COLUMN_RULES = (exp.NotNullColumnConstraint, exp.UniqueColumnConstraint)
_ALIASES = {"postgresql": "postgres", "pg": "postgres", "sqlite3": "sqlite", "mariadb": "mysql", "mssql": "tsql"}
_FAULTS = (SqlglotError, RecursionError, ValueError, IndexError, AttributeError, TypeError, KeyError)
"""What sqlglot's generators raise on odd trees."""


def dialect_named(name: str) -> str:
    dialect = _ALIASES.get(name.strip().lower(), name.strip().lower())
    if not dialect.isalnum() or not Dialect.get(dialect):
        raise BadRequestError(f"unknown dialect {name!r}; try sqlite, postgres, mysql, snowflake, bigquery or duckdb")
    return dialect


class Translator:
    """All tables go into one schema, and every name is spelled as the DDL first spells it."""

    def __init__(self, source: Sequence[Definition], dialect: str, queries: Sequence[str]) -> None:
        self._dialect = dialect
        self._spelling: dict[str, str] = {}
        statements: list[str] = []
        failed = []
        homes: dict[str, str] = {}
        views = {d.name.lower(): d for d in source if d.kind == "view"}  # mysqldump writes a placeholder first
        for definition in (d for d in source if views.get(d.name.lower(), d) is d):
            path = ".".join(definition.path).lower()
            if definition.kind == "table" and homes.setdefault(definition.name.lower(), path) != path:
                failed.append((definition, "two schemas have a table of that name, and translation keeps only one"))
            try:
                statements += self._statements(definition)
            except _FAULTS:
                failed.append((definition, f"it cannot be parsed as {dialect}"))
        require(failed, queries)
        statements.sort(key=lambda sql: " ADD FOREIGN KEY " in sql)  # after the keys that they refer to
        self.definitions = definitions(";\n".join(statements), "postgres")

    def query(self, sql: str) -> str:
        tree = query(sql, self._dialect).tree
        if tree is None:
            raise QueryError(f"it cannot be parsed as {self._dialect}")
        try:
            return _postgres(self._moved(tree, learn=False))
        except _FAULTS:
            raise QueryError("it cannot be translated to PostgreSQL") from None

    def _statements(self, definition: Definition) -> list[str]:
        if definition.kind == "type":  # DuckDB writes enums as PostgreSQL does
            return [definition.sql]
        whole = Query(definition.sql, self._dialect)
        tree = whole.tree or (_without_options(whole) if definition.kind == "table" else None)
        if tree is None:
            raise SqlglotError
        tree = self._moved(tree)
        if isinstance(tree, exp.Alter):
            return list(_constraints(tree.this, tree))
        if isinstance(tree, exp.Create) and definition.kind == "table" and not tree.expression:
            return [*_table(tree.this), *_constraints(tree.this.this, tree.this)]
        tree.set("properties", None)
        return [_postgres(tree)] if definition.kind in ("table", "view", "index", "comment") else []

    def _moved(self, tree: exp.Expr, *, learn: bool = True) -> exp.Expr:
        tree = tree.copy()
        for node in list(tree.walk(bfs=False)):
            if isinstance(node, exp.Table | exp.Column):
                node.set("db", None)
                node.set("catalog", None)
            elif isinstance(node, exp.Identifier) and not isinstance(node.parent, exp.DataType):
                lower = node.name.lower()
                spelled = self._spelling.setdefault(lower, node.name) if learn else self._spelling.get(lower, lower)
                node.set("this", spelled)
                node.set("quoted", True)
            elif isinstance(node, exp.Cast) and node.to.this in (_Type.FLOAT, _Type.UBIGINT, *_TYPES["timestamp"]):
                node.set("to", exp.DataType.build(_type(node.to), dialect="postgres"))
            _loosen(node)
        return tree


def _loosen(node: exp.Expr) -> None:
    """Spell out the casts that other engines make silently, and PostgreSQL does not."""
    if isinstance(node, exp.Sum | exp.Avg) and isinstance(node.this.unnest(), exp.Predicate | exp.Connector | exp.Not):
        node.set("this", exp.Cast(this=node.this, to=exp.DataType.build("int")))
    elif isinstance(node, exp.Round) and node.args.get("decimals"):
        node.set("this", exp.Cast(this=node.this, to=exp.DataType.build("decimal")))


def _without_options(table: Query) -> exp.Expr | None:
    """The statement up to the end of its columns, since sqlglot knows only some of what may follow."""
    pairs = zip(table.tokens, table.depths, strict=True)
    end = next((token.end for token, depth in pairs if token.token_type == TokenType.R_PAREN and not depth), None)
    return Query(table.sql[: end + 1], table.dialect).tree if end else None


def _table(table: exp.Expr) -> list[str]:
    name = _postgres(table.this)
    columns, comments = [], []
    for item in table.expressions:
        if isinstance(item, exp.ColumnDef):
            column = _postgres(item.this)
            kept = [_postgres(c) for c in item.constraints if isinstance(c.args.get("kind"), _COLUMN_RULES)]
            if item.find(exp.PrimaryKeyColumnConstraint):
                kept.append("PRIMARY KEY")
            if item.kind and item.kind.this == _Type.ENUM and item.kind.expressions:
                kept.append(f"CHECK ({column} IN ({', '.join(map(_postgres, item.kind.expressions))}))")
            if formula := _formula(item):
                kept.append(f"GENERATED ALWAYS AS ({_postgres(formula)}) STORED")
            columns.append(" ".join([column, _type(item.kind), *kept]))
            comments += [f"COMMENT ON COLUMN {name}.{column} IS {_postgres(text)}" for text in _comments(item)]
    return [f"CREATE TABLE {name} ({', '.join(columns)})", *comments]


def _formula(column: exp.ColumnDef) -> exp.Expr | None:
    if computed := column.find(exp.ComputedColumnConstraint):
        return computed.args.get("this")
    identity = column.find(exp.GeneratedAsIdentityColumnConstraint)
    return identity.args.get("expression") if identity else None


def _comments(column: exp.ColumnDef) -> Iterator[exp.Expr]:
    yield from (comment.this for comment in column.find_all(exp.CommentColumnConstraint))
    yield from (option.args["value"] for option in column.find_all(exp.Property) if option.name == "description")


def _constraints(table: exp.Expr, tree: exp.Expr) -> Iterator[str]:
    """Each in a statement of its own, so that one which PostgreSQL refuses does not cost the table."""
    add = f"ALTER TABLE {_postgres(table)} ADD"
    for key in tree.find_all(exp.PrimaryKey, exp.UniqueColumnConstraint):
        primary = isinstance(key, exp.PrimaryKey)
        parts = key.expressions if primary else key.this.expressions if key.this else []
        if names := [_postgres(name) for part in parts if (name := part.find(exp.Identifier))]:
            yield f"{add} {'PRIMARY KEY' if primary else 'UNIQUE'} ({', '.join(names)})"
    for check in tree.find_all(exp.CheckColumnConstraint):
        yield f"{add} CHECK ({_postgres(check.this)})"
    for reference in tree.find_all(exp.Reference):
        if owner := reference.find_ancestor(exp.ForeignKey, exp.ColumnDef):
            columns = [owner.this] if isinstance(owner, exp.ColumnDef) else owner.expressions
            yield f"{add} FOREIGN KEY ({', '.join(map(_postgres, columns))}) REFERENCES {_postgres(reference.this)}"


def _type(declared: exp.DataType | None) -> str:
    """The nearest PostgreSQL type, or text."""
    if declared is None:
        return "text"
    if declared.this == _Type.ARRAY:
        item = _type(declared.expressions[0]) if declared.expressions else "jsonb"
        return item if item == "jsonb" else f"{item}[]"
    if declared.this in _KEPT_TYPES or declared.this == _Type.USERDEFINED:
        return _postgres(declared)
    length = declared.expressions[0].name if declared.expressions else ""
    if declared.this in exp.DataType.TEXT_TYPES and length.isdecimal() and 0 < int(length) <= _LONGEST_VARCHAR:
        return f"varchar({length})"
    return next((name for name, types in _TYPES.items() if declared.this in types), "text")


def _postgres(tree: exp.Expr) -> str:
    return tree.sql("postgres", comments=False)
