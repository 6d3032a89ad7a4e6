"""The part of a database's structure that a job needs."""

from sqlduel_sandbox.cells import Cell
from sqlduel_sandbox.protocol import Kind, Value

Record = dict[str, Cell]
Rows = dict[str, list[Record]]
"""A small database: its records, by table."""


class Column(Value):
    name: str
    kind: Kind
    type: str
    """As declared, or a domain's base type."""
    nullable: bool = True
    generated: bool = False
    formula: str | None = None
    """What a generated column is computed from."""
    length: int | None = None
    """The most characters that the engine will store."""
    largest: float | None = None
    """The greatest magnitude that the engine will store."""
    scale: int | None = None
    """The decimal places that the engine rounds to."""
    formatted: bool = False
    """Text that the engine parses, such as an address, a time of day or a range."""
    labels: list[str] = []
    """An enum's values."""
    collation: str | None = None
    comment: str | None = None


class ForeignKey(Value):
    columns: list[str]
    parent: str
    parent_columns: list[str]


class Table(Value):
    name: str
    """Qualified only where the database would not find it otherwise."""
    quoted: str
    """How SQL refers to it."""
    columns: dict[str, Column]
    keys: list[list[str]] = []
    """Sets of columns that are unique together, the primary key first."""
    foreign_keys: list[ForeignKey] = []
    checks: list[str] = []
    view: str | None = None
    """The defining query, if it is a view."""
    comment: str | None = None

    @property
    def stored(self) -> list[str]:
        """The columns that an INSERT gives."""
        return [name for name, column in self.columns.items() if not column.generated]

    def only(self, columns: list[str]) -> "Table":
        return self.model_copy(update={"columns": {name: self.columns[name] for name in columns}})

    def spelled(self, name: str) -> str | None:
        """The column that SQL would take `name` for."""
        return name if name in self.columns else next((c for c in self.columns if c.lower() == name.lower()), None)


class Schema(Value):
    dialect: str
    tables: dict[str, Table]
    """Views too. Those that the queries name come first."""
    ddl: list[str]
    """Statements that create it all in an empty database."""
    namespaces: dict[str, list[str]] = {}
    """PostgreSQL: the objects in each of the source's schemas."""
    search_path: list[str] = []
    zone: str = "UTC"
    locale: str | None = None
    """PostgreSQL: the source's default collation."""

    @property
    def base_tables(self) -> dict[str, Table]:
        return {name: table for name, table in self.tables.items() if table.view is None}

    def find(self, name: str, namespace: str = "") -> Table | None:
        for wanted in (f"{namespace}.{name}", name):
            found = self.tables.get(wanted) or next(
                (table for key, table in self.tables.items() if key.lower() == wanted.lower()), None
            )
            if found:
                return found
        return None


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
