"""Reading a PostgreSQL database's structure, and the DDL that copies it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files
from typing import Any

from psycopg.rows import dict_row

from sqlduel.engines.neighbourhood import Links, neighbourhood
from sqlduel.engines.postgres.connection import Connection
from sqlduel.engines.postgres.workspace import EXTENSIONS, in_public
from sqlduel.schema import Column, ForeignKey, Schema, Table, quote
from sqlduel.sql.rewriting import NAME, rewrite, unquoted, words
from sqlduel_sandbox.protocol import Kind

DEFAULT_COLLATION = " /* default collation */"
"""Marks the columns that need a COLLATE clause in a database with another default."""

Entry = dict[str, Any]

_KINDS = {
    **dict.fromkeys(("int2", "int4", "int8"), Kind.INTEGER),
    **dict.fromkeys(("float4", "float8", "numeric"), Kind.FLOAT),
    **dict.fromkeys(("json", "jsonb"), Kind.JSON),
    "bool": Kind.BOOLEAN,
    "date": Kind.DATE,
    "timestamp": Kind.TIMESTAMP,
    "timestamptz": Kind.TIMESTAMPTZ,
    "interval": Kind.INTERVAL,
}
_LARGEST: dict[str, float] = {"int2": 2**15 - 1, "int4": 2**31 - 1}


@cache
def _queries() -> dict[str, str]:
    text = files(__package__).joinpath("catalog.sql").read_text()
    return dict(re.findall(r"-- name: (\w+)\n(.*?)(?=\n-- name:|\Z)", text, re.S))


def locale_of(connection: Connection) -> str:
    return str(connection.execute(_queries()["surroundings"]).fetchall()[0][2])


class Catalog:
    def __init__(self, connection: Connection, restore: Callable[[str], str]) -> None:
        """`restore` gives back the source's own schema names, if it was built in a workspace."""
        self._connection = connection
        self._restore = restore
        self._linked: dict[str, Links] = {}
        self._reads: dict[str, list[str]] = {}

    def names(self) -> list[str]:
        rows = self._connection.execute(_queries()["relations"], {"all": True, "names": []})
        return [name if visible else f"{self._restore(namespace)}.{name}" for _, namespace, name, visible in rows]

    def describe(self, names: Sequence[str], neighbours: int, queries: Sequence[str]) -> Schema:
        named = self._oids(names) + self._read_by_functions(" ".join(queries))
        oids = neighbourhood(named, self._links, self._children, neighbours)
        relations = sorted(self._ask("tables", oids=oids), key=lambda relation: oids.index(relation["oid"]))
        code = " ".join([*queries, *(relation["view"] or "" for relation in relations)])
        columns, constraints = self._by_table("columns", oids), self._by_table("constraints", oids)
        _simplify_types([column for table in columns.values() for column in table], words(code))
        stored = {r["oid"]: r for r in relations if r["view"] is None}
        for oid in oids:
            constraints[oid] = [c for c in constraints[oid] if c["kind"] != "f" or {oid, c["parent"]} <= stored.keys()]
        keys = _names(relations)
        tables = {r["oid"]: _table(r, columns[r["oid"]], constraints[r["oid"]], keys) for r in relations}
        creates = [sql for oid, r in stored.items() for sql in _create_table(r, columns[oid], constraints[oid])]
        order = TopologicalSorter({oid: self._reads[oid] for oid in oids}).static_order()
        views = [f"CREATE VIEW {tables[oid].quoted} AS {tables[oid].view}" for oid in order if tables[oid].view]
        links = [
            f"ALTER TABLE {tables[oid].quoted} ADD {key['sql']}"
            for oid in stored
            for key in constraints[oid]
            if key["kind"] == "f"
        ]
        objects = self._objects(" ".join([code, *creates]))
        own = [entry for entry in objects if entry["sql"] and not entry["extension"]]
        extensions = sorted(EXTENSIONS.intersection(entry["extension"] for entry in objects))
        namespaces = defaultdict(list)
        for entry in relations + own:
            namespaces[entry["namespace"]].append(entry["name"])
        [(path, zone, locale)] = self._connection.execute(_queries()["surroundings"])
        return Schema(
            dialect="postgres",
            tables={table.name: table for table in tables.values()},
            ddl=[
                *(f"CREATE EXTENSION IF NOT EXISTS {quote(extension)}" for extension in extensions),
                *(entry["sql"] for entry in own if entry["phase"] == 0),
                *creates,
                *(entry["sql"] for entry in own if entry["phase"] == 1),
                *views,
                *links,
            ],
            namespaces=namespaces,
            search_path=list(dict.fromkeys(map(self._restore, path))),
            zone=zone,
            locale=locale,
        )

    def _oids(self, names: Sequence[str]) -> list[str]:
        bare = [form for name in names for part in (name, name.partition(".")[2]) for form in (part, part.lower())]
        found: dict[str, str] = {}
        for oid, namespace, name, visible in self._connection.execute(
            _queries()["relations"], {"all": False, "names": bare}
        ):
            found[f"{self._restore(namespace)}.{name}"] = str(oid)
            if visible or name not in found:
                found[name] = str(oid)
        return [oid for name in names if (oid := found.get(name) or found.get(name.lower()))]

    def _links(self, oids: list[str]) -> list[Links]:
        if new := [oid for oid in oids if oid not in self._linked]:
            for oid, reads, parents, view in self._connection.execute(_queries()["links"], {"oids": new}).fetchall():
                self._reads[oid] = reads
                self._linked[oid] = Links(reads + (self._read_by_functions(view) if view else []), parents)
        return [self._linked[oid] for oid in oids]

    def _children(self, oids: list[str]) -> list[str]:
        return list(dict.fromkeys(oid for (oid,) in self._connection.execute(_queries()["children"], {"oids": oids})))

    def _read_by_functions(self, sql: str) -> list[str]:
        """PostgreSQL does not record what a function's body reads, so any table that it mentions counts."""
        bodies = " ".join(entry["sql"] or "" for entry in self._objects(sql))
        paths = re.findall(rf"({NAME})(?:\s*\.\s*({NAME}))?", bodies)
        return self._oids([".".join(map(unquoted, filter(None, path))) for path in paths]) if paths else []

    def _objects(self, sql: str) -> list[Entry]:
        """The user's types, collations and functions that the text mentions, and those that they mention."""
        found: dict[tuple[int, ...], Entry] = {}
        mentioned: set[str] = set()
        calls: set[str] = set()
        while sql:
            mentioned.update(map(unquoted, re.findall(NAME, sql)))
            calls.update(map(unquoted, re.findall(rf"({NAME})\s*\(", sql)))
            calls.update(map(unquoted, re.findall(rf"func = (?:{NAME}\.)?({NAME})", sql)))
            entries = self._ask("objects", words=list(mentioned), calls=list(calls))
            sql = " ".join(
                e["sql"] for e in entries if e["sql"] and not e["extension"] and tuple(e["position"]) not in found
            )
            found = {tuple(entry["position"]): entry for entry in entries}
        return [found[position] for position in sorted(found)]

    def _by_table(self, query: str, oids: list[str]) -> dict[str, list[Entry]]:
        grouped = defaultdict(list)
        for entry in self._ask(query, oids=oids):
            grouped[entry["oid"]].append(entry)
        return grouped

    def _ask(self, query: str, **parameters: list[str]) -> list[Entry]:
        rows = self._connection.cursor(row_factory=dict_row).execute(_queries()[query], parameters)
        return [{key: self._restore(v) if isinstance(v, str) else v for key, v in row.items()} for row in rows]


def _names(relations: list[Entry]) -> dict[str, str]:
    repeated = Counter(relation["name"] for relation in relations)
    return {
        r["oid"]: r["name"] if r["visible"] or repeated[r["name"]] == 1 else f"{r['namespace']}.{r['name']}"
        for r in relations
    }


def _simplify_types(columns: list[Entry], mentioned: list[str]) -> None:
    """A column of a type that the scratch database cannot have, such as PostGIS's, is text if no query names it."""
    for column in columns:
        if column["extension"] in EXTENSIONS:
            column.update(declared=in_public(column["declared"]), type=in_public(column["type"]))
        elif column["extension"] and column["name"].lower() not in mentioned:
            column.update(declared="text", type="text", stringy=True, generated=None, checks=None)


def _table(relation: Entry, columns: list[Entry], constraints: list[Entry], names: dict[str, str]) -> Table:
    checks = [c["sql"].removeprefix("CHECK ").removesuffix(" NO INHERIT") for c in constraints if c["kind"] == "c"]
    checks += [_about(column["name"], check) for column in columns for check in column["checks"] or ()]
    return Table(
        name=names[relation["oid"]],
        quoted=relation["quoted"],
        columns={column["name"]: _column(column) for column in columns},
        keys=[c["columns"] for c in constraints if c["kind"] in ("p", "u", "unique index") and c["columns"]],
        foreign_keys=[
            ForeignKey(columns=c["columns"], parent=names[c["parent"]], parent_columns=c["parent_columns"])
            for c in constraints
            if c["kind"] == "f"
        ],
        checks=checks + _bounds(relation),
        view=relation["view"],
        comment=relation["comment"],
    )


def _about(column: str, domain_check: str) -> str:
    return rewrite(domain_check, r"VALUE\b", lambda _: quote(column))


def _column(entry: Entry) -> Column:
    length = re.fullmatch(r"character(?: varying)?\((\d+)\)", entry["type"])
    kind = Kind.JSON if entry["type"].endswith("]") else _KINDS.get(entry["base"], Kind.TEXT)
    largest, scale = _LARGEST.get(entry["base"]), None
    if digits := re.fullmatch(r"numeric\((\d{1,2}),(\d+)\)", entry["type"]):
        scale = int(digits[2])
        largest = round(10.0 ** (int(digits[1]) - scale) - 10.0**-scale, scale)
    return Column(
        name=entry["name"],
        kind=Kind.INTEGER if scale == 0 else kind,
        largest=largest,
        scale=scale,
        formatted=kind == Kind.TEXT and not (entry["stringy"] or entry["labels"]),
        type=entry["type"],
        nullable=not (entry["required"] or entry["required_by_domain"]),
        generated=entry["generated"] is not None,
        formula=entry["generated"],
        length=int(length[1]) if length else None,
        labels=entry["labels"] or [],
        collation=entry["collation"],
        comment=entry["comment"],
    )


def _bounds(relation: Entry) -> list[str]:
    """A partitioned table is copied as a plain one, whose rows must fit some partition."""
    bounds = relation["bounds"]
    return [bounds] if bounds and "satisfies_hash_partition" not in bounds and len(bounds) < 50_000 else []


def _create_table(relation: Entry, columns: list[Entry], constraints: list[Entry]) -> list[str]:
    """Without defaults, identities or triggers, since a witness gives every value itself."""
    lines = [
        f"{quote(column['name'])} {column['declared']}"
        + (
            f" COLLATE {column['collation']}"
            if column["collation"]
            else DEFAULT_COLLATION * column["default_collation"]
        )
        + (f" GENERATED ALWAYS AS ({column['generated']}) STORED" if column["generated"] else "")
        + " NOT NULL" * column["required"]
        for column in columns
    ]
    lines += [constraint["sql"] for constraint in constraints if constraint["kind"] in ("p", "u", "c", "x")]
    lines += [f"CHECK ({bounds})" for bounds in _bounds(relation)]
    body = ",\n  ".join(lines)
    indexes = [constraint["sql"] for constraint in constraints if constraint["kind"] == "unique index"]
    return [f"CREATE TABLE {relation['quoted']} (\n  {body}\n)", *indexes]
