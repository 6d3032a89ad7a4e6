"""Translating other dialects to PostgreSQL. This can change a query's meaning, so results say when it was done."""

from collections.abc import Sequence

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from sqlduel.errors import BadRequestError, QueryError
from sqlduel.sql.ddl import Definition, definitions
from sqlduel.sql.query import Query, query

_Type = exp.DataType.Type
_TYPES = {
    "bigint": exp.DataType.INTEGER_TYPES - {_Type.INT, _Type.SMALLINT},
    "double precision": {_Type.FLOAT, _Type.DOUBLE, _Type.UDOUBLE},
    "numeric": {_Type.BIGDECIMAL, _Type.UDECIMAL, _Type.MONEY, _Type.SMALLMONEY},
    "timestamp": {_Type.DATETIME, _Type.DATETIME2, _Type.DATETIME64, _Type.SMALLDATETIME, _Type.TIMESTAMPNTZ},
    "timestamptz": {_Type.TIMESTAMPLTZ},
    "integer": {_Type.YEAR},
    "jsonb": {_Type.JSON, _Type.VARIANT, _Type.OBJECT, _Type.STRUCT, _Type.MAP, _Type.SUPER},
    "bytea": {_Type.BLOB, _Type.TINYBLOB, _Type.MEDIUMBLOB, _Type.LONGBLOB, _Type.BINARY, _Type.VARBINARY},
    "text": {_Type.TINYTEXT, _Type.MEDIUMTEXT, _Type.LONGTEXT, _Type.ENUM, _Type.SET, _Type.GEOGRAPHY, _Type.GEOMETRY},
}
_COLUMN_RULES = (
    exp.NotNullColumnConstraint,
    exp.PrimaryKeyColumnConstraint,
    exp.UniqueColumnConstraint,
    exp.CheckColumnConstraint,
)
_ALIASES = {"postgresql": "postgres", "pg": "postgres", "sqlite3": "sqlite", "mariadb": "mysql", "mssql": "tsql"}


def dialect_named(name: str) -> str:
    dialect = _ALIASES.get(name.strip().lower(), name.strip().lower())
    if not dialect.isalnum() or not Dialect.get(dialect):
        raise BadRequestError(f"unknown dialect {name!r}; try sqlite, postgres, mysql, snowflake, bigquery or duckdb")
    return dialect


class Translator:
    """All tables go into one schema, and every name is spelled as the DDL first spells it."""

    def __init__(self, source: Sequence[Definition], dialect: str) -> None:
        self._dialect = dialect
        self._spelling: dict[str, str] = {}
        statements: list[str] = []
        links: list[str] = []
        for definition in source:
            tree = Query(definition.sql, dialect).tree
            if tree is None and definition.kind == "table":
                raise BadRequestError(f"the schema's table {definition.name} cannot be parsed as {dialect}")
            if isinstance(tree, exp.Create) and isinstance(tree.this, exp.Schema) and definition.kind == "table":
                table = self._moved(tree.this)
                statements += self._table(table)
                links += self._links(table.this, table)
            elif isinstance(tree, exp.Create) and definition.kind in ("view", "index"):
                tree.set("properties", None)
                statements.append(_postgres(self._moved(tree)))
            elif isinstance(tree, exp.Alter):
                change = self._moved(tree)
                keys = filter(None, map(_table_rule, change.find_all(exp.PrimaryKey, exp.UniqueColumnConstraint)))
                statements += [f"ALTER TABLE {_postgres(change.this)} ADD {key}" for key in keys]
                links += self._links(change.this, change)
        self.definitions = definitions(";\n".join(statements + links), "postgres")

    def query(self, sql: str) -> str:
        tree = query(sql, self._dialect).tree
        if tree is None:
            raise QueryError(f"it cannot be parsed as {self._dialect}")
        try:
            return _postgres(self._moved(tree, learn=False))
        except (SqlglotError, RecursionError) as error:
            raise QueryError(f"it cannot be translated to PostgreSQL: {error}") from None

    def _moved(self, tree: exp.Expr, *, learn: bool = True) -> exp.Expr:
        tree = tree.copy()
        for node in list(tree.walk(bfs=False)):
            if isinstance(node, exp.Table | exp.Column):
                node.set("db", None)
                node.set("catalog", None)
            elif isinstance(node, exp.Identifier):
                lower = node.name.lower()
                spelled = self._spelling.setdefault(lower, node.name) if learn else self._spelling.get(lower, lower)
                node.set("this", spelled)
                node.set("quoted", True)
        return tree

    def _table(self, table: exp.Expr) -> list[str]:
        name = _postgres(table.this)
        parts, comments = [], []
        for item in table.expressions:
            if not isinstance(item, exp.ColumnDef):
                parts += filter(None, [_table_rule(item)])
                continue
            column = _postgres(item.this)
            rules = [constraint.args.get("kind") for constraint in item.constraints]
            kept = [_postgres(rule) for rule in rules if isinstance(rule, _COLUMN_RULES)]
            if item.kind and item.kind.this == _Type.ENUM and item.kind.expressions:
                kept.append(f"CHECK ({column} IN ({', '.join(map(_postgres, item.kind.expressions))}))")
            parts.append(" ".join([column, _type(item.kind), *kept]))
            comments += [
                f"COMMENT ON COLUMN {name}.{column} IS {_postgres(rule.this)}"
                for rule in rules
                if isinstance(rule, exp.CommentColumnConstraint)
            ]
        return [f"CREATE TABLE {name} ({', '.join(parts)})", *comments]

    def _links(self, table: exp.Expr, tree: exp.Expr) -> list[str]:
        """Foreign keys are added last, since a dump may name a table before it creates it."""
        links = []
        for reference in tree.find_all(exp.Reference):
            owner = reference.find_ancestor(exp.ForeignKey, exp.ColumnDef)
            columns = [owner.this] if isinstance(owner, exp.ColumnDef) else owner.expressions if owner else []
            links.append(
                f"ALTER TABLE {_postgres(table)} ADD FOREIGN KEY ({', '.join(map(_postgres, columns))}) "
                f"REFERENCES {_postgres(reference.this)}"
            )
        return links


def _table_rule(item: exp.Expr) -> str | None:
    if check := item.find(exp.CheckColumnConstraint):
        return f"CHECK ({_postgres(check.this)})"
    key = item.find(exp.PrimaryKey, exp.UniqueColumnConstraint)
    if key is None:
        return None
    primary = isinstance(key, exp.PrimaryKey)
    parts = key.expressions if primary else key.this.expressions if key.this else []
    names = [_postgres(name) for part in parts if (name := part.find(exp.Identifier))]
    return f"{'PRIMARY KEY' if primary else 'UNIQUE'} ({', '.join(names)})" if names else None


def _type(declared: exp.DataType | None) -> str:
    if declared is None or (declared.this == _Type.ARRAY and not declared.expressions):
        return "jsonb" if declared else "text"
    if declared.this in (_Type.INT, _Type.SMALLINT):
        return "integer"  # without MySQL's display width
    return next((name for name, types in _TYPES.items() if declared.this in types), None) or _postgres(declared)


def _postgres(tree: exp.Expr) -> str:
    return tree.sql("postgres", comments=False)
