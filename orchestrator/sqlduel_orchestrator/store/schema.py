"""The store's numbered migrations. One that has been released is never edited."""

from importlib.resources import files

from sqlduel_orchestrator.store.connection import Connection, Store

_LEDGER = """
SELECT pg_advisory_xact_lock(hashtext('sqlduel migrations'));
CREATE SCHEMA IF NOT EXISTS sqlduel;
CREATE TABLE IF NOT EXISTS sqlduel.migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())
"""


def migrate(store: Store) -> list[str]:
    """Apply what is missing, all or nothing, and return the names."""

    def apply(connection: Connection) -> list[str]:
        with connection.transaction():
            connection.execute(_LEDGER)
            scripts = _missing(connection)
            for name, script in scripts.items():
                connection.execute(script)
                connection.execute("INSERT INTO sqlduel.migrations (name) VALUES (%s)", [name])
        return list(scripts)

    return store.run(apply)


def pending(store: Store) -> list[str]:
    return list(store.run(_missing))


def _missing(connection: Connection) -> dict[str, str]:
    applied = {row["name"] for row in connection.execute("SELECT name FROM sqlduel.migrations")}
    paths = sorted((files(__package__) / "migrations").iterdir(), key=lambda path: path.name)
    return {path.name: path.read_text() for path in paths if path.name not in applied}
