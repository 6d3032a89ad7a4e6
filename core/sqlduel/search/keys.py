"""Foreign keys among a witness's rows. SQLite leaves them unchecked, so they are kept here for both engines."""

from collections.abc import Iterator

from sqlduel.schema import ForeignKey, Record, Rows, Schema

Orphan = tuple[str, ForeignKey, Record]


def orphans(schema: Schema, rows: Rows) -> Iterator[Orphan]:
    for name, records in rows.items():
        for key in schema.tables[name].foreign_keys if records else ():
            if key.parent in rows:
                parents = {_key(record, key.parent_columns) for record in rows[key.parent]}
                parents.add(None)
                yield from ((name, key, record) for record in records if _key(record, key.columns) not in parents)


def without(schema: Schema, rows: Rows, doomed: set[int], spared: frozenset[tuple[int, int]] = frozenset()) -> Rows:
    """Remove the records with these `id`s, and those that refer to them. `spared` were orphans to begin with."""
    while doomed:
        rows = {name: [record for record in records if id(record) not in doomed] for name, records in rows.items()}
        doomed = {id(record) for _, key, record in orphans(schema, rows) if (id(key), id(record)) not in spared}
    return rows


def _key(record: Record, columns: list[str]) -> tuple[str, ...] | None:
    """As text, since SQLite lets a text column refer to a number."""
    values = [record.get(column) for column in columns]
    return None if None in values else tuple(str(value).removesuffix(".0") for value in values)
